"""A task names its secrets in annotations of its pod, and a webhook puts them in."""
