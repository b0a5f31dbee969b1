"""Servers that measures put beside the sandbox. Each is a process of its own, on loopback."""
