"""The admission webhook server and its certificates. It needs neither Celery nor Redis."""
