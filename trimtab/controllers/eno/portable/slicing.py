"""Packs a synthesis's output, and the tombstones of what it dropped, into ResourceSlices."""

import json
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, repeat
from typing import Any

from . import keys
from .keys import JSON
from .manifests import compact, identity_of, is_patch, shape_fault

SLICE_BYTES = 512 * 1024


def slices_for(composition: JSON, items: Sequence[JSON], outgoing: Iterable[JSON]) -> list[JSON]:
    """`outgoing` are the slices of the synthesis that this one replaces."""
    entries = chain(({"manifest": compact(item)} for item in items), _tombstones(items, outgoing))
    return [_slice(composition, each) for each in _packed(entries)]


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
    """Someone may have edited the slice."""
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
    return {
        "apiVersion": keys.API_VERSION,
        "kind": "ResourceSlice",
        "metadata": {
            "generateName": f"{metadata['name']}-",
            "namespace": metadata["namespace"],
            "finalizers": [keys.FINALIZER],
            "ownerReferences": [{**owner, "controller": True, "blockOwnerDeletion": True}],
        },
        "spec": {
            "synthesisUUID": composition["status"]["inFlightSynthesis"]["uuid"],
            "resources": entries,
        },
    }
