"""RayCluster: a head, groups of workers, and what they need around them."""
