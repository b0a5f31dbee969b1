"""One seeded run: the workload without faults, the same with them, then the verdict."""

import random
import threading
import time
from contextlib import ExitStack, contextmanager, nullcontext

from tests.chaos import checker, faults, herds
from tests.chaos.workload import Workload
from tests.jobset.driver import script_pods
from tests.support.proxy import Proxy
from tests.support.sentinel import SentinelRedis
from trimtab import ConfigMap, Job, Service
from trimtab.controllers.jobset import JobSet
from trimtab.testing import Cluster, Fleet, eventually
from trimtab.testing.audit import WRITES, AuditLog
from trimtab.testing.plugin import running_control_plane

FLEET_LIMIT, TEAM_LIMIT = 5, 3
ROLES = ("watch", "watch", "worker", "worker", "worker", "beat", "webhook")
PATIENCE_SECONDS = 150


@contextmanager
def audited_control_plane(directory):
    kinds = [each.kind for each in (herds.Herd, ConfigMap, JobSet, Job, Service)]
    audit = AuditLog(directory, kinds, WRITES)
    with running_control_plane(directory, **audit.flags) as plane:
        yield plane, audit


def schedule(seed, count, *, sentinel):
    """Every kind of fault comes up once before any comes up again."""
    kinds = sorted(faults.ANYWHERE | (faults.UNDER_SENTINEL if sentinel else faults.ONE_SERVER))
    shuffler, names = random.Random(f"faults {seed}"), []
    while len(names) < count:
        names += shuffler.sample(kinds, len(kinds))
    return names[:count]


class Run(ExitStack):
    def __init__(self, plane, audit, directory, seed, *, sentinel=False, sabotage=""):
        super().__init__()
        self.plane, self.directory, self.blind_spells = plane, directory, []
        self.random, self.dice = random.Random(f"victims {seed}"), random.Random(f"dice {seed}")
        self._audit, self._sentinel, self._sabotage = audit, sentinel, sabotage
        self.cluster = Cluster.in_new_namespace(plane.api)
        self.workload = Workload(seed, self.cluster)

    def start(self, roles=ROLES):
        (self.directory / "outside").mkdir(parents=True)
        script_pods(self.cluster, run_seconds="0.5")
        self.proxy = Proxy(self.plane.api.transport, self.directory)
        self.callback(self.proxy.close)
        here = {"namespaces": [self.cluster.namespace], "timeout": 4}
        team = here | {"directory": str(self.directory), "concurrency": TEAM_LIMIT}
        config = {
            "controllers": {"jobset": here, "east": team, "west": team},
            "concurrency": FLEET_LIMIT,
            "threads": 3,
            "lease": 2,
            "max_backoff": 1,
            "watch_timeout": 4,
            "watchdog_every": 1,
            "collect_every": 5,
        }
        redis = SentinelRedis(self.directory) if self._sentinel else None
        if redis:
            self.callback(redis.stop)
            config["sentinel_password"] = redis.sentinel_password
        env = {"KUBECONFIG": str(self.proxy.kubeconfig), "CHAOS_SABOTAGE": self._sabotage}
        self.fleet = self.enter_context(
            Fleet(
                self.plane,
                self.directory,
                controllers=["jobset"],
                load=[herds.__file__],
                config=config,
                env=env,
                redis=redis,
            )
        )
        self.fleet.install()
        self.fleet.start(*roles)
        self.fleet.await_serving()
        self._restart_what_dies()

    def _restart_what_dies(self):
        over = threading.Event()

        def supervise():
            while not over.wait(0.2):
                for process in self.fleet.roles.processes:
                    if process.exit_status is not None:
                        process.start()

        supervisor = threading.Thread(target=supervise)
        supervisor.start()
        self.callback(supervisor.join)
        self.callback(over.set)

    def endure(self, fault):
        """The fault strikes while passes run, and more changes come while it lasts."""
        self.workload.step()
        time.sleep(self.random.uniform(0.05, 0.3))
        with faults.ALL[fault](self) if fault else nullcontext():
            self.workload.step()
        eventually(self.workload.herds_have_converged, PATIENCE_SECONDS)

    def resync(self):
        def lists_done():
            epoch = self.fleet.upkeep.survey().epoch
            streams = [s for each in self.fleet.setup.controllers.values() for s in each.streams]
            hashes = [
                self.fleet.store.redis.hgetall(f"trimtab:epoch:{epoch}:stream:{s.id}")
                for s in streams
            ]
            return [int(each.get(b"resynced", -1)) for each in hashes]

        before = eventually(lambda: min(done := lists_done()) >= 0 and done)
        for name in self.fleet.setup.controllers:
            self.fleet.upkeep.resync(name)
        eventually(lambda: all(now > then for now, then in zip(lists_done(), before, strict=True)))

    def settle(self):
        eventually(self.workload.all_has_ended, PATIENCE_SECONDS)
        self._await_idle()
        return checker.end_state(self.cluster, self.directory)

    def _await_idle(self):
        eventually(lambda: self.fleet.upkeep.survey().delayed == 0, PATIENCE_SECONDS)
        for name in self.fleet.setup.controllers:
            self.fleet.await_idle(name)

    def writes(self):
        mine = (each for each in self._audit.entries() if each.namespace == self.cluster.namespace)
        return [each for each in mine if each.agent.startswith("trimtab/")]

    def late_writes(self):
        before = len(self.writes())
        self.resync()
        self._await_idle()
        for entry in self.writes()[before:]:
            yield f"not quiet: {entry.verb} of {entry.resource} {entry.name}"

    def violations(self):
        records = checker.read_records(self.directory)
        yield from checker.two_holders(records)
        yield from checker.limits_passed(records, FLEET_LIMIT, TEAM_LIMIT)
        yield from checker.unseen_writes(records, self.blind_spells)
        yield from checker.unaccounted_children(records, self.writes())


def judge(plane, audit, directory, seed, fault_names, *, sentinel=False):
    """Returns the violations, and a few facts that show how hard the run was."""
    with Run(plane, audit, directory / "clean", seed) as clean:
        clean.start(["watch", "worker", "webhook"])
        for _ in fault_names:
            clean.workload.step()
            clean.workload.step()
        eventually(clean.workload.herds_have_converged, PATIENCE_SECONDS)
        expected = clean.settle()

    with Run(plane, audit, directory / "faulty", seed, sentinel=sentinel) as run:
        run.start()
        for number, fault in enumerate(fault_names, start=1):
            print(f"seed {seed}, fault {number}: {fault}", flush=True)
            try:
                run.endure(fault)
            except AssertionError:
                return [f"lost work: no convergence after fault {number}, {fault}"], {}
        state = run.settle()
        violations = [*run.violations(), *checker.differences(state, expected), *run.late_writes()]
        passes = checker.tenures(checker.read_records(run.directory))
        facts = {
            "passes": len(passes),
            "writes": len(run.writes()),
            "most at once": checker.most_at_once(passes),
        }
        return violations, facts
