"""What an item's template says, and the object that it becomes. All pure.

A template may be any JSON, so nothing here trusts its shape.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

from trimtab import JSON, Fault, Invalid, is_label_value, merged, relayed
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


def check_templates(wrapper: AppWrapper) -> None:
    """Raises `Invalid` for what no cluster would let be created."""
    if faults := list(_faults(wrapper)):
        raise Invalid(faults[:5])


def _faults(wrapper: AppWrapper) -> Iterator[Fault]:
    if not is_label_value(wrapper.name):
        yield Fault("metadata.name", "labels each item, so may have at most 63 characters")
    if len(wrapper.items) > MAX_ITEMS:
        yield Fault(ITEMS, f"may hold at most {MAX_ITEMS} items")
    for position, item in enumerate(wrapper.items[:MAX_ITEMS]):
        for field, problem in _template_faults(item.template, wrapper.namespace):
            yield Fault(f"{ITEMS}[{position}].generictemplate.{field}", problem)


def _template_faults(template: JSON, namespace: str) -> Iterator[Fault]:
    identity = identity_of(template)
    for field, value in zip(("apiVersion", "kind", "metadata.name"), identity, strict=True):
        if not value:
            yield Fault(field, "is required")
    if not is_label_value(identity.name):
        yield Fault("metadata.name", "must be letters and digits, with inner '-', '_' and '.'")
    if dig(template, "metadata", "namespace") not in (None, "", namespace):
        yield Fault("metadata.namespace", f"must be the AppWrapper's own, {namespace}")
    for marks in ("labels", "annotations"):
        if not isinstance(dig(template, "metadata", marks), dict | None):
            yield Fault(f"metadata.{marks}", "must be a map")
    owners = dig(template, "metadata", "ownerReferences") or []
    if not (isinstance(owners, list) and all(isinstance(each, dict) for each in owners)):
        yield Fault("metadata.ownerReferences", "must be a list of references")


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
