"""The fleet as Redis knows it, for metrics and for people."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Annotated, NamedTuple, Self

import orjson
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, Json

from trimtab.kube.kinds import Key, Kind
from trimtab.kube.names import is_dns_subdomain
from trimtab.spec.controller import ControllerSpec
from trimtab.spec.streams import Stream
from trimtab.store import cache_entries, history
from trimtab.store.client import Store, milliseconds
from trimtab.store.connection import ROOT, translated_errors
from trimtab.store.history import Pass

MOST_FAILING = 500
BYTES_PER_OBJECT, BYTES_PER_ENTRY = 600, 200
NO_SUCH_KIND = "0"
"""The checkpoint of a stream whose CRD is not installed. Such a stream is synced, and empty."""

_LuaList = BeforeValidator(lambda value: value or [])
"""Lua cannot tell an empty list from an empty mapping."""


def _names_a_resource(kind: Kind) -> Kind:
    """Redis is not trusted, and these parts go into URLs under a person's own credentials."""
    if not all(map(is_dns_subdomain, (kind.group or "core", kind.version, kind.plural))):
        raise ValueError("not a resource")
    return kind


_CheckedKind = Annotated[Kind, AfterValidator(_names_a_resource)]


class Watched(BaseModel):
    kind: _CheckedKind
    namespace: str
    selector: str
    is_primary: bool
    needs_crd: bool = True


class About(BaseModel):
    """What a controller's watcher says of it, so that others need not load its code."""

    model_config = ConfigDict(serialize_by_alias=True)

    root: str = Field(alias="family")
    """The controller that this one is a part of, or itself."""
    primary: _CheckedKind
    streams: Mapping[str, Watched]

    @classmethod
    def of(cls, spec: ControllerSpec, streams: Iterable[Stream]) -> Self:
        watched = {
            stream.id: Watched(
                kind=stream.kind,
                namespace=stream.namespace,
                selector=str(stream.selector),
                is_primary=any(source.relation == "primary" for source in stream.sources),
                needs_crd=spec.settings.needs_crd(stream.kind.resource),
            )
            for stream in streams
        }
        return cls(family=spec.root, primary=spec.controller.primary.kind, streams=watched)

    def primary_stream(self, namespace: str) -> str | None:
        for id, stream in self.streams.items():
            if stream.is_primary and stream.namespace in ("", namespace):
                return id
        return None


class LeaseStatus(BaseModel):
    """Where a controller stands in its election. Part of `trimtab status -o json`."""

    state: str = "unknown"
    """`held`, `waiting` or `handed back`, once its watcher has looked."""
    fleet: str = ""
    """What this fleet calls itself in a Lease."""
    holders: dict[str, str] = Field(default_factory=dict)
    """By Lease: ourselves, or those whom we wait for."""
    namesakes: dict[str, str] = Field(default_factory=dict)
    """Holders of Leases of the same name, in namespaces that the settings leave alone."""
    problem: str = ""
    """Why the latest attempt failed."""


class StreamState(BaseModel):
    checkpoint: str | None = None
    listing: bool
    silence: float | None = None
    """Seconds since the API server last answered it."""
    problem: str = ""
    objects: int
    index_entries: int
    body_bytes: int

    @property
    def bytes(self) -> int:
        """An estimate of its room in Redis. A body that streams share counts in each."""
        beside_bodies = self.objects * BYTES_PER_OBJECT + self.index_entries * BYTES_PER_ENTRY
        return self.body_bytes + beside_bodies


class ControllerState(BaseModel):
    about: Json[About]
    leader: str | None = None
    synced: bool
    served: bool
    """A worker of the same version as the watcher is alive, and may claim."""
    paused: bool
    permitted: bool
    """The fleet holds its Leases."""
    standing: Json[LeaseStatus] | None = None
    lacks_bodies: bool
    """Redis had no room for some, so those objects are read from the API server."""
    limit: int
    fleet_limit: int
    fresh: int
    low: int
    longest_wait: float
    running_for: Annotated[Sequence[float], _LuaList]
    failing: int
    looping: int = 0
    """Objects whose passes keep rewriting one field."""
    long_failing: int
    judged_stuck: int
    """By the controller's own test, at its last run."""
    streams: Mapping[str, StreamState]

    @property
    def running(self) -> int:
        return len(self.running_for)


