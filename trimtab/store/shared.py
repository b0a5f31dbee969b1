"""The values that `ctx.share` keeps for a controller and its parts."""

import time

from trimtab.errors import Fault, Invalid
from trimtab.kube.codec import decode, encode
from trimtab.store.client import Store, milliseconds

MAX_SHARED_BYTES = 1 << 20


def share(store: Store, root: str, name: str, value: object, seconds: float) -> None:
    # The expiry is sealed in too, so that Redis cannot bring an old value back.
    data = encode([time.time() + seconds, value])
    if len(data) > MAX_SHARED_BYTES:
        raise Invalid([Fault("value", "a shared value is at most 1 MiB of JSON")])
    place = _place(store, root, name)
    request = {"place": place, "for_ms": max(milliseconds(seconds), 1)}
    store.exchange("share", request, [store.seal.close(place, data)])


def shared(store: Store, root: str, name: str) -> object:
    place = _place(store, root, name)
    for sealed in store.exchange("shared", {"place": place}).bodies:
        if data := store.seal.open(place, sealed):
            expires_at, value = decode(data)
            return value if time.time() < expires_at else None
    return None


def _place(store: Store, root: str, name: str) -> str:
    return f"shared:{root}:{store.seal.digest(name.encode())}"
