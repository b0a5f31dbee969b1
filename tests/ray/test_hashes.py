"""What counts as an edit of a cluster's spec, now and across an upgrade from 0.1.0."""

from copy import deepcopy

import pytest

from tests.ray.building import DEFAULTS, running, stored
from tests.ray.manifests import group, ray_cluster, ray_service
from tests.support.spellings import BY_GO, BY_HAND
from trimtab import Pod, merged
from trimtab.controllers.ray import RayCluster
from trimtab.controllers.ray.cluster import plan
from trimtab.controllers.ray.pods.build import head_pod
from trimtab.controllers.ray.service import upgrade
from trimtab.controllers.ray.settings import RaySettings

FORCED = RaySettings(forced_upgrade=True)
# What 0.1.0 computed for `spec_with(BY_HAND)`.
FORMER_HASH, FORMER_DIGEST = "L4UPNQ5R31GBD723A1E06NMVRCIQO683", "CQ80DD5DUTSIOMVBPD4FMN7SG3SL7F73"
FORMER_VERSION = {"ray.io/kuberay-version": "trimtab-1"}
SERVICE_HASH = "ray.io/hash-without-replicas-and-workers-to-delete"


def spec_with(template, *more_groups, strategy="Recreate"):
    return {
        "upgradeStrategy": {"type": strategy},
        "headGroupSpec": {"template": template},
        "workerGroupSpecs": [group(template=template), *more_groups],
    }


def edited(**container):
    template = deepcopy(BY_HAND)
    template["spec"]["containers"][0] |= container
    return template


def cluster_with(template, strategy="Recreate"):
    return stored(ray_cluster() | {"spec": spec_with(template, strategy=strategy)})


def head_of(cluster, settings=DEFAULTS, **marks):
    return running(head_pod(cluster, settings), "head", metadata={"annotations": marks})


def goes(head, cluster, settings=DEFAULTS):
    decided = plan.decide(cluster, [head], settings)
    return bool(decided.clear or decided.delete_heads)


def restamped(head, cluster, settings):
    for _, stamp in plan.decide(cluster, [head], settings).restamp:
        head = Pod.from_json(merged(head.to_json(), {"metadata": {"annotations": stamp}}))
    return head


@pytest.mark.parametrize(("strategy", "settings"), [("Recreate", DEFAULTS), ("None", FORCED)])
def test_g11_pods_outlast_a_respelling_and_an_upgrade_but_not_an_edit(strategy, settings):
    by_hand, by_go = (cluster_with(each, strategy) for each in (BY_HAND, BY_GO))
    changed = cluster_with(edited(resources={"limits": {"cpu": 2}}), strategy)
    assert not goes(head_of(by_hand, settings), by_go, settings)
    assert goes(head_of(by_hand, settings), changed, settings)

    marks = {
        "ray.io/upgrade-strategy-recreate-hash": FORMER_HASH,
        "trimtab/containers": FORMER_DIGEST,
    }
    former = head_of(by_hand, settings, **marks, **FORMER_VERSION)
    assert not goes(former, by_hand, settings)
    assert goes(former, changed, settings)
    migrated = restamped(former, by_hand, settings)
    assert not goes(migrated, by_go, settings)
    assert plan.decide(by_go, [migrated], settings).restamp == []


def test_g11_a_pointers_zero_is_an_edit():
    loosened = cluster_with(edited(securityContext={}))
    assert goes(head_of(cluster_with(BY_HAND)), loosened)


def outcome(marks, wanted):
    """What a service comes to do about a cluster with these marks, made from `BY_HAND`."""
    status = {"activeServiceStatus": {"rayClusterName": "c"}}
    service = stored(ray_service() | {"spec": {"rayClusterConfig": wanted}}, status=status)
    cluster = stored(
        ray_cluster(name="c") | {"spec": spec_with(BY_HAND)}, metadata={"annotations": marks}
    )
    for _ in range(5):
        decided = upgrade.decide(service, {"c": cluster}, "c", DEFAULTS)
        if not decided.edit:
            return "upgrades" if decided.pending_name else len(cluster.spec.worker_group_specs)
        cluster = RayCluster.from_json(merged(cluster.to_json(), decided.edit))
    raise AssertionError("it never rests")


@pytest.mark.parametrize(
    "marks",
    [
        {SERVICE_HASH: FORMER_HASH, "ray.io/num-worker-groups": "1", **FORMER_VERSION},
        {SERVICE_HASH: "X", "ray.io/kuberay-version": "v1.5.0", "trimtab/spec-hash": FORMER_HASH},
    ],
    ids=["made by 0.1.0", "adopted by 0.1.0"],
)
def test_g11_a_services_cluster_outlasts_an_upgrade_but_not_an_edit(marks):
    assert outcome(marks, spec_with(BY_HAND)) == 1
    assert outcome(marks, spec_with(BY_GO)) == 1
    assert outcome(marks, spec_with(BY_HAND, group("added"))) == 2
    assert outcome(marks, spec_with(edited(image="example.invalid/next"))) == "upgrades"
