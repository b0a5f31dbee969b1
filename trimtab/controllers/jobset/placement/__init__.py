"""Exclusive placement: each Job's pods have a topology domain to themselves."""
