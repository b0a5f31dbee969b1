"""Deletes ResourceSlices that no synthesis lists, and holds on to those that are still needed."""
