"""Who is admitted, and when."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.codeflare.manifests import item, pod, replicated, reserving, wrapper
from tests.codeflare.site import RayCluster
from tests.jobset.driver import HOLD, RELEASE
from trimtab import ConfigMap, Deployment, Node, Pod, merged
from trimtab.controllers.codeflare import AppWrapper
from trimtab.sandbox.node import DEFAULT_NODE
from trimtab.testing import eventually

TAINT = {"key": "dedicated", "value": "gpu", "effect": "NoSchedule"}


class Queueing:
    @pytest.fixture(autouse=True)
    def defaults(self, site):
        site.configure()

    def test_a_large_one_is_overtaken_until_a_node_comes(self, site, submit, cluster):
        large = submit(reserving("large", 5)).is_refused()
        submit(reserving("small", 1)).runs()
        assert large.condition("Backoff")["message"] == (
            "Insufficient resources to dispatch AppWrapper."
        )
        assert not cluster.exists(ConfigMap, "large")
        site.add_node("second")
        large.runs()

    def test_priority_goes_first_and_then_arrival(self, submit):
        running = submit(reserving("full", 4)).runs()
        priorities = {"c": 1, "b": 5, "a": 5}
        queue = [submit(reserving(n, 4, priority=p)).is_refused() for n, p in priorities.items()]
        for place in (1, 2, 0):
            running.delete()
            running = queue[place].runs()

    def test_demand_without_pods_is_reserved_exactly_once(self, submit, sample, cluster):
        submit(sample("raycluster")).runs()
        assert len(cluster.list(RayCluster)) == 1
        submit(reserving("over", "1001m")).is_refused()
        submit(reserving("exact", "1000m")).runs()

    def test_a_bare_pod_is_charged_once_and_stays_at_home(self, submit, cluster):
        submit(wrapper("bare", item(pod("bare", cpu=3)))).runs(running=1)
        assert cluster.names(Pod) == ["bare"]
        submit(reserving("over", "1001m")).is_refused()
        submit(reserving("exact", 1)).runs()

    def test_an_items_unlabelled_pods_are_charged_once(self, submit, sample, cluster):
        ray = submit(sample("raycluster")).runs()
        (owner,) = cluster.list(RayCluster)
        reference = {name: owner[name] for name in ("apiVersion", "kind")} | {"controller": True}
        reference |= {name: owner["metadata"][name] for name in ("name", "uid")}
        cluster.create(merged(pod("head", cpu=1), {"metadata": {"ownerReferences": [reference]}}))
        ray.runs(running=1)
        submit(reserving("exact", 1)).runs()

    def test_a_cordoned_node_is_not_counted(self, site, submit):
        site.add_node("cordoned", unschedulable=True)
        large = submit(reserving("large", 5)).is_refused()
        site.default.patch(Node, "cordoned", {"spec": {"unschedulable": False}})
        large.runs()

    def test_a_tainted_node_counts_only_for_those_that_tolerate_it(self, site, submit):
        submit(reserving("full", 4)).runs()
        site.add_node("tainted", taints=[TAINT])
        submit(wrapper("plain", item(pod("plain", cpu=2)))).is_refused()
        submit(wrapper("tolerant", item(pod("tolerant", cpu=2, tolerations=[TAINT])))).runs()

    def test_without_nodes_it_waits_quietly(self, site, submit):
        site.default.delete(Node, DEFAULT_NODE)
        eventually(lambda: site.cached_nodes() == 0)
        try:
            waiting = submit(reserving("waiting", 1)).is_refused()
            site.settle()
            written = len(site.writes())
            site.settle()
            assert site.writes()[written:] == []
        finally:
            site.add_node(DEFAULT_NODE)
        waiting.runs()

    def test_a_wrapper_that_is_made_again_is_charged_once(self, submit):
        manifest = wrapper("again", item(replicated("again", cpu=3)))
        submit(manifest).runs(running=1).delete()
        submit(manifest).runs(running=1)
        submit(reserving("over", "1001m")).is_refused()
        submit(reserving("exact", 1)).runs()

    def test_explain_gives_the_place_and_what_is_short(self, site, submit, cluster):
        submit(reserving("running", 3)).runs()
        submit(reserving("last", 2)).is_refused()
        submit(reserving("first", 5, priority=1)).is_refused()
        site.settle()
        said = site.trimtab("explain", "appwrapper/last", "-n", cluster.namespace).stdout
        assert "number 2 of 2 in the queue: the cluster is short of cpu (needs 2, 1 free)" in said
        said = site.trimtab("explain", "appwrapper/running", "-n", cluster.namespace).stdout
        assert "codeflare: " in said
        assert "in the queue" not in said

    def test_times_have_six_fraction_digits(self, submit):
        times = re.findall(r"'\d{4}-[^']+'", str(submit(reserving("a", 1)).runs().status))
        assert len(times) == 10
        assert all(re.search(r":\d\d\.\d{6}Z'$", each) for each in times)


class Crowding:
    def test_four_of_forty_with_a_worker_killed(self, site, submit, cluster):
        site.configure()
        others = site.fleet.start("worker", "worker", "worker")
        with ThreadPoolExecutor(8) as pool:
            submitted = pool.map(submit, [reserving(f"w{number}", 1) for number in range(40)])
            eventually(lambda: any("status" in each for each in cluster.list(AppWrapper)))
            others[0].kill()
            list(submitted)

        def steps():
            return sorted(each["status"]["queuejobstate"] for each in cluster.list(AppWrapper))

        eventually(lambda: steps() == ["Backoff"] * 36 + ["Dispatched"] * 4, 120)
        site.settle()
        # Conditions are a history, so this would show a fifth that was ever admitted.
        assert sum("AppWrapperRunnable" in str(each) for each in cluster.list(AppWrapper)) == 4
        for worker in others:
            worker.kill()


class Policies:
    def test_a_head_that_does_not_fit_holds_the_queue(self, site, submit):
        site.configure(mcad={"headOfLineHoldingTime": 10})
        large = submit(reserving("large", 5)).reaches("Pending", queuejobstate="HeadOfLine")
        small = submit(reserving("small", 1)).runs()
        assert small.time_of("Dispatched") - large.time_of("HeadOfLine") >= 10
        large.is_refused()

    def test_a_slope_overtakes_a_priority(self, site, submit):
        site.configure(mcad={"dynamicPriority": True})
        full = submit(reserving("full", 4)).runs()
        fixed = submit(reserving("fixed", 4, priority=10)).is_refused()
        rising = submit(reserving("rising", 4, priorityslope=1)).is_refused()
        rising.age(15)
        full.delete()
        assert rising.runs().status["systempriority"] >= 15
        fixed.is_refused()

    def test_a_higher_priority_preempts(self, site, submit, cluster):
        site.configure(mcad={"preemption": True})
        low = submit(wrapper("low", item(replicated("low", cpu=3)), priority=1)).runs(running=1)
        submit(wrapper("high", item(replicated("high", cpu=3)), priority=9)).runs(running=1)
        assert "running" not in low.is_refused("PreemptionTriggered").status
        assert cluster.names(Deployment) == ["high"]

    def test_nobody_is_evicted_for_room_that_pods_are_leaving(self, site, submit, cluster):
        site.configure(mcad={"preemption": True})
        older, newer = (submit(wrapper(n, item(pod(n, cpu=2)))).runs(running=1) for n in "ab")
        slow = merged(HOLD, {"metadata": {"annotations": {"trimtab/manual": "true"}}})
        cluster.patch(Pod, "b", slow)
        try:
            submit(reserving("first", 1, priority=9)).runs()
            newer.is_refused("PreemptionTriggered")
            second = submit(reserving("second", 1, priority=9)).is_refused()
        finally:
            cluster.patch(Pod, "b", RELEASE)
        second.runs()
        older.runs()
