"""Writes the built-in kinds' schemas and types, from what a real API server says and does."""
