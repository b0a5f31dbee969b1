"""The part that watches inputs, of whichever kinds Synthesizers name."""

from collections.abc import Iterable

from trimtab import Controller, Key, View
from trimtab.controllers.eno import authorization, permissions
from trimtab.controllers.eno.controller import compositions
from trimtab.controllers.eno.models import Composition, Ref, Symphony, Synthesizer

CONCURRENCY = 4

inputs = Controller(
    "eno-inputs",
    Composition,
    parent=compositions,
    changes=lambda composition: composition.generation,
    concurrency=CONCURRENCY,
    permissions=permissions.to_read_inputs,
)


@inputs.index(Composition)
def by_synthesizer(composition: Composition) -> list[str]:
    return [composition.spec.synthesizer.name]


@inputs.index(Composition)
def by_binding(composition: Composition) -> list[str]:
    return _with_and_without_namespace(each.resource.key for each in composition.spec.bindings)


@inputs.index(Synthesizer)
def by_own_binding(synthesizer: Synthesizer) -> list[str]:
    return _with_and_without_namespace(filter(None, map(own_binding, synthesizer.spec.refs)))


@inputs.index(Synthesizer)
def input_kinds(synthesizer: Synthesizer) -> list[str]:
    return [f"{ref.resource.api_version}/{ref.resource.kind}" for ref in synthesizer.spec.refs]


@inputs.watch(Synthesizer, changes=lambda synthesizer: synthesizer.generation)
def its_compositions(synthesizer: Synthesizer) -> list[Key]:
    return [by_synthesizer.having(synthesizer.name)]


@inputs.index(Composition)
def by_symphony(composition: Composition) -> list[str]:
    return [composition.owner_uid] if composition.owner_uid else []


@inputs.watch(Symphony, changes=authorization.as_checked)
def its_members(symphony: Symphony) -> list[Key]:
    return [by_symphony.having(symphony.uid)]


@inputs.watch_kinds_in(input_kinds, permissions=permissions.to_watch_inputs)
def those_bound_to_it(obj: View) -> list[Key]:
    return [by_binding.having(str(obj.key)), by_own_binding.having(str(obj.key))]


def _with_and_without_namespace(bound: Iterable[Key]) -> list[str]:
    """A binding may give a namespace, which is ignored, for an object that has none."""
    return [str(each) for key in bound for each in (key, Key("", key.name))]


def own_binding(ref: Ref) -> Key | None:
    return Key(ref.resource.namespace or "", ref.resource.name) if ref.resource.name else None
