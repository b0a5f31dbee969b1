"""A plan's backend: it reads the snapshot, and notes each action in place of taking it."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from http import HTTPStatus

from trimtab.engine.approval.verifier import Approvals
from trimtab.engine.backend import Backend
from trimtab.engine.listers import Lister
from trimtab.engine.pauses import PauseList
from trimtab.engine.remote import RemoteBackend
from trimtab.engine.standalone import Memory, StandaloneBackend
from trimtab.errors import ApiError
from trimtab.kube.client import Api, Forward, Request
from trimtab.kube.codec import JSON
from trimtab.kube.transport import Transport
from trimtab.plan.approvals import ForeseenApprovals
from trimtab.plan.recorder import Notes, Recorder
from trimtab.plan.snapshot import Listing, RecordedLister, SnapshotLister
from trimtab.spec.annotations import is_marked_paused
from trimtab.spec.controller import ControllerSpec
from trimtab.spec.installation import Home
from trimtab.spec.remote import RemoteCluster


def _would_be_paused(spec: ControllerSpec, transport: Transport, body: JSON) -> bool:
    listed = _pause_list(transport, spec.home)
    return listed.holds(body) or (is_marked_paused(body) and not listed.has_carried_over(spec.name))


class PlanBackend(StandaloneBackend):
    def __init__(
        self,
        spec: ControllerSpec,
        recorder: Recorder,
        listings: Mapping[str, Listing],
        memory: Memory,
    ) -> None:
        super().__init__(spec, recorder.api, memory)
        self._recorder = recorder
        self._listings = listings

    def remote(self, cluster: RemoteCluster) -> Backend:
        return _RemotePlanBackend(self, cluster, self._recorder.notes)

    def send(self, request: Request, forward: Forward) -> JSON:
        return self._recorder.answer(request)

    @property
    def lister(self) -> Lister:
        return SnapshotLister(self.spec, self.api, self._recorder.notes, self._listings)

    @property
    def approvals(self) -> Approvals:
        return ForeseenApprovals(self.spec, self.api)

    def is_paused(self, body: JSON) -> bool:
        return _would_be_paused(self.spec, self.api.transport, body)

    def _allows(self, action: str) -> bool:
        if action:
            self._recorder.notes.calls.append(action)
        return False


class _RemotePlanBackend(RemoteBackend):
    def __init__(self, local: Backend, cluster: RemoteCluster, notes: Notes) -> None:
        super().__init__(local, cluster)
        self._notes = replace(notes, written={}, context=self.context)
        self._recorder = Recorder(replace(self.api, intercept=self._read), self._notes)

    def send(self, request: Request, forward: Forward) -> JSON:
        return self._recorder.answer(request)

    @property
    def lister(self) -> Lister:
        return RecordedLister(self.spec, self.api, self._notes)

    def _read(self, request: Request, forward: Forward) -> JSON:
        """A reconcile may catch the error, but the plan is incomplete all the same."""
        try:
            return super().send(request, forward)
        except ApiError as error:
            if error.status != HTTPStatus.NOT_FOUND:
                self._notes.unread[self.context] = str(error)
            raise


@lru_cache(maxsize=1)
def _pause_list(transport: Transport, home: Home) -> PauseList:
    """A plan needs only to read objects. Without the list it goes by their annotations."""
    with suppress(ApiError):
        return PauseList.read(Api(transport), home)
    return PauseList({})
