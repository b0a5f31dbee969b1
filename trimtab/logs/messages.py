"""Messages with arguments, as in `log.info("%s of %d", name, count)`."""

import logging
from collections.abc import Mapping
from typing import Any

import structlog

_LEVELS = {"debug": logging.DEBUG, "info": logging.INFO, "warning": logging.WARNING}


class Logger(structlog.stdlib.BoundLogger):
    """Formats here and not in a processor, because a test's process configures none of ours."""

    def _proxy_to_logger(
        self, method_name: str, event: str | None = None, *event_args: str, **event_kw: Any
    ) -> Any:
        if event_args and self._is_wanted(method_name):
            event = formatted(event, event_args)
        return super()._proxy_to_logger(method_name, event, **event_kw)

    def _is_wanted(self, method: str) -> bool:
        level = _LEVELS.get(method, logging.CRITICAL)
        return not isinstance(self._logger, logging.Logger) or self._logger.isEnabledFor(level)


def formatted(message: object, arguments: tuple[object, ...]) -> str:
    """As the standard library does it, but arguments that do not fit follow the message."""
    try:
        (first, *others) = arguments
        return str(message) % (first if isinstance(first, Mapping) and not others else arguments)
    except Exception:
        shown = message if isinstance(message, str) else safe_repr(message)
        return f"{shown} (arguments: {', '.join(map(safe_repr, arguments))})"


def safe_repr(value: object) -> str:
    try:
        return repr(value)
    except Exception:
        return f"<unprintable {type(value).__name__}>"
