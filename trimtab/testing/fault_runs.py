"""One run of a test under `check_faults`: a clean one to learn from, or one with a fault."""

import time
import traceback
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

from trimtab.config.setup import Setup
from trimtab.errors import ApiError, ConfigError
from trimtab.kube.client import Api, Forward, Request
from trimtab.kube.codec import JSON, decode, encode
from trimtab.kube.kinds import Key, Kind
from trimtab.testing.backend import Crash
from trimtab.testing.cluster import Cluster
from trimtab.testing.guard import remove_finalizers
from trimtab.testing.runs import Run, RunCluster
from trimtab.testing.state_diff import ExpectedState, State, is_ignored, plain
from trimtab.testing.watcher import bodies_in
from trimtab.testing.workqueue import Probe, WorkQueue
from trimtab.testing.writes import Write, WriteTap

CALM_SECONDS = 0.3
"""A clean run is the measure of all others, so it makes surer that it has ended."""

FaultKind = Literal["crash before", "crash after", "lost reply to", "missed events after"]


class Spot(NamedTuple):
    """Finds a write again in another run, where names and the order of writes may differ."""

    step: int
    verb: str
    kind: Kind
    subresource: str
    turn: int = 0


@dataclass
class Step:
    """A test's own changes, and the `settle()` after them."""

    changes: list[Request] = field(default_factory=list)
    where: str = ""
    state: State = ()
    seconds: float = 0


class Expected(NamedTuple):
    expected_state: ExpectedState
    patience: float


class Differs(AssertionError):
    pass


class Stop(BaseException):
    """Ends a test early, having seen enough."""


class FaultRun(Run):
    def __init__(self, api: Api, ignore: Sequence[str], *, is_first: bool = False) -> None:
        self.installs_crds = is_first
        self.namespace = Cluster.in_new_namespace(api).namespace
        self.steps = [Step()]
        self.writes: dict[Spot, Write] = {}
        self._api = api
        self._ignore = ignore
        tap = WriteTap(api.transport, self._test_writes)
        self._own_api = Api(api.transport, api.user_agent, intercept=tap)
        self._turns: Counter[Spot] = Counter()
        self._touched: set[tuple[Kind, Key]] = set()
        self._created: list[tuple[Kind, Key]] = []
        self._with_status: set[Kind] = set()
        self._queue: WorkQueue | None = None
        self._is_settling = False

    def play(self, test: Callable[[Cluster], object]) -> None:
        __tracebackhide__ = True
        cluster = RunCluster(self._own_api, self.namespace, self)
        try:
            with cluster.cleanups, suppress(Stop):
                test(cluster)
        finally:
            self._clean_up()

    def start(self, cluster: Cluster, setup: Setup, deployed: Setup, admission: bool) -> WorkQueue:
        if self._queue:
            raise ConfigError("check_faults: make one Harness, and give it all the controllers")
        self._queue = super().start(cluster, setup, deployed, admission)
        return self._queue

    def settle(self, queue: WorkQueue, until: Probe | None, timeout: float) -> list[Write]:
        __tracebackhide__ = True
        step, began = self.steps[-1], time.monotonic()
        caller = traceback.extract_stack(limit=3)[0]
        step.where, self._is_settling = f"{Path(caller.filename).name}:{caller.lineno}", True
        try:
            return self._settle(queue, until, timeout)
        finally:
            step.seconds, self._is_settling = time.monotonic() - began, False
            self.steps.append(Step())

    def _settle(self, queue: WorkQueue, until: Probe | None, timeout: float) -> list[Write]:
        __tracebackhide__ = True
        writes = queue.settle(until, timeout, calm=CALM_SECONDS)
        self.steps[-1].state = self._state()
        return writes

    def controller_writes(self, write: Write, request: Request, forward: Forward) -> JSON:
        if write.subresource == "status":
            self._with_status.add(write.kind)
        if not self._is_settling:
            return self._tracked(write, forward)
        sort = Spot(len(self.steps) - 1, write.verb, write.kind, write.subresource)
        spot = sort._replace(turn=self._turns[sort])

        def counted() -> JSON:
            reply = self._tracked(write, forward)
            self._turns[sort] += 1
            self.writes[spot] = write
            return reply

        return self._at(spot, write, counted)

    def _at(self, spot: Spot, write: Write, forward: Forward) -> JSON:
        return forward()

    def _test_writes(self, write: Write, request: Request, forward: Forward) -> JSON:
        reply = self._tracked(write, forward)
        if not self._is_settling:
            self.steps[-1].changes.append(request._replace(body=write.body))
        return reply

    def _tracked(self, write: Write, forward: Forward) -> JSON:
        is_new = write.verb == "create" and not write.subresource
        if write.verb == "apply":
            is_new = self._api.get(write.kind, write.key) is None
        reply = forward()
        found = write.kind, Key.of(reply) if is_new else write.key
        self._touched.add(found)
        if is_new:
            self._created.append(found)
        return reply

    def _state(self) -> State:
        """The objects that the test or a controller has written, as they are now."""
        state = []
        for kind, namespace in {(kind, key.namespace) for kind, key in self._touched}:
            is_built_in = "." not in kind.group or kind.group.endswith(".k8s.io")
            for body in bodies_in(self._api, kind, namespace):
                if (kind, Key.of(body)) in self._touched and not is_ignored(body, self._ignore):
                    if is_built_in and kind not in self._with_status:
                        body.pop("status", None)
                    state.append(plain(body, self.namespace, self._ignore))
        return sorted(state, key=lambda body: (body["kind"], body["metadata"]["name"]))

    def _clean_up(self) -> None:
        """What outlived a run could change the next. Deleting namespaces would be far slower."""
        for kind, key in self._created:
            with suppress(ApiError):
                options = {"propagationPolicy": "Background", "gracePeriodSeconds": 0}
                if self._api.delete(kind, key, options).get("metadata", {}).get("finalizers"):
                    remove_finalizers(self._api, kind, key)


