"""From a RayCluster to its pods. All pure."""
