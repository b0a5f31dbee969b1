"""Starting a fleet for a measure, and telling when it has finished."""

from collections.abc import Callable
from typing import TypeVar

from benchmarks.meters import ByRole, await_quiet
from trimtab.config.setup import Setup
from trimtab.engine.approval.secret import ApprovalSecret
from trimtab.inspection.approve import Approver
from trimtab.kube.client import Api
from trimtab.store.status import StreamState
from trimtab.testing import Fleet, eventually

T = TypeVar("T")


def await_open(fleet: Fleet) -> None:
    """A new Redis hands out no work until claims from an earlier one would have run out."""
    fleet.roles.await_ready()
    opens_at = int(eventually(lambda: fleet.store.redis.hget("trimtab:meta", "opens_at")))
    eventually(lambda: fleet.store.redis.time()[0] * 1000 > opens_at)


def start_serving(fleet: Fleet, *roles: str) -> None:
    """The watcher starts last, once Redis hands out work: the clock starts at its list."""
    fleet.start(*roles)
    await_open(fleet)
    fleet.start("watch")


def roles_of(fleet: Fleet) -> ByRole:
    running = {role: fleet.processes(role) for role in ("watch", "worker", "webhook")}
    return {role: each for role, each in running.items() if each} | {"redis": [fleet.redis.process]}


def passes(fleet: Fleet) -> int:
    return sum(fleet.maintenance.results().values())


def is_synced(fleet: Fleet) -> bool:
    states = fleet.maintenance.fleet_state().controllers
    return all(name in states and states[name].synced for name in fleet.setup.controllers)


def is_idle(fleet: Fleet) -> bool:
    states = fleet.maintenance.fleet_state().controllers.values()
    return all(each.synced and not (each.fresh or each.low or each.running) for each in states)


def once_idle(fleet: Fleet, read: Callable[[], T]) -> T:
    """Reads before it asks Redis whether the fleet is idle, so that the question is not counted."""

    def reading() -> list[T]:
        await_quiet(roles_of(fleet))
        result = read()
        return [result] if is_idle(fleet) else []

    return eventually(reading, timeout=300)[0]


def streams_of(fleet: Fleet, kind: str) -> list[StreamState]:
    """Those of this kind that have no label selector."""
    return [
        controller.streams[id]
        for controller in fleet.maintenance.fleet_state().controllers.values()
        for id, watched in controller.about.streams.items()
        if watched.kind.name == kind and not watched.selector and id in controller.streams
    ]


def approve_all(api: Api, setup: Setup) -> None:
    """As after a takeover, and before the clock starts."""
    if checking := [each for each in setup.controllers.values() if each.controller.authorization]:
        ApprovalSecret.read(api, checking[0].home)  # Makes the key, as a role's start would.
        approver = Approver(api, setup)
        for request in list(approver.waiting("")):
            approver.approve(request)
