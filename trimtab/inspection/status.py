"""The fleet at a glance. These models are the format of `trimtab status -o json`."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import UTC, datetime

from pydantic import BaseModel, Field

from trimtab.engine.pauses import is_handed_back
from trimtab.errors import StoreUnavailable
from trimtab.inspection.connections import Connections, Layer
from trimtab.inspection.failures import Trouble, failing_groups, looping_groups, stuck_groups
from trimtab.inspection.lag import events_behind
from trimtab.inspection.leases import election_problems
from trimtab.inspection.webhooks import WebhookStatus, webhook_servers
from trimtab.kube.kinds import Key
from trimtab.store import heartbeat, limit_status
from trimtab.store.history import Pass
from trimtab.store.limit_status import LimitState
from trimtab.store.status import NO_SUCH_KIND, ControllerState, LeaseStatus, StreamState, Watched

SHORT_SHARE = 0.8
"""From here on, no body is cached."""
NAMED_STREAMS = 3

Lag = Callable[[Connections], Mapping[str, int]]


class ProcessStatus(BaseModel):
    role: str
    name: str
    version: str
    started_at: datetime
    controllers: list[str]


class StreamStatus(BaseModel):
    resource: str
    namespace: str
    selector: str
    state: str
    objects: int
    bytes: int
    """An estimate of its room in Redis."""
    events_behind: int | None
    silent_seconds: float | None


class ControllerStatus(BaseModel):
    name: str
    leader: str | None
    synced: bool
    served: bool
    paused: bool
    permitted: bool = True
    """The fleet holds its Leases."""
    lacks_bodies: bool = False
    """Redis had no room for some objects, so they are read from the API server."""
    lease: LeaseStatus | None = None
    """A part's is shown on the controller that it belongs to."""
    queued: int
    longest_wait_seconds: float
    running: int
    limit: int
    failing: int
    looping: int = 0
    waiting: dict[str, int] = Field(default_factory=dict)
    """How many objects wait for each limit on outside calls."""
    streams: list[StreamStatus]


class PausedObject(BaseModel):
    resource: str
    namespace: str
    name: str
    since: str


class Status(BaseModel):
    problems: list[str] = Field(default_factory=list)
    api_server: Layer
    redis: Layer
    redis_memory_bytes: int | None = None
    redis_memory_limit_bytes: int | None = None
    webhooks: list[WebhookStatus]
    paused: dict[str, str]
    """Since when, by controller."""
    paused_objects: list[PausedObject]
    processes: list[ProcessStatus] = Field(default_factory=list)
    running: int = 0
    limit: int | None = None
    delayed: int = 0
    controllers: list[ControllerStatus] = Field(default_factory=list)
    troubles: list[Trouble] = Field(default_factory=list)
    outside_limits: list[LimitState] = Field(default_factory=list)
    """Each limit on outside calls, or key of one, that has waiters or is held off. Up to 100."""
    outside_limit_count: int = 0


def fleet_status(connections: Connections, namespace: str = "", lag: Lag = events_behind) -> Status:
    """A namespace narrows the objects that are paused or in trouble, and nothing else."""
    pauses = connections.pauses()
    status = Status(
        api_server=connections.api_server,
        redis=connections.redis,
        webhooks=webhook_servers(connections),
        paused=pauses.controllers,
        paused_objects=[
            PausedObject(**each._asdict())
            for each in sorted(pauses.objects.values())
            if namespace in ("", each.namespace)
        ],
    )
    if connections.redis.ok:
        try:
            _add_from_redis(status, connections, namespace, lag)
        except StoreUnavailable as error:
            connections.redis.ok, connections.redis.problem = False, str(error)
    status.problems = [*connections.broken_layers(), *_problems(status)]
    return status


def _add_from_redis(status: Status, connections: Connections, namespace: str, lag: Lag) -> None:
    states, maintenance = connections.fleet.controllers, connections.maintenance
    behind = lag(connections)
    memory = maintenance.memory()
    status.redis_memory_bytes, status.redis_memory_limit_bytes = memory.used, memory.limit or None
    status.processes = [
        ProcessStatus(
            **each.model_dump(include={"role", "name", "version", "controllers"}),
            started_at=datetime.fromtimestamp(int(each.started_at), UTC),
        )
        for each in heartbeat.present(connections.store.redis, connections.config)
    ]
    status.running = sum(state.running for state in states.values())
    status.limit = max((state.fleet_limit for state in states.values()), default=0) or None
    status.delayed = connections.fleet.delayed
    limits = limit_status.limits(connections.store)
    status.outside_limits, status.outside_limit_count = list(limits.states), limits.state_count
    for name, state in sorted(states.items()):
        waiting = {limit: n for (who, limit), n in limits.waiting.items() if who == name and n}
        status.controllers.append(_controller(name, state, behind, waiting))
        status.troubles += _troubles(connections, name, state, namespace)
    # A hot loop comes first, because it does harm for as long as it lasts.
    status.troubles.sort(key=lambda each: (not each.looping, not each.stuck, -len(each.objects)))


