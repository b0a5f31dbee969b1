"""What the API server would make of a write. Even a dry run needs the right to write. Pure."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from trimtab.engine.children import INTENT
from trimtab.kube import drift
from trimtab.kube.codec import JSON
from trimtab.kube.drift import Comparison, Path
from trimtab.kube.managed_fields import Owners, names_item
from trimtab.kube.schema import Schema

_SERVER_METADATA = ("uid", "resourceVersion", "generation", "creationTimestamp", "managedFields")
# For a list that has no schema, and that no field manager has on record yet.
_USUAL_KEYS = ("mountPath", "uid", "containerPort", "port", "name", "type")


def applied(live: JSON, intent: JSON, manager: str) -> JSON:
    """Server-side apply: what the manager alone applied before, and now leaves out, goes."""
    owners = Owners.of(live, manager)
    marks = [(body["metadata"].get("annotations") or {}).get(INTENT) for body in (live, intent)]
    repeats = bool(marks[0]) and marks[0] == marks[1] and live["kind"] != "Secret"
    result: JSON = _released(live, intent, owners)
    for name, comparison, parent in drift.parts_of(intent, by_meaning=True):
        overlay = _Overlay(comparison, repeats)
        result = overlay.fields(result, {name: intent[name]}, parent, owners, ())
    return result


def replaced(live: JSON, body: JSON) -> JSON:
    """A PUT. What `live` has beyond `body` may be server defaults, so that alone is no change."""
    if not drift.is_sure(drift.from_intent(live, body)):
        return live
    kept = {name: live["metadata"][name] for name in _SERVER_METADATA if name in live["metadata"]}
    status = {"status": live["status"]} if "status" in live else {}
    return body | status | {"metadata": body["metadata"] | kept}


def _released(live: Any, intent: Any, owners: Owners) -> Any:
    if not isinstance(live, dict | list) or not owners.ours:
        return live
    kept = {}
    for step, value in live.items() if isinstance(live, dict) else enumerate(live):
        if isinstance(live, dict):
            below = owners.of_field(str(step))
            wanted = intent.get(step) if isinstance(intent, dict) else None
        else:
            entry = owners.entry_for(value)
            below = owners.under(entry)
            items = intent if isinstance(intent, list) else []
            wanted = next((item for item in items if names_item(entry, item)), None)
        if below.ours is None or wanted is not None or below.others:
            kept[step] = _released(value, wanted, below)
    return kept if isinstance(live, dict) else list(kept.values())


@dataclass(frozen=True)
class _Overlay:
    comparison: Comparison
    repeats: bool
    """Whether this intent was the last one applied. Then what we still own is nobody's edit."""

    def fields(self, live: JSON, intent: JSON, schema: Schema, owners: Owners, path: Path) -> JSON:
        result = dict(live)
        for name, wanted in intent.items():
            if found := list(self.comparison.of_field(live, name, wanted, schema, path)):
                below = schema.field(name), owners.of_field(name), (*path, name)
                result[name] = self._value(live.get(name), wanted, *below, drift.is_sure(found))
                if result[name] is None:
                    del result[name]
        return result

    def _value(
        self, live: Any, intent: Any, schema: Schema, owners: Owners, path: Path, sure: bool
    ) -> Any:
        if not self._is_atomic(schema, owners):
            if isinstance(live, dict) and isinstance(intent, dict):
                return self.fields(live, intent, schema, owners, path)
            both_lists = isinstance(live, list) and isinstance(intent, list)
            if both_lists and (identify := self._identity(live, intent, schema, owners)):
                return self._items(live, intent, identify, schema.element, owners, path)
        # A map with no schema stays on our record when someone has removed what we put in it.
        may_be_emptied = isinstance(intent, dict) and not self.comparison.is_builtin
        is_changed = (owners.ours != {} or (sure and may_be_emptied)) if self.repeats else sure
        return intent if is_changed else live

    def _is_atomic(self, schema: Schema, owners: Owners) -> bool:
        if self.comparison.is_builtin and schema.type:
            return schema.is_atomic
        return bool(owners.records) and not any(owners.records)

    def _identity(
        self, live: list[Any], intent: list[Any], schema: Schema, owners: Owners
    ) -> Callable[[Any], object] | None:
        if self.comparison.is_builtin and schema.type:
            return partial(drift.identity_of, schema=schema)
        if owners.records:
            return lambda item: owners.entry_for(item) or repr(item)
        keys = (name for name in _USUAL_KEYS if _is_key(name, live) and _is_key(name, intent))
        return (lambda item: item[key]) if (key := next(keys, "")) else None

    def _items(
        self,
        live: list[Any],
        intent: list[Any],
        identify: Callable[[Any], object],
        schema: Schema,
        owners: Owners,
        path: Path,
    ) -> list[Any]:
        items = {identify(item): item for item in live}
        asked = [identify(item) for item in intent]
        order = _merged_order(list(items), asked)
        for identity, item in zip(asked, intent, strict=True):
            if isinstance(stored := items.get(identity), dict):
                item = self.fields(stored, item, schema, owners.of_item(stored), path)
            items[identity] = item
        return [items[identity] for identity in order]


def _merged_order(stored: Sequence[object], asked: Sequence[object]) -> list[object]:
    """The applied items come in their order, each after the items of others that preceded it."""
    ours = set(asked)
    places = {identity: place for place, identity in enumerate(stored)}
    shared = [places[identity] for identity in asked if identity in places]
    order: list[object] = []
    passed = taken = 0
    for identity in asked:
        upcoming = shared[taken] if taken < len(shared) else len(stored)
        until = upcoming if upcoming >= passed else len(stored)
        order += [*(each for each in stored[passed:until] if each not in ours), identity]
        passed, taken = until, taken + (identity in places)
    return order + [each for each in stored[passed:] if each not in ours]


def _is_key(name: str, items: list[Any]) -> bool:
    values = [item.get(name) if isinstance(item, dict) else None for item in items]
    return all(isinstance(each, str | int) for each in values) and len(set(values)) == len(values)
