"""One seeded run: the workload with faults, the same without them, then the verdict."""

import os
import random
import threading
import time
import traceback
from collections import Counter, defaultdict
from contextlib import ExitStack
from itertools import cycle

from tests.chaos import faults
from tests.chaos.plane import audited_control_plane
from tests.support.managed_redis import ManagedRedis
from tests.support.proxy import Proxy
from tests.support.sentinel import SentinelRedis
from trimtab.testing import Cluster, Fleet, eventually

FLEET_LIMIT = 5
ROLES = ("watch", "watch", "worker", "worker", "worker", "beat", "webhook")
PATIENCE_SECONDS = int(os.environ.get("CHAOS_PATIENCE", "150"))
REPLICATED = {"Sentinel": SentinelRedis, "managed": ManagedRedis}


def possible_faults(subject, redis):
    failovers = subject.failovers if redis in REPLICATED else {}
    return faults.ANYWHERE | faults.BY_REDIS[redis] | subject.faults | failovers


def schedule(subject, seed, count, *, redis="one server"):
    """Every kind of fault comes up once before any comes up again. Costly ones then skip rounds."""
    kinds = sorted(possible_faults(subject, redis))
    shuffler, names = random.Random(f"faults {seed}"), []
    cheap = [name for name in kinds if name not in subject.costly]
    rounds = cycle([kinds, cheap, cheap])
    while len(names) < count:
        names += shuffler.sample(chosen := next(rounds), len(chosen))
    return names[:count]


class Run(ExitStack):
    def __init__(self, subject, plane, audit, directory, seed, *, redis="one server", sabotage=""):
        super().__init__()
        self.plane, self.directory, self.seed, self.blind_spells = plane, directory, seed, []
        self.random, self.dice = random.Random(f"victims {seed}"), random.Random(f"dice {seed}")
        self.audit, self._redis, self._sabotage = audit, redis, sabotage
        self.down_until = {}
        """A process that has died is not started again before its time here."""
        self.cluster = Cluster.in_new_namespace(plane.api)
        self.subject = subject(self)

    def start(self, roles=ROLES):
        self.directory.mkdir(parents=True, exist_ok=True)
        self.proxy = Proxy(self.plane.api.transport, self.directory)
        self.callback(self.proxy.close)
        # A short deadline would stop a paused pass too, and so hide the guard that is missing.
        timeout = PATIENCE_SECONDS if self._sabotage else 4
        here = {"namespaces": [self.cluster.namespace], "timeout": timeout}
        config = {
            "controllers": {name: here | own for name, own in self.subject.settings().items()},
            "concurrency": FLEET_LIMIT,
            "threads": 3,
            "lease": 2,
            "max_backoff": 1,
            "watch_timeout": 4,
            "watchdog_every": 1,
            "collect_every": 5,
        }
        redis = REPLICATED[self._redis](self.directory) if self._redis in REPLICATED else None
        if redis:
            self.callback(redis.stop)
        if self._redis == "Sentinel":
            config["sentinel_password"] = redis.sentinel_password
        env = {"KUBECONFIG": str(self.proxy.kubeconfig), "CHAOS_SABOTAGE": self._sabotage}
        self.fleet = self.enter_context(
            Fleet(
                self.plane,
                self.directory,
                controllers=self.subject.controllers,
                load=self.subject.load,
                config=config,
                env=env,
                redis=redis,
            )
        )
        self.fleet.install()
        self.subject.prepare()
        self.fleet.start(*roles)
        self.fleet.await_serving()
        self._restart_what_dies()

    def _restart_what_dies(self):
        over = threading.Event()

        def supervise():
            while not over.wait(0.2):
                for process in self.fleet.roles.processes:
                    is_dead = process.exit_status is not None
                    if is_dead and time.monotonic() > self.down_until.get(process, 0):
                        process.start()

        runner = threading.Thread(target=supervise)
        runner.start()
        self.callback(runner.join)
        self.callback(over.set)

    def endure(self, fault):
        self.inject(fault)
        self.await_convergence()

    def inject(self, fault):
        """The fault strikes while passes run, and more changes come while it lasts."""
        self.subject.step()
        time.sleep(self.random.uniform(0.05, 0.3))
        with possible_faults(self.subject, self._redis)[fault](self):
            self.subject.step()

    def await_convergence(self):
        self.expect("the fleet converges", self.subject.has_converged)

    def expect(self, what, probe):
        try:
            return eventually(probe, PATIENCE_SECONDS)
        except AssertionError as error:
            why = f" ({error.__cause__!r})" if error.__cause__ else ""
            raise AssertionError(f"waited in vain until {what}{why}") from error

    def resync(self):
        def lists_done():
            epoch = self.fleet.maintenance.fleet_state().epoch
            streams = [s for each in self.fleet.setup.controllers.values() for s in each.streams]
            hashes = [
                self.fleet.store.redis.hgetall(f"trimtab:epoch:{epoch}:stream:{s.id}")
                for s in streams
            ]
            return [int(each.get(b"resynced", -1)) for each in hashes]

        before = eventually(lambda: min(done := lists_done()) >= 0 and done)
        for name in self.fleet.setup.controllers:
            self.fleet.maintenance.resync(name)
        eventually(lambda: all(now > then for now, then in zip(lists_done(), before, strict=True)))

    def settle(self):
        eventually(self.subject.has_ended, PATIENCE_SECONDS)
        self._await_idle()
        return self.subject.end_state()

    def _await_idle(self):
        def none_will_retry():
            fleet = self.fleet.maintenance.fleet_state()
            failing = any(each.failing for each in fleet.controllers.values())
            return not failing and (self.subject.polls or fleet.delayed == 0)

        eventually(none_will_retry, PATIENCE_SECONDS)
        for name in self.fleet.setup.controllers:
            self.fleet.await_idle(name)

    def writes(self):
        mine = (each for each in self.audit.entries() if each.namespace == self.cluster.namespace)
        return [each for each in mine if each.agent.startswith("trimtab/")]

    def late_writes(self):
        before = len(self.writes())
        self.resync()
        self._await_idle()
        for entry in self.writes()[before:]:
            yield f"not quiet: {entry.verb} of {entry.resource} {entry.name}"


