"""Signatures that prove to a reconcile that admission has checked an object's author."""
