"""Plays the queue: which key runs next, and when there is nothing left to do."""

import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from copy import copy
from typing import NamedTuple

from trimtab.engine.declarations import SWEEP_NAMESPACE
from trimtab.engine.enabled import Enabled
from trimtab.engine.outcome import Outcome
from trimtab.errors import Conflict, NotFound
from trimtab.kube.builtin import Namespace
from trimtab.kube.codec import JSON
from trimtab.kube.discovery import Discovery
from trimtab.kube.kinds import Key
from trimtab.testing import rest
from trimtab.testing.cluster import Cluster
from trimtab.testing.observer import Item, Observer
from trimtab.testing.passes import Attempt, Shared
from trimtab.testing.waiting import NOT_YET
from trimtab.testing.writes import WitnessedApi, Write

MOST_WRITING_PASSES = 100
FAILING_SECONDS, FAILING_PASSES = 5, 8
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


class Loop:
    def __init__(
        self, cluster: Cluster, controllers: Iterable[Enabled], theirs: WitnessedApi
    ) -> None:
        self.controllers = {each.name: each for each in controllers}
        self.is_away = False
        """No key runs until Kubernetes is at rest, so its changes are seen as one."""
        self.repeats = False
        self._api = cluster.api
        self._namespace = Key("", cluster.namespace)
        self._theirs = theirs
        self._observer = Observer(self._api, self.controllers.values())
        self._shared: dict[str, Shared] = defaultdict(dict)
        self._ready: dict[Item, None] = {}
        self._failing: dict[Item, _Failure] = {}
        self._timers = {
            Item(enabled.name, Key(SWEEP_NAMESPACE, sweep.name)): None
            for enabled in self.controllers.values()
            for sweep in enabled.controller.sweeps.values()
            if (sweep.every(enabled.settings) if callable(sweep.every) else sweep.every)
        }
        self._beat = set(self._timers)

    def run(self, item: Item) -> tuple[Attempt, Outcome]:
        enabled = self.controllers[item.controller]
        attempt = Attempt(enabled, self._theirs, self._shared[enabled.family])
        outcome = attempt.run(item.key)
        self._observer.authors |= dict.fromkeys(attempt.revisions, item)
        self._observer.also |= {(each.kind, each.key.namespace) for each in attempt.writes}
        self._schedule(item, outcome, attempt.error)
        return attempt, outcome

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
            changed, items = self._observer.look()
            now = time.monotonic()
            self._ready |= dict.fromkeys(items)
            self._ready |= {item: None for item, f in self._failing.items() if f.retry_at <= now}
            moved_at = now if changed else moved_at
            moving = self._in_motion() if now - moved_at < STUCK_SECONDS else ""
            self.is_away &= bool(changed or moving)
            is_still = not (changed or moving)
            if is_still and (patience or not until):
                self._give_up_on_failures(now - moved_at, patience or FAILING_SECONDS)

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
                attempt, outcome = self.run(item)
                writes += attempt.writes
                writing[item] += outcome.wrote
            if writing[item] > MOST_WRITING_PASSES:
                latest = ", ".join(dict.fromkeys(writes[-3:]))
                raise NeverQuiet(f"{item} wrote in {MOST_WRITING_PASSES} passes: {latest}")
            if self.is_away:
                break
        return writes

    def _schedule(self, item: Item, outcome: Outcome, error: BaseException | None) -> None:
        self._ready.pop(item, None)
        failures = self._failing.pop(item).times if item in self._failing else 0
        if item not in self._beat:
            self._timers.pop(item, None)
        match outcome.result:
            case "crash":
                self._restart()
                self._ready[item] = None
            case "error" | "timeout" | "conflict" | "interrupted":
                pause = min(0.005 * 2 ** min(failures, 10), RETRY_SECONDS)
                self._failing[item] = _Failure(failures + 1, time.monotonic() + pause, error)
            case "success" | "requeue_after" if outcome.wrote:
                self._ready[item] = None
            case "requeue_after":
                self._timers[item] = None

    def _restart(self) -> None:
        """A process keeps its `ctx.client`s by the identity of the settings."""
        fresh = {each.family: each.settings.model_copy() for each in self.controllers.values()}
        for name, enabled in self.controllers.items():
            self.controllers[name] = copy(enabled)
            self.controllers[name].settings = fresh[enabled.family]

    def _give_up_on_failures(self, still_for: float, limit: float) -> None:
        __tracebackhide__ = True
        for item, failure in self._failing.items():
            if failure.times >= FAILING_PASSES and still_for > limit:
                raise NeverQuiet(f"{item} keeps failing: {failure.error!r}") from failure.error

    def _in_motion(self) -> str:
        seen = self._observer.seen
        # The real collector would too, but it takes up to 30 s to learn of a new CRD.
        for kind, body in rest.orphans(seen):
            if self._has_lost_its_owners(body):
                same = {name: body["metadata"][name] for name in ("uid", "resourceVersion")}
                options = {"propagationPolicy": "Background", "preconditions": same}
                with suppress(NotFound, Conflict):
                    self._api.delete(kind, Key.of(body), options)
                return f"{kind.name}/{body['metadata']['name']}"
        scripts = {}
        if any(bodies and rest.runs_pods(kind) for (kind, _), bodies in seen.items()):
            namespace = self._api.get(Namespace.kind, self._namespace) or {}
            scripts = dict(Namespace.from_json(namespace).annotations)
        return ", ".join(rest.in_motion(seen, scripts))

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
