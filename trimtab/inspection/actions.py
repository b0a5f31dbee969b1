"""Requeue, pause and resume. Each returns what it did, as a line for people."""

from contextlib import suppress

from trimtab.engine.pauses import HANDED_BACK, PAUSED, pause_list, paused_controllers
from trimtab.errors import AlreadyExists, ConfigError, NotFound, StoreUnavailable, unknown
from trimtab.inspection.explanation import explain
from trimtab.inspection.sight import Sight
from trimtab.inspection.targets import Target
from trimtab.kube.builtin import ConfigMap
from trimtab.kube.conditions import timestamp
from trimtab.kube.kinds import Key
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
    change = {"metadata": {"annotations": {PAUSED: "true" if paused else None}}}
    sight.api.patch(target.kind, target.key, change, manager="trimtab")
    if target.kind.is_secret and not paused:  # Its annotations are not watched.
        with suppress(StoreUnavailable):
            for controller in target.controllers(sight):
                Queue(sight.store).requeue(controller, target.key)
    return f"{target} {'paused' if paused else 'resumed'}"


def pause_controller(
    sight: Sight, name: str, paused: bool, installed: list[str], *, hand_back: bool = False
) -> str:
    states = sight.survey.controllers
    listed_in = pause_list(sight.config.namespace, sight.config.installation)
    listed = paused_controllers(sight.api, listed_in)
    known = sorted({*states, *installed, *listed})
    if name not in known:
        raise ConfigError(f"controller/{name}: {unknown('controller', name, known)}")
    if hand_back:
        _set_entry(sight, listed_in, name, timestamp() + HANDED_BACK)
    elif paused != (name in listed):
        _set_entry(sight, listed_in, name, timestamp() if paused else None)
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


def _set_entry(sight: Sight, listed_in: Key, name: str, since: str | None) -> None:
    empty = ConfigMap(metadata={"namespace": listed_in.namespace, "name": listed_in.name})
    try:
        sight.api.patch(ConfigMap.kind, listed_in, {"data": {name: since}})
    except NotFound:
        with suppress(AlreadyExists):
            sight.api.create(ConfigMap.kind, empty.to_json())
        sight.api.patch(ConfigMap.kind, listed_in, {"data": {name: since}})
