"""What a tenant with a real token can get from CodeFlare."""

import pytest

from tests.codeflare.manifests import config_map, item, node, reserving, subtree, wrapper
from tests.codeflare.scenarios.safety import binding
from tests.codeflare.site import Wrapped
from tests.support.tenants import grant, tenant, without_admission
from trimtab import ApiError, ConfigMap
from trimtab.controllers.codeflare import AppWrapper, QuotaSubtree
from trimtab.kube.builtin import RoleBinding
from trimtab.testing import eventually


class Tenants:
    @pytest.fixture
    def owner(self, site, cluster):
        site.configure()
        owner = tenant(site.plane, cluster.namespace, AppWrapper, QuotaSubtree)
        grant(site.plane, owner.account, cluster.namespace, ConfigMap, "create")
        return owner

    def test_g10_an_unchecked_wrapper_waits_until_it_is_approved(self, site, cluster, owner):
        grab = wrapper("grab", item(binding("grab", "ClusterRole", "cluster-admin")))
        queued = Wrapped(owner, reserving("edited", 5)).is_refused()
        with without_admission(site.fleet, owner, grab):
            owner.create(grab)
            owner.patch(AppWrapper, "edited", {"spec": grab["spec"]})
            plain = Wrapped(owner, wrapper("plain", item(config_map("plain"))))
        for each in (queued, plain):
            each.is_refused("AwaitingApproval")
        site.settle()
        assert not (cluster.exists(RoleBinding, "grab") or cluster.exists(ConfigMap, "plain"))

        words = "approve", "-n", cluster.namespace, "--yes"
        assert "grab: creates RoleBinding grab" in site.trimtab(*words, "--all", "--dry-run").stdout
        assert site.trimtab(*words, "appwrapper/plain").returncode == 0
        plain.runs()
        assert not cluster.exists(RoleBinding, "grab")
        assert cluster.get(ConfigMap, "plain")["metadata"]["annotations"]["trimtab/relayed"]

    def test_g10_a_tenant_cannot_change_a_quota_tree(self, site, cluster, owner):
        site.configure(mcad={"quotaEnabled": True})
        theirs = subtree("org", None, node("default", cpu=0))
        with pytest.raises(ApiError, match="a tree spans all namespaces"):
            owner.create(theirs)
        with without_admission(site.fleet, owner, theirs):
            owner.create(theirs)
            eventually(lambda: cluster.events("AwaitingApproval"))
        Wrapped(cluster, reserving("w", 1)).runs()

    def test_g10_an_annotation_keeps_no_wrapper_from_eviction(self, site, cluster, owner):
        site.configure(mcad={"preemption": True})
        low = Wrapped(owner, reserving("low", 4)).runs()
        owner.patch(AppWrapper, "low", {"metadata": {"annotations": {"trimtab/paused": "true"}}})
        Wrapped(cluster, reserving("high", 4, priority=9)).runs()
        eventually(lambda: not cluster.exists(ConfigMap, "low"))
        assert "canrun" not in low.status
