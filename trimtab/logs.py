"""One log stream on stderr, for our own messages and those of libraries."""

import logging
import sys
import time
from typing import Any

import structlog
from structlog.typing import Processor

log: structlog.stdlib.BoundLogger = structlog.get_logger("trimtab")


def configure_logging(level: str, format: str) -> None:
    # Plain tracebacks only: the richer ones print local variables, and with them Secret data.
    renderer: list[Processor] = (
        [structlog.processors.format_exc_info, structlog.processors.JSONRenderer()]
        if format == "json"
        else [
            structlog.dev.ConsoleRenderer(
                colors=sys.stderr.isatty(), exception_formatter=structlog.dev.plain_traceback
            )
        ]
    )
    stamps: list[Processor] = [
        structlog.contextvars.merge_contextvars,
        structlog.stdlib.add_log_level,
        structlog.processors.TimeStamper(fmt="iso"),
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
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(
        structlog.stdlib.ProcessorFormatter(
            foreign_pre_chain=stamps,
            processors=[structlog.stdlib.ProcessorFormatter.remove_processors_meta, *renderer],
        )
    )
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.getLogger("trimtab").setLevel(level.upper())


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
