"""One log on stderr, and perhaps in a file, for our own messages and those of libraries."""

import contextvars
import logging
import sys
import time
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import structlog
from structlog.typing import EventDict, Processor

log: structlog.stdlib.BoundLogger = structlog.get_logger("trimtab")


def _now(precision: str) -> str:
    return datetime.now(UTC).isoformat(timespec=precision).replace("+00:00", "Z")


_CLOCKS: dict[str, Callable[[], object]] = {
    "epoch": time.time,
    "millis": lambda: time.time() * 1000,
    "nanos": time.time_ns,
    "rfc3339": lambda: _now("seconds"),
    "iso8601": lambda: _now("milliseconds"),
    "rfc3339nano": lambda: _now("microseconds"),
}


def configure_logging(
    level: str,
    format: str,
    *,
    time_encoding: str = "rfc3339nano",
    stack_level: str = "critical",
    file: Path | None = None,
    file_format: str = "json",
) -> None:
    clock, levels = _CLOCKS[time_encoding], logging.getLevelNamesMapping()

    def stamp(_: object, __: str, line: EventDict) -> EventDict:
        line["timestamp"] = clock()
        # Not for libraries: kombu calls a lost connection critical.
        is_ours = "_record" not in line
        if is_ours and levels.get(line["level"].upper(), 0) >= levels[stack_level.upper()]:
            line["stack_info"] = not line.get("exc_info")
        return line

    stamps: list[Processor] = [
        structlog.contextvars.merge_contextvars,
        structlog.stdlib.add_log_level,
        stamp,
        structlog.processors.StackInfoRenderer(additional_ignores=[__name__, "logging"]),
    ]
    structlog.configure(
        processors=[
            structlog.stdlib.filter_by_level,
            *stamps,
            structlog.stdlib.ProcessorFormatter.wrap_for_formatter,
        ],
        logger_factory=structlog.stdlib.LoggerFactory(),
        wrapper_class=structlog.stdlib.BoundLogger,
    )
    handlers: list[logging.Handler] = [logging.StreamHandler(sys.stderr)]
    handlers[0].setFormatter(_formatter(format, stamps, colors=sys.stderr.isatty()))
    if file:
        from trimtab.logs.rotation import RotatedFile

        handlers.append(RotatedFile(file))
        handlers[1].setFormatter(_formatter(file_format, stamps, colors=False))
    ours = levels[level.upper()]
    logging.basicConfig(handlers=handlers, level=max(ours, logging.WARNING), force=True)
    logging.getLogger("trimtab").setLevel(ours)


def _formatter(format: str, stamps: list[Processor], *, colors: bool) -> logging.Formatter:
    # Plain tracebacks only: the richer ones print local variables, and with them Secret data.
    renderer: list[Processor] = (
        [structlog.processors.format_exc_info, structlog.processors.JSONRenderer()]
        if format == "json"
        else [
            structlog.dev.ConsoleRenderer(
                colors=colors, exception_formatter=structlog.dev.plain_traceback
            )
        ]
    )
    return structlog.stdlib.ProcessorFormatter(
        foreign_pre_chain=stamps,
        processors=[structlog.stdlib.ProcessorFormatter.remove_processors_meta, *renderer],
    )


def before_first_line(say: Callable[[], None]) -> None:
    """Call `say` once, just before the next line of our own is logged."""
    logger = logging.getLogger("trimtab")

    def once(_: logging.LogRecord) -> bool:
        if logger.filters:
            logger.filters = []
            contextvars.Context().run(say)
        return True

    logger.filters = [once]


class Outage:
    """Says that something is down when it fails, twice a minute after that, and when it is back."""

    REMINDER_SECONDS = 30

    def __init__(self, **context: Any) -> None:
        self._context = context
        self._reported_at: float | None = None
        self._failures = 0

    def failed(self, error: object) -> float:
        """Report the failure, and return how many seconds to wait before the next try."""
        now = time.monotonic()
        if self._reported_at is None or now - self._reported_at > self.REMINDER_SECONDS:
            log.warning(f"waiting: {error}", **self._context)
            self._reported_at = now
        self._failures += 1
        return min(0.05 * 2.0 ** min(self._failures, 6), 2.0)

    def over(self) -> None:
        if self._reported_at is not None:
            log.info("no longer waiting", **self._context)
        self._reported_at, self._failures = None, 0
