"""What each operator tells a gang scheduler. None runs here, so the story binds the pods."""

import json
from functools import partial

from tests.ray.endings import SIDECAR
from tests.ray.gangs import OPTED_IN, bind, labelled
from tests.ray.manifests import group, ray_cluster, ray_job, template
from tests.upstream.differences import ABSENT, Deliberate
from tests.upstream.ray_stories import await_running, finish
from trimtab import merged
from trimtab.controllers.ray import RayCluster
from trimtab.testing import eventually

LABELS = {
    "volcano": {
        "volcano.sh/queue-name": "research",
        "volcano.sh/network-topology-mode": "soft",
        "volcano.sh/network-topology-highest-tier-allowed": "2",
    },
    "yunikorn": OPTED_IN | {"yunikorn.apache.org/app-id": "a", "yunikorn.apache.org/queue": "q"},
    "kai-scheduler": {"kai.scheduler/queue": "research"},
    "scheduler-plugins": OPTED_IN,
}
# KubeRay runs no RayJob under scheduler-plugins, and none with a submitter's Job under KAI.
_MODES = {"volcano": [{}, SIDECAR], "yunikorn": [{}, SIDECAR], "kai-scheduler": [SIDECAR]}
_PLACED = {
    "nodeSelector": {"kubernetes.io/os": "linux"},
    "tolerations": [{"key": "example.invalid/gpu", "operator": "Exists"}],
}


def _start_cluster(run, labels):
    sliced = group("sliced", numOfHosts=2, template=merged(template(), {"spec": _PLACED}))
    ray = run(labelled(ray_cluster(group(minReplicas=0), sliced), labels))
    bind(run.cluster, 4)
    ray.await_ready(3)
    return ray


def _start_job(run, labels, mode):
    job = run(labelled(ray_job(**mode, shutdownAfterJobFinishes=True), labels))
    bind(run.cluster, 2)
    await_running(job)
    bind(run.cluster, 2 if mode else 3)
    return job


def _end_job(run, job, mode):
    finish(job)
    eventually(lambda: not run.cluster.list(RayCluster))
    bind(run.cluster, 0 if mode else 1)


def _cluster_story(labels, run):
    _start_cluster(run, labels)
    yield "running"


def _job_story(labels, mode, run):
    job = _start_job(run, labels, mode)
    yield "running"
    _end_job(run, job, mode)
    yield "sidecar ended" if mode else "ended"


def _cluster_in_flight(labels, run):
    ray = _start_cluster(run, labels)

    def grow():
        ray.scale(2)
        bind(run.cluster, 5)
        ray.await_ready(4)

    return grow


def _job_in_flight(labels, mode, run):
    return partial(_end_job, run, _start_job(run, labels, mode), mode)


def stories_for(scheduler):
    labels = LABELS[scheduler]
    return {
        f"{scheduler}-cluster": partial(_cluster_story, labels),
        f"{scheduler}-unlabelled": partial(_cluster_story, {}),
    } | {
        f"{scheduler}-{'sidecar' if mode else 'job'}": partial(_job_story, labels, mode)
        for mode in _MODES.get(scheduler, ())
    }


def in_flight_for(scheduler):
    labels = LABELS[scheduler]
    jobs = (partial(_job_in_flight, labels, mode) for mode in _MODES.get(scheduler, ()))
    return partial(_cluster_in_flight, labels), *jobs


DELIBERATE = [
    Deliberate(
        "has the cluster as its controller",
        r".*\.PodGroup/.*\.ownerReferences\[.*\]\.(controller|blockOwnerDeletion)",
        lambda theirs, ours: (theirs, ours) == (ABSENT, True),
    ),
    Deliberate(
        "`CreatedPodGroup`",
        r".*\.Events\.Ray\w+ CreatedPodGroup",
        lambda theirs, ours: theirs == ABSENT,
    ),
    Deliberate(
        "Empty fields are neither added nor dropped",
        r"(sidecar )?ended\.PodGroup/.*\.spec\.minMember",
        lambda theirs, ours: (theirs, ours) == (ABSENT, 0),
    ),
    Deliberate(
        "YuniKorn's task groups have their keys sorted",
        r".*\.yunikorn\.apache\.org/task-groups",
        lambda theirs, ours: json.loads(theirs) == json.loads(ours),
    ),
]
