"""`clustered-task`: each attempt is one JobSet, of workers that find each other by DNS."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

from flyteidl2.plugins.clustered_pb2 import C10D, ClusteredTaskSpec

from trimtab import JSON, Pod
from trimtab.controllers.flyte import keys
from trimtab.controllers.flyte.attempt import Attempt
from trimtab.controllers.flyte.controller import by_jobset
from trimtab.controllers.flyte.encoding import label_value
from trimtab.controllers.flyte.errors import BadTask
from trimtab.controllers.flyte.kinds import JobSet
from trimtab.controllers.flyte.logs.links import of_pods, with_links
from trimtab.controllers.flyte.plugins.child import ChildPlugin, service_name
from trimtab.controllers.flyte.pods.containers import from_field, with_variables
from trimtab.controllers.flyte.pods.logs import MAX_LOGGED_PODS, log_context
from trimtab.controllers.flyte.pods.manifest import pod_for
from trimtab.controllers.flyte.pods.status import pod_report
from trimtab.controllers.flyte.reports import SYSTEM, Phase, Report
from trimtab.controllers.flyte.secrets.delivery import give_secrets
from trimtab.controllers.flyte.task import Task
from trimtab.kinds import EnvVar

MAX_REPLICAS = 100_000
MAX_NAME_LENGTH = 41
"""What leaves room for the suffix of the last worker's pod."""
_WORKERS, _PRIMARY = "workers", "flyte.org/primary-container"


class ClusteredPlugin(ChildPlugin[JobSet]):
    id = "clustered-task"
    kind = JobSet

    def name_of(self, task: Task) -> str:
        return service_name(task.name, MAX_NAME_LENGTH)

    def build(self, task: Task, base: JSON) -> JSON:
        task_spec, k8s = _task_spec_of(task), self.settings.plugins.k8s
        pod, primary = pod_for(task, base, lambda: task.inputs)
        pod["spec"] = {"subdomain": self.name_of(task)} | pod["spec"] | {"restartPolicy": "Never"}
        for container in pod["spec"]["containers"]:
            if container["name"] == primary:
                container["env"] = with_variables(container["env"], _rendezvous(task_spec))
        give_secrets(task, pod, task.ctx)
        execution = {"flyte.org/execution": label_value(task.action.spec.run_name)}
        marks = {"flyte.org/task-type": self.id, _PRIMARY: primary}
        metadata = {
            "labels": k8s.default_labels | execution | task.labels,
            "annotations": k8s.default_annotations | marks | task.annotations,
        }
        return {"metadata": metadata, "spec": _spec(task_spec, pod)}

    def report_on(self, task: Task, child: JobSet) -> Report:
        workers = task.ctx.find(by_jobset, child.name)
        if not workers and _relies_on_a_webhook(task, child):
            problem = "the JobSet's pods would need a webhook to give them their secrets"
            return Report.failure("SecretsNotGiven", problem, kind=SYSTEM)
        first = _rank_zero(child, workers)
        primary = child.annotations.get(_PRIMARY, "")
        k8s, now = self.settings.plugins.k8s, task.ctx.now
        of_first = pod_report(first, primary, k8s, now) if first else None
        report = _outcome(task, child, of_first) or _progress(task, child, first, of_first)
        shown = sorted(workers, key=lambda pod: pod is not first)[:MAX_LOGGED_PODS]
        found = of_pods(task, _by_rank(child, workers), primary, child.created_at, now)
        return with_links(replace(report, log_context=log_context(shown, primary)), found)


def _task_spec_of(attempt: Attempt) -> ClusteredTaskSpec:
    task_spec = attempt.custom_as(ClusteredTaskSpec)
    if not 1 <= task_spec.replicas <= MAX_REPLICAS:
        raise BadTask(f"custom.replicas: must be from 1 to {MAX_REPLICAS}")
    if task_spec.nproc_per_node < 1:
        raise BadTask("custom.nproc_per_node: must be at least 1")
    if task_spec.failure_policy.max_restarts < 0:
        raise BadTask("custom.failure_policy.max_restarts: must not be negative")
    if task_spec.ttl_seconds_after_finished.value >= 2**31:
        raise BadTask("custom.ttl_seconds_after_finished: must be below 2147483648")
    return task_spec


