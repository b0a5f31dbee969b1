"""Packs a synthesis's output, and the tombstones of what it dropped, into ResourceSlices."""

import hashlib
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, timedelta
from itertools import chain, repeat
from typing import Any

from . import keys
from .keys import JSON
from .manifests import compact, identity_of, is_patch, shape_fault

SLICE_BYTES = 512 * 1024
CLOCK_SKEW = timedelta(seconds=60)
_DIGITS = 20
_MAX_PREFIX = 253 - _DIGITS - 1


def slices_for(composition: JSON, items: Sequence[JSON], outgoing: Iterable[JSON]) -> list[JSON]:
    """`outgoing` are the slices of the synthesis that this one replaces."""
    entries = chain(({"manifest": compact(item)} for item in items), _tombstones(items, outgoing))
    return [_slice(composition, each) for each in _packed(entries)]


def is_authentic(resource_slice: JSON, composition: JSON) -> bool:
    """Whether a slice that the current synthesis names still holds what the executor stored.

    Its contents are applied with the controller's rights, and it is in a tenant's namespace.
    """
    metadata = resource_slice["metadata"]
    if named := re.search(rf"-([0-9a-f]{{{_DIGITS}}})$", metadata["name"]):
        return named[1] == _digest(resource_slice.get("spec") or {})
    # Upstream's executor gives random names. Deletion raises the generation too.
    if metadata["generation"] > 1 + ("deletionTimestamp" in metadata):
        return False
    created = datetime.fromisoformat(metadata["creationTimestamp"])
    committed = composition["status"]["currentSynthesis"].get("synthesized")
    deleted = composition["metadata"].get("deletionTimestamp")
    if deleted and created >= datetime.fromisoformat(deleted):
        return False
    return not committed or created <= datetime.fromisoformat(committed) + CLOCK_SKEW


def _digest(spec: JSON) -> str:
    entries = [[e.get("manifest"), bool(e.get("deleted"))] for e in spec.get("resources") or []]
    text = json.dumps([spec.get("synthesisUUID"), entries])
    return hashlib.sha256(text.encode()).hexdigest()[:_DIGITS]


def _tombstones(items: Sequence[JSON], outgoing: Iterable[JSON]) -> Iterator[JSON]:
    kept = set(map(identity_of, items))
    for old in outgoing:
        states: Iterator[JSON] = chain(old.get("status", {}).get("resources") or [], repeat({}))
        for entry, state in zip(old["spec"].get("resources") or [], states, strict=False):
            item = _parsed(entry.get("manifest", ""))
            finished = entry.get("deleted") and state.get("reconciled")
            if not (finished or shape_fault(item) or is_patch(item) or identity_of(item) in kept):
                yield {"manifest": entry["manifest"], "deleted": True}


def _parsed(manifest: str) -> Any:
    try:
        return json.loads(manifest)
    except (ValueError, RecursionError):
        return None


def _packed(entries: Iterable[JSON]) -> list[list[JSON]]:
    packs: list[list[JSON]] = []
    size = SLICE_BYTES
    for entry in entries:
        if size >= SLICE_BYTES:
            packs.append([])
            size = 0
        packs[-1].append(entry)
        size += len(entry["manifest"].encode())
    return packs


def _slice(composition: JSON, entries: list[JSON]) -> JSON:
    metadata = composition["metadata"]
    owner = {"apiVersion": keys.API_VERSION, "kind": "Composition"}
    owner |= {"name": metadata["name"], "uid": metadata["uid"]}
    spec = {
        "synthesisUUID": composition["status"]["inFlightSynthesis"]["uuid"],
        "resources": entries,
    }
    return {
        "apiVersion": keys.API_VERSION,
        "kind": "ResourceSlice",
        "metadata": {
            "name": f"{metadata['name'][:_MAX_PREFIX].rstrip('.')}-{_digest(spec)}",
            "namespace": metadata["namespace"],
            "finalizers": [keys.FINALIZER],
            "ownerReferences": [{**owner, "controller": True, "blockOwnerDeletion": True}],
        },
        "spec": spec,
    }
