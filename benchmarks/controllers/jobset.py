"""Suspended JobSets of two Jobs each, so that no pod competes for the cores."""

from benchmarks.growth import Workload, growth
from trimtab import JSON, Job, Service
from trimtab.controllers.jobset import JobSet

JOBS = 2


def _jobset(number: int) -> JSON:
    pod = {"restartPolicy": "Never", "containers": [{"name": "main", "image": "busybox"}]}
    job = {"name": "w", "replicas": JOBS, "template": {"spec": {"template": {"spec": pod}}}}
    spec = {"suspend": True, "replicatedJobs": [job]}
    return JobSet.from_json({"metadata": {"name": f"set{number}"}, "spec": spec}).to_json()


def _is_suspended(body: JSON) -> bool:
    counts = body.get("status", {}).get("replicatedJobsStatus", [])
    return [each.get("suspended") for each in counts] == [JOBS]


def measure(shrink: int) -> str:
    workload = Workload("jobset", [JobSet, Job, Service], _jobset, _is_suspended)
    return growth(workload, [100, 1000], shrink)
