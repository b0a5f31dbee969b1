"""Keeps the revision of each bound input in its Composition's status."""
