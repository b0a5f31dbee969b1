"""What the API server would make of a write. Even a dry run needs the right to write. Pure."""

import json
from typing import Any

from trimtab.kube.codec import JSON
from trimtab.kube.compare import holds_intent

_SERVER_METADATA = ("uid", "resourceVersion", "generation", "creationTimestamp", "managedFields")
# For an item that no field manager has on record yet.
_USUAL_KEYS = ("mountPath", "uid", "containerPort", "port", "name", "type")


def applied(live: JSON, intent: JSON, manager: str) -> JSON:
    """Server-side apply: what the manager alone applied before, and now leaves out, goes."""
    ours: JSON = {}
    others: list[JSON] = []
    for entry in live["metadata"].get("managedFields") or []:
        if (entry.get("manager"), entry.get("operation")) == (manager, "Apply"):
            ours = entry.get("fieldsV1") or {}
        else:
            others.append(entry.get("fieldsV1") or {})
    result: JSON = _overlaid(_released(live, intent, ours, others), intent, "", "")
    return result


def replaced(live: JSON, body: JSON) -> JSON:
    """A PUT. What `live` has beyond `body` may be server defaults, so that alone is no change."""
    if holds_intent(live, body):
        return live
    kept = {name: live["metadata"][name] for name in _SERVER_METADATA if name in live["metadata"]}
    status = {"status": live["status"]} if "status" in live else {}
    return body | status | {"metadata": body["metadata"] | kept}


def _released(live: Any, intent: Any, ours: JSON, others: list[JSON]) -> Any:
    if not isinstance(live, dict | list) or not ours:
        return live
    kept = {}
    for step, value in live.items() if isinstance(live, dict) else enumerate(live):
        entry = f"f:{step}" if isinstance(live, dict) else _entry_for(value, ours)
        if entry not in ours:
            kept[step] = value
            continue
        wanted = _part_of(intent, entry)
        shared = [fields[entry] for fields in others if entry in fields]
        if wanted is not None or shared:
            kept[step] = _released(value, wanted, ours[entry], shared)
    return kept if isinstance(live, dict) else list(kept.values())


def _entry_for(item: Any, fields: JSON) -> str:
    return next((entry for entry in fields if entry[:2] in ("k:", "v:") and _is(item, entry)), "")


def _part_of(intent: Any, entry: str) -> Any:
    if entry.startswith("f:"):
        return intent.get(entry[2:]) if isinstance(intent, dict) else None
    items = intent if isinstance(intent, list) else []
    return next((item for item in items if _is(item, entry)), None)


def _is(item: Any, entry: str) -> bool:
    identity = json.loads(entry[2:])
    if entry.startswith("v:") or not isinstance(item, dict):
        return bool(item == identity)
    # A part of the key may be left to its default, as a port's protocol is.
    given = identity.keys() & item.keys()
    return bool(given) and all(item[name] == identity[name] for name in given)


def _overlaid(live: Any, intent: Any, parent: str, field: str) -> Any:
    if holds_intent(live, intent, parent, field):
        return live
    if isinstance(live, dict) and isinstance(intent, dict):
        parts = {name: _overlaid(live.get(name), v, field, name) for name, v in intent.items()}
        return live | {name: part for name, part in parts.items() if part is not None}
    if not (isinstance(live, list) and isinstance(intent, list)):
        return intent
    if field == "finalizers":
        return live + [each for each in intent if each not in live]
    key = next((name for name in _USUAL_KEYS if _is_key(name, live) and _is_key(name, intent)), "")
    if not key:
        return intent
    items = {item[key]: item for item in live}
    items |= {item[key]: _overlaid(items.get(item[key]), item, parent, field) for item in intent}
    return list(items.values())


def _is_key(name: str, items: list[Any]) -> bool:
    values = [item.get(name) if isinstance(item, dict) else None for item in items]
    return all(isinstance(each, str | int) for each in values) and len(set(values)) == len(values)
