"""Reads a schedule in the dialect of Go's robfig/cron, which Kubernetes' CronJob also takes."""

import re
from collections.abc import Sequence
from datetime import UTC, tzinfo
from decimal import Decimal
from typing import NamedTuple
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from trimtab.controllers.ray.cron.schedules import Calendar, Interval, Schedule

MAX_LENGTH = 1000

_DESCRIPTORS = {
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
    "@monthly": "0 0 1 * *",
    "@weekly": "0 0 * * 0",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@hourly": "0 * * * *",
}
_EVERY = "@every "
_NANOSECONDS = {"ns": 1, "us": 10**3, "\u00b5s": 10**3, "\u03bcs": 10**3, "ms": 10**6}
_NANOSECONDS |= {"s": 10**9, "m": 60 * 10**9, "h": 3600 * 10**9}
_TERM = re.compile(rf"([0-9]+(?:\.[0-9]*)?|\.[0-9]+)({'|'.join(_NANOSECONDS)})")
_DURATION = re.compile(rf"[-+]?(0|({_TERM.pattern})+)")
_ITEM = re.compile(r"(?:(?P<any>[*?])|(?P<low>[^-/]+)(?:-(?P<high>[^-/]+))?)(?:/(?P<step>.+))?")
_NUMBER = re.compile(r"\+?[0-9]+")


class _Field(NamedTuple):
    title: str
    least: int
    most: int
    names: Sequence[str] = ()


_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_FIELDS = (
    _Field("minute", 0, 59),
    _Field("hour", 0, 23),
    _Field("day of the month", 1, 31),
    _Field("month", 1, 12, _MONTHS),
    _Field("day of the week", 0, 6, ("sun", "mon", "tue", "wed", "thu", "fri", "sat")),
)


def parse_zone(name: str | None) -> tzinfo | None:
    """`None` stands for this process's own. Raises `ValueError`."""
    if name in (None, "Local"):
        return None
    try:
        return UTC if name == "UTC" else ZoneInfo(str(name))
    except (ZoneInfoNotFoundError, ValueError, OSError, TypeError, ImportError):
        raise ValueError("must name a time zone, such as Asia/Taipei") from None


def parse_schedule(text: str, zone: tzinfo | None) -> Schedule:
    """Raises `ValueError`."""
    if len(text) > MAX_LENGTH:
        raise ValueError(f"must be at most {MAX_LENGTH} characters")
    if "TZ" in text:
        raise ValueError("cannot have TZ or CRON_TZ: use spec.timeZone")
    text = text.strip()
    if text.startswith(_EVERY):
        return Interval(_seconds(text.removeprefix(_EVERY)))
    if text.startswith("@") and text not in _DESCRIPTORS:
        raise ValueError(f"{text} is not one of {', '.join(_DESCRIPTORS)} or {_EVERY}DURATION")
    words = _DESCRIPTORS.get(text, text).split()
    if len(words) != len(_FIELDS):
        titles = ", ".join(field.title for field in _FIELDS)
        raise ValueError(f"has {len(words)} fields, and needs these five: {titles}")
    minutes, hours, days, months, weekdays = map(_values, words, _FIELDS)
    return Calendar(
        times=sorted(hour * 3600 + minute * 60 for hour in hours for minute in minutes),
        days=days,
        months=months,
        weekdays=weekdays,
        either_day=not (_is_open(words[2]) or _is_open(words[4])),
        zone=zone,
    )


def _seconds(duration: str) -> int:
    if not _DURATION.fullmatch(duration):
        raise ValueError(f"{duration} is not a duration such as 1h30m")
    total = sum(Decimal(amount) * _NANOSECONDS[unit] for amount, unit in _TERM.findall(duration))
    if total >= 2**63:
        raise ValueError(f"{duration} is more than 292 years")
    return 1 if duration.startswith("-") else max(int(total) // 10**9, 1)


def _is_open(word: str) -> bool:
    """Whether it leaves the day to the other field. `*/2` and `1-31` do not."""
    return any(re.fullmatch(r"[*?](/\+?0*1)?", item) for item in word.split(","))


def _values(word: str, field: _Field) -> frozenset[int]:
    return frozenset(value for item in word.split(",") if item for value in _range(item, field))


def _range(item: str, field: _Field) -> range:
    if not (parts := _ITEM.fullmatch(item)):
        raise ValueError(f"{field.title}: {item} is not a value, a range or a step")
    step = parts["step"] or "1"
    if not _NUMBER.fullmatch(step) or int(step) == 0:
        raise ValueError(f"{field.title}: the step of {item} must be a positive number")
    low = field.least if parts["any"] else _value(parts["low"], field)
    high = field.most if parts["any"] or parts["step"] else low
    if parts["high"]:
        high = _value(parts["high"], field)
    if low > high:
        raise ValueError(f"{field.title}: {item} ends before it begins")
    return range(low, high + 1, int(step))


def _value(text: str, field: _Field) -> int:
    if text.lower() in field.names:
        return field.least + field.names.index(text.lower())
    if not (_NUMBER.fullmatch(text) and field.least <= int(text) <= field.most):
        raise ValueError(f"{field.title}: {text} is not from {field.least} to {field.most}")
    return int(text)
