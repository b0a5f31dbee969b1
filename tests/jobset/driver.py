"""Drives a JobSet by ending its simulated pods. Kubernetes' own Job controller does the rest."""

from contextlib import suppress

from trimtab import Conflict, Job, NotFound, Pod
from trimtab.controllers.jobset import JobSet
from trimtab.kube.builtin import Namespace
from trimtab.testing import eventually

PREFIX = "jobset.sigs.k8s.io/"
HOLD = {"metadata": {"finalizers": ["test.example/hold"]}}
RELEASE = {"metadata": {"finalizers": None}}


def script_pods(cluster, **annotations):
    """Set how the namespace's pods behave, such as `run_seconds="0"`."""
    named = {f"trimtab/{name.replace('_', '-')}": value for name, value in annotations.items()}
    cluster.patch(Namespace, cluster.namespace, {"metadata": {"annotations": named}})


def name_of(body):
    return body["metadata"]["name"]


def uid(body):
    return body["metadata"]["uid"]


def labels(body):
    return body["metadata"].get("labels", {})


def pod_spec(manifest, position=0):
    return manifest["spec"]["replicatedJobs"][position]["template"]["spec"]["template"]["spec"]


class Driver:
    def __init__(self, cluster, manifest):
        self.cluster = cluster
        self.created = cluster.create(manifest)
        self.name = self.created["metadata"]["name"]

    def get(self):
        return self.cluster.get(JobSet, self.name)

    @property
    def status(self):
        return self.get().get("status", {})

    def count(self, replicated):
        return next(c for c in self.status["replicatedJobsStatus"] if c["name"] == replicated)

    def await_condition(self, type, reason, status="True"):
        def found():
            matching = [each for each in self.status["conditions"] if each["type"] == type]
            return (matching[0]["reason"], matching[0]["status"]) == (reason, status) and matching[
                0
            ]

        return eventually(found)

    def job_name(self, replicated, index=0):
        return f"{self.name}-{replicated}-{index}"

    def job(self, replicated, index=0, attempt=None):
        def current():
            job = self.cluster.get(Job, self.job_name(replicated, index))
            return attempt in (None, int(labels(job)[PREFIX + "restart-attempt"])) and job

        return eventually(current)

    def await_jobs(self, count):
        eventually(lambda: len(self.cluster.list(Job)) == count)
        return self.cluster.list(Job)

    def await_gone(self, replicated, index=0):
        eventually(lambda: not self.cluster.exists(Job, self.job_name(replicated, index)))

    def pods(self, replicated, index=0, attempt=None):
        job = self.job(replicated, index, attempt)
        selector = f"batch.kubernetes.io/controller-uid={uid(job)}"

        def all_there():
            pods = self.cluster.list(Pod, selector)
            return len(pods) >= job["spec"]["parallelism"] and pods

        return eventually(all_there)

    def annotate_pods(self, pods, annotations):
        for pod in pods:
            with suppress(NotFound):
                patch = {"metadata": {"annotations": annotations}}
                self.cluster.patch(Pod, pod["metadata"]["name"], patch)

    def complete(self, replicated, index=0):
        self.annotate_pods(self.pods(replicated, index), {"trimtab/run-seconds": "0"})

    def fail(self, replicated, attempt=0, index=0):
        failing = {"trimtab/run-seconds": "0", "trimtab/exit-code": "1"}
        self.annotate_pods(self.pods(replicated, index, attempt)[:1], failing)

    def start(self, pods):
        """Let pods that were left to the test become ready."""
        self.annotate_pods(pods, {"trimtab/manual": "false"})

    def update(self, change):
        """Send the whole object back with `change(object)` made, as `kubectl edit` does."""

        def attempt():
            body = self.get()
            change(body)
            path = JobSet.kind.path(self.cluster.namespace, self.name)
            with suppress(Conflict):
                return self.cluster.api.request("PUT", path, body)

        for _ in range(50):
            if updated := attempt():
                return updated
        raise AssertionError("the JobSet never stood still")
