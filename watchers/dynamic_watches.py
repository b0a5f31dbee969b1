"""Starts and stops the streams of kinds that a controller's objects name."""

import threading
from collections.abc import Iterator, Mapping

from trimtab.errors import Invalid, KnownError, LeaderLockLost, NotFound
from trimtab.kube.client import Api
from trimtab.kube.codec import JSON
from trimtab.kube.discovery import Discovery
from trimtab.kube.kinds import Key, Kind
from trimtab.logs import Outage, log
from trimtab.spec.streams import Stream, dynamic_streams
from trimtab.store.cache_writer import CacheWriter
from watchers.reflector import Reflector
from watchers.shared_watches import SharedWatches

POLL_SECONDS = 1.0


class DynamicWatches:
    def __init__(
        self, writer: CacheWriter, api: Api, watches: SharedWatches, ended: threading.Event
    ) -> None:
        self.reflectors: Mapping[str, Reflector] = {}
        """By stream. Replaced and never changed, since another thread reads it."""
        self._writer = writer
        self._api = api
        self._watches = watches
        self._ended = ended
        self._registered = False
        self._unserved: set[str] = set()
        self._unopened: set[Key] = set()

    def run(self) -> None:
        outage = Outage(controller=self._writer.spec.name)
        while not self._ended.wait(POLL_SECONDS):
            try:
                self._follow({stream.id: stream for stream in self._wanted()})
                outage.over()
            except LeaderLockLost:
                break
            except KnownError as error:
                outage.failed(error)
        for reflector in self.reflectors.values():
            reflector.stop()

    def _wanted(self) -> Iterator[Stream]:
        spec = self._writer.spec
        scope = spec.controller.primary.kind, spec.settings.namespaces, spec.fingerprint
        for named in spec.controller.dynamic_watches:
            for value in sorted(self._writer.values_in(named.index, self._read_live)):
                api_version, _, name = value.rpartition("/")
                try:
                    kind = Discovery(self._api).kind(api_version, name)
                except LeaderLockLost:
                    raise
                except KnownError as error:
                    yield from self._despite(error, value)
                else:
                    self._unserved.discard(value)
                    yield from dynamic_streams(kind, named, *scope)

    def _read_live(self, kind: Kind, key: Key) -> JSON | None:
        if key not in self._unopened and not kind.is_secret:
            self._unopened.add(key)
            log.warning("a cached object failed to open; reading live", cached=str(key))
        try:
            return self._api.get(kind, key)
        except Invalid:  # The index is not sealed, so its entry may name no object at all.
            return None

    def _despite(self, error: KnownError, value: str) -> Iterator[Stream]:
        """One kind that cannot be looked up holds up no other, and keeps the streams it has."""
        if value not in self._unserved:
            self._unserved.add(value)
            log.warning("waiting for a kind", controller=self._writer.spec.name, error=str(error))
        if not isinstance(error, NotFound):
            for stream in (reflector.stream for reflector in self.reflectors.values()):
                if f"{stream.kind.api_version}/{stream.kind.name}" == value:
                    yield stream

    def _follow(self, wanted: Mapping[str, Stream]) -> None:
        if self._registered and wanted.keys() == self.reflectors.keys():
            return
        for id in self.reflectors.keys() - wanted.keys():
            self.reflectors[id].stop()
        self.reflectors = {id: each for id, each in self.reflectors.items() if id in wanted}
        self._registered = False
        self._writer.follow_also(list(wanted.values()))
        self.reflectors = {id: self.reflectors.get(id) or self._start(wanted[id]) for id in wanted}
        self._registered = True

    def _start(self, stream: Stream) -> Reflector:
        reflector = Reflector(self._writer, stream, self._api, self._watches)
        threading.Thread(target=reflector.run, name="reflector", daemon=True).start()
        return reflector
