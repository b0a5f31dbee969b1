"""The KAI Scheduler, which works out a gang from the pods' owner."""

from collections.abc import Iterator

from trimtab import Fault, Resource
from trimtab.controllers.ray.models.job import K8S_JOB, RayJob
from trimtab.controllers.ray.scheduling.scheduler import Gang, Scheduler, assigned
from trimtab.kinds import PodTemplateSpec

_QUEUE = "kai.scheduler/queue"


class Kai(Scheduler):
    def enrolled(self, pod: PodTemplateSpec, gang: Gang, task: str) -> PodTemplateSpec:
        return assigned(pod, "kai-scheduler", gang.labels({_QUEUE: _QUEUE}), {})

    def faults(self, obj: Resource) -> Iterator[Fault]:
        if isinstance(obj, RayJob) and obj.spec.mode == K8S_JOB and not obj.borrows_cluster:
            why = "which cannot add a submitter to a running gang. Use SidecarMode or HTTPMode"
            yield Fault("spec.submissionMode", f"cannot be {K8S_JOB} under kai-scheduler, {why}")
