"""RayService: Serve applications, moved from cluster to cluster without downtime."""
