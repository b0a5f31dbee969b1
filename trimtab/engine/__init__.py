"""Runs one claimed key. Knows neither Celery nor Redis."""
