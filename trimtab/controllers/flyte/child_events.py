"""Kubernetes' Events about a child, each passed on to Flyte once. Pure."""

from collections.abc import Collection, Iterable
from datetime import datetime

from trimtab import View
from trimtab.controllers.flyte.reports import Note

MAX_REMEMBERED = 50
"""Only the newest are heeded, so that the list of those seen stays short."""


def unseen(events: Iterable[View], seen: Collection[str]) -> tuple[list[Note], list[str]]:
    """The news, and what to pass as `seen` next time. An Event that repeats is no news."""
    newest = sorted(events, key=lambda event: (_time_of(event), event.name))[-MAX_REMEMBERED:]
    marked = {event.uid[:8]: event for event in newest}
    notes = [
        Note(event.to_json().get("note", ""), _time_of(event))
        for mark, event in marked.items()
        if mark not in seen
    ]
    return notes, list(marked if notes else seen)


def _time_of(event: View) -> datetime:
    moment = event.to_json().get("eventTime")
    return datetime.fromisoformat(moment) if moment else event.created_at
