"""Updating a CRD: whose it is, and what the change would do to the objects stored under it."""
