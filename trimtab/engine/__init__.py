"""Declares controllers, and runs one claimed key. Knows neither Celery nor Redis."""
