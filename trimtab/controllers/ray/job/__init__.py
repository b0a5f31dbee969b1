"""RayJob: one job, from making its cluster to taking it down."""
