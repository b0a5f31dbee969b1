"""Plays the queue: which key runs next, and when there is nothing left to do."""

import time
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from trimtab.engine import hot_loops
from trimtab.engine.attempts import Attempts
from trimtab.engine.backend import Change
from trimtab.engine.outcome import Outcome
from trimtab.errors import Conflict, NotFound
from trimtab.kube.builtin import Namespace
from trimtab.kube.codec import JSON
from trimtab.kube.discovery import Discovery
from trimtab.kube.kinds import Key
from trimtab.spec.controller import ControllerSpec
from trimtab.spec.declarations import SWEEP_NAMESPACE
from trimtab.testing import quiescence
from trimtab.testing.backend import HarnessBackend, Worker
from trimtab.testing.cluster import Cluster
from trimtab.testing.guard import is_named
from trimtab.testing.waiting import NOT_YET
from trimtab.testing.watcher import Item, Watcher, revision_of
from trimtab.testing.writes import Write

MOST_WRITING_PASSES = 100
FAILING_SECONDS, FAILING_PASSES = 5, 25
FAILING_PASSES_OF_A_REPLAY = 8
STUCK_SECONDS = 35
"""Then Kubernetes is taken to be at rest. Its garbage collector learns of a kind within 30 s."""
POLL_SECONDS = 0.025
RETRY_SECONDS = 0.2

Probe = Callable[[], object]


class NeverQuiet(AssertionError):
    pass


class _Failure(NamedTuple):
    times: int
    retry_at: float
    error: BaseException | None


