"""Takes the values of Secrets out of error texts, whoever put them there."""

import base64
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar

from trimtab.kube.secret_copies import may_copy_data

MASK = "[redacted]"
SHORTEST = 4
"""Masking anything shorter would ruin the text, and give the value away by the gaps."""

_values: ContextVar[set[bytes] | None] = ContextVar("secret values", default=None)


@contextmanager
def redacting() -> Iterator[None]:
    """Within this, `redacted` knows every Secret that was sent or received. It may be nested."""
    outer = _values.get()
    token = _values.set(set() if outer is None else outer)
    try:
        yield
    finally:
        _values.reset(token)


def notice_secrets(body: object) -> None:
    """`body` is a Secret, a patch of one, or a list of them."""
    values = _values.get()
    if values is None or not isinstance(body, dict):
        return
    for secret in body.get("items") or [body]:
        values.update(text.encode() for text in _texts(secret.get("stringData")))
        values.update(text.encode() for text in _copies(secret))
        for encoded in _texts(secret.get("data")):
            values.add(encoded.encode())
            with suppress(ValueError):
                values.add(base64.b64decode(encoded))


def redacted(text: str) -> str:
    forms = {form for value in tuple(_values.get() or ()) for form in _forms(value)}
    for form in sorted(forms, key=len, reverse=True):
        if len(form) >= SHORTEST:
            text = text.replace(form, MASK)
    return text


def _texts(data: object) -> list[str]:
    values = data.values() if isinstance(data, dict) else ()
    return [value for value in values if isinstance(value, str)]


def _copies(secret: dict[str, object]) -> list[str]:
    """They may hold earlier values than the data does."""
    metadata = secret.get("metadata")
    annotations = metadata.get("annotations") if isinstance(metadata, dict) else None
    pairs = annotations.items() if isinstance(annotations, dict) else ()
    return [text for name, text in pairs if isinstance(text, str) and may_copy_data(name, text)]


def _forms(value: bytes) -> tuple[str, ...]:
    text = value.decode(errors="replace").strip()
    return text, repr(text)[1:-1], repr(value)[2:-1], base64.b64encode(value).decode()
