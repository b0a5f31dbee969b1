"""A plan's backend: it reads the snapshot, and notes each action in place of taking it."""

from collections.abc import Mapping

from trimtab.engine.approval.verifier import Approvals
from trimtab.engine.listers import Lister
from trimtab.engine.standalone import Memory, StandaloneBackend
from trimtab.kube.client import Forward, Request
from trimtab.kube.codec import JSON
from trimtab.plan.approvals import ForeseenApprovals
from trimtab.plan.pauses import would_be_paused
from trimtab.plan.recorder import Recorder
from trimtab.plan.snapshot import Listing, SnapshotLister
from trimtab.spec.controller import ControllerSpec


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
        return would_be_paused(self.spec, self.api.transport, body)

    def _allows(self, action: str) -> bool:
        if action:
            self._recorder.notes.calls.append(action)
        return False
