from collections import Counter
from itertools import count

from hypothesis import given, settings
from hypothesis import strategies as st

from tests.ray.building import DEFAULTS, NOW, ago, running, stored
from tests.ray.manifests import annotated, group, ray_cluster
from trimtab import Pod, merged
from trimtab.controllers.ray.cluster.plan import decide
from trimtab.controllers.ray.cluster.scaling import MAX_CREATES
from trimtab.controllers.ray.cluster.status import status_of
from trimtab.controllers.ray.pods.build import head_pod, worker_pod
from trimtab.controllers.ray.settings import RaySettings

TERMINATING = {"metadata": {"deletionTimestamp": ago(0)}}
_numbers = count()


def cluster_of(*, autoscaled=False, **fields):
    sizes = {"minReplicas": 0, "maxReplicas": 2**31 - 1}
    return stored(ray_cluster(group(**sizes | fields), enableInTreeAutoscaling=autoscaled))


def filled(worker):
    labels = {"ray.io/group": worker.group.group_name, "ray.io/node-type": "worker"}
    metadata = {"labels": labels | worker.labels, "annotations": {"trimtab/slot": worker.slot}}
    return running(Pod(metadata=metadata), f"pod{next(_numbers)}")


def workers(cluster):
    return [filled(each) for each in decide(cluster, [], DEFAULTS).create_workers]


def edited(pod, changes):
    return Pod.from_json(merged(pod.to_json(), changes))


@settings(max_examples=60)
@given(
    hosts=st.integers(1, 3),
    steps=st.lists(
        st.tuples(st.sampled_from(["scale", "die", "vanish", "reap"]), st.integers(0, 4))
    ),
)
def test_a_group_never_grows_past_its_target_and_always_reaches_it(hosts, steps):
    def reconcile(pods):
        plan = decide(cluster, pods, DEFAULTS)
        assert not plan.create_workers or len(pods) + len(plan.create_workers) <= replicas * hosts
        left = [edited(pod, TERMINATING) if pod in plan.delete_workers else pod for pod in pods]
        return left + [filled(each) for each in plan.create_workers]

    replicas, pods = 2, []
    for step, number in [("scale", 2), *steps, *[("reap", 0)] * 3]:
        if step == "scale":
            replicas, cluster = number, cluster_of(replicas=number, numOfHosts=hosts)
        elif step == "reap":
            pods = [pod for pod in pods if not pod.terminating]
        elif number < len(pods):
            dead = edited(pods.pop(number), {"status": {"phase": "Failed"}})
            pods += [dead] if step == "die" else []
        pods = reconcile(pods)
    assert [(pod.phase, pod.terminating) for pod in pods] == [("Running", False)] * replicas * hosts
    places = Counter(pod.labels["ray.io/worker-group-replica-index"] for pod in pods)
    assert set(places.values()) <= {hosts}


def test_a_surplus_is_taken_from_the_unready_and_then_from_the_top():
    first, second, third = workers(cluster_of(replicas=3))
    first = edited(first, {"status": {"phase": "Pending"}})
    plan = decide(cluster_of(replicas=1), [first, second, third], DEFAULTS)
    assert plan.delete_workers == [first, third]


def test_under_the_autoscaler_a_surplus_goes_only_if_asked_but_a_twin_always_does():
    pods, cluster = workers(cluster_of(replicas=2)), cluster_of(replicas=1, autoscaled=True)
    (twin,) = workers(cluster)
    assert decide(cluster, [*pods, twin], DEFAULTS).delete_workers == [twin]
    eager = RaySettings(delete_surplus_under_autoscaler=True)
    assert decide(cluster, pods, eager).delete_workers == [pods[1]]


def test_a_listed_host_takes_its_replica_along():
    pods = workers(cluster_of(replicas=2, numOfHosts=2))
    listed = {"workersToDelete": [pods[0].name]}
    plan = decide(cluster_of(replicas=1, numOfHosts=2, scaleStrategy=listed), pods, DEFAULTS)
    assert (plan.delete_workers, plan.create_workers) == (pods[:2], [])


def test_pods_without_replica_labels_are_counted_and_kept():
    cluster = cluster_of(replicas=2, numOfHosts=2)
    plain = worker_pod(cluster, cluster.spec.worker_group_specs[0], {}, DEFAULTS)
    plan = decide(cluster, [running(plain, f"old{number}") for number in range(3)], DEFAULTS)
    assert (plan.delete_workers, len(plan.create_workers)) == ([], 1)


def test_a_removed_group_keeps_its_pods_and_a_suspended_one_does_not():
    pods = workers(cluster_of())
    assert decide(cluster_of(groupName="other"), pods, DEFAULTS).delete_workers == []
    assert decide(cluster_of(suspend=True), pods, DEFAULTS).delete_workers == pods


def test_a_huge_group_is_made_in_passes_and_its_counts_are_capped():
    cluster = cluster_of(replicas=2**31 - 1, numOfHosts=2)
    assert len(decide(cluster, [], DEFAULTS).create_workers) == MAX_CREATES
    assert status_of(cluster, [], None, None, NOW).desired_worker_replicas == 2**31 - 1


def test_a_provisioned_head_is_not_restarted_if_that_is_forbidden():
    manifest = annotated(ray_cluster(), {"ray.io/disable-provisioned-head-restart": "true"})
    cluster = stored(manifest)
    assert decide(cluster, [], DEFAULTS).create_head
    pods = [running(head_pod(cluster, DEFAULTS), "head"), *workers(cluster)]
    status = status_of(cluster, pods, None, None, NOW).to_json()
    assert not decide(stored(manifest, status=status), pods[1:], DEFAULTS).create_head


def test_a_forced_upgrade_of_anothers_pods_overlooks_what_admission_added():
    cluster, forced = cluster_of(replicas=0), RaySettings(forced_upgrade=True)
    head = running(head_pod(cluster, DEFAULTS), "head")
    head.spec["containers"].append({"name": "mesh", "image": "proxy"})
    head.spec["containers"][0]["resources"]["limits"] |= {
        "cpu": "1000m",
        "ephemeral-storage": "1Gi",
    }
    assert decide(cluster, [head], forced).delete_heads == []
    head.spec["containers"][0]["resources"]["limits"]["cpu"] = "2"
    assert decide(cluster, [head], forced).delete_heads == [head]


def test_a_waiting_containers_reason_is_the_heads():
    cluster = cluster_of()
    waiting = {"name": "ray-head", "state": {"waiting": {"reason": "ImagePullBackOff"}}}
    status = {"phase": "Pending", "containerStatuses": [waiting]}
    head = running(head_pod(cluster, DEFAULTS), "head", status=status)
    found = status_of(cluster, [head], None, None, NOW).condition("HeadPodReady")
    assert (found.status, found.reason) == ("False", "ImagePullBackOff")
