"""JSON to and from bytes, with a limit on nesting that one object cannot turn on its neighbours."""

import re
from typing import Any, TypeAlias

import orjson

from trimtab.errors import Fault, Invalid

JSON: TypeAlias = dict[str, Any]
"""The type of a JSON object: `dict[str, Any]`."""

MAX_DEPTH = 254
_CLIP_DEPTH = MAX_DEPTH + 16
_STRING_OR_BRACKET = re.compile(rb'"[^"\\]*(?:\\.[^"\\]*)*"|[\[\]{}]')


def encode(value: object, *, canonical: bool = False) -> bytes:
    try:
        return orjson.dumps(value, option=orjson.OPT_SORT_KEYS if canonical else None)
    except orjson.JSONEncodeError as error:
        if "Recursion" not in str(error):
            raise
        fault = Fault(_deepest_field(value), f"nested more than {MAX_DEPTH} levels deep")
        raise Invalid([fault]) from None


def encode_to_keep(value: object) -> bytes:
    """A copy of the exact size. The encoder's own result holds on to a buffer of 4 KB or more."""
    return bytes(memoryview(encode(value)))


def decode(data: bytes) -> Any:
    """Parse JSON. The API server allows deeper nesting than the parser does.

    So that such an object does not spoil the list it arrives in, it is clipped, but at a depth
    that `encode` still refuses: a clipped object can never be written back.
    """
    try:
        return orjson.loads(data)
    except orjson.JSONDecodeError:
        return orjson.loads(_clipped(data))


def clone(value: JSON) -> JSON:
    copy: JSON = orjson.loads(encode(value))
    return copy


def _clipped(data: bytes) -> bytes:
    kept: list[bytes] = []
    depth = resume_at = 0
    for token in _STRING_OR_BRACKET.finditer(data):
        if token[0] in (b"[", b"{"):
            depth += 1
            if depth == _CLIP_DEPTH:
                kept += data[resume_at : token.start()], b"null"
        elif token[0] in (b"]", b"}"):
            if depth == _CLIP_DEPTH:
                resume_at = token.end()
            depth -= 1
    return b"".join([*kept, data[resume_at:]])


def _deepest_field(value: object, shown_steps: int = 6) -> str:
    pending: list[tuple[object, tuple[str, ...], int]] = [(value, (), 0)]
    while pending:
        node, path, depth = pending.pop()
        if depth >= MAX_DEPTH:
            return "".join(path).removeprefix(".")
        if isinstance(node, dict):
            children = [(f".{name}", child) for name, child in node.items()]
        elif isinstance(node, list):
            children = [(f"[{index}]", child) for index, child in enumerate(node)]
        else:
            continue
        pending += [(child, (*path, step)[:shown_steps], depth + 1) for step, child in children]
    return ""
