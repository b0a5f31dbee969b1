"""The `ray.io` API."""

from trimtab.controllers.ray.models.cluster import RayCluster
from trimtab.controllers.ray.models.cron import RayCronJob
from trimtab.controllers.ray.models.job import RayJob
from trimtab.controllers.ray.models.service import RayService

__all__ = ["RayCluster", "RayCronJob", "RayJob", "RayService"]
