"""The engine's own subject: herds, which record every pass, and JobSets."""

import os
import signal
import time
from contextlib import contextmanager
from functools import partial
from itertools import cycle
from typing import ClassVar

from tests.chaos import checker, herds, memory
from tests.chaos.herds import MISDEEDS, Herd
from tests.chaos.run import FLEET_LIMIT, PATIENCE_SECONDS
from tests.chaos.seal import seal_key_replaced
from tests.chaos.subject import Subject
from tests.jobset.driver import script_pods
from tests.jobset.manifests import after, jobset, replicated
from trimtab import ConfigMap, Job, Service
from trimtab.controllers.jobset import JobSet
from trimtab.kube.merge_patch import merged
from trimtab.testing import eventually

TEAM_LIMIT = 3
HERDS_AT_ONCE = 8
JOBSET_EVERY = 8
JOBSET_STEPS = (1, 6)
"""Odd steps come before a fault, and even ones while it lasts."""

MAX_RESTARTS = 2
_AT_ONCE = {"ttlSecondsAfterFinished": 0}


def _scripted(name, annotations):
    pod = {"metadata": {"annotations": annotations}}
    return merged(replicated(name), {"template": {"spec": {"template": pod}}})


def _failing(name):
    job = _scripted("w", {"trimtab/exit-code": "1"})
    return jobset(name, job, failurePolicy={"maxRestarts": MAX_RESTARTS})


def _failing_alone(name):
    jobs = (
        _scripted("w", {"trimtab/exit-code": "1"}),
        _scripted("by", {"trimtab/run-seconds": "3600"}),
    )
    policy = {"maxRestarts": MAX_RESTARTS, "rules": [{"action": "RestartJob"}]}
    return jobset(name, *jobs, failurePolicy=policy)


def _fleeting(name):
    second = replicated("b", job=_AT_ONCE, dependsOn=after("a", "Complete"))
    return jobset(name, replicated("a", job=_AT_ONCE), second)


JOBSETS = {
    "alone": _failing_alone,
    "fleeting": _fleeting,
    "plain": lambda name: jobset(name, replicated("w", 2, replicas=2)),
    "chained": lambda name: jobset(
        name, replicated("a"), replicated("b", dependsOn=after("a", "Complete"))
    ),
    "failing": _failing,
    "paused": lambda name: jobset(name, replicated("w"), suspend=True),
    "expiring": lambda name: jobset(name, replicated("w"), ttlSecondsAfterFinished=1),
}


@contextmanager
def reconcile_does(misdeed, run):
    order = run.directory / misdeed
    order.touch()
    yield
    eventually(lambda: not order.exists())


@contextmanager
def reconcile_freezes(run):
    """Its worker stops between two requests, and goes on only once another pass has the key."""

    def noted(event, since):
        records = checker.read_records(run.directory, since - 1)
        return [each for each in records if each["event"] == event and each["at"] > since]

    def is_overtaken():
        later = noted("accepted", frozen["at"])
        is_deleted = frozen["name"] not in run.subject.sizes
        return is_deleted or any(each["name"] == frozen["name"] for each in later)

    began = time.monotonic()
    with reconcile_does("freeze", run):
        yield
    (frozen,) = eventually(lambda: noted("frozen", began))
    eventually(is_overtaken, PATIENCE_SECONDS)
    os.kill(frozen["pid"], signal.SIGCONT)