def _rendezvous(task_spec: ClusteredTaskSpec) -> list[EnvVar]:
    values = {
        "NNODES": task_spec.replicas,
        "NPROC_PER_NODE": task_spec.nproc_per_node,
        "MASTER_PORT": 29500,
        "RDZV_BACKEND": "c10d" if task_spec.runtime.torchrun.rdzv_backend == C10D else "static",
        "JOBSET_MAX_RESTARTS": task_spec.failure_policy.max_restarts,
    }
    return [
        *(EnvVar(name=name, value=str(value)) for name, value in values.items()),
        from_field("POD_NAMESPACE", "metadata.namespace"),
        from_field("JOBSET_NAME", f"metadata.labels['{keys.JOBSET_NAME}']"),
        from_field("JOBSET_RESTART_ATTEMPT", f"metadata.annotations['{keys.JOBSET_RESTARTS}']"),
    ]


def _spec(task_spec: ClusteredTaskSpec, pod: JSON) -> JSON:
    job = {
        "completionMode": "Indexed",
        "parallelism": task_spec.replicas,
        "completions": task_spec.replicas,
        "backoffLimit": 0,
        "template": pod,
    }
    spec: JSON = {
        "network": {"enableDNSHostnames": True},
        "successPolicy": {"operator": "All"},
        "replicatedJobs": [{"name": _WORKERS, "replicas": 1, "template": {"spec": job}}],
    }
    if restarts := task_spec.failure_policy.max_restarts:
        spec["failurePolicy"] = {"maxRestarts": restarts}
    if task_spec.HasField("ttl_seconds_after_finished"):
        spec["ttlSecondsAfterFinished"] = task_spec.ttl_seconds_after_finished.value
    return spec


def _relies_on_a_webhook(attempt: Attempt, jobset: JobSet) -> bool:
    """As one that Flyte's executor or an earlier release made. Its new pods would be refused."""
    if not attempt.template.security_context.secrets or _holding(jobset, "Completed", "Failed"):
        return False
    pod = jobset.spec["replicatedJobs"][0]["template"]["spec"]["template"]
    return keys.SECRETS_GIVEN not in pod.get("metadata", {}).get("annotations", {})


def _rank_zero(jobset: JobSet, pods: Sequence[Pod]) -> Pod | None:
    ranked = (pod for pod in pods if pod.name.startswith(f"{jobset.name}-{_WORKERS}-0-0"))
    return max(ranked, key=lambda pod: (not pod.finished, pod.created_at, pod.name), default=None)


def _by_rank(jobset: JobSet, pods: Sequence[Pod]) -> dict[str, Pod | str]:
    """A rank that has no pod gets the start of its pod's name."""
    newest = {pod.name.rpartition("-")[0]: pod for pod in sorted(pods, key=lambda p: p.created_at)}
    count = jobset.spec["replicatedJobs"][0]["template"]["spec"].get("parallelism", 1)
    starts = (f"{jobset.name}-{_WORKERS}-0-{rank}" for rank in range(min(count, MAX_LOGGED_PODS)))
    return {f"rank-{rank}": newest.get(start, start) for rank, start in enumerate(starts)}


def _holding(jobset: JobSet, *types: str) -> JSON | None:
    conditions = jobset.status.get("conditions") or []
    return next((c for c in conditions if c["type"] in types and c["status"] == "True"), None)


def _outcome(attempt: Attempt, jobset: JobSet, of_first: Report | None) -> Report | None:
    ending = _holding(jobset, "Completed", "Failed")
    if ending is None:
        return None
    was_interrupted = of_first is not None and of_first.blames_system
    if ending["type"] == "Completed":
        report = Report(Phase.SUCCESS)
    elif was_interrupted and _task_spec_of(attempt).failure_policy.restart_on_host_maintenance:
        report = Report.failure("HostMaintenance", "rank 0 lost its host", kind=SYSTEM)
    else:
        report = Report.failure(ending.get("reason", ""), ending.get("message", ""))
    return replace(report, finished_at=datetime.fromisoformat(ending["lastTransitionTime"]))


def _progress(task: Task, jobset: JobSet, first: Pod | None, of_first: Report | None) -> Report:
    restarts = jobset.status.get("restarts", 0)
    counts: JSON = next(iter(jobset.status.get("replicatedJobsStatus") or []), {})
    is_restarting = _holding(jobset, "RestartingJobSet") is not None
    allowed = jobset.spec.get("failurePolicy", {}).get("maxRestarts", 0)
    is_lost = counts.get("failed") and restarts >= allowed and not is_restarting
    is_decisive = first and (first.phase == "Pending" or (first.phase == "Failed" and is_lost))
    if is_decisive and of_first and of_first.error:
        return of_first
    has_started = any(counts.get(each) for each in ("active", "ready", "succeeded", "failed"))
    if is_restarting:
        return Report(Phase.RUNNING, f"restart in progress (attempt {restarts})")
    if has_started or restarts or task.state.running_since:
        return Report(Phase.RUNNING, f"running (restart attempt {restarts})")
    return Report(Phase.INITIALIZING, "pods scheduling / DNS resolving")
