"""A drop-in replacement for the KubeRay operator. docs/ray.md lists the differences."""

# Each of these modules registers something. Their order shows in the manifests.
# ruff: noqa: F401, I001
import trimtab.controllers.ray.cluster.controller
import trimtab.controllers.ray.cluster.reconcile
import trimtab.controllers.ray.cluster.admission
import trimtab.controllers.ray.cluster.metrics
import trimtab.controllers.ray.job.controller
import trimtab.controllers.ray.job.reconcile
import trimtab.controllers.ray.job.admission
import trimtab.controllers.ray.job.metrics
import trimtab.controllers.ray.service.controller
import trimtab.controllers.ray.service.reconcile
import trimtab.controllers.ray.service.admission
import trimtab.controllers.ray.service.metrics
import trimtab.controllers.ray.cron.controller
import trimtab.controllers.ray.cron.reconcile
import trimtab.controllers.ray.cron.admission

from trimtab.controllers.ray.cluster.controller import clusters
from trimtab.controllers.ray.models import RayCluster, RayCronJob, RayJob, RayService

__all__ = ["RayCluster", "RayCronJob", "RayJob", "RayService", "clusters"]
