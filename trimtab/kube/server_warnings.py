"""Logs the API server's `Warning` headers, each text once in a process."""

import logging
import re
from functools import lru_cache

from trimtab.kube.redaction import redacted
from trimtab.logs.escapes import printable

MOST_REMEMBERED = 1024
MAX_LENGTH = 512
ABOUT_A_SECRET = "about a Secret, in words that are withheld since they may quote it"

# RFC 7234: a code, an agent, a quoted text and perhaps a quoted date.
_WARNING = re.compile(r'(?:^|,)\s*(\d{3}) [^ "]+ "((?:[^"\\]|\\.)*)"(?: "[^"]*")?')
_UNKNOWN_FIELD = re.compile(r'unknown field "[\w.\[\]]+"')


def texts_in(header: str) -> list[str]:
    """Kubernetes uses the code 299 alone. Other codes are those of caches on the way."""
    text = header.encode("latin-1", errors="replace").decode(errors="replace")
    quoted = (each for code, each in _WARNING.findall(text) if code == "299" and each)
    return [re.sub(r"\\(.)", r"\1", each) for each in quoted]


def log_warnings(header: str, *, of_secret: bool) -> None:
    for text in texts_in(header):
        is_safe = not of_secret or _UNKNOWN_FIELD.fullmatch(text)
        _log_once(printable(redacted(text)[:MAX_LENGTH]) if is_safe else ABOUT_A_SECRET)


@lru_cache(maxsize=MOST_REMEMBERED)
def _log_once(text: str) -> None:
    # Unlike structlog, this writes to stderr also in a command that has set up no log.
    logging.getLogger("trimtab").warning("the API server warns: %s", text)
