"""What Kubernetes' own controllers and the sandbox's node are still about to do. Pure."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime

from trimtab.kube.builtin import Job, Pod
from trimtab.kube.codec import JSON
from trimtab.kube.kinds import Kind
from trimtab.kube.objects import controlling_owner
from trimtab.sandbox.simulation import BadAnnotation, next_step
from trimtab.testing.watcher import Place

SOON_SECONDS = 10
_KUBERNETES_FINALIZERS = {
    "foregroundDeletion",
    "orphan",
    "kubernetes.io/pvc-protection",
    "batch.kubernetes.io/job-tracking",
}

Seen = Mapping[Place, Sequence[JSON]]
Scripts = Mapping[str, str] | None
"""The annotations of the test's namespace. None if pods are not simulated."""


def runs_pods(kind: Kind) -> bool:
    return kind.group in ("apps", "batch") or kind == Pod.kind


def in_motion(seen: Seen, pod_scripts: Scripts) -> Iterator[str]:
    for (kind, namespace), bodies in seen.items():
        pods = [Pod.from_json(body) for body in seen.get((Pod.kind, namespace), [])]
        for body in bodies:
            if _moves(kind, body, pods, pod_scripts):
                yield f"{kind.name}/{body['metadata']['name']}"


def orphans(seen: Seen) -> Iterator[tuple[Kind, JSON]]:
    """Objects none of whose owners was seen. Lists are not atomic, so ask before believing it."""
    uids = {body["metadata"]["uid"] for bodies in seen.values() for body in bodies}
    for (kind, _), bodies in seen.items():
        for body in bodies:
            owners = {each["uid"] for each in body["metadata"].get("ownerReferences") or []}
            if owners and owners.isdisjoint(uids) and "deletionTimestamp" not in body["metadata"]:
                yield kind, body


def _moves(kind: Kind, body: JSON, pods: Sequence[Pod], scripts: Scripts) -> bool:
    metadata = body["metadata"]
    terminating = "deletionTimestamp" in metadata
    if terminating and _KUBERNETES_FINALIZERS.intersection(metadata.get("finalizers") or []):
        return True
    if kind == Pod.kind:
        return _pod_moves(Pod.from_json(body), scripts)
    if terminating:
        return False
    if kind == Job.kind:
        return _job_lags(Job.from_json(body), pods)
    if kind.group == "apps" and "replicas" in body.get("spec", {}):
        return _replicas_lag(body, pods)
    return False


def _pod_moves(pod: Pod, scripts: Scripts) -> bool:
    if pod.finished and _KUBERNETES_FINALIZERS.intersection(pod.finalizers):
        return True
    if not pod.node_name:
        is_for_us = pod.spec.get("schedulerName") == "default-scheduler"
        return is_for_us and not (pod.finished or pod.status.get("conditions"))
    if any(each["restartCount"] for each in pod.status.get("containerStatuses") or []):
        return pod.terminating  # Otherwise it may restart for ever.
    if scripts is None:
        return pod.terminating or not (pod.finished or _is_ready(pod))
    with suppress(BadAnnotation):
        step = next_step(pod, scripts, datetime.now(UTC))
        return bool(step.status or step.remove or 0 < (step.look_again_in or 0) < SOON_SECONDS)
    return False


def _job_lags(job: Job, pods: Sequence[Pod]) -> bool:
    is_foreign = job.spec.get("managedBy") not in (None, "kubernetes.io/job-controller")
    if is_foreign or job.true_condition("Complete") or job.true_condition("Failed"):
        return False
    if job.suspended != bool(job.true_condition("Suspended")):
        return True
    live = [pod for pod in pods if pod.owner_uid == job.uid and _is_live(pod)]
    remaining = job.parallelism if job.completions is None else job.completions - job.succeeded
    wanted = 0 if job.suspended else min(job.parallelism, remaining)
    ready = sum(map(_is_ready, live))
    if (len(live), job.active, job.ready) != (wanted, wanted, ready):
        return True
    return remaining == 0 or bool(job.status.get("terminating"))


def _replicas_lag(body: JSON, pods: Sequence[Pod]) -> bool:
    spec, status = body["spec"], body.get("status", {})
    labels = spec["template"]["metadata"].get("labels", {}).items()
    live = [
        pod
        for pod in pods
        if labels <= pod.labels.items() and controlling_owner(pod.metadata) and _is_live(pod)
    ]
    ready = min(sum(map(_is_ready, live)), spec["replicas"])
    return bool(
        status.get("observedGeneration") != body["metadata"]["generation"]
        or status.get("replicas", 0) != spec["replicas"]
        or status.get("updatedReplicas", spec["replicas"]) != spec["replicas"]
        or status.get("readyReplicas", 0) != ready
    )


def _is_live(pod: Pod) -> bool:
    return not (pod.finished or pod.terminating)


def _is_ready(pod: Pod) -> bool:
    conditions = pod.status.get("conditions") or []
    return any(each["type"] == "Ready" and each["status"] == "True" for each in conditions)
