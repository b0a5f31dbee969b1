"""A pod's status from the state of its containers, and when one is restarted. Pure."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from trimtab.kube.builtin import Pod
from trimtab.kube.codec import JSON
from trimtab.kube.conditions import timestamp
from trimtab.sandbox.pods.addresses import NODE
from trimtab.sandbox.pods.settings import containers_of, is_sidecar, listed_in

MAX_BACKOFF_SECONDS = 300
_NEVER_SEEN = {
    "exitCode": 137,
    "reason": "ContainerStatusUnknown",
    "message": "The container could not be located when the pod was terminated",
}


@dataclass(frozen=True)
class ContainerState:
    waiting: JSON | None = None
    running: JSON | None = None
    terminated: JSON | None = None
    previous: JSON | None = None
    """How the run before ended."""
    id: str = ""
    restarts: int = 0
    started: bool = False
    ready: bool = False

    @property
    def succeeded(self) -> bool:
        return self.terminated is not None and self.terminated["exitCode"] == 0


@dataclass(frozen=True)
class PodState:
    began: datetime
    containers: Mapping[str, ContainerState] = field(default_factory=dict)
    address: str = ""
    initialized: bool = False
    over: bool = False
    """Nothing runs, and nothing will."""
    failure: tuple[str, str] | None = None
    """The reason and message of a failure that is not a container's."""


def restarts(policy: str, exit_code: int) -> bool:
    return policy == "Always" or (policy == "OnFailure" and exit_code != 0)


def backoff(earlier_exits: int, first: float) -> float:
    """The first restart is at once."""
    return min(first * 2.0 ** min(earlier_exits - 1, 30), MAX_BACKOFF_SECONDS) * (earlier_exits > 0)


def status_of(pod: Pod, state: PodState, now: datetime) -> JSON:
    """The fields of the status that are the node's."""
    of = {c["name"]: state.containers.get(c["name"], ContainerState()) for c in containers_of(pod)}
    initializers, mains = listed_in(pod, "initContainers"), listed_in(pod, "containers")
    status = {
        "phase": _phase(state, [of[each["name"]] for each in mains]),
        "startTime": timestamp(state.began),
        "hostIP": NODE,
        "hostIPs": [{"ip": NODE}],
        "containerStatuses": [_container(pod, each, of[each["name"]], state) for each in mains],
    }
    if initializers:
        status["initContainerStatuses"] = [
            _container(pod, each, of[each["name"]], state) for each in initializers
        ]
    if state.address:
        status |= {"podIP": state.address, "podIPs": [{"ip": state.address}]}
    if state.failure:
        status["reason"], status["message"] = state.failure
    return status | {"conditions": _conditions(pod, state, of, str(status["phase"]), now)}


def _phase(state: PodState, mains: Sequence[ContainerState]) -> str:
    if state.over:
        well = not state.failure and all(each.succeeded for each in mains)
        return "Succeeded" if well else "Failed"
    have_run = all(each.running or each.terminated or each.previous for each in mains)
    return "Running" if have_run else "Pending"


def _container(pod: Pod, spec: JSON, own: ContainerState, state: PodState) -> JSON:
    initializers = listed_in(pod, "initContainers")
    previous = own.previous
    if own.running:
        current = {"running": own.running}
    elif own.terminated:
        current = {"terminated": own.terminated}
    elif state.over and previous:
        current, previous = {"terminated": previous}, None
    elif state.over and (state.initialized or pod.terminating):
        current = {"terminated": _NEVER_SEEN}
    else:
        default = "PodInitializing" if initializers else "ContainerCreating"
        current = {"waiting": own.waiting or {"reason": default}}
    one_off = spec in initializers and not is_sidecar(spec)
    return {
        "name": spec["name"],
        "image": spec["image"],
        "imageID": "",
        "state": current,
        "lastState": {"terminated": previous} if previous else {},
        "restartCount": own.restarts,
        "started": own.started,
        "ready": own.succeeded if one_off else own.ready,
    } | ({"containerID": own.id} if own.id else {})


def _conditions(
    pod: Pod, state: PodState, of: Mapping[str, ContainerState], phase: str, now: datetime
) -> list[JSON]:
    existing: JSON = {each["type"]: each for each in pod.status.get("conditions") or []}
    initializers = listed_in(pod, "initContainers")
    incomplete = [
        each["name"]
        for each in initializers
        if not (state.initialized or of[each["name"]].succeeded)
        and not (is_sidecar(each) and of[each["name"]].started)
    ]
    lasting = [*filter(is_sidecar, initializers), *listed_in(pod, "containers")]
    unready = [each["name"] for each in lasting if not of[each["name"]].ready]
    gates = [each["conditionType"] for each in pod.spec.get("readinessGates", [])]
    closed = [gate for gate in gates if existing.get(gate, {}).get("status") != "True"]

    ready = _unless(unready, "ContainersNotReady", "containers with unready status")
    if state.over:
        ready = {"status": "False", "reason": "PodFailed" if phase == "Failed" else "PodCompleted"}
    gated = _unless(closed, "ReadinessGatesNotReady", "readiness gates that are not True")
    ours = {
        "PodReadyToStartContainers": {"status": str(bool(state.address and not state.over))},
        "Initialized": _unless(
            incomplete, "ContainersNotInitialized", "containers with incomplete status"
        ),
        "ContainersReady": ready,
        "Ready": gated if ready["status"] == "True" else ready,
    }
    for type, condition in ours.items():
        old = existing.get(type, {})
        since = old.get("lastTransitionTime") if old.get("status") == condition["status"] else None
        times = {"lastProbeTime": None, "lastTransitionTime": since or timestamp(now)}
        existing[type] = {"type": type, **condition, **times}
    return list(existing.values())


def _unless(names: Sequence[str], reason: str, what: str) -> JSON:
    if not names:
        return {"status": "True"}
    return {"status": "False", "reason": reason, "message": f"{what}: [{' '.join(names)}]"}


def lost(pod: Pod, now: datetime) -> PodState:
    """Of a pod that an earlier node process ran: its processes and volumes went with that."""
    reported: list[Any] = [
        *pod.status.get("initContainerStatuses", []),
        *pod.status["containerStatuses"],
    ]
    return PodState(
        began=datetime.fromisoformat(pod.status.get("startTime") or timestamp(now)),
        containers={
            each["name"]: ContainerState(
                terminated=each["state"].get("terminated") or _NEVER_SEEN,
                restarts=each["restartCount"],
            )
            for each in reported
        },
        initialized=True,
        over=True,
        failure=("Terminated", "Pod was terminated because the node restarted."),
    )
