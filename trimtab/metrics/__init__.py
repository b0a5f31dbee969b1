"""Prometheus metrics, and the server that offers them."""
