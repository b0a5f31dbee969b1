"""InstaScale through OCM, against a loopback server."""

import pytest

from tests.codeflare.manifests import ordering, template
from tests.codeflare.ocm import EXTERNAL_ID, OFFLINE_TOKEN, Ocm
from tests.codeflare.scenarios.scaling import finalizers
from tests.codeflare.site import CONFIG
from trimtab import Node, Secret
from trimtab.controllers.codeflare import AppWrapper
from trimtab.controllers.codeflare.kinds import ClusterVersion
from trimtab.sandbox.node import DEFAULT_NODE
from trimtab.testing import Cluster, eventually


def sizes(ocm):
    return sorted((each["instance_type"], each["replicas"]) for each in ocm.pools.values())


class Pools:
    @pytest.fixture(scope="class")
    @classmethod
    def server(cls, site):
        with Ocm() as ocm:
            secret = template("v1", "Secret", "ocm", stringData={"token": OFFLINE_TOKEN})
            Cluster(site.api, CONFIG.namespace).create(secret)
            version = ClusterVersion(metadata={"name": "version"}, spec={"clusterID": EXTERNAL_ID})
            site.default.create(version.to_json())
            site.configure(instascale=ocm.settings("ocm"))
            yield ocm
            site.stop_workers()
            ocm.shutdown()
        said = site.fleet.log("worker") + site.fleet.log("watch")
        assert not any(token in said for token in (OFFLINE_TOKEN, *ocm.issued))

    @pytest.fixture
    def ocm(self, site, server, cluster):
        server.reset()
        site.default.patch(Node, DEFAULT_NODE, {"spec": {"unschedulable": True}})
        site.fleet.await_delivery("codeflare")
        yield server
        server.fault = lambda method, path: None

    def test_a_pools_id_starts_with_a_letter_whatever_the_wrappers_name(self, ocm, submit):
        numbered = submit(ordering("1st.try", "m5.xlarge", 1))
        eventually(lambda: sizes(ocm) == [("m5.xlarge", 1)])
        numbered.delete()
        eventually(lambda: not ocm.pools)

    def test_a_pool_for_each_type(self, ocm, submit, sample, cluster):
        batch, mark = submit(sample("instascale-two-types")), f"aw-batch-1-{cluster.namespace}"
        eventually(lambda: sizes(ocm) == [("g4dn.xlarge", 1), ("m5.4xlarge", 1)])
        for pool in ocm.pools.values():
            assert pool["kind"] == "MachinePool"
            assert pool["labels"] == {mark: mark, "aw-batch-1": "aw-batch-1"}
        batch.delete()
        assert ocm.pools == {}

    def test_a_hosted_cluster_gets_node_pools(self, ocm, submit):
        ocm.hosted = True
        wrapped = submit(ordering("a-name-too-long-for-a-pool", "m5.large_m5.large", 1, 2))
        (pool,) = eventually(lambda: list(ocm.pools.values()))
        assert (pool["kind"], pool["replicas"]) == ("NodePool", 3)
        assert pool["aws_node_pool"] == {"instance_type": "m5.large"}
        wrapped.delete()
        assert ocm.pools == {}

    def test_its_pool_is_found_on_a_later_page_and_no_other_is_deleted(self, ocm, submit, cluster):
        mark = f"a-{cluster.namespace}"
        theirs = {"instance_type": "m5.large", "replicas": 9, "labels": {mark: mark}}
        ocm.pools = {f"infra{n}": theirs | {"id": f"infra{n}"} for n in range(5)}
        a = submit(ordering("a", "m5.large", 1))
        eventually(lambda: len(ocm.pools) == 6)
        cluster.patch(AppWrapper, "a", {"spec": ordering("a", "m5.large", 2)["spec"]})
        eventually(lambda: sizes(ocm)[0] == ("m5.large", 2))
        a.delete()
        assert sizes(ocm) == [("m5.large", 9)] * 5

    def test_an_expired_token_is_replaced(self, ocm, submit):
        a = submit(ordering("a", "m5.large", 1))
        eventually(lambda: ocm.pools)
        issued = len(ocm.issued)
        ocm.bearers.clear()
        a.delete()
        assert (ocm.pools, len(ocm.issued)) == ({}, issued + 1)

    def test_a_lost_reply_makes_no_second_pool(self, site, ocm, submit):
        ocm.fault = lambda method, path: (
            "lose reply" if method == "POST" and "pool" in path else None
        )
        submit(ordering("a", "m5.large", 1))
        eventually(lambda: ocm.pools)
        calls = len(ocm.calls)
        eventually(lambda: len(ocm.calls) > calls + 6)
        assert sum(method == "POST" and "pool" in path for method, path in ocm.calls) == 1

    @pytest.mark.parametrize(
        ("failing", "fault"), [("DELETE", 500), ("DELETE", 429), ("GET", 503), ("GET", "garbage")]
    )
    def test_the_finalizer_stays_until_the_pool_is_gone(self, ocm, submit, cluster, failing, fault):
        a = submit(ordering("a", "m5.large", 1))
        eventually(lambda: ocm.pools)
        struck = []

        def strike(method, path):
            if method == failing and "pools" in path:
                struck.append(path)
                return fault
            return None

        ocm.fault = strike
        cluster.delete(AppWrapper, "a")
        eventually(lambda: len(struck) > 2)
        assert finalizers(a)
        ocm.fault = lambda method, path: None
        eventually(lambda: not cluster.exists(AppWrapper, "a"))
        assert ocm.pools == {}

    def test_a_pool_that_is_already_gone_counts_as_deleted(self, ocm, submit):
        a = submit(ordering("a", "m5.large", 1))
        eventually(lambda: ocm.pools)
        ocm.fault = lambda method, path: 404 if method == "DELETE" else None
        a.delete()

    def test_a_refusal_is_told_and_holds_up_nobody(self, ocm, submit, cluster):
        submit(ordering("bad", "unknown.type", 5))
        (event, *_) = eventually(lambda: cluster.events("ScalingFailed"))
        assert "400: The instance type is not supported" in event["note"]
        submit(ordering("good", "m5.large", 5))
        eventually(lambda: sizes(ocm) == [("m5.large", 5)])

    def test_a_revoked_token_is_told_without_being_quoted(self, site, ocm, submit, cluster):
        home = Cluster(site.api, CONFIG.namespace)
        home.patch(Secret, "ocm", {"stringData": {"token": f"{OFFLINE_TOKEN}-revoked"}})
        ocm.bearers.clear()
        submit(ordering("a", "m5.large", 1))
        try:
            (event, *_) = eventually(lambda: cluster.events("ScalingFailed"))
        finally:
            home.patch(Secret, "ocm", {"stringData": {"token": OFFLINE_TOKEN}})
        assert event["note"].endswith("trimtab-system/ocm was not accepted: HTTP 400")
        eventually(lambda: ocm.pools)