class WorkQueue:
    def __init__(
        self, cluster: Cluster, controllers: Iterable[ControllerSpec], worker: Worker
    ) -> None:
        self.controllers = {each.name: each for each in controllers}
        self.is_away = False
        """No key runs until Kubernetes is at rest, so its changes are seen as one."""
        self.repeats = False
        self._api = cluster.api
        self._namespace = Key("", cluster.namespace)
        self._worker = worker
        self._watcher = Watcher(self._api, self.controllers.values(), worker.accounts)
        self._ready: dict[Item, None] = {}
        self._failing: dict[Item, _Failure] = {}
        self._attempts: dict[Item, Attempts] = {}
        self._last_changes: dict[Item, Sequence[Change]] = {}
        self._timers = {
            Item(spec.name, Key(SWEEP_NAMESPACE, sweep.name)): None
            for spec in self.controllers.values()
            for sweep in spec.controller.sweeps.values()
            if (sweep.every(spec.settings) if callable(sweep.every) else sweep.every)
        }
        self._beat = set(self._timers)

    def run(self, item: Item) -> tuple[HarnessBackend, Outcome]:
        spec = self.controllers[item.controller]
        backend = HarnessBackend(spec, self._worker)
        backend.attempts = self._attempts.pop(item, Attempts())
        outcome = backend.run(item.key)
        if not outcome.succeeded:
            self._attempts[item] = outcome.attempts or backend.attempts
        self._watcher.authors |= {revision_of(each.after): item for each in backend.changes}
        self._watcher.also |= {(each.kind, each.key.namespace) for each in backend.writes}
        self._schedule(item, outcome, backend.error)
        return backend, outcome

    def settle(
        self, until: Probe | None, timeout: float, *, calm: float = 0.05, patience: float = 0
    ) -> list[Write]:
        """Until nothing has changed for `calm` seconds, and `until` holds.

        With `patience`, it gives up once everything has been at rest for that many seconds.
        """
        __tracebackhide__ = True
        writes: list[Write] = []
        writing: Counter[Item] = Counter()
        began = moved_at = timers_at = time.monotonic()
        self._ready |= self._timers
        while True:
            changed, items = self._watcher.look()
            now = time.monotonic()
            self._ready |= dict.fromkeys(items)
            self._ready |= {item: None for item, f in self._failing.items() if f.retry_at <= now}
            moved_at = now if changed else moved_at
            moving = self._in_motion() if now - moved_at < STUCK_SECONDS else ""
            self.is_away &= bool(changed or moving)
            is_still = not (changed or moving)
            if is_still and (patience or not until):
                self._give_up_on_failures(now - moved_at, patience)

            waiting_for = moving or ", ".join(map(str, [*self._ready, *self._failing]))
            cause = next((each.error for each in self._failing.values()), None)
            if self._ready and not self.is_away:
                writes += self._run_ready(writing)
            elif not is_still or self._failing:
                time.sleep(0 if changed else POLL_SECONDS)
            elif self._timers and timers_at <= moved_at:
                # A pass may come at any time, so no timer needs to be waited for.
                self._ready, timers_at = self._ready | self._timers, now
            elif now - moved_at < calm:
                time.sleep(POLL_SECONDS)
            else:
                try:
                    if until is None or until():
                        return writes
                except NOT_YET as error:
                    cause = error
                waiting_for = "its condition"
                if patience and now - moved_at > patience:
                    raise AssertionError("what it waits for never comes") from cause
                time.sleep(RETRY_SECONDS / 2)
                self._ready |= self._timers
            if now - began > timeout:
                problem = f"not quiet after {timeout:g} s; waiting for {waiting_for or 'a change'}"
                raise NeverQuiet(problem) from cause

    def _run_ready(self, writing: Counter[Item]) -> list[Write]:
        writes: list[Write] = []
        for item in list(self._ready):
            for _ in range(2 if self.repeats else 1):
                backend, outcome = self.run(item)
                writes += backend.writes
                writing[item] += outcome.wrote
            if writing[item] > MOST_WRITING_PASSES:
                latest = ", ".join(dict.fromkeys(writes[-3:]))
                passes = [self._last_changes.get(item, ()), backend.changes]
                _, again = hot_loops.after_claim(hot_loops.Loop(), passes, "", 0, backend.digest)
                why = f"; {again.field} of {again.object} keeps changing" if again else ""
                raise NeverQuiet(f"{item} wrote in {MOST_WRITING_PASSES} passes: {latest}{why}")
            self._last_changes[item] = backend.changes or self._last_changes.get(item, ())
            if self.is_away:
                break
        return writes

    def _schedule(self, item: Item, outcome: Outcome, error: BaseException | None) -> None:
        self._ready.pop(item, None)
        earlier = self._failing.pop(item, _Failure(0, 0, None))
        if item not in self._beat:
            self._timers.pop(item, None)
        match outcome.result:
            case "crash":
                self._restart()
                self._ready[item] = None
            case "error" | "timeout" | "conflict" | "interrupted":
                pause = min(0.005 * 2 ** min(earlier.times, 10), RETRY_SECONDS)
                self._failing[item] = _Failure(earlier.times + 1, time.monotonic() + pause, error)
            case "limited":  # It waits as after a failure, but is not counted as one.
                self._failing[item] = earlier._replace(retry_at=time.monotonic() + RETRY_SECONDS)
            case "success" | "requeue_after" if outcome.follow_up:
                self._ready[item] = None
            case "requeue_after":
                self._timers[item] = None

    def _restart(self) -> None:
        """A process keeps its `ctx.client`s by the identity of the settings."""
        fresh = {each.root: each.settings.model_copy() for each in self.controllers.values()}
        for name, spec in self.controllers.items():
            self.controllers[name] = replace(spec, settings=fresh[spec.root])

    def _give_up_on_failures(self, still_for: float, patience: float) -> None:
        __tracebackhide__ = True
        most = FAILING_PASSES_OF_A_REPLAY if patience else FAILING_PASSES
        for item, failure in self._failing.items():
            if failure.times >= most and still_for > (patience or FAILING_SECONDS):
                raise NeverQuiet(f"{item} keeps failing: {failure.error!r}") from failure.error

    def _in_motion(self) -> str:
        seen = self._watcher.seen
        # The real collector would too, but it takes up to 30 s to learn of a new CRD.
        for kind, body in quiescence.orphans(seen):
            if self._has_lost_its_owners(body):
                same = {name: body["metadata"][name] for name in ("uid", "resourceVersion")}
                options = {"propagationPolicy": "Background", "preconditions": same}
                with suppress(NotFound, Conflict):
                    self._api.delete(kind, Key.of(body), options)
                return f"{kind.name}/{body['metadata']['name']}"
        scripts: quiescence.Scripts = None
        if not is_named(self._api) and any(
            bodies and quiescence.runs_pods(kind) for (kind, _), bodies in seen.items()
        ):
            namespace = self._api.get(Namespace.kind, self._namespace) or {}
            scripts = dict(Namespace.from_json(namespace).annotations)
        return ", ".join(quiescence.in_motion(seen, scripts))

    def _has_lost_its_owners(self, body: JSON) -> bool:
        for owner in body["metadata"]["ownerReferences"]:
            try:
                kind = Discovery(self._api).kind(owner["apiVersion"], owner["kind"])
            except NotFound:
                return False
            live = self._api.get(kind, Key(Key.of(body).namespace, owner["name"]))
            if live and live["metadata"]["uid"] == owner["uid"]:
                return False
        return True
