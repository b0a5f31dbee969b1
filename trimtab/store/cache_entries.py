"""Objects as the Lua operations take them: a little metadata beside a sealed body."""

from trimtab.errors import Invalid
from trimtab.kube.codec import JSON, decode, encode
from trimtab.kube.kinds import Key, Kind
from trimtab.spec.streams import Stream
from trimtab.store.seal import Seal


def kind_key(kind: Kind) -> str:
    """Where all streams of a kind keep its bodies."""
    return f"{kind.resource}/{kind.version}"


def cacheable(kind: Kind, body: JSON) -> JSON:
    """The part of an object that is cached, and that mappings and indexes see."""
    dropped = ("managedFields", "annotations") if kind.is_secret else ("managedFields",)
    metadata = {name: value for name, value in body["metadata"].items() if name not in dropped}
    if kind.is_secret:
        return {"apiVersion": kind.api_version, "kind": kind.name, "metadata": metadata}
    return body | {"metadata": metadata}


def identity_of(body: JSON) -> JSON:
    metadata = body["metadata"]
    return {
        "name": str(Key.of(body)),
        "uid": metadata["uid"],
        "version": metadata["resourceVersion"],
    }


def index_entry(index: str, value: str) -> str:
    return f"{index}\0{value}"


def present(stream: Stream, body: JSON) -> JSON:
    entries = [index_entry(*entry) for entry in stream.index_entries(body)]
    return identity_of(body) | {"entries": entries}


def sealed(seal: Seal, kind: Kind, body: JSON) -> bytes:
    try:
        return seal.close(f"{kind_key(kind)}:{Key.of(body)}", encode(body))
    except Invalid:
        return b""  # Too deep to encode. Readers fetch it live, and tell its owner.


def opened(seal: Seal, kind: Kind, name: str, data: bytes) -> JSON | None:
    plain = seal.open(f"{kind_key(kind)}:{name}", data)
    return None if plain is None else dict(decode(plain))
