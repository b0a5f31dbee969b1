"""`dask`: each attempt is one DaskJob, with a cluster of its own."""

import math
from urllib.parse import urlsplit

from flyteidl2.core.execution_pb2 import TaskLog
from flyteidl2.plugins import dask_pb2

from trimtab import JSON, Pod, View, parse_quantity
from trimtab.controllers.flyte.attempt import Attempt
from trimtab.controllers.flyte.kinds import DaskJob
from trimtab.controllers.flyte.logs.links import configured, links, served_by, with_links
from trimtab.controllers.flyte.logs.variables import of_container, of_period
from trimtab.controllers.flyte.plugins.operated import FAILED, OperatedPlugin, Seen, ended_at
from trimtab.controllers.flyte.plugins.roles import Pods, Role, replica_count
from trimtab.controllers.flyte.reports import Phase, Report
from trimtab.controllers.flyte.task import Task

_SCHEDULER = "scheduler"
_PORTS = {"tcp-comm": 8786, "dashboard": 8787}
_PROBE = {
    "httpGet": {"port": "dashboard"},
    "initialDelaySeconds": 5,
    "periodSeconds": 5,
    "failureThreshold": 30,
}
_REPORTS = {
    "": Report(Phase.INITIALIZING, "job submitted"),
    "JobCreated": Report(Phase.INITIALIZING, "job created"),
    "ClusterCreated": Report(Phase.INITIALIZING, "cluster created"),
    "Successful": Report(Phase.SUCCESS),
    "Failed": Report.failure(FAILED, "Dask Job failed"),
}


class DaskPlugin(OperatedPlugin):
    id = "dask"
    kind = DaskJob
    max_name_length = 63 - len("-scheduler")
    container = "job-runner"

    def manifest(self, pods: Pods) -> JSON:
        asked = pods.attempt.custom_as(dask_pb2.DaskJob)
        runner = pods.of(Role(self.container, is_interruptible=False))
        cluster = {
            "scheduler": _scheduler(asked.scheduler, pods, self.name_of(pods.attempt)),
            "worker": _workers(asked.workers, pods),
        }
        spec = {
            "job": {"spec": runner["spec"] | {"restartPolicy": "Never"}},
            "cluster": {"spec": cluster},
        }
        # The operator passes the job's labels and annotations on to all of its pods.
        return {"metadata": runner["metadata"], "spec": spec}

    def is_primary(self, job: View, pod: Pod) -> bool:
        return bool(pod.name == job.status.get("jobRunnerPodName"))

    def progress(self, task: Task, job: View) -> Report:
        report = _REPORTS.get(job.status.get("jobStatus", ""), Report(Phase.RUNNING))
        return ended_at(report, job.status.get("endTime")) if report.has_ended else report

    def linked(self, task: Task, report: Report, seen: Seen) -> Report:
        runner = seen.job.status.get("jobRunnerPodName")
        if not runner:
            return report
        roles = ((pod, pod.labels.get("dask.org/component")) for pod in seen.pods)
        scheduler = next((pod for pod, role in roles if role == _SCHEDULER), None)
        variables = {
            "podName": runner,
            "daskSchedulerName": scheduler.name if scheduler else "",
            **of_period(seen.job.created_at, task.ctx.now),
            **(of_container(seen.primary, self.container) if seen.primary else {}),
        }
        found = links(task, self.settings.plugins.dask.logs, variables)
        return served_by(with_links(report, found), scheduler, _SCHEDULER, "Dask dashboard")


def _scheduler(asked: dask_pb2.DaskScheduler, pods: Pods, cluster: str) -> JSON:
    role = Role(
        _SCHEDULER, asked.image, asked.resources, only_own_resources=True, is_interruptible=False
    )
    spec = pods.of(role)["spec"] | {"restartPolicy": "Always"}
    container, prefix = spec["containers"][0], _dashboard_prefix(pods.attempt)
    container["args"] = ["dask", "scheduler", *(["--dashboard-prefix", prefix] if prefix else [])]
    container["ports"] = [
        {"name": name, "containerPort": port, "protocol": "TCP"} for name, port in _PORTS.items()
    ]
    container.setdefault("readinessProbe", _PROBE)
    service = {
        "type": "ClusterIP",  # Whoever reaches the scheduler can run code.
        "selector": {"dask.org/cluster-name": cluster, "dask.org/component": _SCHEDULER},
        "ports": [
            {"name": name, "port": port, "targetPort": name, "protocol": "TCP"}
            for name, port in _PORTS.items()
        ],
    }
    return {"spec": spec, "service": service}


def _workers(asked: dask_pb2.DaskWorkerGroup, pods: Pods) -> JSON:
    replicas = replica_count(asked.number_of_workers, "the number of workers")
    role = Role("dask-worker", asked.image, asked.resources, only_own_resources=True)
    spec = pods.of(role)["spec"] | {"restartPolicy": "Always"}
    container = spec["containers"][0]
    limits = container["resources"]["limits"]
    container["args"] = ["dask", "worker", "--name", "$(DASK_WORKER_NAME)"]
    for flag, resource in (("--nthreads", "cpu"), ("--memory-limit", "memory")):
        if amount := parse_quantity(limits.get(resource, "")):
            container["args"] += [flag, str(math.ceil(amount))]
    return {"replicas": replicas, "spec": spec}


def _dashboard_prefix(attempt: Attempt) -> str:
    """Behind a proxy, the dashboard must know the path under which the settings link to it."""
    found = configured(attempt, attempt.settings.plugins.dask.logs, {})
    uri = next((each.uri for each in found if each.link_type == TaskLog.DASHBOARD), "")
    return urlsplit(uri).path.removesuffix("/status")
