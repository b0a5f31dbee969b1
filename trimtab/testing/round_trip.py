"""`check_round_trip`: convert objects to every other version and back. It needs no cluster."""

from collections.abc import Iterator
from contextlib import suppress
from random import Random
from typing import Any

from trimtab.errors import ConfigError, Fault, Invalid
from trimtab.kube.codec import JSON, clone, encode
from trimtab.kube.crd import version_schema
from trimtab.kube.models import Resource
from trimtab.kube.objects import as_json
from trimtab.kube.structural.nodes import as_served
from trimtab.sdk.controller import Controller, declaration_of
from trimtab.spec.round_trip import faults_of_storing, faults_of_trip
from trimtab.spec.versions import ConversionFailed, Versions, versions_in
from trimtab.testing.samples import fields_without_a_value, sample

SHOWN_FAULTS = 10
SHOWN_CHARACTERS = 600


def check_round_trip(
    controller: Controller[Any], *examples: Resource | JSON, generated: int = 100
) -> None:
    """Fail, naming each field, if a conversion loses, changes or adds one, or if it raises.

    Args:
        examples: Objects in any version. Needed only for fields that cannot be generated.
        generated: How many objects to make up in each version, the same ones each time.
            One that a conversion refuses by raising `Invalid` is passed over.
    """
    __tracebackhide__ = True
    declared = declaration_of(controller).with_parts
    kinds = [each for each in versions_in(declared).values() if each.conversions]
    if not kinds:
        raise ConfigError(f"check_round_trip: controller {controller.name} has no conversions")
    given: list[JSON] = as_json(list(examples))
    models = [model for versions in kinds for model in versions.models]
    for body in given:
        if not any(_is_a(model, body) for model in models):
            what = f"{body.get('kind')} in {body.get('apiVersion')}"
            raise ConfigError(f"check_round_trip: {controller.name} converts no {what}")
    if not (given or generated):
        raise ConfigError("check_round_trip: give examples, or let it generate some")

    findings: dict[str, JSON | None] = {}
    for versions in kinds:
        for model in versions.models:
            own = [each for each in given if _is_a(model, each)]
            for finding, culprit in _findings(versions, model, own, generated):
                findings.setdefault(f"{model.kind.name} {finding}", culprit)
    if findings:
        raise AssertionError("\n".join(_report(findings)))


def _is_a(model: type[Resource], body: JSON) -> bool:
    return (body.get("apiVersion"), body.get("kind")) == (model.kind.api_version, model.kind.name)


def _findings(
    versions: Versions, model: type[Resource], examples: list[JSON], generated: int
) -> Iterator[tuple[str, JSON | None]]:
    schema, tried = version_schema(model), []
    for each in examples:
        model.from_json(each)
    for index, made in enumerate([*examples, *_generated(model, generated)]):
        body = as_served(clone(made), schema)
        try:
            yield from ((str(fault), body) for fault in _faults(versions, model, body))
        except ConversionFailed as error:
            if index >= len(examples) and isinstance(error.__cause__, Invalid):
                continue
            yield str(error), body
        tried.append(body)
    for body in _incomplete(model) if generated else ():
        for other in versions.models:
            try:
                versions.convert(body, other)
            except ConversionFailed as error:
                yield f"{error}; server-side apply converts incomplete objects too", body
    for field in fields_without_a_value(tried, schema) if generated else ():
        yield f"{field}: no value could be generated in {model.kind.version}; give an example", None


def _faults(versions: Versions, model: type[Resource], body: JSON) -> Iterator[Fault]:
    yield from faults_of_storing(versions, body)
    for other in versions.models[1:] if model is versions.stored else [versions.stored]:
        yield from faults_of_trip(versions, body, other, exact=True)


def _generated(model: type[Resource], count: int) -> Iterator[JSON]:
    """The fullest, the barest, and then any."""
    random, kind = Random(0), model.kind
    metadata = {"name": "example", "labels": {"a": "b"}, "annotations": {"c": "d"}}
    head = {"apiVersion": kind.api_version, "kind": kind.name, "metadata": metadata}
    for share in [1, 0, *(random.random() for _ in range(count))][:count]:
        body = sample(version_schema(model), random, share) | head
        with suppress(Invalid):
            model.from_json(body)
            yield body


def _incomplete(model: type[Resource]) -> list[JSON]:
    head = {"apiVersion": model.kind.api_version, "kind": model.kind.name}
    fields = version_schema(model)["properties"].items()
    return [head, head | {name: {} for name, each in fields if each.get("type") == "object"}]


def _report(findings: dict[str, JSON | None]) -> Iterator[str]:
    for finding, body in list(findings.items())[:SHOWN_FAULTS]:
        yield finding
        if body:
            yield f"  as in {encode(body).decode()[:SHOWN_CHARACTERS]}"
    if len(findings) > SHOWN_FAULTS:
        yield f"and {len(findings) - SHOWN_FAULTS} more"