def differences(state, expected):
    for part in expected:
        if state[part] != expected[part]:
            yield f"end state differs in {part}: {state[part]} instead of {expected[part]}"


def judge(subject, plane, audit, directory, seed, fault_names, *, redis="one server"):
    """Returns the violations, and a few facts that show how hard the run was."""
    seconds = defaultdict(float)
    with Run(subject, plane, audit, directory / "faulty", seed, redis=redis) as run:
        run.start()
        for number, fault in enumerate(fault_names, start=1):
            print(f"seed {seed}, fault {number}: {fault}", flush=True)
            began = time.monotonic()
            try:
                run.endure(fault)
            except AssertionError as error:
                traceback.print_exc()
                return [f"fault {number}, {fault}: {error}"], {}
            seconds[fault] += time.monotonic() - began
        state = run.settle()
        violations = [*run.subject.violations(), *run.late_writes()]
        facts = {"writes": len(run.writes()), **run.subject.facts()}

    # Second, because Kubernetes' garbage collector takes 30 s to notice new CRDs. Only the end
    # state needs it, so the faults fill that time.
    with Run(subject, plane, audit, directory / "clean", seed) as clean:
        clean.start(["watch", "worker", "webhook"])
        for _ in fault_names:
            clean.subject.step()
            clean.subject.step()
        clean.await_convergence()
        violations += differences(state, clean.settle())

    if not violations:
        for fault, count in sorted(Counter(fault_names).items()):
            print(f"survived {count:3} of {fault}, in {seconds[fault] / count:.1f} s each")
    return violations, facts


def survive(subject, directory, *, seed=1, count=20, always=()):
    """A controller's whole chaos test: the faults in `always`, then seeded ones up to `count`."""
    count = int(os.environ.get("CHAOS_FAULTS", count))
    names = [*always, *schedule(subject, seed, count)][:count]
    with audited_control_plane(directory, subject) as (plane, audit):
        violations, facts = judge(subject, plane, audit, directory, seed, names)
    assert violations == []
    print(f"{subject.__name__}: {len(names)} faults, no violation; {facts}")
    return facts
