"""`ray`: each attempt is one RayJob, with a cluster of its own."""

from collections.abc import Iterator

from flyteidl2.plugins import ray_pb2

from trimtab import JSON, Pod, View
from trimtab.controllers.flyte.attempt import Attempt
from trimtab.controllers.flyte.kinds import RayJob
from trimtab.controllers.flyte.logs.links import from_template, links, served_by, with_links
from trimtab.controllers.flyte.logs.variables import of_container, of_period
from trimtab.controllers.flyte.plugins import ray_job
from trimtab.controllers.flyte.plugins.child import error_in_files
from trimtab.controllers.flyte.plugins.operated import OperatedPlugin, Right, Seen, ended_at
from trimtab.controllers.flyte.plugins.roles import Pods
from trimtab.controllers.flyte.reports import SYSTEM, Phase, Report
from trimtab.controllers.flyte.task import Task

_FAILED = "TaskFailedWithError"
_UNDER_WAY = {
    "": Report(Phase.QUEUED, "Scheduling"),
    "Initializing": Report(Phase.INITIALIZING, "cluster is creating"),
    "Suspending": Report(Phase.QUEUED, "cluster is about to be suspended"),
    "Suspended": Report(Phase.QUEUED, "cluster is suspended"),
}


class RayPlugin(OperatedPlugin):
    id = "ray"
    kind = RayJob
    max_name_length = 47
    container = ray_job.HEAD

    def manifest(self, pods: Pods) -> JSON:
        return ray_job.manifest(pods, self.settings.plugins.ray)

    def rights(self, attempt: Attempt) -> Iterator[Right]:
        """Those that our `ray` controller asks for too. KubeRay asks for none."""
        settings = self.settings.plugins.ray
        if attempt.custom_as(ray_pb2.RayJob).ray_cluster.enable_autoscaling:
            field = "custom.ray_cluster.enable_autoscaling"
            yield from (Right(field, verb, "pods") for verb in ("get", "list", "watch", "patch"))
            yield from (Right(field, verb, "rayclusters.ray.io") for verb in ("get", "patch"))
        if settings.service_type != "ClusterIP":
            yield Right("plugins.ray.serviceType", "create", "services")
        if settings.enable_ingress:
            yield Right("plugins.ray.enableIngress", "create", "ingresses.networking.k8s.io")

    def is_primary(self, job: View, pod: Pod) -> bool:
        wanted = {"ray.io/node-type": "head", "ray.io/cluster": job.status.get("rayClusterName")}
        return wanted.items() <= pod.labels.items()

    def progress(self, task: Task, job: View) -> Report:
        state, of_ray = job.status.get("jobDeploymentStatus", ""), job.status.get("jobStatus")
        if state in _UNDER_WAY:
            return _UNDER_WAY[state]
        if state == "Running":
            return Report(Phase.RUNNING, f"Ray job is {of_ray}" if of_ray else "")
        if state not in ("Complete", "Failed", "ValidationFailed"):
            return task.as_before()
        has_succeeded = state == "Complete" and of_ray != "STOPPED"
        report = Report(Phase.SUCCESS) if has_succeeded else error_in_files(task) or _failure(job)
        return ended_at(report, job.status.get("endTime"))

    def linked(self, task: Task, report: Report, seen: Seen) -> Report:
        settings, status = self.settings.plugins.ray, seen.job.status
        cluster = status.get("rayClusterName")
        if not cluster:
            return report
        variables = {
            "rayClusterName": cluster,
            "rayJobID": status.get("jobId", ""),
            "podName": f"{cluster}-head",
            **of_period(seen.job.created_at, task.ctx.now),
            **(of_container(seen.primary, self.container) if seen.primary else {}),
        }
        found = links(task, settings.logs, variables)
        dashboard = settings.dashboard_url_template
        if dashboard and status.get("dashboardURL") and status.get("jobStatus") == "RUNNING":
            typed = dashboard.model_copy(update={"link_type": "DASHBOARD"})
            found += from_template(task, typed, variables)
        return served_by(with_links(report, found), seen.primary, self.container, "Ray dashboard")


def _failure(job: View) -> Report:
    reason = job.status.get("reason") or job.status.get("jobStatus", "")
    message = f"Ray job {job.name} failed: [{reason}] {job.status.get('message', '')}"
    if reason == "JobDeploymentStatusTransitionGracePeriodExceeded":
        return Report.failure(_FAILED, message, kind=SYSTEM)
    return Report.failure(_FAILED, message, retryable=False)
