"""Who waits for which limit on outside calls, for metrics and for people."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from pydantic import BaseModel

from trimtab.kube.codec import JSON
from trimtab.kube.kinds import Key
from trimtab.store.client import Store


class Waiter(BaseModel):
    controller: str
    object: str


class LimitState(BaseModel):
    """A limit, or one key of it, that has waiters or is held off."""

    name: str
    key: str
    """As the author gave it, cut short. Without the seal's key, it is empty."""
    qps: float | None = None
    burst: int | None = None
    concurrency: int | None = None
    in_use: int
    held_for: float
    """The seconds that are left of a hold-off."""
    waiting: int
    first: Sequence[Waiter]
    """The first few in line."""


class Limits(NamedTuple):
    states: Sequence[LimitState]
    """Up to 100, with the longest lines first."""
    state_count: int
    waiting: Mapping[tuple[str, str], int]
    """All waiters, by controller and limit."""
    in_use: Mapping[str, int]
    """The calls under way, for each limit that was asked about."""


class Awaited(BaseModel):
    limit: LimitState
    ahead: int


def limits(store: Store, names: Iterable[str] = ()) -> Limits:
    result, labels = store.exchange("limit_states", {"names": list(names)})
    buckets, counts = result.get("buckets") or [], result.get("waiting") or []
    states = [_state(store, *each) for each in zip(buckets, labels, strict=True)]
    waiting = {
        (who.partition(" ")[0], who.partition(" ")[2]): int(count)
        for who, count in zip(counts[::2], counts[1::2], strict=True)
    }
    states.sort(key=lambda each: (-each.waiting, each.name, each.key))
    return Limits(states, result.get("bucket_count", 0), waiting, result.get("in_use", {}))


def awaited_by(store: Store, controller: str, key: Key) -> Awaited | None:
    result, labels = store.exchange("awaited_limit", {"controller": controller, "key": str(key)})
    if "bucket" not in result:
        return None
    return Awaited(limit=_state(store, result["bucket"], labels[0]), ahead=result["ahead"])


def _state(store: Store, bucket: JSON, label: bytes) -> LimitState:
    key = store.seal.open(f"limit:{bucket['id']}", label) or b""
    members = (each.partition(" ") for each in bucket["first"])
    first = [Waiter(controller=controller, object=name) for controller, _, name in members]
    named = {"name": bucket["id"].partition(":")[0], "key": key.decode(), "first": first}
    return LimitState.model_validate(bucket | named)
