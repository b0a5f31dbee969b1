"""Suspended JobSets of two Jobs each, so that no pod competes for the cores."""

from benchmarks.growth import Workload, growth
from trimtab import JSON, Job, Service
from trimtab.controllers.jobset import JobSet

JOBS = 2


def _jobset(number: int) -> JSON:
    """With the defaults spelled out: upstream's operator leaves them to its webhook."""
    pod = {"restartPolicy": "Never", "containers": [{"name": "main", "image": "busybox"}]}
    job = {"completionMode": "Indexed", "template": {"spec": pod}}
    spec = {
        "suspend": True,
        "replicatedJobs": [{"name": "w", "replicas": JOBS, "template": {"spec": job}}],
        "network": {"enableDNSHostnames": True, "publishNotReadyAddresses": True},
        "successPolicy": {"operator": "All"},
        "startupPolicy": {"startupPolicyOrder": "AnyOrder"},
    }
    return JobSet.from_json({"metadata": {"name": f"set{number}"}, "spec": spec}).to_json()


def _is_suspended(body: JSON) -> bool:
    counts = body.get("status", {}).get("replicatedJobsStatus", [])
    return [each.get("suspended") for each in counts] == [JOBS]


WORKLOAD = Workload("jobset", [JobSet, Job, Service], _jobset, _is_suspended)


def measure(shrink: int) -> str:
    return growth(WORKLOAD, [100, 1000], shrink)
