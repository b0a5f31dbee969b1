"""What an item's template says, and the object that it becomes. All pure.

A template may be any JSON, so nothing here trusts its shape.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

from trimtab import JSON, merged, relayed
from trimtab.controllers.codeflare import keys
from trimtab.controllers.codeflare.models import AppWrapper, Item

MAX_ITEMS = 1000
MAX_NAME = 63
ITEMS = "spec.resources.GenericItems"


class Identity(NamedTuple):
    """Each part is empty where the template does not give it."""

    api_version: str
    kind: str
    name: str

    @property
    def group(self) -> str:
        return self.api_version.rpartition("/")[0]


def dig(value: object, *steps: str) -> Any:
    for step in steps:
        value = value.get(step) if isinstance(value, dict) else None
    return value


def text_at(value: object, *steps: str) -> str:
    found = dig(value, *steps)
    return found if isinstance(found, str) else ""


def identity_of(template: object) -> Identity:
    name = text_at(template, "metadata", "name")
    if len(name) > MAX_NAME:
        name = name[:MAX_NAME].rstrip("-.")
    return Identity(text_at(template, "apiVersion"), text_at(template, "kind"), name)


def has_pod_template(item: Item) -> bool:
    return dig(item.template, "spec", "template", "spec", "containers") is not None


def rendered(item: Item, wrapper: AppWrapper, admitted_at: str) -> JSON:
    name = identity_of(item.template).name
    own = dig(item.template, "metadata", "labels") or {}
    labels = own | {keys.WRAPPER: wrapper.name, keys.ITEM: name}
    marks = {"labels": labels, "annotations": {keys.ADMITTED_AT: admitted_at}}
    changes: JSON = {"metadata": {"name": name, "namespace": wrapper.namespace, **marks}}
    if has_pod_template(item):
        changes["spec"] = {"template": {"metadata": {"labels": labels}}}
    return relayed(merged(item.template, changes))


def tolerations_of(wrapper: AppWrapper) -> Iterator[JSON]:
    """Wherever they stand, since each kind keeps its pod templates in another place."""
    unvisited: list[object] = [item.template for item in wrapper.items]
    while unvisited:
        value = unvisited.pop()
        if isinstance(value, list):
            unvisited += value
        elif isinstance(value, dict):
            unvisited += value.values()
            if isinstance(listed := value.get("tolerations"), list):
                yield from (each for each in listed if isinstance(each, dict))
