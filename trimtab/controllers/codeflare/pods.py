"""Which pods are a wrapper's, and what they request. All pure."""

from collections.abc import Iterable, Iterator
from contextlib import suppress

from trimtab import JSON, Invalid, Pod
from trimtab.controllers.codeflare import keys
from trimtab.controllers.codeflare.amounts import Amount, amount_in
from trimtab.controllers.codeflare.models import AppWrapper
from trimtab.controllers.codeflare.templates import has_pod_template, identity_of

READ_FIELDS = (
    "spec.nodeName",
    "spec.containers.resources.requests",
    "status.phase",
    "status.conditions",
)
"""All that this controller reads of a pod, beside its metadata."""


def ties_of(pod: Pod) -> Iterator[str]:
    """What could make it some wrapper's: the label, or else its controller."""
    if name := pod.labels.get(keys.WRAPPER):
        yield name
        return
    for owner in pod.metadata.get("ownerReferences") or []:
        if owner.get("controller"):
            yield f"{owner['kind']}/{owner['name']}"


def may_be_a_wrappers(pod: Pod) -> bool:
    owners = pod.metadata.get("ownerReferences") or []
    groups = (each["apiVersion"].rpartition("/")[0] for each in owners if each.get("controller"))
    return keys.WRAPPER in pod.labels or any(map(_may_leave_unlabelled, groups))


def may_control_unlabelled_pods(wrapper: AppWrapper) -> bool:
    return any(_may_leave_unlabelled(identity_of(each.template).group) for each in wrapper.items)


def _may_leave_unlabelled(group: str) -> bool:
    """MCAD labels no template that has no labels. Of built-in kinds, only a Job's may have none."""
    return "." in group or group == "batch"


def ties_to(wrapper: AppWrapper) -> set[str]:
    items = (identity_of(item.template) for item in wrapper.items)
    return {wrapper.name, *(f"{item.kind}/{item.name}" for item in items)}


def belonging_to(wrapper: AppWrapper, pods: Iterable[Pod]) -> list[Pod]:
    """Of pods in its namespace. One that is older was left by another wrapper of this name."""
    ties, created_at = ties_to(wrapper), wrapper.created_at
    return [
        pod
        for pod in pods
        if ties.intersection(ties_of(pod)) and pod.created_at >= created_at and not pod.terminating
    ]


def has_untemplated_custom_item(wrapper: AppWrapper) -> bool:
    """A custom kind's pods get our label only by way of `spec.template`."""
    groups = (identity_of(i.template).group for i in wrapper.items if not has_pod_template(i))
    return any("." in group and not group.endswith(".k8s.io") for group in groups)


def is_bound(pod: Pod) -> bool:
    return bool(pod.node_name) and not pod.finished


def requests_of(pod: Pod) -> Amount:
    requested = Amount()
    for container in pod.spec.get("containers") or []:
        with suppress(Invalid):  # More than any node holds, so it is never bound.
            requested += amount_in(container.get("resources", {}).get("requests"))
    return requested


def why_unschedulable(pod: Pod) -> list[JSON]:
    wanted = {"type": "PodScheduled", "status": "False", "reason": "Unschedulable"}
    conditions = (pod.status.get("conditions") or []) if pod.phase == "Pending" else []
    # Upstream's CRD prunes the rest, which would then look like a change at every pass.
    kept = (*wanted, "message", "lastTransitionTime")
    return [
        {field: value for field, value in each.items() if field in kept and value}
        for each in conditions
        if wanted.items() <= each.items()
    ]
