"""What each gang scheduler is told."""

import json

import pytest

from tests.ray.building import stored
from tests.ray.endings import SIDECAR, end_submitter
from tests.ray.fleets import foreign_crd, ray_fleet
from tests.ray.gangs import OPTED_IN, bind, labelled
from tests.ray.manifests import C, group, ray_cluster, ray_job, template
from trimtab import Pod, merged
from trimtab.controllers.ray import RayCluster
from trimtab.controllers.ray.cluster import validation as of_cluster
from trimtab.controllers.ray.job import own_cluster, submission
from trimtab.controllers.ray.job import validation as of_job
from trimtab.controllers.ray.pods.build import head_pod
from trimtab.controllers.ray.scheduling import Gang, scheduler_of
from trimtab.controllers.ray.scheduling.coscheduling import PodGroup
from trimtab.controllers.ray.settings import RaySettings
from trimtab.testing import eventually

VOLCANO, YUNIKORN, KAI, PLUGINS = (
    RaySettings(batch_scheduler=name)
    for name in ("volcano", "yunikorn", "kai-scheduler", "scheduler-plugins")
)
MODE = "volcano.sh/network-topology-mode"
TIER = "volcano.sh/network-topology-highest-tier-allowed"
TASK_GROUPS, MEMBER = "yunikorn.apache.org/task-groups", "scheduling.x-k8s.io/pod-group"
BORROWING = {"rayClusterSpec": None, "clusterSelector": {"ray.io/cluster": C}}


def pods_of(manifest, settings):
    """A job's head, and its submitter."""
    job = stored(manifest, status={"jobId": "a", "rayClusterName": "c"})
    cluster = stored(own_cluster.new_cluster(job, job.spec.ray_cluster_spec, settings).to_json())
    submitter = submission.submitter(job, cluster, [], settings).spec["template"]
    return head_pod(cluster, settings), Pod(**submitter)


@pytest.mark.parametrize(
    ("labels", "topology"),
    [
        ({TIER: "2"}, None),
        ({MODE: "soft"}, {"mode": "soft"}),
        ({MODE: "hard", TIER: "0"}, {"mode": "hard", "highestTierAllowed": 0}),
    ],
)
def test_volcano_is_told_the_network_topology(labels, topology):
    cluster = stored(labelled(ray_cluster(), labels))
    assert of_cluster.rejection_of(cluster, VOLCANO) is None
    pod_group = scheduler_of(VOLCANO).pod_group(Gang(cluster, cluster.spec))
    assert pod_group.spec.get("networkTopology") == topology


@pytest.mark.parametrize(
    ("manifest", "settings", "fault"),
    [
        (labelled(ray_job(), {MODE: "firm"}), VOLCANO, f"{MODE}: must be hard or soft"),
        (labelled(ray_job(), {MODE: "soft", TIER: "two"}), VOLCANO, f"{TIER}: must be a whole"),
        (ray_job(), KAI, "spec.submissionMode: cannot be K8sJobMode under kai-scheduler"),
    ],
)
def test_what_a_scheduler_cannot_take_is_refused_only_under_it(manifest, settings, fault):
    assert fault in str(of_job.rejection_of(stored(manifest), settings))
    assert of_job.rejection_of(stored(manifest), YUNIKORN) is None


def test_every_pod_of_a_job_tells_yunikorn_the_same_gang():
    placed = merged(template(), {"spec": {"nodeSelector": {"pool": "gpu"}}})
    sliced = group("sliced", replicas=5, minReplicas=2, numOfHosts=4, template=placed)
    manifest = ray_job(rayClusterSpec={"workerGroupSpecs": [sliced]})
    labels = OPTED_IN | {"yunikorn.apache.org/app-id": "one"}
    head, submitter = pods_of(labelled(manifest, labels), YUNIKORN)
    for pod, task in ((head, "headgroup"), (submitter, "submittergroup")):
        assert (pod.spec["schedulerName"], pod.labels["applicationId"]) == ("yunikorn", "one")
        assert pod.annotations["yunikorn.apache.org/task-group-name"] == task
    assert head.annotations[TASK_GROUPS] == submitter.annotations[TASK_GROUPS]
    _, workers, last = json.loads(head.annotations[TASK_GROUPS])
    assert workers == {
        "name": "sliced",
        "minMember": 8,
        "minResource": {"cpu": "1", "memory": "1Gi"},
        "nodeSelector": {"pool": "gpu"},
    }
    assert last["minResource"] == {"cpu": "500m", "memory": "200Mi"}
    assert not any(TASK_GROUPS in pod.annotations for pod in pods_of(manifest, YUNIKORN))


def test_kai_is_told_the_queue():
    head, _ = pods_of(labelled(ray_job(**SIDECAR), {"kai.scheduler/queue": "a"}), KAI)
    assert (head.spec["schedulerName"], head.labels["kai.scheduler/queue"]) == (
        "kai-scheduler",
        "a",
    )


def test_a_submitter_is_no_member_of_its_clusters_coscheduling_group():
    head, submitter = pods_of(labelled(ray_job(), OPTED_IN), PLUGINS)
    assert (head.labels[MEMBER], MEMBER in submitter.labels) == ("c", False)
    assert head.spec["schedulerName"] == submitter.spec["schedulerName"]


@pytest.mark.parametrize("settings", [VOLCANO, YUNIKORN, KAI, PLUGINS])
def test_a_job_on_an_existing_cluster_is_in_no_gang(settings):
    job = stored(labelled(ray_job(**BORROWING), OPTED_IN), status={"jobId": "a"})
    assert of_job.rejection_of(job, settings) is None
    pod = submission.submitter(job, stored(ray_cluster()), [], settings).spec["template"]
    assert not pod["metadata"].get("annotations")


@pytest.fixture(scope="module")
def fleet(control_plane, tmp_path_factory):
    settings = {"batch_scheduler": "scheduler-plugins"}
    with ray_fleet(control_plane, tmp_path_factory.mktemp("fleet"), settings=settings) as fleet:
        yield fleet


@pytest.mark.slow
def test_a_gang_waits_for_its_schedulers_crd_and_can_be_stopped_meanwhile(run, cluster):
    ray = run(labelled(ray_cluster(), OPTED_IN))
    note = ray.await_event("FailedToCreatePodGroup")["note"]
    assert "the CRD podgroups.scheduling.x-k8s.io is not installed" in note
    late = run(labelled(ray_job("late", activeDeadlineSeconds=2), OPTED_IN))
    late.await_state("Failed", reason="DeadlineExceeded")
    late.delete()
    eventually(lambda: cluster.names(RayCluster) == [C])
    assert cluster.list(Pod) == []
    ray.patch(suspend=True)
    ray.await_condition("RayClusterSuspended", "True")
    ray.patch(suspend=False)

    cluster.create(foreign_crd(PodGroup.kind))
    bind(cluster, 2)
    size = {"minMember": 2, "minResources": {"cpu": "2", "memory": "6Gi"}}
    assert cluster.get(PodGroup, C)["spec"] == size
    ray.scale(3)
    eventually(lambda: cluster.get(PodGroup, C)["spec"]["minMember"] == 4)

    job = run(labelled(ray_job(), OPTED_IN))
    bind(cluster, 6)
    job.report("SUCCEEDED")
    bind(cluster, 7)
    end_submitter(job)
    job.await_state("Complete")
    assert set(cluster.names(PodGroup)) == {C, job.ray.name}
