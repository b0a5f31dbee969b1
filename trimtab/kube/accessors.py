"""Shortcuts into the built-in kinds that controllers read most. Their classes extend these."""

from collections.abc import Mapping

from trimtab.kube.conditions import Condition
from trimtab.kube.objects import At, View

__all__ = ["Deployment", "Job", "Lease", "Pod"]


class Pod(View, version="v1"):
    node_name = At("spec.nodeName", "")
    node_selector = At[Mapping[str, str]]("spec.nodeSelector", {})
    priority = At[int | None]("spec.priority", None)
    phase = At("status.phase", "Pending")

    @property
    def finished(self) -> bool:
        """Whether it has succeeded or failed."""
        return self.phase in ("Succeeded", "Failed")


class Job(View, group="batch", version="v1"):
    parallelism = At("spec.parallelism", 1)
    completions = At[int | None]("spec.completions", None)
    suspended = At("spec.suspend", False)
    active = At("status.active", 0)
    ready = At("status.ready", 0)
    succeeded = At("status.succeeded", 0)

    def true_condition(self, type: str) -> Condition | None:
        """The condition of this type, such as `Complete`, if its status is "True"."""
        for condition in self.status.get("conditions") or []:
            if condition["type"] == type and condition["status"] == "True":
                return Condition.model_validate({"reason": "", "message": ""} | condition)
        return None


class Deployment(View, group="apps", version="v1"):
    replicas = At("spec.replicas", 1)
    ready_replicas = At("status.readyReplicas", 0)


class Lease(View, group="coordination.k8s.io", version="v1"):
    holder = At("spec.holderIdentity", "")
    seconds = At("spec.leaseDurationSeconds", 0)
    acquired_at = At("spec.acquireTime", "")
    transitions = At("spec.leaseTransitions", 0)