class HerdsAndJobSets(Subject):
    controllers = ("jobset",)
    load = (herds.__file__,)
    kinds = (Herd, ConfigMap, JobSet, Job, Service)
    faults: ClassVar = {
        **{f"reconcile: {each}": partial(reconcile_does, each) for each in MISDEEDS},
        "reconcile: freeze": reconcile_freezes,
        "Redis filled and emptied": memory.filled_then_emptied,
        "Redis too small": memory.too_small,
        "seal key replaced": seal_key_replaced,
    }
    failovers: ClassVar = {
        "Redis failed over when 65% full": memory.failed_over_when_two_thirds_full
    }
    costly = ("Redis filled and emptied", "Redis too small", *failovers)

    def __init__(self, run):
        super().__init__(run)
        self._made = self._steps = 0
        self._paused, self._shapes = [], cycle(JOBSETS)
        self.sizes = {}

    def settings(self):
        team = {"directory": str(self.run.directory), "concurrency": TEAM_LIMIT}
        return {"jobset": {"feature_gates": {"RestartJob": True}}, "east": team, "west": team}

    def prepare(self):
        (self.run.directory / "outside").mkdir()
        script_pods(self.cluster, run_seconds="0.5")

    def step(self):
        """Resize most herds, replace one now and then, and start or resume a JobSet."""
        self._steps += 1
        if self.sizes and self.random.random() < 0.3:
            self._delete(self.random.choice(sorted(self.sizes)))
        for name in self.random.sample(sorted(self.sizes), len(self.sizes) * 3 // 4):
            self.sizes[name] = (self.sizes[name] + self.random.randint(1, 4)) % 5
            self.insist(self.cluster.patch, Herd, name, {"spec": {"size": self.sizes[name]}})
        while len(self.sizes) < HERDS_AT_ONCE:
            self._create_herd()
        if self._steps % JOBSET_EVERY in JOBSET_STEPS:
            self._next_jobset()

    def has_converged(self):
        herds = {each["metadata"]["name"]: each.get("status") for each in self.cluster.list(Herd)}
        owners = [
            each["metadata"]["labels"]["herd"] for each in self.cluster.list(ConfigMap, "herd")
        ]
        return herds == {name: {"size": size} for name, size in self.sizes.items()} and all(
            owners.count(name) == size for name, size in self.sizes.items()
        )

    def has_ended(self):
        """Kubernetes' garbage collector has done its part too."""
        jobsets = self.cluster.list(JobSet)
        names = {each["metadata"]["name"] for each in jobsets}
        for each in jobsets:
            status, name = each.get("status", {}), each["metadata"]["name"]
            paused = name in self._paused and status.get("replicatedJobsStatus", [{}])[0].get(
                "suspended"
            )
            if "expiring" in name or not (paused or "terminalState" in status):
                return False
        owners = {job["metadata"]["ownerReferences"][0]["name"] for job in self.cluster.list(Job)}
        if any(job.startswith("fleeting") or "-by-" in job for job in self.cluster.names(Job)):
            return False
        children = len(self.cluster.list(ConfigMap, "herd"))
        return owners <= names and children == sum(self.sizes.values())

    def end_state(self):
        return checker.end_state(self.cluster, self.run.directory)

    def violations(self):
        records = checker.read_records(self.run.directory)
        yield from checker.two_holders(records)
        yield from checker.limits_passed(records, FLEET_LIMIT, TEAM_LIMIT)
        yield from checker.unseen_writes(records, self.run.blind_spells)
        yield from checker.unaccounted_children(records, self.run.writes())
        yield from checker.miscounted_jobs(self._expected_creations(), self.run.writes())

    def _expected_creations(self):
        """One failure is one restart of one Job, and a Job that its TTL removes is run once."""
        times = {"alone": {"w": MAX_RESTARTS + 1, "by": 1}, "fleeting": {"a": 1, "b": 1}}
        return {
            f"{name}-{job}-0": count
            for each in self.cluster.list(JobSet)
            if "terminalState" in each.get("status", {})
            for name in [each["metadata"]["name"]]
            for job, count in times.get(name.rstrip("0123456789"), {}).items()
        }

    def facts(self):
        passes = checker.tenures(checker.read_records(self.run.directory))
        return {"passes": len(passes), "most at once": checker.most_at_once(passes)}

    def _create_herd(self):
        self._made += 1
        name, size = f"herd{self._made}", self.random.randint(1, 4)
        labels = {"team": self.random.choice(["east", "west"])}
        self.sizes[name] = size
        self.insist(
            self.cluster.create,
            Herd(metadata={"name": name, "labels": labels}, spec={"size": size}).to_json(),
        )

    def _delete(self, name):
        del self.sizes[name]
        self.delete(Herd, name)

    def _next_jobset(self):
        if self._paused and self.random.random() < 0.5:
            self.insist(
                self.cluster.patch, JobSet, self._paused.pop(), {"spec": {"suspend": False}}
            )
        shape = next(self._shapes)
        name = f"{shape}{self._steps}"
        self.insist(self.cluster.create, JOBSETS[shape](name))
        if shape == "paused":
            self._paused.append(name)
