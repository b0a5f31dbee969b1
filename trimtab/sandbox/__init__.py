"""A real control plane and Redis on loopback. Only the node is a stand-in."""