def _troubles(
    connections: Connections, name: str, state: ControllerState, namespace: str
) -> Iterator[Trouble]:
    maintenance = connections.maintenance

    def is_wanted(key: Key) -> bool:
        return namespace in ("", key.namespace)

    def history_of(key: Key) -> Sequence[Pass]:
        return maintenance.examine(name, state.about, key).passes

    failing = (each for each in maintenance.failing(name) if is_wanted(each.key))
    yield from failing_groups(name, failing, connections.config.stuck_after)
    if state.judged_stuck:
        judged = maintenance.judged_stuck(name).items()
        yield from stuck_groups(name, {key: why for key, why in judged if is_wanted(key)})
    if state.looping:
        looping = (each for each in maintenance.looping(name) if is_wanted(each.key))
        yield from looping_groups(name, looping, history_of)


def _controller(
    name: str, state: ControllerState, behind: Mapping[str, int], waiting: dict[str, int]
) -> ControllerStatus:
    streams = [
        StreamStatus(
            resource=watched.kind.resource,
            namespace=watched.namespace,
            selector=watched.selector,
            state=_stream_state(state.streams[id], watched, is_led=state.leader is not None),
            objects=state.streams[id].objects,
            bytes=state.streams[id].bytes,
            events_behind=behind.get(id),
            silent_seconds=state.streams[id].silence,
        )
        for id, watched in state.about.streams.items()
    ]
    return ControllerStatus(
        name=name,
        **state.model_dump(include={"leader", "synced", "served", "paused", "limit", "failing"}),
        permitted=state.permitted,
        lacks_bodies=state.lacks_bodies,
        lease=state.standing if name == state.about.root else None,
        queued=state.fresh + state.low,
        longest_wait_seconds=state.longest_wait,
        running=state.running,
        looping=state.looping,
        waiting=waiting,
        streams=streams,
    )


def _stream_state(stream: StreamState, watched: Watched, *, is_led: bool) -> str:
    if not is_led:
        return "not watched"
    if stream.problem:
        return f"failing: {stream.problem}"
    if stream.checkpoint == NO_SUCH_KIND:
        return "CRD absent" if watched.needs_crd else "not in use"
    return "listing" if stream.listing or not stream.checkpoint else "watching"


def _problems(status: Status) -> Iterator[str]:
    for webhook in status.webhooks:
        if not webhook.ok:
            yield f"The webhook server at {webhook.address}: {webhook.detail}."
    for name in sorted({*status.paused} or {c.name for c in status.controllers if c.paused}):
        how = "handed back" if is_handed_back(status.paused.get(name, "")) else "paused"
        yield f"{name} is {how}. `trimtab resume controller/{name}` ends that."
    if status.redis.ok:
        yield from _fleet_problems(status)
        for controller in status.controllers:
            yield from _controller_problems(controller)


def _fleet_problems(status: Status) -> Iterator[str]:
    used, limit = status.redis_memory_bytes, status.redis_memory_limit_bytes
    is_short = bool(used and limit and used > limit * SHORT_SHARE)
    if is_short or any(each.lacks_bodies for each in status.controllers):
        yield _shortage(status)
    if not (status.processes or status.controllers):
        yield "No fleet is using this Redis. Is TRIMTAB_REDIS_URL the fleet's?"
        return
    if all(each.role != "beat" for each in status.processes):
        yield "No beat is running, so there are no sweeps and no resyncs."
    if len(versions := sorted({each.version for each in status.processes})) > 1:
        yield f"Several versions are running: {', '.join(versions)}."
    wanted = {
        name for each in status.processes if each.role == "worker" for name in each.controllers
    }
    for name in sorted(wanted - {each.name for each in status.controllers}):
        yield f"{name}: no watcher leads it."


def _shortage(status: Status) -> str:
    streams = [(c.name, stream) for c in status.controllers for stream in c.streams if stream.bytes]
    largest = sorted(streams, key=lambda each: -each[1].bytes)[:NAMED_STREAMS]
    named = ", ".join(
        f"{each.resource} for {controller} ({each.objects:,} objects, {each.bytes / 1e6:.1f} MB)"
        for controller, each in largest
    )
    return (
        "Redis is short of room, so objects are read from the API server, or work waits. "
        + (f"The largest streams are {named}. " if named else "")
        + "Raise its maxmemory, or watch less."
    )


def _controller_problems(controller: ControllerStatus) -> Iterator[str]:
    name = controller.name
    if controller.leader is None:
        yield f"{name}: no watcher leads it."
    elif not controller.synced:
        yield f"{name}: its watcher has not finished listing."
    elif not controller.served:
        yield f"{name}: no worker with the watcher's code and settings is running."
    if controller.lease and controller.leader:
        yield from election_problems(name, controller.lease, permitted=controller.permitted)
    for stream in controller.streams:
        if stream.state == "CRD absent":
            yield f"{name}: waiting for the CRD {stream.resource} to be installed."
        elif stream.state.startswith("failing"):
            yield f"{name}: the watch of {stream.resource} is {stream.state}."
        elif stream.events_behind:
            yield f"{name}: the watch of {stream.resource} is behind by {stream.events_behind}."
