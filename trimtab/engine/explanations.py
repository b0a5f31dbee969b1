"""What a controller tells `trimtab explain` about objects, kept as pages of shared values."""

from collections.abc import Callable, Iterator, Mapping
from itertools import count

from trimtab.kube.codec import JSON
from trimtab.kube.kinds import Key

KEPT_SECONDS = 3600
MAX_LENGTH = 500
PER_PAGE = 400
"""So many of the longest notes fit in one shared value."""


def pages_of(controller: str, notes: Mapping[Key, str]) -> Iterator[tuple[str, JSON]]:
    """By name. There is always a first, which cuts off the pages of earlier notes."""
    cut = [(str(key), text[:MAX_LENGTH]) for key, text in notes.items()]
    for number, start in enumerate(range(0, len(cut) or 1, PER_PAGE)):
        end = start + PER_PAGE
        yield _name(controller, number), {"notes": dict(cut[start:end]), "more": end < len(cut)}


def note_on(controller: str, key: Key, shared: Callable[[str], object]) -> str | None:
    for number in count():
        page = shared(_name(controller, number))
        if not isinstance(page, dict):
            break
        if str(key) in page["notes"]:
            return str(page["notes"][str(key)])
        if not page["more"]:
            break
    return None


def _name(controller: str, number: int) -> str:
    return f"@notes:{controller}:{number}"
