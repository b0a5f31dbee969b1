"""The coscheduling plugin of scheduler-plugins, which reads a PodGroup for each cluster."""

from trimtab import View
from trimtab.controllers.ray.models import RayCluster
from trimtab.controllers.ray.scheduling.scheduler import Gang, Scheduler, assigned
from trimtab.kinds import PodTemplateSpec


class PodGroup(View, group="scheduling.x-k8s.io", version="v1alpha1"):
    pass


class Coscheduling(Scheduler):
    group_kind = PodGroup

    def enrolled(self, pod: PodTemplateSpec, gang: Gang, task: str) -> PodTemplateSpec:
        labels = {"scheduling.x-k8s.io/pod-group": gang.owner.name} if _has_group(gang) else {}
        return assigned(pod, "scheduler-plugins-scheduler", labels, {})

    def pod_group(self, gang: Gang) -> PodGroup | None:
        if not _has_group(gang):
            return None
        return PodGroup(metadata={"name": gang.owner.name}, spec=gang.size())


def _has_group(gang: Gang) -> bool:
    return gang.opted_in and isinstance(gang.owner, RayCluster)
