"""Gang scheduling: Volcano places a cluster's pods together, or none of them."""

from trimtab import Resource, merged
from trimtab.controllers.ray import keys, names
from trimtab.controllers.ray.amounts import pods_of, total
from trimtab.controllers.ray.kinds import PodGroup
from trimtab.controllers.ray.models.cluster import MAX_INT32, ClusterSpec
from trimtab.controllers.ray.models.templates import PodSpec
from trimtab.kinds import PodTemplateSpec

TOPOLOGY = "volcano.sh/network-topology-mode"
_FIELD_OF_LABEL = {
    "volcano.sh/queue-name": "queue",
    "ray.io/priority-class-name": "priorityClassName",
}


def pod_group(
    owner: Resource, spec: ClusterSpec | None, submitter: PodSpec | None = None
) -> PodGroup:
    """A submitter is no member: it is not created until the cluster runs."""
    pods = pods_of(spec, at_minimum=spec.autoscaled) if spec else []
    members = spec.wanted_workers + 1 if spec and not spec.autoscaled else sum(n for _, n in pods)
    needs = total([*pods, (submitter, 1)] if submitter else pods)
    return PodGroup(
        metadata={"name": _group_name(owner), "annotations": names.inherited(owner.annotations)},
        spec={
            "minMember": min(members, MAX_INT32),
            "minResources": {name: str(amount) for name, amount in needs.items()},
            **{_FIELD_OF_LABEL[name]: value for name, value in _labels(owner).items()},
        },
    )


def enrolled(pod: PodTemplateSpec, owner: Resource, task: str) -> PodTemplateSpec:
    annotations = {"scheduling.k8s.io/group-name": _group_name(owner), "volcano.sh/task-spec": task}
    metadata = {"labels": _labels(owner), "annotations": annotations}
    return merged(pod, {"metadata": metadata, "spec": {"schedulerName": "volcano"}})


def _labels(owner: Resource) -> dict[str, str]:
    return {name: value for name in _FIELD_OF_LABEL if (value := owner.labels.get(name))}


def _group_name(owner: Resource) -> str:
    of_job = owner.labels.get(keys.ORIGIN_KIND) == "RayJob" and owner.labels.get(keys.ORIGIN_NAME)
    return f"ray-{of_job or owner.name}-pg"
