"""Reads by a name that a user typed, which may name nothing at all."""

from typing import TypeVar

from trimtab import Invalid, Key, NotFound, Object, Reader, View
from trimtab.controllers.eno.models import Composition, Synthesizer

T = TypeVar("T", bound=Object)


def look_up(reader: Reader, kind: type[T], key: Key, *, live: bool = False) -> T | None:
    if not key.name or (kind.kind.namespaced and not key.namespace):
        return None
    try:
        return reader.get(kind, key.name, namespace=key.namespace, live=live)
    except Invalid:
        return None


def look_up_any(reader: Reader, api_version: str, kind: str, key: Key) -> View | None:
    try:
        served = reader.kind(api_version, kind)
    except NotFound:
        return None
    return look_up(reader, served, key, live=True)


def synthesizer_of(composition: Composition, reader: Reader) -> Synthesizer | None:
    return look_up(reader, Synthesizer, Key("", composition.spec.synthesizer.name))
