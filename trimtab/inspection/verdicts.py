"""Why one controller is, or is not, reconciling one object. All pure."""

from collections.abc import Iterator
from typing import NamedTuple

from trimtab.inspection.leases import why_barred
from trimtab.inspection.units import duration
from trimtab.kube.codec import JSON
from trimtab.kube.kinds import Key, is_newer
from trimtab.kube.selectors import Selector
from trimtab.store.status import ControllerState, KeyState


class Verdict(NamedTuple):
    state: str
    why: str


class Evidence(NamedTuple):
    key: Key
    body: JSON | None
    exists: bool | None
    """Unknown while the API server is down."""
    paused: bool
    controller: ControllerState
    queue: KeyState
    fleet_running: int


def verdict(evidence: Evidence) -> Verdict:
    """The first that applies: each step assumes that those before it found nothing."""
    queue = evidence.queue
    if queue.running_for is not None:
        return Verdict(
            "running", f"{queue.worker} has been at it for {duration(queue.running_for)}"
        )
    for step in (_not_ours, _held_by_people, _held_by_fleet, _in_queue, _at_rest):
        if found := next(step(evidence), None):
            return found
    return Verdict("idle", "nothing has changed since its last reconcile")


def _not_ours(evidence: Evidence) -> Iterator[Verdict]:
    about, body = evidence.controller.about, evidence.body
    if evidence.exists is False:
        yield Verdict("absent", "there is no such object")
    stream = about.primary_stream(evidence.key.namespace)
    if stream is None:
        watched = sorted({each.namespace for each in about.streams.values() if each.is_primary})
        yield Verdict("unwatched", f"the controller watches only {', '.join(watched)}")
    elif body and not Selector.of(about.streams[stream].selector).matches(body):
        yield Verdict("unwatched", f"its labels do not match {about.streams[stream].selector}")


def _held_by_people(evidence: Evidence) -> Iterator[Verdict]:
    if evidence.paused:
        yield Verdict("paused", "the object is paused, until `trimtab resume`")
    if evidence.controller.paused:
        yield Verdict("paused", "the controller is paused, until `trimtab resume`")


def _held_by_fleet(evidence: Evidence) -> Iterator[Verdict]:
    controller = evidence.controller
    if controller.leader is None:
        yield Verdict("blocked", "no watcher leads the controller, so changes go unseen")
    if controller.standing and not controller.permitted:
        yield Verdict("blocked", why_barred(controller.standing))
    if not controller.synced:
        yield Verdict("blocked", "the watcher has not finished listing; see `trimtab status`")
    if not controller.served:
        yield Verdict("blocked", "no worker with the watcher's code and settings is running")


def _in_queue(evidence: Evidence) -> Iterator[Verdict]:
    controller, queue = evidence.controller, evidence.queue
    due = duration(max(queue.due_in or 0, 0))
    if queue.ahead is not None:
        awaits = "a worker's thread"
        if controller.running >= controller.limit:
            awaits = f"room under the controller's limit of {controller.limit}"
        elif evidence.fleet_running >= controller.fleet_limit:
            awaits = f"room under the fleet's limit of {controller.fleet_limit}"
        yield Verdict("queued", f"it is number {queue.ahead + 1} in line, and waits for {awaits}")
    if queue.hold == "terminal":
        yield Verdict("failed", "only a change, or `trimtab requeue`, makes it run again")
    if queue.hold == "crash":
        yield Verdict("crashed", f"it hung or ended its process, and runs alone in {due}")
    if queue.hold == "backoff":
        yield Verdict("retrying", f"try number {queue.failures + 1} is due in {due}")


def _at_rest(evidence: Evidence) -> Iterator[Verdict]:
    queue, metadata = evidence.queue, (evidence.body or {}).get("metadata")
    if metadata and is_newer(metadata["resourceVersion"], queue.cached_version or ""):
        yield Verdict("unseen", "its latest change has not reached Redis; see `trimtab status`")
    if queue.due_in is not None:
        yield Verdict(
            "delayed", f"it runs again in {duration(max(queue.due_in, 0))}, or on a change"
        )
    if metadata and metadata.get("deletionTimestamp"):
        finalizers = ", ".join(metadata.get("finalizers", [])) or "its grace period"
        yield Verdict("terminating", f"its deletion waits for {finalizers}")
    if queue.ignored:
        yield Verdict("ignored", "the controller's `when` test turns it down")
    if not (metadata or queue.cached_version):
        yield Verdict("absent", "Redis knows no such object")