class Replay(FaultRun):
    """Holds each `settle()` to what the clean runs had there."""

    def __init__(self, api: Api, ignore: Sequence[str], expected: Sequence[Expected]) -> None:
        super().__init__(api, ignore)
        self.struck = ""
        """What the fault hit, once it has."""
        self._expected = expected

    def _settle(self, queue: WorkQueue, until: Probe | None, timeout: float) -> list[Write]:
        __tracebackhide__ = True
        return self._reach(len(self.steps) - 1, queue, until, timeout)

    def _reach(
        self, step: int, queue: WorkQueue, until: Probe | None, timeout: float
    ) -> list[Write]:
        if step >= len(self._expected):
            raise Differs("the test settles more often than in a clean run")
        expected_state, patience = self._expected[step]

        def is_alike() -> object:
            if differences := expected_state.differences(self._state()):
                raise Differs("\n".join(differences))
            return until is None or until()

        try:
            return queue.settle(is_alike, timeout, calm=0, patience=patience)
        except AssertionError as error:
            raise (error.__cause__ if isinstance(error.__cause__, Differs) else error) from None


class AtWrite(Replay):
    fault: FaultKind
    spot: Spot

    def _at(self, spot: Spot, write: Write, forward: Forward) -> JSON:
        if self.struck or spot != self.spot:
            return forward()
        reply = {} if self.fault == "crash before" else forward()
        self.struck = write
        if self.fault == "lost reply to":
            raise ApiError("the reply was lost")
        if self.fault != "missed events after":
            raise Crash
        assert self._queue
        self._queue.is_away = True
        return reply


class Repeating(Replay):
    def _settle(self, queue: WorkQueue, until: Probe | None, timeout: float) -> list[Write]:
        queue.repeats, self.struck = True, "every pass"
        return super()._settle(queue, until, timeout)


class Hurried(Replay):
    """Makes the next step's changes before the controllers have seen this step's.

    The test's own code would assert what has not happened yet, so a clean run's requests are sent
    in its place. Those may not be all that it does: `is_control` shows whether they are enough.
    """

    step: int
    clean: FaultRun
    is_control = False

    def _settle(self, queue: WorkQueue, until: Probe | None, timeout: float) -> list[Write]:
        is_here = len(self.steps) - 1 == self.step
        if self.is_control or not is_here:
            writes = super()._settle(queue, until, timeout)
        if not is_here:
            return writes
        try:
            for request in self.clean.steps[self.step + 1].changes:
                self._send_here(request)
        except ApiError:
            raise Stop from None  # They are to objects that a controller has yet to make.
        self.struck = self.steps[-1].where
        self._reach(self.step + 1, queue, None, timeout)
        raise Stop

    def _send_here(self, request: Request) -> None:
        theirs, ours = self.clean.namespace, self.namespace
        body = decode(encode(request.body).replace(theirs.encode(), ours.encode()))
        path = request.path.replace(theirs, ours)
        self._own_api.send(request._replace(path=path, body=body))
