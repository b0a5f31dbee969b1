"""Remembers for every worker that a write to an object would change nothing.

Redis gets a keyed digest of the facts, so it can neither guess a Secret nor forge an answer.
"""

from trimtab.engine.backend import MOST_NOOPS, NOOP_SECONDS
from trimtab.kube.codec import JSON, encode
from trimtab.kube.kinds import Key, Kind
from trimtab.store import cache_entries
from trimtab.store.client import Store, milliseconds


def holds(store: Store, controller: str, kind: Kind, body: JSON, facts: object) -> bool:
    return "noop" in store.call("is_noop", **_request(store, controller, kind, body, facts))


def note(store: Store, controller: str, kind: Kind, body: JSON, facts: object) -> None:
    request = _request(store, controller, kind, body, facts)
    store.call("note_noop", **request, most=MOST_NOOPS, for_ms=milliseconds(NOOP_SECONDS))


def _request(store: Store, controller: str, kind: Kind, body: JSON, facts: object) -> JSON:
    signed = b"noop" + encode([controller, body["metadata"]["uid"], facts], canonical=True)
    where = {
        "controller": controller,
        "kind": cache_entries.whole_kind_key(kind),
        "name": str(Key.of(body)),
    }
    return where | {"digest": store.seal.digest(signed)}
