"""What a pod's status says of its task, and whose fault a failure is."""

from dataclasses import replace
from datetime import datetime

from trimtab import Pod
from trimtab.controllers.flyte.reports import OOM, SYSTEM, USER, Phase, Report
from trimtab.controllers.flyte.settings.pods import K8s
from trimtab.kinds import (
    ContainerStateTerminated,
    ContainerStateWaiting,
    ContainerStatus,
    PodCondition,
)

_KILLED = (137, 247)
_NODE_FAILURES = ("Shutdown", "Terminated", "NodeShutdown", "NodeAffinity")
_PASSING_WAITS = ("ContainerCreating", "PodInitializing", "ErrImagePull")
_RUNNING = Report(Phase.RUNNING, version=1)


def pod_report(pod: Pod, primary: str, k8s: K8s, now: datetime) -> Report | None:
    """`None` if its node has not been heard from. `primary` may be empty."""
    match pod.phase:
        case "Pending":
            return _pending(pod, k8s, now)
        case "Running":
            report = _running(pod, primary)
            if report.phase is Phase.SUCCESS and _is_uploading(pod, k8s):
                report = replace(_RUNNING, message="waiting for co-pilot to upload the outputs")
        case "Succeeded":
            report = _out_of_memory(pod) or Report(Phase.SUCCESS)
        case "Failed":
            report = _out_of_memory(pod) or _failed(pod, primary)
        case _:
            return None
    ends = [end["finishedAt"] for end in _ends(pod).values() if end.get("finishedAt")]
    finished_at = datetime.fromisoformat(max(ends)) if ends and report.has_ended else None
    return replace(report, finished_at=finished_at)


def _pending(pod: Pod, k8s: K8s, now: datetime) -> Report:
    report = _starting(pod, k8s, now)
    if report.has_ended or not k8s.pod_pending_timeout:
        return report
    if (now - pod.created_at).total_seconds() < k8s.pod_pending_timeout:
        return report
    message = f"the pod was pending for over {k8s.pod_pending_timeout:g}s. {report.message}"
    return Report.failure("PodPendingTimeout", message.strip(), kind=SYSTEM)


def _starting(pod: Pod, k8s: K8s, now: datetime) -> Report:
    conditions = {each["type"]: each for each in pod.status.get("conditions", [])}
    waits = [each["state"]["waiting"] for each in _statuses(pod) if "waiting" in each["state"]]
    if not waits:
        scheduling = conditions.get("PodScheduled", {})
        if scheduling.get("status") != "False":
            return Report(Phase.QUEUED, "task submitted to K8s")
        return Report(Phase.QUEUED, f"{scheduling.get('reason')}:{scheduling.get('message', '')}")

    ready = conditions.get("Ready", {})
    since = ready.get("lastTransitionTime") or pod.metadata["creationTimestamp"]
    waited = (now - datetime.fromisoformat(since)).total_seconds()
    reports = [_waiting(ready, wait, waited, k8s) for wait in waits]
    return next((each for each in reports if each.has_ended), reports[0])


def _waiting(ready: PodCondition, wait: ContainerStateWaiting, waited: float, k8s: K8s) -> Report:
    reason = wait.get("reason", "")
    code = f"{ready.get('reason', '')}|{reason}"
    message = f"{ready.get('message', '')}|{wait.get('message', '')}"
    graces = {
        "ImagePullBackOff": k8s.image_pull_backoff_grace_period,
        "CreateContainerError": k8s.create_container_error_grace_period,
        "CreateContainerConfigError": k8s.create_container_config_error_grace_period,
        "InvalidImageName": 0,
    }
    patient = Report(Phase.INITIALIZING, f"[{code}]: {message}")
    if reason in _PASSING_WAITS:
        return patient
    if reason not in graces:
        return Report.failure(code, message, kind=SYSTEM)
    if graces[reason] and waited < graces[reason]:
        return replace(patient, look_again_in=graces[reason] - waited)
    if reason == "ImagePullBackOff":
        is_throttled = "429 Too Many Requests" in message
        return Report.failure(code, message, kind=SYSTEM if is_throttled else USER)
    return Report.failure(code, message, retryable=False)


def _running(pod: Pod, primary: str) -> Report:
    ends = _ends(pod)
    if end := ends.get(primary):
        if end.get("reason") == OOM:
            return Report.failure(OOM, _exit_message(primary, end))
        if code := end["exitCode"]:
            kind = SYSTEM if code in _KILLED else USER
            return Report.failure(end.get("reason", ""), _exit_message(primary, end), kind=kind)
        return Report(Phase.SUCCESS)
    exits = [ends.get(each["name"], {}).get("exitCode") for each in pod.spec["containers"]]
    if all(code == 0 for code in exits):
        return _out_of_memory(pod) or Report(Phase.SUCCESS)
    return _RUNNING


def _is_uploading(pod: Pod, k8s: K8s) -> bool:
    names = {each["name"] for each in pod.spec.get("initContainers", [])}
    return k8s.co_pilot.uploader in names - _ends(pod).keys()


def _out_of_memory(pod: Pod) -> Report | None:
    for name, end in _ends(pod).items():
        if end.get("reason") == OOM:
            return Report.failure(OOM, _exit_message(name, end))
    return None


def _failed(pod: Pod, primary: str) -> Report:
    reason = pod.status.get("reason", "")
    failures = {name: end for name, end in _ends(pod).items() if end["exitCode"]}
    exits = (_exit_message(name, end) for name, end in failures.items())
    message = "\n".join(filter(None, [pod.status.get("message"), *exits])) or "the pod failed"
    killed = [name for name, end in failures.items() if end["exitCode"] in _KILLED]
    if reason in _NODE_FAILURES or primary in killed:
        return Report.failure("Interrupted", message, kind=SYSTEM)
    if killed or reason:
        return Report.failure("Interrupted" if killed else reason, message)
    for end in failures.values():
        if 0 < end["exitCode"] < 128:
            return Report.failure(end.get("reason") or "ContainerFailed", message)
    return Report.failure("Interrupted", message, kind=SYSTEM)


def _statuses(pod: Pod) -> list[ContainerStatus]:
    lists = pod.status.get("initContainerStatuses", []), pod.status.get("containerStatuses", [])
    return [{"state": {}, **each} for statuses in lists for each in statuses]


def _ends(pod: Pod) -> dict[str, ContainerStateTerminated]:
    states = ((each["name"], each["state"]) for each in _statuses(pod))
    return {name: state["terminated"] for name, state in states if "terminated" in state}


def _exit_message(container: str, end: ContainerStateTerminated) -> str:
    summary = f"[{container}] terminated with exit code ({end['exitCode']})."
    last_words = f" Message:\n{end['message']}" if end.get("message") else ""
    return f"{summary} Reason [{end.get('reason', '')}].{last_words}"
