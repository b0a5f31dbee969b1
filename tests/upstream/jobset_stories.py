"""What is done to each of JobSet's samples under each operator."""

import hashlib
from functools import partial

from tests.jobset import manifests
from tests.jobset.driver import Driver
from tests.upstream.jobset_operator import POOLS
from tests.upstream.snapshots import snapshot
from trimtab import Job, PersistentVolumeClaim, Pod, Service, merged
from trimtab.controllers.jobset import JobSet
from trimtab.kube.builtin import Event
from trimtab.testing import eventually

WATCHED = JobSet, Job, Pod, Service, PersistentVolumeClaim, Event
SAMPLES = sorted(
    path.stem for path in manifests.UPSTREAM.glob("samples/*.yaml") if "manager" not in path.stem
)
NEED_ALPHA_GATES = {
    "jobset-sidecar-container-mode": "InPlaceRestart",
    "restartjob-action": "RestartJob",
}
RUNNABLE = [each for each in SAMPLES if each not in NEED_ALPHA_GATES]
_OF_KUBERNETES = {"Pod": {"status": None, "spec": {"nodeName": None}}}


def start(cluster, sample, **spec):
    js = Driver(cluster, merged(manifests.upstream(sample), {"spec": spec}))
    await_pods(js)
    return js


def await_pods(js):
    """The Job controller backs off while a follower is refused, so stillness does not tell."""

    def are_up():
        spec, jobs = js.get()["spec"], js.cluster.list(Job)
        if spec.get("suspend") or "volumeClaimPolicies" in spec:  # No claim is ever bound here.
            return jobs
        return jobs and all(job["status"]["ready"] == job["spec"]["parallelism"] for job in jobs)

    eventually(are_up, 240)


def set_suspended(js, suspend):
    js.cluster.patch(JobSet, js.name, {"spec": {"suspend": suspend}})
    js.await_condition("Suspended", "SuspendedJobs" if suspend else "ResumeJobs", str(suspend))


def succeeding(sample, cluster):
    js = start(cluster, sample)
    yield "started"
    if js.created["spec"].get("volumeClaimPolicies"):
        return
    for each in js.created["spec"]["replicatedJobs"]:
        if not js.status.get("terminalState"):
            for index in range(each["replicas"]):
                js.complete(each["name"], index)
            eventually(lambda: js.count(each["name"])["succeeded"] == each["replicas"])  # noqa: B023
            yield f"{each['name']} completed"


def failing(sample, cluster):
    js = start(cluster, sample)
    yield "started"
    js.fail(js.created["spec"]["replicatedJobs"][0]["name"])
    eventually(lambda: js.status["restarts"] or js.status["terminalState"], 120)
    yield "failed once"


def suspending(sample, cluster):
    js = start(cluster, sample, suspend=True)
    yield "created suspended"
    set_suspended(js, False)
    await_pods(js)
    yield "resumed"
    set_suspended(js, True)
    yield "suspended again"


_TOLD_OF = {
    succeeding: RUNNABLE,
    suspending: [
        "depends-on",
        "exclusive-placement",
        "paralleljobs",
        "single-pvc",
        "startup-driver-ready",
    ],
    failing: [
        "failjobset-action",
        "failure-policy",
        "onjobfailurereasons-present",
        "paralleljobs",
        "restartjobset-action",
        "restartjobsetandignoremaxrestarts-action",
        "startup-driver-ready",
    ],
}
STORIES = {
    f"{sample} {story.__name__}": partial(story, sample)
    for story, samples in _TOLD_OF.items()
    for sample in samples
}


def describe(bodies):
    made = [merged(b, _OF_KUBERNETES.get(b["kind"], {})) for b in bodies if b["kind"] != "Event"]
    events = (each for each in bodies if each.get("regarding", {}).get("kind") == "JobSet")
    said = {f"{each['type']} {each['reason']}": each["note"] for each in events}
    return snapshot(made, _aliases(made)) | {"Events": said}


def _aliases(bodies):
    aliases = dict.fromkeys(POOLS, "<pool>")
    for body in bodies:
        metadata = body["metadata"]
        if body["kind"] == "Pod":
            aliases[metadata["name"]] = metadata["generateName"] + "<suffix>"
        if body["kind"] == "Job":
            key = hashlib.sha1(f"{metadata['namespace']}/{metadata['name']}".encode()).hexdigest()
            aliases[key] = f"<key of {metadata['name']}>"
    return aliases
