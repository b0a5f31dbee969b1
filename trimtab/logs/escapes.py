"""No text of a user's may move the cursor, or pass for a line of ours."""

import re

_CONTINUATION = "\n    | "
_NOT_PLAIN = re.compile(r"[^ -~]")


def printable(text: str) -> str:
    return _NOT_PLAIN.sub(lambda c: c[0] if c[0].isprintable() else ascii(c[0])[1:-1], text)


def continued(text: str) -> str:
    """For text of several lines, such as a traceback. Each after the first is marked as such."""
    return _CONTINUATION.join(map(printable, text.rstrip("\n").split("\n")))
