"""What runs a task. Each plugin serves some task types."""
