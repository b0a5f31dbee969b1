"""What an author declares on a `Controller`, as frozen records."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from threading import Event
from typing import Any, Generic, Literal
from wsgiref.types import WSGIApplication

from trimtab.errors import ConfigError
from trimtab.kube.codec import JSON
from trimtab.kube.kinds import Key
from trimtab.kube.models import Resource
from trimtab.kube.objects import Object, ObjectT, View
from trimtab.kube.projection import Projection
from trimtab.kube.selectors import Selector
from trimtab.spec.hooks import Hook
from trimtab.spec.limits import Limit
from trimtab.spec.permissions import Permission, Permissions
from trimtab.spec.settings import Settings

OutsideSource = Callable[[Any, Event], Any]
"""A generator of keys, plain or async."""

SWEEP_NAMESPACE = "@sweep"
"""A sweep's key cannot be mistaken for an object's: no namespace holds an "@"."""
INDEX_NAMESPACE = "@index:"
LONGEST_BACKOFF_SECONDS = 7 * 24 * 3600


@dataclass(frozen=True)
class Requeue:
    """Return this from a reconcile to run again in `after` seconds, or sooner on a change."""

    after: float

    def __post_init__(self) -> None:
        if not abs(self.after) < float("inf"):
            raise ValueError("Requeue(after=...) takes a finite number of seconds")


@dataclass(frozen=True, kw_only=True)
class Backoff:
    """The seconds before a failed pass is retried: `first`, growing by `factor` up to `longest`."""

    first: float
    longest: float
    factor: float = 2

    def __post_init__(self) -> None:
        are_numbers = all(type(each) in (int, float) for each in vars(self).values())
        if not (are_numbers and 0.001 <= self.first <= self.longest <= LONGEST_BACKOFF_SECONDS):
            raise ConfigError(
                "Backoff takes seconds from 0.001 to a week, with `first` no more than `longest`, "
                "as in Backoff(first=1, longest=300)"
            )
        if not 1 <= self.factor <= 100:
            raise ConfigError("Backoff takes a `factor` from 1, for a steady pause, to 100")

    def after(self, attempt: int) -> float:
        """The pause after this attempt has failed, before jitter. The first is number 1."""
        return min(self.first * self.factor ** min(attempt - 1, 100), self.longest)


@dataclass(frozen=True)
class Source:
    """A watched kind, and how an event on it becomes keys."""

    type: type[Object]
    selector: Selector
    relation: Literal["primary", "owned", "mapped"]
    mapper: Callable[[Any], Iterable[Key]] | None = None
    when: Callable[[Any], bool] | None = None
    changes: Callable[[Any], object] | None = None
    enabled: Callable[[Any], bool] | None = None
    """A test of the settings."""


@dataclass(frozen=True)
class Index(Generic[ObjectT]):
    """Finds objects of a watched kind by values derived from them. Pass it to `ctx.find`."""

    name: str
    type: type[ObjectT]
    values: Callable[[ObjectT], Iterable[str]]

    def having(self, value: str) -> Key:
        """For a `watch` function to return: the keys of all objects that have this value.

        If the index is not of the primary kind, they are the keys that its objects map to.
        """
        return Key(INDEX_NAMESPACE + self.name, value)


@dataclass(frozen=True)
class Total(Generic[ObjectT]):
    """Sums over all objects of a kind, which the watcher keeps current. Pass it to `ctx.sums`."""

    name: str
    type: type[ObjectT]
    amounts: Callable[[ObjectT], Mapping[str, int]]


@dataclass(frozen=True)
class Narrowing:
    """See `Controller.cache`."""

    type: type[Object]
    when: Callable[[Any], bool] | None
    fields: Projection | None


@dataclass(frozen=True)
class DynamicWatch:
    """Kinds that are watched while an index holds their `apiVersion/Kind`."""

    index: Index[Any]
    mapper: Callable[[Any], Iterable[Key]]
    permissions: Callable[[Any], Iterable[Permission]]


@dataclass(frozen=True)
class Sweep:
    name: str
    every: float | Callable[[Any], float]
    run: Callable[[Any], Requeue | None]

    def interval(self, settings: object) -> float:
        """0 if beat leaves it."""
        return self.every(settings) if callable(self.every) else self.every


@dataclass(frozen=True)
class Finalizer:
    name: str
    run: Callable[[Any, Any], Requeue | None]
    when: Callable[[Any, Any], bool] | None = None
    replaces: Sequence[str] = ()

    def others(self, listed: Sequence[str]) -> list[str]:
        return [each for each in listed if each != self.name and each not in self.replaces]


@dataclass(frozen=True)
class Conversion:
    source: type[Resource]
    target: type[Resource]
    run: Callable[[JSON], JSON | Resource]
    keep: Sequence[str]


@dataclass(frozen=True)
class Authorization(Generic[ObjectT]):
    """See `Controller.authorize`."""

    type: type[ObjectT]
    check: Callable[[ObjectT, Any], None]
    fields: Callable[[ObjectT], object]
    begun: Callable[[ObjectT], bool]
    describe: Callable[[ObjectT], str]
    inherits: Callable[[ObjectT, Any], Object | None]
    """Is given the engine's `Lister`."""
    enabled: Callable[[Any], bool]
    manual: bool


