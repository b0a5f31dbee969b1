"""What users do during a run. It follows from the seed alone, whatever the faults."""

import random
from contextlib import suppress

from tests.chaos.herds import Herd
from tests.jobset.manifests import after, jobset, replicated
from trimtab import AlreadyExists, ConfigMap, Job, NotFound
from trimtab.controllers.jobset import JobSet
from trimtab.kube.compare import merged
from trimtab.testing import eventually

HERDS_AT_ONCE = 8
JOBSET_EVERY = 4


def _failing(name):
    pod = {"metadata": {"annotations": {"trimtab/exit-code": "1"}}}
    job = merged(replicated("w"), {"template": {"spec": {"template": pod}}})
    return jobset(name, job, failurePolicy={"maxRestarts": 2})


JOBSETS = {
    "plain": lambda name: jobset(name, replicated("w", 2, replicas=2)),
    "chained": lambda name: jobset(
        name, replicated("a"), replicated("b", dependsOn=after("a", "Complete"))
    ),
    "failing": _failing,
    "paused": lambda name: jobset(name, replicated("w"), suspend=True),
    "expiring": lambda name: jobset(name, replicated("w"), ttlSecondsAfterFinished=1),
}


class Workload:
    def __init__(self, seed, cluster):
        self._random = random.Random(f"workload {seed}")
        self._cluster = cluster
        self._made = self._steps = 0
        self._paused = []
        self.sizes = {}

    def step(self):
        """Resize most herds, replace one now and then, and start or resume a JobSet."""
        self._steps += 1
        if self.sizes and self._random.random() < 0.3:
            self._delete(self._random.choice(sorted(self.sizes)))
        for name in self._random.sample(sorted(self.sizes), len(self.sizes) * 3 // 4):
            self.sizes[name] = (self.sizes[name] + self._random.randint(1, 4)) % 5
            self._insist(self._cluster.patch, Herd, name, {"spec": {"size": self.sizes[name]}})
        while len(self.sizes) < HERDS_AT_ONCE:
            self._create_herd()
        if self._steps % JOBSET_EVERY == 1:
            self._next_jobset()

    def herds_have_converged(self):
        herds = {each["metadata"]["name"]: each.get("status") for each in self._cluster.list(Herd)}
        owners = [
            each["metadata"]["labels"]["herd"] for each in self._cluster.list(ConfigMap, "herd")
        ]
        return herds == {name: {"size": size} for name, size in self.sizes.items()} and all(
            owners.count(name) == size for name, size in self.sizes.items()
        )

    def all_has_ended(self):
        """Kubernetes' garbage collector has done its part too."""
        jobsets = self._cluster.list(JobSet)
        names = {each["metadata"]["name"] for each in jobsets}
        for each in jobsets:
            status, name = each.get("status", {}), each["metadata"]["name"]
            paused = name in self._paused and status.get("replicatedJobsStatus", [{}])[0].get(
                "suspended"
            )
            if "expiring" in name or not (paused or "terminalState" in status):
                return False
        owners = {job["metadata"]["ownerReferences"][0]["name"] for job in self._cluster.list(Job)}
        children = len(self._cluster.list(ConfigMap, "herd"))
        return owners <= names and children == sum(self.sizes.values())

    def _create_herd(self):
        self._made += 1
        name, size = f"herd{self._made}", self._random.randint(1, 4)
        labels = {"team": self._random.choice(["east", "west"])}
        self.sizes[name] = size
        self._insist(
            self._cluster.create,
            Herd(metadata={"name": name, "labels": labels}, spec={"size": size}).to_json(),
        )

    def _delete(self, name):
        del self.sizes[name]
        self._insist(self._cluster.delete, Herd, name)

    def _next_jobset(self):
        if self._paused and self._random.random() < 0.5:
            self._insist(
                self._cluster.patch, JobSet, self._paused.pop(), {"spec": {"suspend": False}}
            )
        shape = self._random.choice(sorted(JOBSETS))
        name = f"{shape}{self._steps}"
        self._insist(self._cluster.create, JOBSETS[shape](name))
        if shape == "paused":
            self._paused.append(name)

    def _insist(self, action, *arguments):
        """Through any outage. An earlier try may have gone through."""

        def attempt():
            with suppress(AlreadyExists, *([NotFound] if action == self._cluster.delete else [])):
                action(*arguments)
            return True

        eventually(attempt, timeout=120)
