"""A plan's backend: it reads the snapshot, and notes each action in place of taking it."""

from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache

from trimtab.engine.approval.verifier import Approvals
from trimtab.engine.listers import Lister
from trimtab.engine.pauses import PauseList
from trimtab.engine.standalone import Memory, StandaloneBackend
from trimtab.errors import ApiError
from trimtab.kube.client import Api, Forward, Request
from trimtab.kube.codec import JSON
from trimtab.kube.transport import Transport
from trimtab.plan.approvals import ForeseenApprovals
from trimtab.plan.recorder import Recorder
from trimtab.plan.snapshot import Listing, SnapshotLister
from trimtab.spec.annotations import is_marked_paused
from trimtab.spec.controller import ControllerSpec
from trimtab.spec.installation import Home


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


@lru_cache(maxsize=1)
def _pause_list(transport: Transport, home: Home) -> PauseList:
    """A plan needs only to read objects. Without the list it goes by their annotations."""
    with suppress(ApiError):
        return PauseList.read(Api(transport), home)
    return PauseList({})
