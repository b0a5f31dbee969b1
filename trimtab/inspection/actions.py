"""Requeue, pause and resume. Each returns what it did, as a line for people."""

from contextlib import suppress

from trimtab.engine.approval.secret import forget_begun
from trimtab.engine.pauses import HANDED_BACK, PauseList, is_handed_back, write_entries
from trimtab.errors import ApiError, ConfigError, NotFound, StoreUnavailable, unknown
from trimtab.inspection.connections import Connections
from trimtab.inspection.explain import explain
from trimtab.inspection.targets import Target
from trimtab.kube.conditions import timestamp
from trimtab.spec.annotations import PAUSED_ANNOTATION
from trimtab.store.workqueue import WorkQueue

_UNAFFECTED = ("absent", "unwatched")
_HELD = ("paused", "blocked", "crashed", "waiting")


def requeue(connections: Connections, target: Target) -> str:
    if not connections.redis.ok:
        raise StoreUnavailable(connections.redis.problem)
    explanation = explain(connections, target)
    accounts = [each for each in explanation.controllers if each.state not in _UNAFFECTED]
    if not accounts:
        reasons = [f"{each.controller}: {each.why}" for each in explanation.controllers]
        raise ConfigError(f"{target}: {'; '.join(reasons or explanation.problems)}")
    for account in accounts:
        WorkQueue(connections.store).requeue(account.controller, target.key)
    caveats = "".join(f", but {each.why}" for each in accounts if each.state in _HELD)
    return f"{target} requeued{caveats}"


def pause_object(connections: Connections, target: Target, paused: bool) -> str:
    if paused and connections.fleet.controllers and not target.controllers(connections):
        raise ConfigError(f"no controller reconciles {target.kind.resource}; pause the owner")
    (kind, key), listed = target, PauseList.read(connections.api, connections.home)
    body, earlier = connections.api.get(kind, key), listed.removing(kind, key)
    if body is None and (paused or not earlier):
        raise NotFound(f"{target} not found", 404)
    if not (paused and body and listed.holds(body)):
        added = listed.adding(kind, [body]) if paused and body else {}
        write_entries(connections.api, connections.home, {**earlier, **added})
    done = f"{target} {'paused' if paused else 'resumed'}"
    try:
        if body:
            mark = {"metadata": {"annotations": {PAUSED_ANNOTATION: "true" if paused else None}}}
            connections.api.patch(kind, key, mark, manager="trimtab")
    except ApiError as error:
        done += f", but its annotation was not changed: {error}"
    if connections.redis.ok:
        uids = PauseList.read(connections.api, connections.home).uids_by_key(kind)
        for controller in target.controllers(connections):
            connections.maintenance.pause_objects(controller, uids)
    return done


def pause_controller(
    connections: Connections,
    name: str,
    paused: bool,
    installed: list[str],
    *,
    hand_back: bool = False,
) -> str:
    states = connections.fleet.controllers
    listed = PauseList.read(connections.api, connections.home).controllers
    known = sorted({*states, *installed, *listed})
    if name not in known:
        raise ConfigError(f"controller/{name}: {unknown('controller', name, known)}")
    if hand_back:
        write_entries(connections.api, connections.home, {name: timestamp() + HANDED_BACK})
    elif paused != (name in listed):
        if is_handed_back(listed.get(name, "")):
            with suppress(ApiError):  # What the operator began then waits for `trimtab approve`.
                forget_begun(connections.api, connections.home, name)
        write_entries(connections.api, connections.home, {name: timestamp() if paused else None})
    now_paused = {*listed, name} if paused else listed.keys() - {name}
    done = f"controller/{name} {'paused' if paused else 'resumed'}"
    if not connections.redis.ok:
        return f"{done}, from when its watcher next looks"
    for member, state in states.items():
        if name in (member, state.about.root):
            connections.maintenance.pause(member, bool(now_paused & {member, state.about.root}))
    root = states[name].about.root if name in states else name
    return (
        f"{done}, but it is part of {root}, which is paused"
        if root in now_paused - {name}
        else done
    )