@dataclass(frozen=True)
class Counter:
    """A Prometheus counter for the whole fleet. Pass it to `ctx.count`."""

    name: str
    help: str
    labels: tuple[str, ...]


@dataclass(frozen=True)
class Histogram:
    """A Prometheus histogram for the whole fleet. Pass it to `ctx.observe`."""

    name: str
    help: str
    labels: tuple[str, ...]
    buckets: tuple[float, ...]


@dataclass(frozen=True)
class Gauge:
    name: str
    help: str
    labels: tuple[str, ...]
    samples: Callable[[Any], Iterable[tuple[Sequence[str], float]]]


@dataclass(frozen=True)
class UpstreamConfig:
    """Accepts the flags and config file of the operator that a controller replaces."""

    flags: Sequence[str]
    translate: Callable[[JSON | None, Mapping[str, str]], JSON]
    variables: Sequence[str] = ()
    silenced_by_file: Sequence[str] = ()
    file_keys: Sequence[str] = ()


@dataclass(frozen=True)
class Declaration:
    """All that was declared on one `Controller`, which documents each part.

    The reconciler, the finalizer and sweeps take the engine's `PassState` in place of a `Context`.
    """

    name: str
    primary: type[Object]
    sources: Sequence[Source]
    """The primary's comes first."""
    concurrency: int
    settings: type[Settings]
    defines: Sequence[type[Resource]]
    permissions: Permissions
    manual_finalizers: Mapping[type[Object], str]
    demo: Object | None
    spec_only: bool = False
    backoff: Backoff | None = None
    limits: Sequence[Limit] = ()
    parts: Sequence["Declaration"] = ()
    """The controllers that name this one as their parent."""
    reconciler: Callable[[Any, Any], Requeue | None] | None = None
    finalizer: Finalizer | None = None
    sweeps: Mapping[str, Sweep] = field(default_factory=dict)
    stuck_test: Callable[[Any], str | None] | None = None
    indexes: Sequence[Index[Any]] = ()
    totals: Sequence[Total[Any]] = ()
    narrowings: Sequence[Narrowing] = ()
    dynamic_watches: Sequence[DynamicWatch] = ()
    outside_sources: Mapping[str, OutsideSource] = field(default_factory=dict)
    hooks: Sequence[Hook] = ()
    authorization: Authorization[Any] | None = None
    conversions: Sequence[Conversion] = ()
    counters: Sequence[Counter] = ()
    histograms: Sequence[Histogram] = ()
    gauges: Sequence[Gauge] = ()
    upstream: UpstreamConfig | None = None
    commands: Mapping[str, Callable[..., None]] = field(default_factory=dict)
    prerequisites: Sequence[Callable[[Any], Iterable[View]]] = ()
    dev_defaults: Callable[[Path, str], JSON] | None = None
    dev_application: Callable[[Path], WSGIApplication] | None = None

    @property
    def with_parts(self) -> Sequence["Declaration"]:
        return self, *self.parts
