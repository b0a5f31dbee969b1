"""Conversions to Flyte's forms. The hashes in names must come out as they do in Go."""

import base64
import re
import string
from datetime import datetime

from google.protobuf import json_format
from google.protobuf.duration_pb2 import Duration
from google.protobuf.message import Message
from google.protobuf.timestamp_pb2 import Timestamp

from trimtab import JSON
from trimtab.controllers.flyte.errors import BadTask

_STANDARD, _FLYTES = string.ascii_uppercase + "234567", string.ascii_lowercase + "123456"
_MAX_LABEL_LENGTH = 63


def as_json(message: Message) -> JSON:
    try:
        return json_format.MessageToDict(message)
    except (json_format.Error, ValueError):
        name = type(message).__name__
        raise BadTask(f"a {name} of the task holds a value that JSON cannot, such as NaN") from None


def timestamp(moment: datetime) -> Timestamp:
    stamp = Timestamp()
    stamp.FromDatetime(moment)
    return stamp


def in_seconds(length: Duration) -> float:
    """`ToSeconds` drops the fraction, and `ToTimedelta` can overflow."""
    return length.ToNanoseconds() / 1e9


def fnv1a(text: str) -> int:
    digest = 0x811C9DC5
    for byte in text.encode():
        digest = (digest ^ byte) * 0x01000193 % 2**32
    return digest


def to_base32(data: bytes) -> str:
    return base64.b32encode(data).decode().rstrip("=").translate(str.maketrans(_STANDARD, _FLYTES))


def from_base32(text: str) -> bytes:
    """Raises `ValueError`."""
    standard = text.translate(str.maketrans(_FLYTES, _STANDARD))
    return base64.b32decode(standard + "=" * (-len(text) % 8))


def shortened(name: str, length: int) -> str:
    return name if len(name) <= length else "f" + to_base32(fnv1a(name).to_bytes(4))


def label_value(text: str) -> str:
    allowed = re.sub(r"[^A-Za-z0-9._-]", "-", text)[:_MAX_LABEL_LENGTH]
    return re.sub(r"^[._-]|[._-]$", "x", allowed)
