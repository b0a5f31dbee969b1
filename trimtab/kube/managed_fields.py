"""Reads `metadata.managedFields`: who last wrote each field. Pure."""

import json
from typing import Any, NamedTuple

from trimtab.kube.codec import JSON
from trimtab.kube.drift import Path, builtin_schema


class Owners(NamedTuple):
    """What the field managers have on record for one value."""

    ours: JSON | None
    """None if we do not own it, and empty if we own it and no field inside it."""
    others: list[JSON]

    @classmethod
    def of(cls, live: JSON, manager: str) -> "Owners":
        ours, others = None, []
        for entry in live["metadata"].get("managedFields") or []:
            if (entry.get("manager"), entry.get("operation")) == (manager, "Apply"):
                ours = entry.get("fieldsV1")
            else:
                others.append(entry.get("fieldsV1") or {})
        return cls(ours, others)

    @property
    def records(self) -> list[JSON]:
        return self.others if self.ours is None else [self.ours, *self.others]

    def of_field(self, name: str) -> "Owners":
        return self.under(f"f:{name}")

    def of_item(self, item: Any) -> "Owners":
        return self.under(self.entry_for(item))

    def entry_for(self, item: Any) -> str:
        """Empty if nobody has this item of a list on record."""
        entries = (entry for fields in self.records for entry in fields)
        return next((entry for entry in entries if names_item(entry, item)), "")

    def under(self, entry: str) -> "Owners":
        others = [fields[entry] for fields in self.others if entry in fields]
        return Owners((self.ours or {}).get(entry), others)


def is_untouched(live: JSON, path: Path, manager: str) -> bool:
    """Whether nobody else has changed this value since the manager applied it."""
    owners, schema = Owners.of(live, manager), builtin_schema(live)
    value: Any = live
    for step in path:
        if schema.type and schema.is_atomic:
            break
        if isinstance(step, str):
            value, owners, schema = value.get(step), owners.of_field(step), schema.field(step)
        else:
            value, owners, schema = value[step], owners.of_item(value[step]), schema.element
    return owners.ours == {}


def names_item(entry: str, item: Any) -> bool:
    """Whether an entry, such as `k:{"name":"web"}`, stands for this item of a list."""
    if entry[:2] not in ("k:", "v:"):
        return False
    identity = json.loads(entry[2:])
    if entry.startswith("v:") or not isinstance(item, dict):
        return bool(item == identity)
    # A part of the key may be left to its default, as a port's protocol is.
    given = identity.keys() & item.keys()
    return bool(given) and all(item[name] == identity[name] for name in given)
