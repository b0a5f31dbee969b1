"""The watcher role: lists and watches, and turns events into cache entries and keys."""
