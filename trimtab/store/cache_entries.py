"""Objects as the Lua operations take them: a little metadata beside a sealed body.

Whatever an object holds, that metadata is bounded, so that no script runs for long.
"""

import hashlib
import zlib
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence

from trimtab.errors import Invalid
from trimtab.kube.codec import JSON, encode
from trimtab.kube.kinds import Key, Kind
from trimtab.kube.merge_patch import merged
from trimtab.spec.controller import ControllerSpec
from trimtab.spec.declarations import INDEX_NAMESPACE, SWEEP_NAMESPACE
from trimtab.spec.streams import OWNER_INDEX, Stream
from trimtab.store.seal import Seal

COMPRESS_FROM_BYTES = 2048
LONGEST_VALUE = 320
"""A longer index value is stored as its digest."""
LONGEST_KEY = 640
"""Nothing longer names an object."""
MOST_ENTRIES, MOST_ENTRY_CHARACTERS = 200, 8000
WIDE_INDEX = "@wide"
"""Holds, under the empty value, the objects with more entries. Every query of an index reads it."""
MOST_KEYS, MOST_KEY_CHARACTERS = 500, 24_000
ALL_IN = "@all"
"""`@all/PREFIX` stands for every primary object whose key starts so."""
_DIGIT = 10**12
"""Lua's numbers are not exact beyond 14 digits, so an amount is sent in digits of this base."""


def kind_key(stream: Stream) -> str:
    """Where a stream keeps its bodies. Those that hold whole objects of a kind share the place."""
    whole = whole_kind_key(stream.kind)
    if stream.named:
        return f"{whole}@named"
    return f"{whole}@{stream.id}" if stream.narrowing and stream.narrowing.fields else whole


def whole_kind_key(kind: Kind) -> str:
    return f"{kind.resource}/{kind.version}"


def identity_of(body: JSON) -> JSON:
    metadata = body["metadata"]
    return {
        "name": f"{metadata.get('namespace', '')}/{metadata['name']}",
        "uid": metadata["uid"],
        "version": metadata["resourceVersion"],
    }


def index_entry(index: str, value: str) -> str:
    return f"{index}\0{_short(value)}"


def bounded_entries(entries: Sequence[tuple[str, str]]) -> list[str]:
    stored = [index_entry(*each) for each in entries]
    if len(stored) <= MOST_ENTRIES and sum(map(len, stored)) <= MOST_ENTRY_CHARACTERS:
        return stored
    owners = [index_entry(*each) for each in entries if each[0] == OWNER_INDEX]
    return [*owners, index_entry(WIDE_INDEX, "")]


def bounded_keys(keys: Sequence[str], spec: ControllerSpec) -> Sequence[str]:
    """Too many are replaced by what covers them: their namespaces, or else everything."""
    keys = [each for each in map(_short_key, keys) if len(each) <= LONGEST_KEY]
    if _are_few(keys):
        return keys
    covering = {
        f"{ALL_IN}/{key.namespace}/" if not key.namespace.startswith("@") else str(key)
        for key in map(Key.parse, keys)
    }
    if _are_few(covering):
        return sorted(covering)
    return [f"{ALL_IN}/", *(f"{SWEEP_NAMESPACE}/{name}" for name in spec.controller.sweeps)]


def in_digits(amounts: Mapping[tuple[str, str], int]) -> dict[str, int]:
    """By the field that sums them."""
    digits = {}
    for (total, name), amount in amounts.items():
        sign, rest, place = (-1 if amount < 0 else 1), abs(amount), 0
        while rest:
            rest, digit = divmod(rest, _DIGIT)
            digits[f"{total} {place} {name}"], place = sign * digit, place + 1
    return digits


def from_digits(total: str, sums: Iterable[tuple[str, str]]) -> Counter[str]:
    amounts: Counter[str] = Counter()
    for field, digits in sums:
        of, place, name = field.split(" ", 2)
        if of == total and len(place) == 1:
            amounts[name] += int(digits) * _DIGIT ** int(place)
    return amounts


def encoded(body: JSON) -> bytes:
    if (body["apiVersion"], body["kind"]) == ("v1", "Secret"):
        # One may copy the data in a way that we do not recognise, and no reader needs them.
        body = merged(body, {"metadata": {"annotations": None}})
    try:
        return encode(body)
    except Invalid:
        return b""  # Too deep to encode. Readers fetch it live, and tell its owner.


def sealed(seal: Seal, stream: Stream, name: str, plain: bytes) -> bytes:
    # Each body is compressed alone, so its size says nothing of any other.
    packed = plain if len(plain) < COMPRESS_FROM_BYTES else zlib.compress(plain, 1)
    return packed and seal.close(f"{kind_key(stream)}:{name}", packed)


def opened(seal: Seal, stream: Stream, name: str, data: bytes) -> bytes | None:
    packed = seal.open(f"{kind_key(stream)}:{name}", data)
    return packed if packed is None or packed.startswith(b"{") else zlib.decompress(packed)


def _are_few(keys: Collection[str]) -> bool:
    return len(keys) <= MOST_KEYS and sum(map(len, keys)) <= MOST_KEY_CHARACTERS


def _short(value: str) -> str:
    return value if len(value) <= LONGEST_VALUE else hashlib.sha256(value.encode()).hexdigest()


def _short_key(key: str) -> str:
    if not key.startswith(INDEX_NAMESPACE):
        return key
    index, _, value = key.partition("/")
    return f"{index}/{_short(value)}"
