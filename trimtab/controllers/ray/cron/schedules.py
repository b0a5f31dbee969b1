"""When a schedule fires. Moments are whole seconds since 1970. All pure."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta, tzinfo

_DAY = 86_400
_HORIZON = 8 * 366 * _DAY
"""The longest wait for a 29th of February. What does not fire within it never does."""
_EPOCH = date(1970, 1, 1)


@dataclass(frozen=True)
class Interval:
    seconds: int

    def first(self, since: int, after: int) -> int | None:
        """The first moment later than `after`, for a schedule that counts from `since`."""
        return after + self.seconds - (after - since) % self.seconds

    def last(self, since: int, until: int) -> int | None:
        """The last moment later than `since`, and no later than `until`."""
        moment = until - (until - since) % self.seconds
        return moment if moment > since else None


@dataclass(frozen=True)
class Calendar:
    """Fires whenever the zone's clocks show a matching time: at a skipped one never, and at a
    repeated one twice."""

    times: Sequence[int]
    """Seconds since midnight."""
    days: frozenset[int]
    months: frozenset[int]
    weekdays: frozenset[int]
    either_day: bool
    """Whether it is enough that the day of the month or that of the week matches."""
    zone: tzinfo | None

    def first(self, since: int, after: int) -> int | None:
        days = range(after // _DAY - 1, (after + _HORIZON) // _DAY)
        return next((each for day in days for each in self._on(day) if each > after), None)

    def last(self, since: int, until: int) -> int | None:
        days = range(until // _DAY + 1, max(since, until - _HORIZON) // _DAY - 2, -1)
        moments = (each for day in days for each in reversed(self._on(day)))
        return next((each for each in moments if since < each <= until), None)

    def _on(self, day: int) -> list[int]:
        """Its moments on this day of the zone's calendar, in order."""
        return sorted(self._moments(day * _DAY)) if self._has(_EPOCH + timedelta(day)) else []

    def _has(self, day: date) -> bool:
        matches = day.day in self.days, day.isoweekday() % 7 in self.weekdays
        return day.month in self.months and (any(matches) if self.either_day else all(matches))

    def _moments(self, midnight: int) -> Iterator[int]:
        offsets = {self._offset(midnight - _DAY), self._offset(midnight + 2 * _DAY)}
        for offset in offsets:
            for moment in (midnight + time - offset for time in self.times):
                if len(offsets) == 1 or self._offset(moment) == offset:
                    yield moment

    def _offset(self, moment: int) -> int:
        offset = datetime.fromtimestamp(moment, UTC).astimezone(self.zone).utcoffset()
        return int(offset.total_seconds()) if offset else 0


Schedule = Interval | Calendar
