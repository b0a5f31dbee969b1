"""What a simulated pod does next. Pure: nothing is ever run."""

import hashlib
import ipaddress
from collections.abc import Mapping
from datetime import datetime
from typing import NamedTuple

from trimtab.kube.builtin import Container, Pod, PodCondition
from trimtab.kube.codec import JSON
from trimtab.kube.conditions import timestamp
from trimtab.kube.objects import controlling_owner

EXIT_CODE = "trimtab/exit-code"
RUN_SECONDS = "trimtab/run-seconds"
MANUAL = "trimtab/manual"

JOB_POD_SECONDS = 2.0
HALF_DELETED_SECONDS = 3.0
KILLED = 137
_POD_NETWORK = ipaddress.ip_network("10.128.0.0/9")
_READINESS = ("Ready", "ContainersReady")


class Step(NamedTuple):
    status: JSON | None = None
    """To merge into the pod's."""
    remove: bool = False
    look_again_in: float | None = None


class BadAnnotation(ValueError):
    pass


def next_step(pod: Pod, defaults: Mapping[str, str], now: datetime) -> Step:
    """`defaults` are the namespace's annotations, which the pod's own override."""
    script = {**defaults, **pod.annotations}
    manual = script.get(MANUAL) == "true"
    if pod.terminating:
        if not (pod.finished or manual):
            return Step(_finished(pod, KILLED, now))
        return _removal(pod, now)
    if pod.finished or manual:
        return Step()
    if pod.phase != "Running":
        return Step(_running(pod, now, restarts=0))

    duration = _duration(pod, script)
    if duration is None:
        return Step()
    container = (pod.status.get("containerStatuses") or [{}])[0]
    since = container.get("state", {}).get("running", {}).get("startedAt")
    started = datetime.fromisoformat(since) if since else pod.created_at
    restarts = container.get("restartCount", 0)
    policy = pod.spec.get("restartPolicy", "Always")
    exit_code = int(_number(script, EXIT_CODE, at_most=255) or 0)
    will_restart = policy == "Always" or (policy == "OnFailure" and exit_code != 0)
    # A kubelet backs off between restarts. Without a floor they would come in a tight loop.
    remaining = max(duration, 1 if restarts else 0) - (now - started).total_seconds()
    if remaining > 0:
        return Step(look_again_in=remaining)
    return Step(
        _running(pod, now, restarts + 1) if will_restart else _finished(pod, exit_code, now)
    )


def _removal(pod: Pod, now: datetime) -> Step:
    """Deleting without grace takes the API server two writes, and admission may fail the second."""
    if pod.metadata.get("deletionGracePeriodSeconds") != 0:
        return Step(remove=True)
    if pod.finalizers:
        return Step()
    since = datetime.fromisoformat(pod.metadata["deletionTimestamp"])
    left = HALF_DELETED_SECONDS - (now - since).total_seconds()
    return Step(look_again_in=left) if left > 0 else Step(remove=True)


def _duration(pod: Pod, script: Mapping[str, str]) -> float | None:
    seconds = _number(script, RUN_SECONDS, at_most=1e9)
    if seconds is not None:
        return seconds
    owner = controlling_owner(pod.metadata)
    ends = EXIT_CODE in script or (owner and owner["kind"] == "Job")
    return JOB_POD_SECONDS if ends else None


def _number(script: Mapping[str, str], name: str, at_most: float) -> float | None:
    try:
        if name not in script:
            return None
        if 0 <= float(script[name]) <= at_most:
            return float(script[name])
    except ValueError:
        pass
    raise BadAnnotation(f"annotation {name} must be a number from 0 to {at_most:.0f}")


def _running(pod: Pod, now: datetime, restarts: int) -> JSON:
    running = {"running": {"startedAt": timestamp(now)}}
    offset = int.from_bytes(hashlib.sha256(pod.uid.encode()).digest()[:4])
    address = str(_POD_NETWORK[offset % _POD_NETWORK.num_addresses])
    initializers = [
        _container(each, running if each.get("restartPolicy") == "Always" else _exited(0, now), 0)
        for each in pod.spec.get("initContainers", [])
    ]
    return {
        "phase": "Running",
        "startTime": pod.status.get("startTime") or timestamp(now),
        "podIP": address,
        "podIPs": [{"ip": address}],
        "conditions": _conditions(pod, dict.fromkeys(("Initialized", *_READINESS), "True"), now),
        "initContainerStatuses": initializers,
        "containerStatuses": [
            _container(each, running, restarts) for each in pod.spec["containers"]
        ],
    }


def _finished(pod: Pod, exit_code: int, now: datetime) -> JSON:
    restarts = (pod.status.get("containerStatuses") or [{}])[0].get("restartCount", 0)
    exited = _exited(exit_code, now)
    return {
        "phase": "Failed" if exit_code else "Succeeded",
        "conditions": _conditions(pod, dict.fromkeys(_READINESS, "False"), now),
        "initContainerStatuses": [
            _container(each, _exited(0, now), 0) for each in pod.spec.get("initContainers", [])
        ],
        "containerStatuses": [
            _container(each, exited, restarts) for each in pod.spec["containers"]
        ],
    }


def _exited(exit_code: int, now: datetime) -> JSON:
    reason = "Error" if exit_code else "Completed"
    return {"terminated": {"exitCode": exit_code, "reason": reason, "finishedAt": timestamp(now)}}


def _container(spec: Container, state: JSON, restarts: int) -> JSON:
    running = "running" in state
    return {
        "name": spec["name"],
        "image": spec.get("image", ""),
        "imageID": "",
        "ready": running,
        "started": running,
        "restartCount": restarts,
        "state": state,
    }


def _conditions(pod: Pod, statuses: Mapping[str, str], now: datetime) -> list[PodCondition]:
    existing = pod.status.get("conditions") or []
    kept = [
        each for each in existing if statuses.get(each["type"], each["status"]) == each["status"]
    ]
    added: list[PodCondition] = [
        {"type": type, "status": status, "lastTransitionTime": timestamp(now)}
        for type, status in statuses.items()
        if all(each["type"] != type for each in kept)
    ]
    return kept + added
