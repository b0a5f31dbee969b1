"""Compositions under faults: the concurrency limit holds, with one pod for each synthesis."""

import os

import pytest

from tests.chaos.run import judge, schedule
from tests.chaos.subject import Subject
from tests.eno import manifests
from tests.eno.driver import HOME
from tests.eno.stage import IN_PLACE, SETTINGS, running_plane
from tests.eno.witness import Pods, Syntheses
from trimtab import ConfigMap, Pod
from trimtab.controllers.eno import Composition, ResourceSlice
from trimtab.testing import Cluster
from trimtab.testing.audit import WRITES, AuditLog

LIMIT = 2
AT_ONCE = 5
ALWAYS = ["worker paused", "API reply lost", "Redis flushed", "worker killed", "watcher paused"]
SYNTHESIZE = """
[found] = given["items"]
items = [
    {"apiVersion": "v1", "kind": "ConfigMap", "data": found["data"], "metadata": {
        "name": f"{found['metadata']['name']}-{number}",
        "namespace": found["metadata"]["namespace"],
        "labels": {"output": "true"},
    }}
    for number in range(int(found["data"]["size"]))
]
"""


class Compositions(Subject):
    """Each has an input, which says how many ConfigMaps to output and what to put in them."""

    controllers = ("eno",)
    kinds = (Composition, ResourceSlice, ConfigMap, Pod)

    def __init__(self, run):
        super().__init__(run)
        self._inputs, self._made, self._edits = {}, 0, 0

    def settings(self):
        own = {"namespaces": [self.cluster.namespace, HOME], "concurrency_limit": LIMIT}
        return {"eno": SETTINGS | IN_PLACE | own}

    def prepare(self):
        script, refs = manifests.python(SYNTHESIZE), [manifests.ref("in")]
        self.insist(
            self.cluster.create, manifests.synthesizer(self.cluster.namespace, script, refs=refs)
        )
        self._syntheses = self.run.enter_context(
            Syntheses(self.cluster.api, self.cluster.namespace)
        )
        self._pods = self.run.enter_context(Pods(self.cluster.api, HOME))

    def step(self):
        if self._inputs and self.random.random() < 0.3:
            name = self.random.choice(sorted(self._inputs))
            del self._inputs[name]
            self.delete(Composition, name)
        for name in self.random.sample(sorted(self._inputs), min(len(self._inputs), LIMIT + 1)):
            self.insist(self.cluster.patch, ConfigMap, name, {"data": self._next_input(name)})
        while len(self._inputs) < AT_ONCE:
            self._made += 1
            name, namespace = f"c{self._made}", self.cluster.namespace
            binding = {"key": "in", "resource": {"name": name, "namespace": namespace}}
            self.insist(
                self.cluster.create, manifests.config_map(name, None, self._next_input(name))
            )
            self.insist(
                self.cluster.create, manifests.composition(name, namespace, bindings=[binding])
            )

    def has_converged(self):
        wanted = {
            f"{name}-{number}": data
            for name, data in self._inputs.items()
            for number in range(int(data["size"]))
        }
        ready = {name: {"status": "Ready"} for name in self._inputs}
        return self.end_state() == {"compositions": ready, "output": wanted}

    def has_ended(self):
        """Spent pods and slices have been collected too."""
        statuses = [each["status"] for each in self.cluster.list(Composition)]
        kept = (
            s.get(slot, {}) for s in statuses for slot in ("currentSynthesis", "previousSynthesis")
        )
        listed = sorted(each["name"] for s in kept for each in s.get("resourceSlices", []))
        pods = Cluster(self.cluster.api, HOME).list(Pod)
        return self.has_converged() and not pods and listed == self.cluster.names(ResourceSlice)

    def end_state(self):
        return {
            "compositions": {
                each["metadata"]["name"]: each.get("status", {}).get("simplified")
                for each in self.cluster.list(Composition)
            },
            "output": {
                each["metadata"]["name"]: each["data"]
                for each in self.cluster.list(ConfigMap, "output")
            },
        }

    def violations(self):
        if (most := self._syntheses.most_active()) > LIMIT:
            yield f"limit passed: {most} syntheses were active at once"
        if (most := self._pods.most_for_one_synthesis()) > 1:
            yield f"{most} pods at once for one synthesis"

    def facts(self):
        return {
            "syntheses": len(self._syntheses.dispatched()),
            "pods": len(self._pods.created()),
            "most active": self._syntheses.most_active(),
            "gaps in the watches": self._syntheses.gaps + self._pods.gaps,
        }

    def _next_input(self, name):
        self._edits += 1
        self._inputs[name] = {"size": str(self.random.randint(0, 3)), "edit": str(self._edits)}
        return self._inputs[name]


@pytest.mark.slow
@pytest.mark.chaos
@pytest.mark.timeout(3600)
def test_compositions_survive(tmp_path):
    count, seed = int(os.environ.get("CHAOS_FAULTS", "14")), 1
    faults = [*ALWAYS, *schedule(Compositions, seed, count)][:count]
    audit = AuditLog(tmp_path, [each.kind for each in Compositions.kinds], WRITES)
    with running_plane(tmp_path, audit.flags) as plane:
        violations, facts = judge(Compositions, plane, audit, tmp_path, seed, faults)
    assert violations == []
    assert facts["most active"] == LIMIT
    print(f"Compositions: {count} faults, no violation; {facts}")
