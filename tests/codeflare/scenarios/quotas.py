"""Quota trees: borrowing, reclaiming and hard limits."""

import pytest

from tests.codeflare.manifests import node, reserving, subtree
from tests.jobset.driver import labels
from trimtab import Job, View
from trimtab.controllers.codeflare import QuotaSubtree
from trimtab.testing import eventually

OVER_QUOTA = "quota limit exceeded"


class StatefulSet(View, group="apps", version="v1"):
    pass


class Quotas:
    @pytest.fixture
    def plant(self, site, cluster):
        def plant(*subtrees, preemption=True):
            site.configure(mcad={"quotaEnabled": True, "preemption": preemption})
            for each in subtrees:
                cluster.create(each)
            site.fleet.await_delivery("codeflare")

        return plant

    @pytest.fixture
    def trees(self, plant, samples):
        plant(*samples("quota-trees"))

    def test_a_missing_label_becomes_default(self, trees, submit, sample):
        batch = submit(sample("job")).runs()
        assert labels(batch.body) == {"quota_context": "default", "quota_service": "default"}

    def test_an_unknown_leaf_waits(self, trees, submit, sample):
        lost = submit(sample("quota-unknown-leaf")).is_refused(OVER_QUOTA)
        assert lost.condition("Backoff")["message"] == (
            "Insufficient quota and/or resources to dispatch AppWrapper."
        )

    def test_a_higher_priority_takes_the_quota(self, trees, submit, sample, cluster):
        low = submit(sample("quota-gold-low")).runs()
        high = submit(sample("quota-gold-high")).runs()
        assert "canrun" not in low.reaches("Pending").status
        eventually(lambda: cluster.names(StatefulSet) == [high.name])

    def test_a_hard_limit_holds(self, site, trees, submit, sample, cluster):
        over = sample("quota-bronze-job")
        (item,) = over["spec"]["resources"]["GenericItems"]
        item["custompodresources"][0]["requests"]["cpu"] = "901m"
        waiting = submit(over).is_refused(OVER_QUOTA)
        said = site.trimtab("explain", f"appwrapper/{waiting.name}", "-n", cluster.namespace).stdout
        assert (
            "hard quota node quota_context/bronze is short of cpu (needs 901m, 900m free)" in said
        )
        waiting.delete()
        submit(sample("quota-bronze-job")).runs()

    def test_an_owner_displaces_a_borrower(self, trees, submit, sample, cluster):
        borrower = submit(sample("quota-borrower")).runs()
        submit(sample("quota-owner")).runs()
        borrower.is_refused("PreemptionTriggered")
        eventually(lambda: cluster.names(Job) == ["my-job-2"])

    def test_a_bad_node_affects_only_its_own_wrappers(self, site, plant, submit, cluster):
        teams = subtree("org", "all", node("good", cpu=2), node("bad", cpu="-1"))
        plant(
            subtree("org", None, node("all", cpu=4)), teams, subtree("other", "absent", node("a"))
        )
        submit(reserving("good", 1, labels={"org": "good"})).runs()
        submit(reserving("bad", 1, labels={"org": "bad"})).is_refused(OVER_QUOTA)
        fault = "spec.children[1].quotas.requests.cpu: must be a quantity"
        assert fault in site.trimtab("explain", "appwrapper/bad", "-n", cluster.namespace).stdout
        eventually(lambda: fault in str(cluster.events("InvalidQuota")))
        eventually(lambda: "cut off from the root" in str(cluster.events("InvalidQuota")))

    def test_an_edit_affects_the_next_decision_and_evicts_nobody(self, plant, submit, cluster):
        plant(subtree("org", None, node("default", cpu=2)))
        first = submit(reserving("first", 2)).runs()
        cluster.patch(QuotaSubtree, "org-none", {"spec": {"children": [node("default", cpu=1)]}})
        second = submit(reserving("second", 1)).is_refused(OVER_QUOTA)
        cluster.patch(QuotaSubtree, "org-none", {"spec": {"children": [node("default", cpu=3)]}})
        second.runs()
        assert "Backoff" not in str(first.runs().status)

    def test_without_preemption_the_borrower_stays(self, plant, submit, samples, sample):
        plant(*samples("quota-trees"), preemption=False)
        borrower = submit(sample("quota-borrower")).runs()
        submit(sample("quota-owner")).is_refused(OVER_QUOTA)
        borrower.runs()

    def test_wrappers_over_a_new_quota_keep_running(self, site, plant, submit):
        site.configure()
        running = [submit(reserving(name, 1, labels={"org": "all"})).runs() for name in "abc"]
        plant(subtree("org", None, node("all", cpu=1)))
        submit(reserving("late", 1, labels={"org": "all"})).is_refused(OVER_QUOTA)
        assert all("Backoff" not in str(each.runs().status) for each in running)
