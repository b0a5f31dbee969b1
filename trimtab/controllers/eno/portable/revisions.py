"""Which version of each input a synthesis saw, and whether those versions belong together."""

from collections.abc import Sequence

from . import keys
from .keys import JSON
from .literals import boolean, integer


def revision_of(key: str, metadata: JSON) -> JSON:
    notes = metadata.get("annotations") or {}
    entry = {
        "key": key,
        "resourceVersion": metadata["resourceVersion"],
        "revision": integer(notes.get(keys.REVISION)) or None,
        "synthesizerGeneration": integer(notes.get(keys.SYNTHESIZER_GENERATION)) or None,
        "compositionGeneration": integer(notes.get(keys.COMPOSITION_GENERATION)) or None,
        "ignoreSideEffects": boolean(notes.get(keys.IGNORE_SIDE_EFFECTS)),
    }
    return {name: value for name, value in entry.items() if value is not None}


def in_lockstep(revisions: Sequence[JSON], *, synthesizer: int, composition: int) -> bool:
    """`synthesizer` and `composition` are their generations."""
    numbers = {each["revision"] for each in revisions if "revision" in each}
    return len(numbers) <= 1 and all(
        each.get("synthesizerGeneration", synthesizer) >= synthesizer
        and each.get("compositionGeneration", composition) >= composition
        for each in revisions
    )
