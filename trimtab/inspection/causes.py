"""Tells a deletion from an object that only left a selector, which a watch reports alike."""

import re
from collections.abc import Callable
from datetime import datetime

from trimtab.errors import KnownError
from trimtab.kube.codec import JSON
from trimtab.kube.kinds import Key, Kind
from trimtab.store.history import Pass
from trimtab.store.status import About

_REMOVAL = re.compile(
    r"(?P<kind>\w+) (?P<key>.+) was deleted or deselected(?: \(UID (?P<uid>[\w-]+)\))?"
)

Read = Callable[[Kind, Key], JSON | None]


def clarified(each: Pass, about: About, body: JSON | None, read: Read) -> Pass:
    """`body` is the reconciled object as it is now."""
    removal = _REMOVAL.fullmatch(each.cause)
    if removal:
        what = _what_became_of(removal, about, read)
        each = each.model_copy(update={"cause": f"{removal['kind']} {removal['key']} {what}"})
    if each.result == "gone" and body and _was_there(body, each, removal):
        return each.model_copy(update={"result": "skipped"})
    return each


def _what_became_of(removal: re.Match[str], about: About, read: Read) -> str:
    key = Key.parse(removal["key"])
    streams = [
        each
        for each in about.streams.values()
        if each.kind.name == removal["kind"] and each.namespace in ("", key.namespace)
    ]
    selective = [each for each in streams if each.selector]
    if streams and not selective:
        return "was deleted"
    selectors = " or ".join(sorted({f'"{each.selector}"' for each in selective}))
    left = f"left the selector {selectors}".rstrip()
    try:
        if removal["uid"] and any(_is(read(e.kind, key), removal["uid"]) for e in selective):
            return left
    except KnownError:
        pass
    # It may have left first, and been deleted since.
    return f"was deleted, or {left}"


def _is(body: JSON | None, uid: str) -> bool:
    return body is not None and bool(body["metadata"]["uid"].startswith(uid))


def _was_there(body: JSON, each: Pass, removal: re.Match[str] | None) -> bool:
    """Whether a pass that found nothing to reconcile was about this very object."""
    is_about_it = removal and (removal["kind"], Key.parse(removal["key"])) == (
        body["kind"],
        Key.of(body),
    )
    if removal and is_about_it and removal["uid"]:
        return _is(body, removal["uid"])
    return datetime.fromisoformat(body["metadata"]["creationTimestamp"]) <= each.at
