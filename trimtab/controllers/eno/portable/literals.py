"""Numbers, booleans and times as Go reads and writes them."""

import re
from datetime import UTC, datetime

_TRUE, _FALSE = ("1", "t", "T", "true", "True", "TRUE"), ("0", "f", "F", "false", "False", "FALSE")


def integer(text: str | None) -> int | None:
    return int(text) if text and re.fullmatch(r"[+-]?[0-9]{1,18}", text) else None


def boolean(text: str | None) -> bool | None:
    return text in _TRUE if text in (*_TRUE, *_FALSE) else None


def timestamp(time: datetime) -> str:
    return time.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
