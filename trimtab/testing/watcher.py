"""Plays the watchers: lists what controllers watch, and turns each difference into keys."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from trimtab.errors import ApiError, NotFound
from trimtab.kube.builtin import Pod
from trimtab.kube.client import Api
from trimtab.kube.codec import JSON
from trimtab.kube.discovery import Discovery
from trimtab.kube.kinds import Key, Kind
from trimtab.spec.controller import ControllerSpec
from trimtab.spec.declarations import INDEX_NAMESPACE
from trimtab.spec.permissions import remedy
from trimtab.spec.streams import Routing, Stream, dynamic_streams
from trimtab.testing.accounts import Accounts
from trimtab.testing.guard import is_ours

Place = tuple[Kind, str]
"""A kind in a namespace."""
Revision = tuple[str, str]


class Item(NamedTuple):
    controller: str
    key: Key

    def __str__(self) -> str:
        return f"{self.controller} {self.key.name}"


class _Record(NamedTuple):
    revision: Revision
    routing: Routing
    entries: Sequence[tuple[str, str]]


def revision_of(body: JSON) -> Revision:
    return body["metadata"]["uid"], body["metadata"]["resourceVersion"]


def bodies_in(api: Api, kind: Kind, namespace: str) -> list[JSON]:
    try:
        return api.list(kind, namespace)
    except NotFound:
        return []  # Its CRD is not installed.


class Watcher:
    def __init__(self, api: Api, controllers: Iterable[ControllerSpec], accounts: Accounts) -> None:
        self.seen: dict[Place, list[JSON]] = {}
        self.also: set[Place] = set()
        """Listed although nobody watches them."""
        self.authors: dict[Revision, Item] = {}
        """As in a fleet, a key's own write is no news to it."""
        self._api = api
        self._accounts = accounts
        self._controllers = list(controllers)
        self._records: dict[str, dict[Key, _Record]] = {}

    def look(self) -> tuple[bool, list[Item]]:
        """Whether anything has changed since the last look, and whom that concerns."""
        before, self.seen = self._revisions(), {}
        items: list[Item] = []
        for spec in self._controllers:
            news = [each for stream in self._streams(spec) for each in self._news(stream)]
            for key, author in news:
                concerned = (Item(spec.name, each) for each in self._expand(spec, key, set()))
                items += (each for each in concerned if each != author)
        for place in self.also:
            self._list(*place)
        for kind, namespace in [place for place, bodies in self.seen.items() if bodies]:
            if kind.group in ("apps", "batch"):
                self._list(Pod.kind, namespace)
        return self._revisions() != before, items

    def _revisions(self) -> set[Revision]:
        return {revision_of(body) for bodies in self.seen.values() for body in bodies}

    def _list(self, kind: Kind, namespace: str) -> list[JSON]:
        if (kind, namespace) not in self.seen:
            bodies = bodies_in(self._api, kind, namespace)
            self.seen[kind, namespace] = [e for e in bodies if is_ours(self._api, kind, e)]
        return self.seen[kind, namespace]

    def _streams(self, spec: ControllerSpec) -> Iterator[Stream]:
        yield from spec.streams
        scope = spec.controller.primary.kind, spec.settings.namespaces, spec.fingerprint
        for named in spec.controller.dynamic_watches:
            entries = {entry for _, _, each in self._indexed(spec) for entry in each.entries}
            for value in sorted(value for name, value in entries if name == named.index.name):
                api_version, _, name = value.rpartition("/")
                with suppress(NotFound):
                    kind = Discovery(self._api).kind(api_version, name)
                    for stream in dynamic_streams(kind, named, *scope):
                        if stream.id not in self._records:
                            self._check_rights(spec, stream)
                        yield stream

    def _check_rights(self, spec: ControllerSpec, stream: Stream) -> None:
        """Those to every other stream are generated, but these are the author's to declare."""
        api = self._accounts.of("watch", spec.name)
        try:
            version = api.latest_version(stream.kind, stream.namespace)
            watch = api.watch(stream.kind, version, 1, stream.namespace, metadata_only=True)
        except ApiError as error:
            if advice := remedy(error):
                raise ApiError(f"watch_kinds_in: {error}{advice}", error.status) from None
            raise
        watch.close()
        list(watch)  # Which gives up its connection.

    def _news(self, stream: Stream) -> Iterator[tuple[Key, Item | None]]:
        old = self._records.get(stream.id, {})
        new = self._records[stream.id] = {}
        bodies = self._list(stream.kind, stream.namespace)
        authors = {Key.of(body): self.authors.get(revision_of(body)) for body in bodies}
        for body in filter(stream.matches, bodies):
            key, revision = Key.of(body), revision_of(body)
            if key in old and old[key].revision == revision:
                new[key] = old[key]
                continue
            body = stream.shown(body)
            new[key] = _Record(revision, stream.route(body), stream.entries_if_kept(body))
        for key in sorted(old.keys() | new.keys()):
            sides = [records[key].routing for records in (old, new) if key in records]
            if len(sides) == 1 or sides[0].inputs != sides[1].inputs:
                author = authors.get(key)
                yield from ((Key.parse(each), author) for side in sides for each in side.keys)

    def _indexed(self, spec: ControllerSpec) -> Iterator[tuple[Stream, Key, _Record]]:
        for stream in spec.streams:
            for key, record in self._records[stream.id].items():
                yield stream, key, record

    def _expand(self, spec: ControllerSpec, key: Key, visited: set[Key]) -> Iterator[Key]:
        """Turns what `Index.having` returned into the keys that it stands for."""
        if not key.namespace.startswith(INDEX_NAMESPACE):
            yield key
        elif key not in visited:
            visited.add(key)
            entry = key.namespace.removeprefix(INDEX_NAMESPACE), key.name
            for stream, found, record in self._indexed(spec):
                if entry in record.entries and stream.kind == stream.primary:
                    yield found
                elif entry in record.entries:
                    for each in record.routing.keys:
                        yield from self._expand(spec, Key.parse(each), visited)
