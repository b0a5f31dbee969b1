"""What is to become of one resource, given the live object. All pure."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

from pydantic import TypeAdapter, ValidationError

from trimtab import JSON, Duration, View, merged
from trimtab.controllers.eno.models import Composition
from trimtab.controllers.eno.portable import keys
from trimtab.controllers.eno.portable.manifests import annotations_of
from trimtab.controllers.eno.resources.entries import Entry
from trimtab.controllers.eno.resources.overriding import overridden
from trimtab.controllers.eno.resources.ownership import dropped_string_data
from trimtab.controllers.eno.settings import EnoSettings

Action = Literal["create", "apply", "replace", "merge", "patch", "delete"]

_DURATION = TypeAdapter(Duration)


class Policy(NamedTuple):
    """Annotations, without Eno's prefix. A resource's own override its Composition's."""

    reconcile_interval: str
    use_default_reconcile_interval: str
    disable_updates: str
    disable_reconciliation: str
    replace: str
    deletion_strategy: str

    @classmethod
    def of(cls, annotations: Mapping[str, str]) -> "Policy":
        names = (keys.PREFIX + field.replace("_", "-") for field in cls._fields)
        return cls(*(annotations.get(name) or "" for name in names))

    @property
    def is_foreground(self) -> bool:
        return self.deletion_strategy.lower() == "foreground"

    def interval(self, settings: EnoSettings) -> float | None:
        try:
            seconds: float = _DURATION.validate_python(self.reconcile_interval)
        except ValidationError:
            if self.use_default_reconcile_interval != "true":
                return None
            seconds = settings.default_reconcile_interval
        return max(seconds, settings.min_reconcile_interval)


class Intent(NamedTuple):
    body: JSON
    policy: Policy
    action: Action | None
    """The write to try."""
    removes: bool
    """The object is on its way out, or is none of our business any more."""
    gone: bool
    """It is absent, as good as absent, or left alone on purpose."""


def intent_for(
    entry: Entry,
    live: View | None,
    composition: Composition,
    *,
    deleting: bool,
    merges: bool = False,
) -> Intent:
    """With `merges`, a merge patch takes the place of server-side apply."""
    item = overridden(entry.item, live.to_json() if live else None, composition)
    policy = Policy.of({**composition.annotations, **annotations_of(item)})
    body = _as_written(item)

    asks_to_delete = entry.is_patch and _deletes_target(body)
    spared = not asks_to_delete if entry.is_patch else policy.deletion_strategy.lower() == "orphan"
    if policy.disable_reconciliation == "true" or (deleting and spared):
        return Intent(body, policy, None, removes=True, gone=True)
    gone = live is None or (live.terminating and not policy.is_foreground)
    if deleting or entry.is_tombstone or asks_to_delete:
        is_there = live is not None and not live.terminating
        return Intent(body, policy, "delete" if is_there else None, removes=True, gone=gone)
    action = _update(entry, body, policy, live, merges)
    return Intent(body, policy, action, removes=False, gone=gone)


def earlier_body(earlier: Entry, entry: Entry, live: View, composition: Composition) -> JSON:
    """Under today's overrides too, since a field that they leave to others has not been dropped."""
    overrides = {keys.OVERRIDES: annotations_of(entry.item).get(keys.OVERRIDES)}
    item = overridden(earlier.item, live.to_json(), composition)
    item = merged(item, {"metadata": {"annotations": overrides}})
    return _as_written(overridden(item, live.to_json(), composition))


def merge_patch(live: JSON, earlier: JSON | None, body: JSON) -> JSON:
    """Sets all of `body`, and removes what only `earlier` has."""
    if earlier is None:
        return body
    if dropped := dropped_string_data(live, earlier, body):
        earlier = merged(earlier, {"data": dict.fromkeys(dropped, "")})
    # Others add keys to these maps, so ours are removed one by one.
    metadata = _emptied(earlier["metadata"], "labels", "annotations") | body["metadata"]
    return _with_removals(earlier, _emptied(earlier, "data") | body | {"metadata": metadata})


def _emptied(part: JSON, *names: str) -> JSON:
    return {name: {} for name in names if isinstance(part.get(name), dict)}


def _with_removals(before: JSON, after: JSON) -> JSON:
    patch = dict.fromkeys(before) | after
    for name, value in after.items():
        if isinstance(value, dict) and isinstance(before.get(name), dict):
            patch[name] = _with_removals(before[name], value)
    return patch


def _update(
    entry: Entry, body: JSON, policy: Policy, live: View | None, merges: bool
) -> Action | None:
    frozen, replaces = policy.disable_updates == "true", policy.replace == "true"
    if entry.is_patch:
        return "patch" if live and body["patch"].get("ops") and not frozen else None
    if live is None:
        return "create" if frozen or replaces or merges else "apply"
    if frozen:
        return None
    return "replace" if replaces else "merge" if merges else "apply"


def _deletes_target(patch: JSON) -> bool:
    return any(
        each.get("path") == "/metadata/deletionTimestamp"
        and isinstance(each.get("value"), str)
        and each["value"]
        for each in patch["patch"].get("ops") or []
    )


def _as_written(item: JSON) -> JSON:
    metadata = {k: v for k, v in item["metadata"].items() if k != "creationTimestamp"}
    for field in ("labels", "annotations"):
        pairs = metadata.pop(field, None) or {}
        if theirs := {k: v for k, v in pairs.items() if not k.startswith(keys.PREFIX)}:
            metadata[field] = theirs
    return {k: v for k, v in item.items() if k != "status"} | {"metadata": metadata}
