"""InstaScale on MachineSets. The tests play the part of OpenShift's machine controller."""

import pytest

from tests.codeflare.manifests import MACHINE_API, machine_set, node, ordering, reserving, subtree
from tests.jobset.driver import labels
from trimtab import Node
from trimtab.controllers.codeflare import AppWrapper
from trimtab.controllers.codeflare.kinds import Machine, MachineSet
from trimtab.testing import eventually

FINALIZER = "instascale.codeflare.dev/finalizer"
DELETE_FIRST = f"{MACHINE_API}/cluster-api-delete-machine"
ORIGINAL, TYPE = "test-instascale", "test.instance1"
ON = {"enabled": True, "pollEvery": 1}


def replicas(cluster):
    return {each["metadata"]["name"]: each["spec"]["replicas"] for each in cluster.list(MachineSet)}


def finalizers(wrapped):
    return wrapped.body["metadata"].get("finalizers", [])


def add_machine(cluster, name):
    metadata = {"name": name, "labels": {f"{MACHINE_API}/cluster-api-machineset": ORIGINAL}}
    cluster.create(Machine(metadata=metadata, spec={}).to_json())
    status = {"status": {"phase": "Running", "nodeRef": {"name": name}}}
    if "status" not in cluster.patch(Machine, name, status):
        cluster.patch(Machine, name, status, "status")


class Reuse:
    @pytest.fixture(autouse=True)
    def original(self, site, cluster, sample):
        site.configure(instascale=ON)
        cluster.create(sample("machineset"))

    def test_a_set_grows_and_shrinks_by_the_wrappers_share(self, site, submit, cluster):
        add_machine(cluster, "older")
        a, mark = submit(ordering("a", TYPE, 2)), f"a-{cluster.namespace}"
        share = f"instascale.codeflare.dev-{mark}"
        eventually(lambda: replicas(cluster) == {ORIGINAL: 2})
        assert labels(cluster.get(MachineSet, ORIGINAL))[share] == "2"
        assert finalizers(a) == [FINALIZER]

        for name in ("new1", "new2"):
            add_machine(cluster, name)
            site.add_node(name)
        a.runs()
        eventually(lambda: site.default.names(Node, f"{mark}={mark},a=a") == ["new1", "new2"])

        a.delete()
        assert replicas(cluster) == {ORIGINAL: 0}
        assert share not in labels(cluster.get(MachineSet, ORIGINAL))
        doomed = [m["metadata"]["name"] for m in cluster.list(Machine) if DELETE_FIRST in str(m)]
        assert doomed == ["new1", "new2"]

    def test_nothing_scales_past_the_limit(self, site, submit, cluster):
        a = submit(ordering("a", TYPE, 6)).is_refused()
        assert "maxScaleoutAllowed, 5" in eventually(lambda: cluster.events("NotScaled"))[0]["note"]
        assert (replicas(cluster), finalizers(a)) == ({ORIGINAL: 0}, [])

    def test_the_limit_is_for_all_wrappers_together(self, site, submit, cluster):
        a = submit(ordering("a", TYPE, 3))
        eventually(lambda: replicas(cluster) == {ORIGINAL: 3})
        submit(ordering("b", TYPE, 4))
        eventually(lambda: cluster.events("NotScaled"))
        assert replicas(cluster) == {ORIGINAL: 3}
        a.delete()
        eventually(lambda: replicas(cluster) == {ORIGINAL: 4})

    def test_a_changed_count_applies_the_difference_and_an_end_releases(self, submit, cluster):
        a = submit(ordering("a", TYPE, 3))
        eventually(lambda: replicas(cluster) == {ORIGINAL: 3})
        cluster.patch(AppWrapper, "a", {"spec": ordering("a", TYPE, 2)["spec"]})
        eventually(lambda: replicas(cluster) == {ORIGINAL: 2})
        cluster.patch(AppWrapper, "a", {"spec": ordering("a", TYPE, 2, cpu="-1")["spec"]})
        eventually(lambda: not finalizers(a.reaches("Failed")))
        assert replicas(cluster) == {ORIGINAL: 0}

    def test_machines_are_released_after_the_finalizer_was_forced_off(self, site, submit, cluster):
        a = submit(ordering("a", TYPE, 2))
        eventually(lambda: replicas(cluster) == {ORIGINAL: 2})
        cluster.patch(AppWrapper, "a", {"metadata": {"finalizers": None}})
        a.delete()
        eventually(lambda: replicas(cluster) == {ORIGINAL: 0})

    def test_only_named_types_scale(self, site, submit, cluster):
        cluster.create(machine_set("other", "test.instance2"))
        unlabelled = submit(reserving("unlabelled", 8)).is_refused()
        submit(ordering("a", TYPE, 2, 3))
        eventually(lambda: replicas(cluster) == {ORIGINAL: 2, "other": 0})
        assert finalizers(unlabelled) == []

    def test_one_that_fits_gets_no_machines(self, site, submit, cluster):
        a = submit(ordering("a", TYPE, 1)).runs()
        site.settle()
        assert (replicas(cluster), finalizers(a)) == ({ORIGINAL: 0}, [])


class Duplicate:
    @pytest.fixture(autouse=True)
    def original(self, site, cluster, sample):
        site.configure(
            instascale=ON | {"machineSetsStrategy": "Duplicate"}, mcad={"quotaEnabled": True}
        )
        cluster.create(sample("machineset"))

    def test_a_copy_comes_and_goes_with_the_wrapper(self, submit, cluster):
        a, copy = submit(ordering("a", TYPE, 2)), f"a-{cluster.namespace}-{TYPE}"
        eventually(lambda: replicas(cluster) == {ORIGINAL: 0, copy: 2})
        spec = cluster.get(MachineSet, copy)["spec"]
        assert spec["selector"]["matchLabels"]["a"] == "a"
        taint = {"key": "a", "value": "value1", "effect": "PreferNoSchedule"}
        assert spec["template"]["spec"]["taints"] == [taint]
        a.delete()
        assert replicas(cluster) == {ORIGINAL: 0}

    def test_lack_of_quota_buys_no_machines(self, site, submit, cluster):
        cluster.create(subtree("org", None, node("default", cpu=1)))
        site.fleet.await_delivery("codeflare")
        submit(ordering("a", TYPE, 2)).is_refused("quota limit exceeded")
        site.settle()
        assert replicas(cluster) == {ORIGINAL: 0}
