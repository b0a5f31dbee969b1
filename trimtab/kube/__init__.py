"""Kubernetes itself: the API client, objects, and the rules for names, labels and versions."""
