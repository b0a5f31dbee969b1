"""The part that watches ResourceSlices."""

from trimtab import Controller, Key, Namespace, Permission
from trimtab.controllers.eno.controller import compositions
from trimtab.controllers.eno.models import Composition, ResourceSlice

slices = Controller(
    "eno-slices",
    ResourceSlice,
    parent=compositions,
    changes=lambda each: each.generation,
    permissions=[Permission(ResourceSlice, "delete"), Permission(Namespace, "get")],
)


@slices.index(ResourceSlice)
def by_owner(resource_slice: ResourceSlice) -> list[str]:
    return [resource_slice.owner_uid or ""]


def _slices_in_use(composition: Composition) -> object:
    flight, current = composition.in_flight, composition.current
    held = current and [current.uuid, bool(current.reconciled)]
    return [flight and flight.uuid, held, composition.is_managed]


@slices.watch(Composition, changes=_slices_in_use)
def its_slices(composition: Composition) -> list[Key]:
    return [by_owner.having(composition.uid)]
