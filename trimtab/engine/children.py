"""Marks that make the writing of a child safe to repeat. All pure."""

import base64
import hashlib
from collections.abc import Iterator

from trimtab.errors import AlreadyExists, Fault, Invalid
from trimtab.kube.codec import JSON, encode
from trimtab.kube.drift import builtin_schema, without_nulls
from trimtab.kube.kinds import Kind
from trimtab.kube.merge_patch import merged
from trimtab.kube.objects import Object, controlling_owner, reference_to

SLOT = "trimtab/slot"
INTENT = "trimtab/intent"

# The API server's own rules for generateName.
_SUFFIX_ALPHABET = "bcdfghjklmnpqrstvwxz2456789"
_SUFFIX_LENGTH = 5
_MAX_PREFIX = 63 - _SUFFIX_LENGTH
_CANDIDATES = 100


def owned_by(body: JSON, owner: Object) -> JSON:
    listed = body["metadata"].get("ownerReferences") or []
    others = [each for each in listed if each.get("uid") != owner.uid]
    reference = reference_to(owner) | {"controller": True, "blockOwnerDeletion": True}
    return merged(body, {"metadata": {"ownerReferences": [*others, reference]}})


def check_ours(live: JSON, owner: Object | None, *, adopt: bool) -> None:
    """Raise `AlreadyExists` unless we may apply over `live`. With no owner, it needs our mark."""
    metadata = live["metadata"]
    name, holder = f"{live['kind']} {metadata['name']}", controlling_owner(metadata)
    if owner and holder and holder["uid"] != owner.uid:
        raise AlreadyExists(f"{name} belongs to another {holder['kind']} {holder['name']}", 409)
    ours = holder if owner else INTENT in (metadata.get("annotations") or {})
    if not (ours or adopt):
        raise AlreadyExists(f"{name} already exists, and this controller did not make it", 409)


def annotated(body: JSON, name: str, value: str) -> JSON:
    return merged(body, {"metadata": {"annotations": {name: value}}})


def names_for_slot(prefix: str, owner_uid: str, slot: str) -> Iterator[str]:
    """The same names in the same order on every worker, shaped like generated ones."""
    for attempt in range(_CANDIDATES):
        digest = hashlib.sha256(encode([owner_uid, slot, attempt])).digest()
        letters = (_SUFFIX_ALPHABET[byte % len(_SUFFIX_ALPHABET)] for byte in digest)
        yield prefix[:_MAX_PREFIX] + "".join(letters)[:_SUFFIX_LENGTH]


def as_stored(kind: Kind, body: JSON) -> JSON:
    """A Secret's `stringData` goes into its `data`."""
    if not kind.is_secret or "stringData" not in body:
        return body
    text = body["stringData"] or {}
    if not all(isinstance(value, str) for value in text.values()):
        return body  # It will be refused.
    data = {name: base64.b64encode(value.encode()).decode() for name, value in text.items()}
    return merged(body, {"stringData": None, "data": data})


def as_intent(kind: Kind, body: JSON) -> JSON:
    """Stamp `body` with a digest of itself, which is how a field that was dropped gets noticed."""
    digested = body = merged(as_stored(kind, body), {"status": None})
    body = without_nulls(body, builtin_schema(body))
    if kind.is_secret:
        if "stringData" in body:
            raise Invalid([Fault("stringData", "its values must be text")], subject="the Secret")
        body = merged(body, {"data": {}})
        # More people can read an annotation than the data, and a short value can be guessed.
        digested = digested | {"data": sorted(body["data"])}
    return annotated(
        body, INTENT, hashlib.sha256(encode(digested, canonical=True)).hexdigest()[:20]
    )
