"""A plan's cache: each stream is listed once into memory, and indexed as the watchers would."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence

from trimtab.engine.listers import Lister, LiveLister, distinct
from trimtab.kube.client import Api
from trimtab.kube.codec import JSON, decode
from trimtab.kube.kinds import Key, Kind
from trimtab.kube.selectors import Selector
from trimtab.plan.recorder import Notes, is_in
from trimtab.spec.controller import ControllerSpec
from trimtab.spec.streams import Stream


class Listing:
    """Bodies are kept as bytes: they are smaller, and no pass can alter what another reads."""

    def __init__(self, stream: Stream) -> None:
        self.stream = stream
        self.routed: set[str] = set()
        """The keys that a watcher would enqueue for these objects."""
        self.bodies: dict[Key, bytes] = {}
        self._by_namespace: defaultdict[str, list[Key]] = defaultdict(list)
        self._by_label: defaultdict[tuple[str, str], list[Key]] = defaultdict(list)
        self._by_index: defaultdict[tuple[str, str], list[Key]] = defaultdict(list)

    def add(self, body: JSON, encoded: bytes) -> None:
        key = Key.of(body)
        self.bodies[key] = encoded
        body = self.stream.trimmed(body)
        self.routed.update(self.stream.route(body).keys)
        self._by_namespace[key.namespace].append(key)
        for label in (body["metadata"].get("labels") or {}).items():
            self._by_label[label].append(key)
        for entry in self.stream.entries_if_kept(body):
            self._by_index[entry].append(key)

    def candidates(self, namespace: str, selector: Selector) -> Iterable[Key]:
        """The shortest list that is sure to hold every match."""
        lists = [
            self._by_label.get((each.key, each.values[0]), [])
            for each in selector.requirements
            if each.operator == "In" and len(each.values) == 1
        ]
        in_scope = self._by_namespace.get(namespace, []) if namespace else self.bodies
        return min([in_scope, *lists], key=len)

    def indexed(self, index: str, value: str) -> Iterable[Key]:
        return self._by_index.get((index, value), [])


class RecordedLister(LiveLister):
    """Lists live, with the pass's withheld writes laid over the answer."""

    def __init__(self, spec: ControllerSpec, api: Api, notes: Notes) -> None:
        super().__init__(spec, api)
        self._notes = notes

    def bodies(self, kind: Kind, namespace: str, selector: Selector) -> Iterable[JSON]:
        with self._notes.needing("list", kind, namespace):
            live = list(super().bodies(kind, namespace, selector))
        return self._notes.amend(kind, live, lambda e: is_in(namespace, e) and selector.matches(e))


class SnapshotLister(Lister):
    """With no listings, it reads live."""

    def __init__(
        self, spec: ControllerSpec, api: Api, notes: Notes, listings: Mapping[str, Listing]
    ) -> None:
        super().__init__(spec, api)
        self._notes = notes
        self._listings = listings

    @property
    def live(self) -> LiveLister:
        return RecordedLister(self.spec, self.api, self._notes)

    def primary(self, key: Key) -> JSON | None:
        kind = self.spec.controller.primary.kind
        body = self.get(kind, key)
        return body if body and self.spec.primary_selector.matches(body) else None

    def get(self, kind: Kind, key: Key) -> JSON | None:
        if (kind, key) not in self._notes.written:
            for listing in self._of(kind, key.namespace):
                if encoded := listing.bodies.get(key):
                    return dict(decode(encoded))
                # A miss in a narrowed stream is no proof of absence.
                if not listing.stream.selector:
                    return None
        return self.live.get(kind, key)

    def select(self, kind: Kind, namespace: str, selector: Selector) -> list[JSON]:
        covering = [e for e in self._of(kind, namespace) if selector.implies(e.stream.selector)]
        if not covering:
            return self.live.select(kind, namespace, selector)
        found = _read(covering, namespace, lambda each: each.candidates(namespace, selector))
        return self._amended(kind, namespace, filter(selector.matches, found), selector.matches)

    def find(self, kind: Kind, namespace: str, index: str, value: str) -> list[JSON]:
        listings = self._of(kind, namespace)
        if not listings:
            return self.live.find(kind, namespace, index, value)

        def belongs(body: JSON) -> bool:
            streams = (each.stream for each in listings if each.stream.holds(body))
            return any(stream.has_entry(body, index, value) for stream in streams)

        found = _read(listings, namespace, lambda each: each.indexed(index, value))
        return self._amended(kind, namespace, found, belongs)

    def _of(self, kind: Kind, namespace: str) -> list[Listing]:
        streams = self.spec.streams_for(kind, namespace)
        return [self._listings[s.id] for s in streams if self._listings and not s.metadata_only]

    def _amended(
        self, kind: Kind, namespace: str, found: Iterable[JSON], belongs: Callable[[JSON], bool]
    ) -> list[JSON]:
        amend = self._notes.amend
        return distinct(amend(kind, found, lambda body: is_in(namespace, body) and belongs(body)))


def _read(
    listings: Sequence[Listing], namespace: str, keys: Callable[[Listing], Iterable[Key]]
) -> list[JSON]:
    return [
        decode(listing.bodies[key])
        for listing in listings
        for key in keys(listing)
        if namespace in ("", key.namespace)
    ]
