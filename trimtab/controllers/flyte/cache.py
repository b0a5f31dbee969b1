"""The task cache: a lookup before a task runs, a reservation while it does, an entry after."""

from dataclasses import replace
from datetime import UTC, timedelta
from functools import cached_property

from connectrpc.code import Code
from connectrpc.errors import ConnectError
from flyteidl2.cacheservice import cacheservice_pb2 as base
from flyteidl2.cacheservice.v2 import cacheservice_pb2 as scoped
from flyteidl2.core.catalog_pb2 import CACHE_HIT, CACHE_MISS, CACHE_POPULATED, CACHE_PUT_FAILURE
from flyteidl2.core.literals_pb2 import LiteralMap

from trimtab.controllers.flyte.authorization import may_read_cached
from trimtab.controllers.flyte.cache_keys import cache_key
from trimtab.controllers.flyte.encoding import in_seconds, timestamp
from trimtab.controllers.flyte.errors import BadTask, PluginError, Unreachable
from trimtab.controllers.flyte.locations import OUTPUTS, Location
from trimtab.controllers.flyte.reports import Phase, Report
from trimtab.controllers.flyte.rpc import cache_service, described
from trimtab.controllers.flyte.task import Task

_AGELESS_SECONDS = 1e10
_UNUSABLE = (ConnectError, PluginError, BadTask)
"""The cache only saves work, so none of these fails a task."""


