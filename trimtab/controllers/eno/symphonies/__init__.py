"""Keeps one Composition for each variation of a Symphony."""
