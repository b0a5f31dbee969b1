"""Requeue, pause and resume. Each returns what it did, as a line for people."""

from contextlib import suppress

from trimtab.engine.approval_secret import forget_begun
from trimtab.engine.pauses import HANDED_BACK, MARK, PauseList, is_handed_back, write_entries
from trimtab.errors import ApiError, ConfigError, NotFound, StoreUnavailable, unknown
from trimtab.inspection.explanation import explain
from trimtab.inspection.sight import Sight
from trimtab.inspection.targets import Target
from trimtab.kube.conditions import timestamp
from trimtab.store.queue import Queue

_UNAFFECTED = ("absent", "unwatched")
_HELD = ("paused", "blocked", "crashed")


def requeue(sight: Sight, target: Target) -> str:
    if not sight.redis.ok:
        raise StoreUnavailable(sight.redis.problem)
    explanation = explain(sight, target)
    accounts = [each for each in explanation.controllers if each.state not in _UNAFFECTED]
    if not accounts:
        reasons = [f"{each.controller}: {each.why}" for each in explanation.controllers]
        raise ConfigError(f"{target}: {'; '.join(reasons or explanation.problems)}")
    for account in accounts:
        Queue(sight.store).requeue(account.controller, target.key)
    caveats = "".join(f", but {each.why}" for each in accounts if each.state in _HELD)
    return f"{target} requeued{caveats}"


def pause_object(sight: Sight, target: Target, paused: bool) -> str:
    if paused and sight.survey.controllers and not target.controllers(sight):
        raise ConfigError(f"no controller reconciles {target.kind.resource}; pause the owner")
    (kind, key), listed = target, PauseList.read(sight.api, sight.home)
    body, earlier = sight.api.get(kind, key), listed.removing(kind, key)
    if body is None and (paused or not earlier):
        raise NotFound(f"{target} not found", 404)
    if not (paused and body and listed.holds(body)):
        added = listed.adding(kind, [body]) if paused and body else {}
        write_entries(sight.api, sight.home, {**earlier, **added})
    done = f"{target} {'paused' if paused else 'resumed'}"
    try:
        if body:
            mark = {"metadata": {"annotations": {MARK: "true" if paused else None}}}
            sight.api.patch(kind, key, mark, manager="trimtab")
    except ApiError as error:
        done += f", but its annotation was not changed: {error}"
    if sight.redis.ok:
        uids = PauseList.read(sight.api, sight.home).uids_by_key(kind)
        for controller in target.controllers(sight):
            sight.upkeep.pause_objects(controller, uids)
    return done


def pause_controller(
    sight: Sight, name: str, paused: bool, installed: list[str], *, hand_back: bool = False
) -> str:
    states = sight.survey.controllers
    listed = PauseList.read(sight.api, sight.home).controllers
    known = sorted({*states, *installed, *listed})
    if name not in known:
        raise ConfigError(f"controller/{name}: {unknown('controller', name, known)}")
    if hand_back:
        write_entries(sight.api, sight.home, {name: timestamp() + HANDED_BACK})
    elif paused != (name in listed):
        if is_handed_back(listed.get(name, "")):
            with suppress(ApiError):  # What the operator began then waits for `trimtab approve`.
                forget_begun(sight.api, sight.home, name)
        write_entries(sight.api, sight.home, {name: timestamp() if paused else None})
    now_paused = {*listed, name} if paused else listed.keys() - {name}
    done = f"controller/{name} {'paused' if paused else 'resumed'}"
    if not sight.redis.ok:
        return f"{done}, from when its watcher next looks"
    for member, state in states.items():
        if name in (member, state.about.family):
            sight.upkeep.pause(member, bool(now_paused & {member, state.about.family}))
    family = states[name].about.family if name in states else name
    return (
        f"{done}, but it is part of {family}, which is paused"
        if family in now_paused - {name}
        else done
    )
