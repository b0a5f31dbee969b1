"""A drop-in replacement for the KubeRay operator. docs/ray.md lists the differences."""

from trimtab.controllers.ray import metrics, webhooks
from trimtab.controllers.ray.cluster.controller import clusters
from trimtab.controllers.ray.models import RayCluster, RayJob, RayService

__all__ = ["RayCluster", "RayJob", "RayService", "clusters", "metrics", "webhooks"]
