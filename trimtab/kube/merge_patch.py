"""JSON merge patches: making one, and applying one."""

from collections.abc import Mapping
from typing import Any, TypeVar, overload

from trimtab.kube.codec import JSON

Part = TypeVar("Part", bound=Mapping[str, Any])


def merge_diff(before: JSON, after: JSON) -> JSON:
    """The JSON merge patch that turns `before` into `after`."""
    patch: JSON = {name: None for name in before if name not in after}
    for name, value in after.items():
        old = before.get(name)
        if value != old:
            both_maps = isinstance(old, dict) and isinstance(value, dict)
            patch[name] = merge_diff(before[name], value) if both_maps else value
    return patch


@overload
def merged(body: JSON, patch: Mapping[str, Any]) -> JSON: ...
@overload
def merged(body: Part, patch: Mapping[str, Any]) -> Part: ...
def merged(body: Mapping[str, Any], patch: Mapping[str, Any]) -> Mapping[str, Any]:
    """`body` with a JSON merge patch applied. Untouched parts are shared, not copied."""
    result = dict(body)
    for name, value in patch.items():
        if value is None:
            result.pop(name, None)
        elif isinstance(value, dict):
            old = result.get(name)
            result[name] = merged(old if isinstance(old, dict) else {}, value)
        else:
            result[name] = value
    return result
