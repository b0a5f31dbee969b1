"""Lays a task's pod over a PodTemplate."""

from functools import reduce
from typing import Any

from trimtab import JSON

_GENERIC = {
    "containers": ("default", "primary"),
    "initContainers": ("default-init", "primary-init"),
}
"""The template's containers that stand for all of the task's, and for its primary one."""


def over_template(base: JSON, spec: JSON, primary: str) -> JSON:
    """Of the template's containers, only what is laid under one of the task's remains."""
    result: JSON = layered(base, spec)
    for field, (for_all, for_primary) in _GENERIC.items():
        offered = {each["name"]: each for each in base.get(field, [])}
        result[field] = []
        for container in spec.get(field, []):
            name = container["name"]
            own = [] if name in (for_all, for_primary) else [name]
            names = [for_all, *([for_primary] if name == primary else []), *own]
            layers = [offered[each] for each in names if each in offered]
            result[field].append(reduce(layered, [*layers, container]))
    return result


def layered(below: Any, above: Any) -> Any:
    """Maps are merged and lists joined. Otherwise the upper value wins, unless it is empty."""
    if isinstance(below, dict) and isinstance(above, dict):
        return below | {key: layered(below.get(key), value) for key, value in above.items()}
    if isinstance(below, list) and isinstance(above, list):
        return below + above
    return below if above in (None, "") and below is not None else above
