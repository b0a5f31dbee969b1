"""Applies the resources of a synthesis, in order, and keeps them as they should be."""
