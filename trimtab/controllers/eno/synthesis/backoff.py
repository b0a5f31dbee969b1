"""Compositions whose dispatch keeps failing stand aside, so that they starve no other."""

from collections.abc import Iterable
from datetime import UTC, datetime

from trimtab import Context
from trimtab.controllers.eno.models import Composition

FIRST_SECONDS, FACTOR, LONGEST_SECONDS = 0.02, 4, 60
KEPT_SECONDS = 600
MAX_ENTRIES = 10_000
_SHARED = "failed dispatches"


class Backoff:
    """If Redis loses this, each is only tried again sooner."""

    def __init__(self, ctx: Context) -> None:
        self._ctx, self._now = ctx, ctx.now.timestamp()
        self._entries: dict[str, list[float]] = ctx.shared(_SHARED) or {}
        """By UID: how long it last waited, and until when."""

    def holds(self, composition: Composition) -> bool:
        return self._entries.get(composition.uid, [0, 0])[1] > self._now

    def ends(self) -> list[datetime]:
        waits = (until for _, until in self._entries.values() if until > self._now)
        return [datetime.fromtimestamp(each, UTC) for each in waits]

    def note(self, tried: Iterable[Composition], failed: Iterable[Composition]) -> None:
        forgotten = {each.uid for each in tried}
        entries = {
            uid: entry
            for uid, entry in self._entries.items()
            if uid not in forgotten and entry[1] > self._now - KEPT_SECONDS
        }
        for each in failed:
            last = self._entries.get(each.uid, [0, 0])[0]
            wait = min(last * FACTOR or FIRST_SECONDS, LONGEST_SECONDS)
            entries[each.uid] = [wait, datetime.now(UTC).timestamp() + wait]
        if entries != self._entries:
            self._entries = dict(list(entries.items())[-MAX_ENTRIES:])
            self._ctx.share(_SHARED, self._entries, seconds=KEPT_SECONDS)
