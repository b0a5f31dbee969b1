"""What is wrong with a wrapper's items, whatever the cluster. All pure."""

from collections.abc import Iterator

from trimtab import JSON, Fault, Invalid, is_label_value
from trimtab.controllers.codeflare.models import AppWrapper
from trimtab.controllers.codeflare.templates import ITEMS, MAX_ITEMS, dig, identity_of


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