class FleetState(BaseModel):
    epoch: str = ""
    """Empty if no fleet is using this Redis."""
    controllers: Mapping[str, ControllerState] = Field(default_factory=dict)
    delayed: int = 0

    def serves(self, controllers: Iterable[str]) -> bool:
        """Each has a worker, and its watcher has looked at its Leases."""
        states = [self.controllers.get(name) for name in controllers]
        return all(each and each.served and each.standing != LeaseStatus() for each in states)


class KeyState(BaseModel):
    worker: str | None = None
    running_for: float | None = None
    ahead: int | None = None
    """How many keys come before it, if it is ready."""
    due_in: float | None = None
    hold: str | None = None
    failures: int = 0
    is_looping: bool = False
    cached_version: str | None = None
    ignored: bool = False
    """The watcher has seen the object, and the controller's `when` test turned it down."""
    passes: Sequence[Pass] = ()


class Failing(NamedTuple):
    key: Key
    seconds: float
    last: Pass | None


class Memory(NamedTuple):
    used: int
    limit: int
    """0 if there is none."""


class StatusReader:
    def __init__(self, store: Store) -> None:
        self._store = store

    def fleet_state(self) -> FleetState:
        stuck_after = milliseconds(self._store.config.stuck_after)
        return FleetState.model_validate(self._store.call("fleet_state", stuck_after=stuck_after))

    def checkpoint(self, stream: Stream) -> str | None:
        return self._store.call("checkpoint", stream=stream.id).get("checkpoint")

    def examine(self, controller: str, about: About, key: Key) -> KeyState:
        request = {
            "controller": controller,
            "key": str(key),
            "kind": cache_entries.whole_kind_key(about.primary),
        }
        stream = about.primary_stream(key.namespace)
        result, entries = self._store.exchange("examine", request | {"stream": stream})
        passes = (self._parse(controller, key, entry) for entry in entries)
        return KeyState.model_validate(result | {"passes": list(filter(None, passes))})

    def failing(self, controller: str) -> list[Failing]:
        """Those that have failed for longest come first."""
        return self._troubled(controller, "failing")

    def looping(self, controller: str) -> list[Failing]:
        """Those in a hot loop. The last pass of each says what it `rewrote`."""
        return self._troubled(controller, "looping")

    def _troubled(self, controller: str, by: str) -> list[Failing]:
        request = {"controller": controller, "by": by, "most": MOST_FAILING}
        result, entries = self._store.exchange("troubled", request)
        return [
            Failing(key := Key.parse(each["key"]), each["seconds"], self._parse(controller, key, e))
            for each, e in zip(result.get("failing", ()), entries, strict=True)
        ]

    def judged_stuck(self, controller: str) -> dict[Key, str]:
        _, sealed = self._store.exchange("judged_stuck", {"controller": controller})
        opened = self._store.seal.open(f"stuck:{controller}", b"".join(sealed))
        return {Key.parse(key): why for key, why in orjson.loads(opened or b"{}").items()}

    def memory(self) -> Memory:
        with translated_errors(self._store.config):
            info = self._store.redis.info("memory")
        return Memory(info["used_memory"], info.get("maxmemory", 0))

    def results(self) -> dict[tuple[str, str], int]:
        """How many reconciles of each controller have ended in each result."""
        totals = self._hash("results").items()
        return {(name.partition(" ")[0], name.partition(" ")[2]): total for name, total in totals}

    def totals(self) -> dict[str, int]:
        return self._hash("totals")

    def counters(self) -> list[tuple[str, list[str], int]]:
        """The name, label values and total of each series that controllers have counted."""
        series = [(orjson.loads(name), total) for name, total in self._hash("counters").items()]
        return [(name, labels, total) for (name, labels), total in series]

    def histograms(self) -> list[tuple[str, list[str], dict[str, float]]]:
        """The name and label values of each series, with its `sum` and a count by upper bound."""
        with translated_errors(self._store.config):
            fields = list(self._store.redis.hscan_iter(ROOT + "histograms", count=1000))
        series = [(orjson.loads(name), orjson.loads(counts)) for name, counts in fields]
        return [(name, labels, counts) for (name, labels), counts in series]

    def _parse(self, controller: str, key: Key, entry: bytes) -> Pass | None:
        return history.parse(self._store.seal, f"{controller} {key}", entry)

    def _hash(self, name: str) -> dict[str, int]:
        with translated_errors(self._store.config):
            fields = self._store.redis.hscan_iter(ROOT + name, count=1000)
            return {field.decode(): int(total) for field, total in fields}
