"""One log on stderr, and perhaps in a file, for our own messages and those of libraries."""

import contextvars
import logging
import sys
import threading
import time
from collections.abc import Callable
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from types import TracebackType
from typing import Any

import structlog
from structlog.typing import EventDict, Processor

from trimtab.logs.escapes import continued, printable
from trimtab.logs.messages import Logger, safe_repr

log: structlog.stdlib.BoundLogger = structlog.wrap_logger(
    None, wrapper_class=Logger, logger_factory_args=["trimtab"]
)

Mask = Callable[[str], str]
_NEVER_MASKED = ("timestamp", "level", "controller", "object", "reconcile_id")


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
    mask: Mask = str,
) -> None:
    """`mask` takes out of a text what must not be logged. It runs in the caller's context."""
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
        wrapper_class=Logger,
    )
    handlers: list[logging.Handler] = [logging.StreamHandler(sys.stderr)]
    handlers[0].setFormatter(_formatter(format, stamps, mask, colors=sys.stderr.isatty()))
    if file:
        from trimtab.logs.rotation import RotatedFile

        handlers.append(RotatedFile(file))
        handlers[1].setFormatter(_formatter(file_format, stamps, mask, colors=False))
    ours = levels[level.upper()]
    logging.basicConfig(handlers=handlers, level=max(ours, logging.WARNING), force=True)
    logging.getLogger("trimtab").setLevel(ours)
    _log_what_python_would_print()


def _formatter(
    format: str, stamps: list[Processor], mask: Mask, *, colors: bool
) -> logging.Formatter:
    # Plain tracebacks only: the richer ones print local variables, and with them Secret data.
    renderer = structlog.processors.JSONRenderer() if format == "json" else _console(colors)
    return structlog.stdlib.ProcessorFormatter(
        foreign_pre_chain=stamps,
        processors=[
            structlog.stdlib.ProcessorFormatter.remove_processors_meta,
            structlog.processors.format_exc_info,
            partial(_masked, mask),
            renderer,
        ],
    )


def _masked(mask: Mask, _: object, __: str, line: EventDict) -> EventDict:
    for key, value in line.items():
        if key not in _NEVER_MASKED:
            text = value if isinstance(value, str) else safe_repr(value)
            if (masked := mask(text)) != text:
                line[key] = masked
    return line


def _console(colors: bool) -> Processor:
    """Only our own entries begin a line, and only our own colours reach a terminal."""
    render = structlog.dev.ConsoleRenderer(colors=colors)

    def escaped(logger: object, method: str, line: EventDict) -> str:
        below = [str(text) for key in ("stack", "exception") if (text := line.pop(key, None))]
        safe = {printable(str(key)): _shown(value) for key, value in line.items()}
        first = render(logger, method, safe)
        return first + continued("\n".join(["", *below]))

    return escaped


def _shown(value: object) -> object:
    if isinstance(value, str):
        return printable(value)
    # The renderer would print its `repr`, which may hold anything.
    return value if (text := repr(value)).isprintable() else printable(text)


def _log_what_python_would_print() -> None:
    def uncaught(
        kind: type[BaseException], error: BaseException | None, trace: TracebackType | None
    ) -> None:
        if not issubclass(kind, SystemExit | KeyboardInterrupt):
            log.critical("an exception was not caught", exc_info=(kind, error, trace))

    def in_background(raised: Any) -> None:
        uncaught(raised.exc_type, raised.exc_value, raised.exc_traceback)

    logging.captureWarnings(True)
    sys.excepthook = uncaught
    threading.excepthook = sys.unraisablehook = in_background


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
