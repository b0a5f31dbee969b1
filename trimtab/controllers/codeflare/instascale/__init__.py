"""Machines on demand, for wrappers that wait for capacity."""