class Cache:
    def __init__(self, task: Task) -> None:
        self._task = task
        self._service = task.ctx.client(cache_service)
        self._owner = str(task.action.key)
        id, metadata = task.template.id, task.template.metadata
        self._scope = scoped.Identifier(org=id.org, project=id.project, domain=id.domain)
        self._is_on = metadata.discoverable
        self._is_serial = metadata.discoverable and metadata.cache_serializable

    def in_place_of_running(self) -> Report | None:
        """A hit, or a wait for the action that holds the reservation."""
        if not self._is_on:
            return None
        try:
            return self._consult()
        except _UNUSABLE as error:
            waiting = self._task.action.status.plugin_phase == Phase.WAITING_FOR_CACHE
            if waiting and isinstance(error, ConnectError):
                raise Unreachable(f"the cache service: {described(error)}") from None
            self._log_failure("going on without the cache", error)
            return None

    def after_running(self, report: Report) -> Report:
        if self._is_on and report.phase is Phase.SUCCESS:
            stored = self._put()
            report = replace(report, cache_status=CACHE_POPULATED if stored else CACHE_PUT_FAILURE)
        if report.has_ended:
            self.release()
        return report

    def release(self) -> None:
        """If it fails, the reservation expires."""
        if not (self._is_serial and self._task.ctx.may("release the cache reservation")):
            return
        try:
            request = base.ReleaseReservationRequest(key=self._key, owner_id=self._owner)
            self._service.release_reservation(
                scoped.ReleaseReservationRequest(base_request=request, identifier=self._scope)
            )
        except (*_UNUSABLE, Unreachable) as error:
            self._log_failure("could not release a cache reservation", error)

    @cached_property
    def _key(self) -> str:
        template = self._task.template
        inputs = self._task.inputs if template.interface.HasField("inputs") else LiteralMap()
        return cache_key(template, inputs, self._task.action.spec.cache_key)

    @property
    def _max_age(self) -> timedelta | None:
        metadata = self._task.template.metadata
        seconds = self._task.settings.plugins.catalog_cache.max_cache_age
        if metadata.HasField("cache_max_age"):
            seconds = in_seconds(metadata.cache_max_age)
        return timedelta(seconds=seconds) if 0 < seconds < _AGELESS_SECONDS else None

    def _consult(self) -> Report | None:
        task = self._task
        if task.action.status.plugin_phase != Phase.RUNNING and (hit := self._hit()):
            return hit
        if not self._is_serial:
            return None
        holder = self._reserve()
        if task.memory:
            return None  # What has been launched must be followed, whoever holds the reservation.
        if holder == self._owner:
            return self._hit()  # The last holder may have finished since the lookup.
        message = f'waiting for cache to be populated by reservation owner "{holder}"'
        return Report(Phase.WAITING_FOR_CACHE, message, cache_status=CACHE_MISS)

    def _hit(self) -> Report | None:
        task, outputs = self._task, self._cached_outputs()
        if outputs is None:
            return None
        task.store.write(task.output_folder / OUTPUTS, outputs)
        self.release()
        launched = bool(task.memory)
        return Report(Phase.SUCCESS, "cache hit", cache_status=CACHE_HIT, cut_short=launched)

    def _cached_outputs(self) -> bytes | None:
        task, request = self._task, base.GetCacheRequest(key=self._key)
        try:
            entry = self._service.get(
                scoped.GetCacheRequest(base_request=request, identifier=self._scope)
            ).output
        except ConnectError as error:
            if error.code is Code.NOT_FOUND:
                return None
            raise
        if task.memory and entry.output_uri == str(task.output_folder / OUTPUTS):
            return None  # Our own, from a pass whose status was never saved.
        age = task.ctx.now - entry.metadata.last_updated_at.ToDatetime(UTC)
        if self._max_age and age > self._max_age:
            return None
        if entry.HasField("output_literals"):
            return bytes(entry.output_literals.SerializeToString())
        root = task.settings.storage.file_root
        outputs = Location.of(entry.output_uri, root, "the cached output")
        is_allowed = may_read_cached(task.action, outputs, task.ctx)
        return task.store.read_bytes(outputs) if is_allowed else None

    def _reserve(self) -> str:
        # A task that runs extends its reservation on every pass, which is no news in a plan.
        if not self._task.ctx.may("" if self._task.memory else "reserve the cache key"):
            return self._owner
        heartbeat = timedelta(seconds=self._task.settings.executor.requeue_duration)
        request = base.GetOrExtendReservationRequest(key=self._key, owner_id=self._owner)
        request.heartbeat_interval.FromTimedelta(heartbeat)
        reply = self._service.get_or_extend_reservation(
            scoped.GetOrExtendReservationRequest(base_request=request, identifier=self._scope)
        )
        return str(reply.reservation.owner_id)

    def _put(self) -> bool:
        location = self._task.output_folder / OUTPUTS
        if not self._task.ctx.may("put the outputs in the cache"):
            return True
        try:
            if not self._task.store.exists(location):
                raise PluginError(f"{location} does not exist")
            entry = base.CachedOutput(output_uri=str(location), metadata=self._provenance())
            if_expired = base.OverwriteOutput(overwrite=False)
            if self._max_age:
                if_expired.max_age.FromTimedelta(self._max_age)
            request = base.PutCacheRequest(key=self._key, output=entry, overwrite=if_expired)
            self._service.put(scoped.PutCacheRequest(base_request=request, identifier=self._scope))
        except _UNUSABLE as error:
            if not (isinstance(error, ConnectError) and error.code is Code.ALREADY_EXISTS):
                self._log_failure("could not write to the cache", error)
                return False
        return True

    def _provenance(self) -> base.Metadata:
        task, spec = self._task, self._task.action.spec
        values = {
            "task-version": task.template.id.version,
            "execution-name": spec.run_name,
            "exec-project": spec.project,
            "exec-domain": spec.domain,
            "exec-node": spec.action_name,
            "exec-attempt": str(task.number - 1),
            "exec-org": "",
        }
        return base.Metadata(
            source_identifier=task.template.id,
            key_map=base.KeyMapMetadata(values=values),
            created_at=timestamp(task.ctx.now),
        )

    def _log_failure(self, consequence: str, error: Exception) -> None:
        cause = error.code.value if isinstance(error, ConnectError) else str(error)
        self._task.ctx.log.warning(consequence, error=cause)
