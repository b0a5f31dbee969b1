"""How much a wrapper asks for. All pure."""

from collections.abc import Iterator

from trimtab import Fault, Invalid
from trimtab.controllers.codeflare.amounts import Amount, amount_in, total
from trimtab.controllers.codeflare.models import AppWrapper, Item
from trimtab.controllers.codeflare.templates import ITEMS, dig, has_pod_template

MAX_REPLICAS = 2**31 - 1


def demand_of(wrapper: AppWrapper) -> Amount:
    """Raises `Invalid`, naming the field."""
    return total(
        amount
        for position, item in enumerate(wrapper.items)
        for amount in (_declared if item.pod_resources else _derived)(item, f"{ITEMS}[{position}]")
    )


def _declared(item: Item, where: str) -> Iterator[Amount]:
    for position, pods in enumerate(item.pod_resources):
        field = f"{where}.custompodresources[{position}]"
        yield _needed(pods.requests, pods.limits, field) * _replicas(pods.replicas, field)


def _derived(item: Item, where: str) -> Iterator[Amount]:
    steps = ("spec", "template", "spec") if has_pod_template(item) else ("spec",)
    listed = ".".join((where, "generictemplate", *steps, "containers"))
    containers = dig(item.template, *steps, "containers") or []
    if not isinstance(containers, list):
        raise Invalid([Fault(listed, "must be a list")])
    for position, container in enumerate(containers):
        requests, limits = (dig(container, "resources", part) for part in ("requests", "limits"))
        replicas = _replicas(
            dig(item.template, "spec", "replicas"), f"{where}.generictemplate.spec"
        )
        yield _needed(requests, limits, f"{listed}[{position}].resources") * replicas


def _needed(requests: object, limits: object, field: str) -> Amount:
    asked, allowed = amount_in(requests, f"{field}.requests"), amount_in(limits, f"{field}.limits")
    return Amount(*(request or limit for request, limit in zip(asked, allowed, strict=True)))


def _replicas(value: object, field: str) -> int:
    if value is None:
        return 1
    if not (isinstance(value, int) and 0 <= value <= MAX_REPLICAS):
        raise Invalid([Fault(f"{field}.replicas", f"must be a number from 0 to {MAX_REPLICAS}")])
    return value
