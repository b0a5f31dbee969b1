"""What a batch scheduler is told about, and what each one decides. All pure."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from trimtab import JSON, Fault, Permission, Resource, View, merged
from trimtab.controllers.ray.amounts import pods_of, total
from trimtab.controllers.ray.models.cluster import MAX_INT32, ClusterSpec
from trimtab.controllers.ray.models.templates import PodSpec
from trimtab.kinds import PodTemplateSpec

SUBMITTER_TASK = "submittergroup"
_OPTED_IN = "ray.io/gang-scheduling-enabled"


@dataclass(frozen=True)
class Gang:
    """The pods of a RayCluster or a RayJob."""

    owner: Resource
    spec: ClusterSpec | None
    """`None` for a job that has no cluster of its own, or none any more."""
    submitter: PodSpec | None = None

    @property
    def opted_in(self) -> bool:
        """The label counts whatever its value."""
        return _OPTED_IN in self.owner.labels

    def size(self) -> JSON:
        """As a PodGroup spells it. A submitter is no member: it waits for the cluster to run."""
        spec = self.spec
        pods = pods_of(spec, at_minimum=spec.autoscaled) if spec else []
        least = sum(count for _, count in pods)
        members = spec.wanted_workers + 1 if spec and not spec.autoscaled else least
        needs = total([*pods, (self.submitter, 1)] if self.submitter else pods)
        return {
            "minMember": min(members, MAX_INT32),
            "minResources": {name: str(amount) for name, amount in needs.items()},
        }

    def labels(self, renamed: Mapping[str, str]) -> dict[str, str]:
        """Those of the owner's that are set, each under its new name."""
        given = self.owner.labels
        return {new: given[old] for old, new in renamed.items() if given.get(old)}


class Scheduler:
    """Kubernetes' own, which is told nothing. Each batch scheduler overrides what it needs."""

    group_kind: type[View] | None = None

    def enrolled(self, pod: PodTemplateSpec, gang: Gang, task: str) -> PodTemplateSpec:
        """`task` names the pod's group within the gang."""
        return pod

    def pod_group(self, gang: Gang) -> View | None:
        return None

    def faults(self, obj: Resource) -> Iterator[Fault]:
        return iter(())

    def permissions(self) -> Iterator[Permission]:
        if self.group_kind:
            yield Permission(self.group_kind, "get", "create", "patch")


def assigned(
    pod: PodTemplateSpec, scheduler: str, labels: Mapping[str, str], annotations: Mapping[str, str]
) -> PodTemplateSpec:
    metadata = {"labels": labels, "annotations": annotations}
    marks = {name: dict(each) for name, each in metadata.items() if each}
    return merged(pod, {"metadata": marks, "spec": {"schedulerName": scheduler}})
