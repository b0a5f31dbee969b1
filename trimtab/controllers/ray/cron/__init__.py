"""RayCronJob: a RayJob on a schedule."""
