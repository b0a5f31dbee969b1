"""Which nodes a task's pod may run on."""

from trimtab import JSON, merged
from trimtab.controllers.flyte.settings.pods import K8s

_REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"


def placed(spec: JSON, k8s: K8s, interruptible: bool) -> JSON:
    sides = (each.get("resources", {}) for each in spec["containers"])
    used = {name for each in sides for s in ("requests", "limits") for name in each.get(s, {})}
    tolerations = [
        *(each for name in sorted(used) for each in k8s.resource_tolerations.get(name, [])),
        *(k8s.interruptible_tolerations if interruptible else []),
        *k8s.default_tolerations,
        *spec.get("tolerations", []),
    ]
    selector = k8s.default_node_selector | spec.get("nodeSelector", {})
    requirement = k8s.non_interruptible_node_selector_requirement
    if interruptible:
        selector |= k8s.interruptible_node_selector
        requirement = k8s.interruptible_node_selector_requirement
    affinity = spec.get("affinity") or k8s.default_affinity or {}
    wishes = {
        "tolerations": tolerations,
        "nodeSelector": selector,
        "affinity": _requiring(affinity, requirement) if requirement else affinity,
    }
    return spec | {field: value for field, value in wishes.items() if value}


def _requiring(affinity: JSON, requirement: JSON) -> JSON:
    """Terms are alternatives, so each must have it."""
    terms = affinity.get("nodeAffinity", {}).get(_REQUIRED, {}).get("nodeSelectorTerms") or [{}]
    stricter = [
        term | {"matchExpressions": [*term.get("matchExpressions", []), requirement]}
        for term in terms
    ]
    return merged(affinity, {"nodeAffinity": {_REQUIRED: {"nodeSelectorTerms": stricter}}})
