"""One object's story. These models are the format of `trimtab explain -o json`."""

from collections.abc import Sequence
from functools import partial

from pydantic import BaseModel

from trimtab.engine.explanations import note_on
from trimtab.errors import NotFound
from trimtab.inspection.connections import Connections
from trimtab.inspection.targets import Target
from trimtab.inspection.verdicts import Evidence, verdict
from trimtab.kube.codec import JSON
from trimtab.kube.objects import controlling_owner
from trimtab.store.history import Pass
from trimtab.store.shared import shared


class Account(BaseModel):
    controller: str
    state: str
    why: str
    stuck: str | None
    """What the controller's own test found, at its last run."""
    note: str | None
    """What the controller last had to say of the object, such as why it waits."""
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
    state, why = verdict(Evidence(target.key, body, exists, paused, states[name], queue, running))
    return Account(
        controller=name,
        state=state,
        why=why,
        stuck=connections.maintenance.judged_stuck(name).get(target.key),
        note=note_on(name, target.key, partial(shared, connections.store, states[name].about.root)),
        reconciles=queue.passes,
    )


def _unattended(connections: Connections, target: Target, accounts: list[Account]) -> list[str]:
    if accounts or not connections.redis.ok:
        return []
    return [f"No controller that has a watcher on this Redis reconciles {target.kind.resource}."]
