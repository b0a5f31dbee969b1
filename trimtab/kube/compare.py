"""Compare JSON by what it means to the API server, and describe differences as merge patches."""

from collections.abc import Mapping
from typing import Any, TypeVar, overload

from trimtab.kube.codec import JSON
from trimtab.kube.quantities import parse_quantity

Part = TypeVar("Part", bound=Mapping[str, Any])

# Only here is "1000m" the same as "1". In a label or an argument they are different text.
_QUANTITY_MAPS = frozenset({"limits", "requests", "hard", "capacity", "overhead"})
_QUANTITY_FIELDS = frozenset({"sizeLimit", "divisor", "averageValue"})
_TEXT_MAPS = frozenset({"labels", "annotations", "data", "nodeSelector", "matchLabels"})


def holds_intent(live: Any, intent: Any, parent: str = "", field: str = "") -> bool:
    """Whether `live` has everything in `intent`, whatever else the server or others added."""
    if live is None:
        # The server drops a field set to its zero value, but keeps an empty label.
        if isinstance(intent, dict):
            return all(holds_intent(None, value, field, name) for name, value in intent.items())
        return intent is None or (not intent and parent not in _TEXT_MAPS)
    if isinstance(intent, dict):
        return isinstance(live, dict) and all(
            holds_intent(live.get(name), value, field, name) for name, value in intent.items()
        )
    if isinstance(intent, list):
        if not isinstance(live, list):
            return False
        if field == "finalizers" or all(isinstance(item, dict) for item in intent):
            return all(any(holds_intent(a, b, parent, field) for a in live) for b in intent)
        return live == intent
    return intent is None or _same_scalar(live, intent, parent, field)


def _same_scalar(left: Any, right: Any, parent: str, field: str) -> bool:
    if left == right:
        return True
    if parent in _QUANTITY_MAPS or (field in _QUANTITY_FIELDS and parent not in _TEXT_MAPS):
        amount = parse_quantity(left)
        return amount is not None and amount == parse_quantity(right)
    return False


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
