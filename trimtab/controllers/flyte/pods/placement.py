"""Which nodes a task's pod may run on."""

from collections.abc import Iterable

from trimtab import JSON, merged
from trimtab.controllers.flyte.settings.pods import K8s

_REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"


def with_default_placement(spec: JSON, k8s: K8s, interruptible: bool) -> JSON:
    tolerations = [
        *(k8s.interruptible_tolerations if interruptible else []),
        *k8s.default_tolerations,
        *spec.get("tolerations", []),
    ]
    selector = k8s.default_node_selector | spec.get("nodeSelector", {})
    wishes = {
        "tolerations": tolerations,
        "nodeSelector": selector | (k8s.interruptible_node_selector if interruptible else {}),
        "affinity": spec.get("affinity") or k8s.default_affinity,
    }
    return spec | {field: value for field, value in wishes.items() if value}


def constrained(spec: JSON, k8s: K8s, interruptible: bool) -> JSON:
    """For the finished pod, since a template can add resources, and other nodes to choose from."""
    sides = (each.get("resources", {}) for each in (*spec["containers"], *spec["initContainers"]))
    used = {name for each in sides for s in ("requests", "limits") for name in each.get(s, {})}
    for name in sorted(used):
        spec = tolerating(spec, k8s.resource_tolerations.get(name, []))
        if name in k8s.add_tolerations_for_extended_resources:
            spec = tolerating(spec, [{"key": name, "operator": "Exists", "effect": "NoSchedule"}])
    if interruptible:
        return requiring(spec, k8s.interruptible_node_selector_requirement)
    return requiring(spec, k8s.non_interruptible_node_selector_requirement)


def tolerating(spec: JSON, tolerations: Iterable[JSON]) -> JSON:
    present = spec.get("tolerations", [])
    added = [each for each in tolerations if each not in present]
    return spec | {"tolerations": present + added} if added else spec


def requiring(spec: JSON, requirement: JSON | None) -> JSON:
    """Terms are alternatives, so each must have it."""
    if not requirement:
        return spec
    required = spec.get("affinity", {}).get("nodeAffinity", {}).get(_REQUIRED, {})
    stricter = [
        term | {"matchExpressions": [*term.get("matchExpressions", []), requirement]}
        for term in required.get("nodeSelectorTerms") or [{}]
    ]
    affinity = {"nodeAffinity": {_REQUIRED: {"nodeSelectorTerms": stricter}}}
    return merged(spec, {"affinity": affinity})
