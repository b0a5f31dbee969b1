"""How children are named and labelled."""

import hashlib
from collections.abc import Mapping

from trimtab import Resource
from trimtab.controllers.ray import keys

_SUFFIX_ALPHABET = "bcdfghjklmnpqrstvwxz2456789"


def short(name: str) -> str:
    tail = name[-50:]
    return tail if tail[0].isalpha() else f"r{tail[1:]}"


def label(value: str) -> str:
    tail = value[-63:]
    return tail if tail[0].isalnum() else f"r{tail[1:]}"


def pod_name(prefix: str, node_type: str) -> str:
    return f"{prefix[:50]}-{node_type}".lower()


def suffixed(name: str, *seeds: object) -> str:
    """Shaped like a generated name, but the same for the same seeds."""
    digest = hashlib.sha256(repr(seeds).encode()).digest()
    return f"{name}-" + "".join(_SUFFIX_ALPHABET[b % len(_SUFFIX_ALPHABET)] for b in digest[:5])


def fresh(owner: Resource, purpose: str) -> str:
    """A new name at each version of the owner. Save it in the status before it is used."""
    return suffixed(owner.name, owner.uid, owner.resource_version, purpose)


def identity(owner_name: str, node_type: str) -> dict[str, str]:
    return {keys.NODE_TYPE: node_type, keys.IDENTIFIER: label(f"{owner_name}-{node_type}")}


def origin(owner: Resource) -> dict[str, str]:
    return {keys.ORIGIN_NAME: owner.name, keys.ORIGIN_KIND: owner.kind.name}


def inherited(annotations: Mapping[str, str]) -> dict[str, str]:
    """Trimtab's own marks are about one object, and do not pass to its children."""
    return {name: text for name, text in annotations.items() if not name.startswith("trimtab/")}
