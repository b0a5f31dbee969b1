"""`pytorch`, `tensorflow` and `mpi`: each attempt is one job of Kubeflow's training operator."""

from collections.abc import Iterator
from itertools import islice
from typing import ClassVar

from trimtab import JSON, Pod, View
from trimtab.controllers.flyte.attempt import Attempt
from trimtab.controllers.flyte.errors import PluginError
from trimtab.controllers.flyte.kinds import MPIJob, PyTorchJob, TFJob
from trimtab.controllers.flyte.logs.links import of_pods, with_links
from trimtab.controllers.flyte.plugins import kubeflow_jobs
from trimtab.controllers.flyte.plugins.operated import FAILED, OperatedPlugin, Right, Seen, ended_at
from trimtab.controllers.flyte.plugins.roles import Pods
from trimtab.controllers.flyte.pods.logs import MAX_LOGGED_PODS
from trimtab.controllers.flyte.reports import Phase, Report
from trimtab.controllers.flyte.task import Task


class KubeflowPlugin(OperatedPlugin):
    max_name_length = 63 - len("-worker-0")
    replicas_field: ClassVar[str]
    primary_roles: ClassVar[tuple[str, ...]]
    """The first of these that the job has holds the pod that decides its outcome."""

    def is_primary(self, job: View, pod: Pod) -> bool:
        roles = (each for each in self.primary_roles if each in job.spec[self.replicas_field])
        return pod.name == _pod_name(job, next(roles, ""), 0)

    def progress(self, task: Task, job: View) -> Report:
        conditions = job.status.get("conditions") or []
        holding = {each["type"]: each for each in conditions if each["status"] == "True"}
        if failure := holding.get("Failed"):
            message = f"Job failed: {failure.get('reason', '')} - {failure.get('message', '')}"
            return ended_at(Report.failure(FAILED, message), job.status.get("completionTime"))
        if "Succeeded" in holding:
            return ended_at(Report(Phase.SUCCESS), job.status.get("completionTime"))
        if "Suspended" in holding:
            return Report(Phase.QUEUED, "job is suspended")
        if "Running" in holding or "Restarting" in holding:
            return Report(Phase.RUNNING)
        timeout = self.settings.plugins.kf_operator.timeout
        is_late = (task.ctx.now - job.created_at).total_seconds() > timeout
        if is_late and not job.status.get("startTime") and "Suspended" not in _types(conditions):
            subject = f"{job.kind.name} {job.name}"
            raise PluginError(f"Kubeflow's operator has not started {subject} in {timeout:g}s")
        return Report(Phase.QUEUED, "JobCreated")

    def linked(self, task: Task, report: Report, seen: Seen) -> Report:
        """The pods' names are known beforehand, and stay of use once the pods are cleaned up."""
        job, by_name = seen.job, {each.name: each for each in seen.pods}
        names = (
            _pod_name(job, role, index)
            for role, spec in job.spec[self.replicas_field].items()
            for index in range(spec.get("replicas", 1))
        )
        pods = {
            name.removeprefix(f"{job.name}-"): by_name.get(name, name)
            for name in islice(names, MAX_LOGGED_PODS)
        }
        return with_links(report, of_pods(task, pods, self.container, job.created_at, task.ctx.now))


class PyTorchPlugin(KubeflowPlugin):
    id = container = "pytorch"
    kind = PyTorchJob
    replicas_field = "pytorchReplicaSpecs"
    primary_roles = ("Master", "Worker")

    def manifest(self, pods: Pods) -> JSON:
        return kubeflow_jobs.pytorch(pods)


class TensorFlowPlugin(KubeflowPlugin):
    id = container = "tensorflow"
    kind = TFJob
    replicas_field = "tfReplicaSpecs"
    primary_roles = ("Chief", "Worker")

    def manifest(self, pods: Pods) -> JSON:
        return kubeflow_jobs.tensorflow(pods)


class MPIPlugin(KubeflowPlugin):
    id = container = "mpi"
    kind = MPIJob
    replicas_field = "mpiReplicaSpecs"
    primary_roles = ("Launcher",)

    def manifest(self, pods: Pods) -> JSON:
        return kubeflow_jobs.mpi(pods)

    def rights(self, attempt: Attempt) -> Iterator[Right]:
        """The operator gives the launcher a Role, to read pods and run commands in the workers."""
        yield Right("an MPI task", "create", MPIJob.kind.resource)


def _pod_name(job: View, role: str, index: int) -> str:
    return f"{job.name}-launcher" if role == "Launcher" else f"{job.name}-{role.lower()}-{index}"


def _types(conditions: list[JSON]) -> set[str]:
    """A job that was suspended has no start time until a moment after it is resumed."""
    return {each["type"] for each in conditions}
