"""How a job's submitter is doing, whether it is a Job or a container of the head. All pure."""

from datetime import datetime
from typing import NamedTuple

from trimtab import Job, Pod
from trimtab.controllers.ray import keys
from trimtab.controllers.ray.job.submission import RETRIES
from trimtab.kinds import ContainerStatus


class Submitter(NamedTuple):
    ended_at: datetime | None = None
    failure: str | None = None
    head_is_lost: bool = False
    """A sidecar's job went with its head, which is never made again."""

    @property
    def has_ended(self) -> bool:
        return bool(self.ended_at or self.failure or self.head_is_lost)


def of_job(submitter: Job) -> Submitter:
    if failed := submitter.true_condition("Failed"):
        return Submitter(failure=f"{failed.reason}: {failed.message}")
    if complete := submitter.true_condition("Complete"):
        return Submitter(complete.last_transition_time or submitter.created_at)
    return Submitter()


def of_head(head: Pod | None) -> Submitter | None:
    """The container says whether it restarts: the gate may have changed since it was made."""
    if head is None or head.terminating:
        return Submitter(head_is_lost=True)
    spec = next((each for each in head.spec["containers"] if each["name"] == keys.SUBMITTER), None)
    if spec is None:
        return None
    statuses = head.status.get("containerStatuses", [])
    status = next((each for each in statuses if each["name"] == keys.SUBMITTER), ContainerStatus())
    ending = status.get("state", {}).get("terminated")
    if ending and not ending.get("exitCode"):
        at = ending.get("finishedAt")
        return Submitter(datetime.fromisoformat(at) if at else head.created_at)
    if spec.get("restartPolicy") == "OnFailure":
        restarts = status.get("restartCount", 0)
        return Submitter(failure=f"it restarted {restarts} times" if restarts >= RETRIES else None)
    return Submitter(failure=f"it exited with code {ending['exitCode']}" if ending else None)
