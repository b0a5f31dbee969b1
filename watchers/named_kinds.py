"""Starts and stops the streams of kinds that a controller's objects name."""

import threading
from collections.abc import Iterator, Mapping

from trimtab.engine.streams import Stream, named_streams
from trimtab.errors import Invalid, LeaseLost, NotFound, TrimtabError
from trimtab.kube.client import Api
from trimtab.kube.codec import JSON
from trimtab.kube.discovery import Discovery
from trimtab.kube.kinds import Key, Kind
from trimtab.logs import Outage, log
from trimtab.store.feed import Lead
from watchers.follower import Follower

POLL_SECONDS = 1.0


class NamedKindFollowers:
    def __init__(self, lead: Lead, api: Api, ended: threading.Event) -> None:
        self.followers: Mapping[str, Follower] = {}
        """By stream. Replaced and never changed, since another thread reads it."""
        self._lead = lead
        self._api = api
        self._ended = ended
        self._registered = False
        self._unserved: set[str] = set()
        self._unopened: set[Key] = set()

    def run(self) -> None:
        outage = Outage(controller=self._lead.enabled.name)
        while not self._ended.wait(POLL_SECONDS):
            try:
                self._follow({stream.id: stream for stream in self._wanted()})
                outage.over()
            except LeaseLost:
                break
            except TrimtabError as error:
                outage.failed(error)
        for follower in self.followers.values():
            follower.stop()

    def _wanted(self) -> Iterator[Stream]:
        enabled = self._lead.enabled
        scope = enabled.controller.primary.kind, enabled.settings.namespaces, enabled.fingerprint
        for named in enabled.controller.named_kinds:
            for value in sorted(self._lead.values_in(named.index, self._read_live)):
                api_version, _, name = value.rpartition("/")
                try:
                    kind = Discovery(self._api).kind(api_version, name)
                except LeaseLost:
                    raise
                except TrimtabError as error:
                    yield from self._despite(error, value)
                else:
                    self._unserved.discard(value)
                    yield from named_streams(kind, named, *scope)

    def _read_live(self, kind: Kind, key: Key) -> JSON | None:
        if key not in self._unopened:
            self._unopened.add(key)
            log.warning("a cached object failed to open; reading live", cached=str(key))
        try:
            return self._api.get(kind, key)
        except Invalid:  # The index is not sealed, so its entry may name no object at all.
            return None

    def _despite(self, error: TrimtabError, value: str) -> Iterator[Stream]:
        """One kind that cannot be looked up holds up no other, and keeps the streams it has."""
        if value not in self._unserved:
            self._unserved.add(value)
            log.warning("waiting for a kind", controller=self._lead.enabled.name, error=str(error))
        if not isinstance(error, NotFound):
            for stream in (follower.stream for follower in self.followers.values()):
                if f"{stream.kind.api_version}/{stream.kind.name}" == value:
                    yield stream

    def _follow(self, wanted: Mapping[str, Stream]) -> None:
        if self._registered and wanted.keys() == self.followers.keys():
            return
        for id in self.followers.keys() - wanted.keys():
            self.followers[id].stop()
        self.followers = {id: each for id, each in self.followers.items() if id in wanted}
        self._registered = False
        self._lead.follow_also(list(wanted.values()))
        self.followers = {id: self.followers.get(id) or self._start(wanted[id]) for id in wanted}
        self._registered = True

    def _start(self, stream: Stream) -> Follower:
        follower = Follower(self._lead, stream, self._api)
        threading.Thread(target=follower.run, name="follower", daemon=True).start()
        return follower
