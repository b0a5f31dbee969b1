"""Quota trees: how they are declared, and who may hold what in them."""
