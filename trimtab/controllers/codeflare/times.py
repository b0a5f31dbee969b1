"""Status holds times as text with six fraction digits. Decisions use seconds since the epoch."""

from datetime import UTC, datetime

TICK = 1e-6
"""The least difference that a stored time can show."""


def as_text(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")


def as_seconds(text: str | None) -> float | None:
    try:
        return datetime.fromisoformat((text or "").upper()).timestamp()
    except (ValueError, OverflowError):
        return None
