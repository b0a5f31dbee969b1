"""The annotations by which a pod asks for secrets. Pure."""

from collections.abc import Iterable, Mapping

from flyteidl2.core.security_pb2 import Secret
from google.protobuf import text_format

from trimtab.controllers.flyte.encoding import from_base32, to_base32

_PREFIX = "flyte.secrets/s"


def to_annotations(requests: Iterable[Secret]) -> dict[str, str]:
    texts = (text_format.MessageToString(each) for each in requests)
    return {f"{_PREFIX}{index}": to_base32(text.encode()) for index, text in enumerate(texts)}


def from_annotations(annotations: Mapping[str, str]) -> list[Secret]:
    """Raises `ValueError`."""
    names = sorted(name for name in annotations if name.startswith(_PREFIX))
    return [_parsed(name, annotations[name]) for name in names]


def _parsed(name: str, encoded: str) -> Secret:
    try:
        return text_format.Parse(from_base32(encoded), Secret())
    except (ValueError, text_format.ParseError):
        raise ValueError(f"metadata.annotations[{name}]: not a request for a secret") from None
