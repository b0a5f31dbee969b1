"""RayClusters are resized, suspended and broken, and RayServices upgraded, in an abused fleet."""

from collections import Counter

import pytest

from tests.chaos.run import survive
from tests.chaos.subject import Subject
from tests.ray.driver import label, name_of
from tests.ray.manifests import group, ray_cluster
from tests.ray.upgrades_under_chaos import IncrementalUpgrades, broken_promises
from trimtab import Pod, Service
from trimtab.controllers.ray import RayCluster

CLUSTERS_AT_ONCE = 4
MOST_REPLICAS = 3


def _spec(replicas, slices):
    sizes = {"minReplicas": 0, "maxReplicas": MOST_REPLICAS}
    groups = group("plain", replicas=replicas, **sizes), group("sliced", replicas=slices, **sizes)
    return {"workerGroupSpecs": [groups[0], groups[1] | {"numOfHosts": 2}]}


class RayClusters(Subject):
    controllers = ("ray",)
    kinds = (RayCluster, Pod, Service)

    def __init__(self, run):
        super().__init__(run)
        self._made, self._sizes, self._suspended = 0, {}, set()

    def step(self):
        if self._sizes and self.random.random() < 0.25:
            name = self.random.choice(sorted(self._sizes))
            del self._sizes[name]
            self.delete(RayCluster, name)
        for name in sorted(self._sizes):
            self.random.choice([self._resize, self._resize, self._toggle, self._lose_a_pod])(name)
        while len(self._sizes) < CLUSTERS_AT_ONCE:
            self._made += 1
            name = f"ray{self._made}"
            self._sizes[name] = 1, 1
            self.insist(self.cluster.create, ray_cluster(name=name, **_spec(1, 1)))

    def _resize(self, name):
        self._sizes[name] = self.random.randint(0, MOST_REPLICAS), self.random.randint(0, 2)
        self.insist(self.cluster.patch, RayCluster, name, {"spec": _spec(*self._sizes[name])})

    def _toggle(self, name):
        self._suspended ^= {name}
        change = {"spec": {"suspend": name in self._suspended}}
        self.insist(self.cluster.patch, RayCluster, name, change)

    def _lose_a_pod(self, name):
        which = self.random.choice(["headgroup", "plain", "sliced"])

        def delete_one():
            for pod in self.cluster.names(Pod, f"ray.io/cluster={name},ray.io/group={which}")[:1]:
                self.cluster.delete(Pod, pod)

        self.insist(delete_one)

    def _wanted(self):
        return +Counter(
            {
                (name, which): count
                for name, (replicas, slices) in self._sizes.items()
                for which, count in (("headgroup", 1), ("plain", replicas), ("sliced", 2 * slices))
                if name not in self._suspended
            }
        )

    def _pods(self):
        return Counter((label(p, "cluster"), label(p, "group")) for p in self.cluster.list(Pod))

    def _statuses(self):
        statuses = {name_of(each): each.get("status", {}) for each in self.cluster.list(RayCluster)}
        return {n: (s.get("state"), s.get("readyWorkerReplicas", 0)) for n, s in statuses.items()}

    def has_converged(self):
        """Exactly the wanted pods, with no surplus. Collecting a deleted cluster's may lag."""
        statuses = {
            name: ("suspended", 0) if name in self._suspended else ("ready", replicas + 2 * slices)
            for name, (replicas, slices) in self._sizes.items()
        }
        pods = {key: count for key, count in self._pods().items() if key[0] in self._sizes}
        return pods == self._wanted() and self._statuses() == statuses

    def has_ended(self):
        services = len(self.cluster.list(Service)) == 2 * len(self._sizes)
        return services and self.has_converged() and self._pods() == self._wanted()

    def end_state(self):
        services = self.cluster.names(Service)
        return {"pods": self._pods(), "statuses": self._statuses(), "services": services}

    def violations(self):
        pods = self.cluster.list(Pod, "ray.io/node-type=worker")
        names = "cluster", "group", "worker-group-replica-index", "replica-host-index"
        places = Counter(tuple(label(pod, name) for name in names) for pod in pods)
        return [f"{count} pods in the place {at}" for at, count in places.items() if count > 1]

    def facts(self):
        writes = [each for each in self.run.writes() if each.resource == "pods"]
        return {"pods created": sum(each.status == 201 for each in writes)}


@pytest.mark.slow
@pytest.mark.chaos
@pytest.mark.timeout(1800)
def test_ray_clusters_survive(tmp_path):
    always = ["worker paused", "API reply lost", "watcher paused"]
    assert survive(RayClusters, tmp_path, count=20, always=always)["pods created"] > 50


@pytest.mark.slow
@pytest.mark.chaos
@pytest.mark.timeout(1800)
def test_incremental_upgrades_survive(tmp_path):
    always = ["API slow", "worker killed", "API reply lost", "worker paused", "API 500"]
    facts = survive(IncrementalUpgrades, tmp_path, count=20, always=always)
    assert facts["forward"] > 0 < facts["back"]


def test_traffic_beyond_a_clusters_capacity_is_a_violation():
    configs = {"old": {"target_capacity": 50}, "new": {"target_capacity": 100}}
    assert list(broken_promises({"old": 50, "new": 50}, configs)) == []
    for weights in ({"old": 75, "new": 25}, {"new": 50, "gone": 50}, {"new": 90}):
        assert len(list(broken_promises(weights, configs))) == 1
