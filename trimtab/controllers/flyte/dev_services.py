"""Development stand-ins for Flyte's events and cache services. They ask for no password."""

import threading
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from pathlib import Path
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from connectrpc.code import Code
from connectrpc.errors import ConnectError
from flyteidl2.cacheservice import cacheservice_pb2 as base
from flyteidl2.cacheservice.v2 import cacheservice_pb2 as scoped
from flyteidl2.cacheservice.v2.cacheservice_connect import CacheServiceWSGIApplication
from flyteidl2.workflow.events_proxy_service_connect import EventsProxyServiceWSGIApplication
from flyteidl2.workflow.events_proxy_service_pb2 import RecordRequest, RecordResponse
from google.protobuf.json_format import MessageToJson

from trimtab.controllers.flyte.encoding import timestamp

_MISSED_HEARTBEATS = 3


class EventLog:
    """Appends each event to a file, as a line of JSON."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._lock = threading.Lock()

    def record(self, request: RecordRequest, ctx: object) -> RecordResponse:
        with self._lock, self._path.open("a") as file:
            file.writelines(MessageToJson(each, indent=None) + "\n" for each in request.events)
        return RecordResponse()


class MemoryCache:
    """Keys hold a hash of the task's project and domain, so one table serves all of them."""

    def __init__(self) -> None:
        self.entries: dict[str, base.CachedOutput] = {}
        self.reservations: dict[str, base.Reservation] = {}
        self._lock = threading.Lock()

    def get(self, request: scoped.GetCacheRequest, ctx: object) -> base.GetCacheResponse:
        if (entry := self.entries.get(request.base_request.key)) is None:
            raise ConnectError(Code.NOT_FOUND, "no such entry")
        return base.GetCacheResponse(output=entry)

    def put(self, request: scoped.PutCacheRequest, ctx: object) -> base.PutCacheResponse:
        put = request.base_request
        put.output.metadata.last_updated_at.GetCurrentTime()
        with self._lock:
            earlier = self.entries.get(put.key)
            if earlier and not (put.overwrite.overwrite or _has_expired(earlier, put)):
                raise ConnectError(Code.ALREADY_EXISTS, "the entry exists")
            self.entries[put.key] = put.output
        return base.PutCacheResponse()

    def delete(self, request: scoped.DeleteCacheRequest, ctx: object) -> base.DeleteCacheResponse:
        self.entries.pop(request.base_request.key, None)
        return base.DeleteCacheResponse()

    def get_or_extend_reservation(
        self, request: scoped.GetOrExtendReservationRequest, ctx: object
    ) -> base.GetOrExtendReservationResponse:
        asked, now = request.base_request, datetime.now(UTC)
        lifetime = max(asked.heartbeat_interval.ToTimedelta(), timedelta(seconds=10))
        with self._lock:
            held = self.reservations.get(asked.key)
            if not held or held.owner_id == asked.owner_id or held.expires_at.ToDatetime(UTC) < now:
                held = self.reservations[asked.key] = base.Reservation(
                    key=asked.key,
                    owner_id=asked.owner_id,
                    expires_at=timestamp(now + lifetime * _MISSED_HEARTBEATS),
                )
        return base.GetOrExtendReservationResponse(reservation=held)

    def release_reservation(
        self, request: scoped.ReleaseReservationRequest, ctx: object
    ) -> base.ReleaseReservationResponse:
        asked = request.base_request
        with self._lock:
            held = self.reservations.get(asked.key)
            if held and held.owner_id == asked.owner_id:
                del self.reservations[asked.key]
        return base.ReleaseReservationResponse()


def application(events: EventLog, cache: MemoryCache) -> WSGIApplication:
    for_events, for_cache = (
        EventsProxyServiceWSGIApplication(events),
        CacheServiceWSGIApplication(cache),
    )

    def dispatch(environ: WSGIEnvironment, respond: StartResponse) -> Iterable[bytes]:
        service = for_events if environ["PATH_INFO"].startswith(for_events.path) else for_cache
        return service(environ | {"SCRIPT_NAME": ""}, respond)

    return dispatch


def _has_expired(earlier: base.CachedOutput, put: base.PutCacheRequest) -> bool:
    then, now = (each.metadata.last_updated_at.ToDatetime() for each in (earlier, put.output))
    return put.overwrite.HasField("max_age") and now - then > put.overwrite.max_age.ToTimedelta()
