"""One object's story. These models are the format of `trimtab explain -o json`."""

from collections.abc import Iterator, Sequence
from functools import cache, partial
from typing import NamedTuple

from pydantic import BaseModel

from trimtab.engine.explanations import note_on
from trimtab.errors import NotFound
from trimtab.inspection.causes import clarified
from trimtab.inspection.connections import Connections
from trimtab.inspection.failures import rewritten_in
from trimtab.inspection.leases import why_barred
from trimtab.inspection.limits import place_in_line
from trimtab.inspection.targets import Target
from trimtab.inspection.units import duration
from trimtab.kube.codec import JSON
from trimtab.kube.kinds import Key, Kind, is_newer
from trimtab.kube.objects import controlling_owner
from trimtab.kube.selectors import Selector
from trimtab.store.history import Pass
from trimtab.store.limit_status import Awaited, awaited_by
from trimtab.store.shared import shared
from trimtab.store.status import ControllerState, KeyState

_METADATA = "application/json;g=meta.k8s.io;v=v1;as=PartialObjectMetadata"


class Verdict(NamedTuple):
    state: str
    why: str


class Account(BaseModel):
    controller: str
    state: str
    why: str
    stuck: str | None
    """What the controller's own test found, at its last run."""
    note: str | None
    """What the controller last had to say of the object, such as why it waits."""
    awaits: Awaited | None = None
    """The limit on outside calls that it is in line for."""
    rewrites: str | None = None
    """In a hot loop, `KIND NS/NAME FIELD`. Empty if the history does not tell."""
    reconciles: Sequence[Pass]
    """Newest first."""


class Explanation(BaseModel):
    kind: str
    namespace: str
    name: str
    exists: bool | None
    paused: bool | None
    owner: str | None
    problems: list[str]
    controllers: list[Account]


def explain(connections: Connections, target: Target) -> Explanation:
    body = connections.api.get(target.kind, target.key) if connections.api_server.ok else None
    exists = body is not None if connections.api_server.ok else None
    paused = body is not None and connections.pauses().holds(body)
    accounts = [
        _account(connections, target, name, body, exists, paused)
        for name in target.controllers(connections)
    ]
    if exists is False and not any(account.reconciles for account in accounts):
        raise NotFound(f"{target} not found", 404)
    owner = controlling_owner(body["metadata"]) if body else None
    return Explanation(
        kind=target.kind.name,
        namespace=target.key.namespace,
        name=target.key.name,
        exists=exists,
        paused=paused if body else None,
        owner=f"{owner['kind'].lower()}/{owner['name']}" if owner else None,
        problems=[*connections.broken_layers(), *_unattended(connections, target, accounts)],
        controllers=accounts,
    )


def _account(
    connections: Connections,
    target: Target,
    name: str,
    body: JSON | None,
    exists: bool | None,
    paused: bool,
) -> Account:
    states = connections.fleet.controllers
    queue = connections.maintenance.examine(name, states[name].about, target.key)
    running = sum(state.running for state in states.values())
    awaited = awaited_by(connections.store, name, target.key)
    evidence = Evidence(target.key, body, exists, paused, states[name], queue, running, awaited)
    state, why = verdict(evidence)
    read = cache(partial(_read, connections))
    return Account(
        controller=name,
        state=state,
        why=why,
        stuck=connections.maintenance.judged_stuck(name).get(target.key),
        note=note_on(name, target.key, partial(shared, connections.store, states[name].about.root)),
        awaits=awaited,
        rewrites=rewritten_in(queue.passes) if queue.is_looping else None,
        reconciles=[clarified(each, states[name].about, body, read) for each in queue.passes],
    )


def _read(connections: Connections, kind: Kind, key: Key) -> JSON | None:
    """Only the metadata, for the object may be a Secret."""
    if not connections.api_server.ok:
        return None
    return connections.api.request("GET", kind.path(*key), accept=_METADATA)


def _unattended(connections: Connections, target: Target, accounts: list[Account]) -> list[str]:
    if accounts or not connections.redis.ok:
        return []
    return [f"No controller that has a watcher on this Redis reconciles {target.kind.resource}."]


class Evidence(NamedTuple):
    key: Key
    body: JSON | None
    exists: bool | None
    """Unknown while the API server is down."""
    paused: bool
    controller: ControllerState
    queue: KeyState
    fleet_running: int
    awaited: Awaited | None = None


def verdict(evidence: Evidence) -> Verdict:
    """The first that applies: each step assumes that those before it found nothing."""
    queue = evidence.queue
    if queue.running_for is not None:
        why = f"{queue.worker} has been at it for {duration(queue.running_for)}"
        waits = f", and {place_in_line(evidence.awaited)}" if evidence.awaited else ""
        return Verdict("running", why + waits)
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
    if queue.hold == "limit":
        yield Verdict("waiting", place_in_line(evidence.awaited))
    if queue.hold == "loop" or (queue.is_looping and queue.due_in is not None and not queue.hold):
        yield Verdict("slowed", f"it runs again in {due}, or when it is edited")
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
