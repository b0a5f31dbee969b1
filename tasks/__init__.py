"""The Celery app: `celery -A tasks worker`, `beat` or `flower`."""

from tasks.application import app

__all__ = ["app"]
