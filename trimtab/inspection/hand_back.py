"""Give a controller's objects back to the operator that it replaced."""

import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial

from trimtab.config.registry import installed
from trimtab.config.setup import Setup
from trimtab.engine.lease_identity import holder_stem, stem_of
from trimtab.errors import (
    ApiError,
    ConfigError,
    Conflict,
    NotFound,
    StoreUnavailable,
    TrimtabError,
)
from trimtab.inspection.actions import pause_controller
from trimtab.inspection.connections import Connections
from trimtab.kube.builtin import Lease
from trimtab.kube.client import Api
from trimtab.kube.leases import release

POLL_SECONDS = 0.2
RENEWAL_PATIENCE = 3
"""In durations of the Lease. A watcher stops renewing within one."""


def hand_back(connections: Connections, name: str, setup: Setup) -> Iterator[str]:
    """Returns only once the fleet can start no more writes, or says what it could not check."""
    config = connections.config
    if not connections.api_server.ok:
        raise ApiError(next(connections.broken_layers()))
    roots = {each.name: each.root for each in setup.controllers.values()}
    roots |= {each: state.about.root for each, state in connections.fleet.controllers.items()}
    if roots.get(name, name) != name:
        raise ConfigError(f"{name} is part of {roots[name]}; hand that back")
    us = holder_stem(config.namespace, config.installation, name)
    # A fleet's Redis is often out of reach, and its own controllers may not be installed here.
    known = [*roots, *installed(), *([name] if held_by(connections.api, us) else [])]
    try:
        pause_controller(connections, name, True, known, hand_back=True)
    except NotFound:
        raise ConfigError(
            f"there is no namespace {config.namespace}; give the fleet's --config"
        ) from None
    yield f"{name} starts no more reconciles."

    held = held_by(connections.api, us)
    await_releases(lambda: connections.api, held)
    yield from (f"The Lease {lease.key} is given back." for lease in held)
    if not held:
        yield _await_rest(connections, name)
    yield f"`trimtab resume controller/{name}` undoes this."


def held_by(api: Api, stem: str) -> list[Lease]:
    """By any fleet of the installation."""
    leases = map(Lease.from_json, api.list(Lease.kind))
    return [each for each in leases if stem_of(each.holder) == stem]


def await_releases(api: Callable[[], Api], leases: Sequence[Lease]) -> None:
    """Together, since each may have to run out. `api` is asked anew, for a new deadline."""
    with ThreadPoolExecutor(max(len(leases), 1)) as pool:
        list(pool.map(partial(_await_release, api), leases))


def _await_release(api: Callable[[], Api], lease: Lease) -> None:
    """The watcher does it once reconciles have ended. Without one, we do when it has run out."""
    began = changed = time.monotonic()
    while time.monotonic() - began < lease.seconds * RENEWAL_PATIENCE:
        body = api().get(Lease.kind, lease.key)
        if body is None or stem_of((live := Lease.from_json(body)).holder) != stem_of(lease.holder):
            return None
        if live.spec != lease.spec:
            lease, changed = live, time.monotonic()
        elif time.monotonic() - changed > lease.seconds:
            with suppress(Conflict):
                return release(api(), live)
        time.sleep(POLL_SECONDS)
    raise TrimtabError(f"the Lease {lease.key} is still being renewed by {lease.holder}")


def _await_rest(connections: Connections, root: str) -> str:
    """With no Lease to watch, only Redis can tell. A deadline ends each reconcile."""
    with suppress(StoreUnavailable):
        while connections.redis.ok:
            states = connections.maintenance.fleet_state().controllers.values()
            parts = [each for each in states if each.about.root == root]
            if not parts:
                break
            if not any(each.running for each in parts):
                return "It holds no Lease, and no reconcile is running."
            time.sleep(POLL_SECONDS)
    return "It holds no Lease. Reconciles may still be running: this Redis cannot tell."
