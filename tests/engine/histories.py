"""Applies random intents between random edits, with the API server as the judge."""

import random
from contextlib import suppress

from tests.engine.intents import edit, random_intent
from tests.engine.passes import MANAGER
from trimtab import ApiError, Conflict
from trimtab.engine.children import as_intent
from trimtab.engine.writer import substance_of
from trimtab.kube.codec import clone
from trimtab.kube.merge_patch import merge_diff
from trimtab.plan import prediction


def unhurried(step):
    """Kubernetes' own controllers write to these objects too."""
    for _ in range(20):
        with suppress(Conflict):
            return step()
    return step()


def applied(passes, obj):
    return unhurried(lambda: passes.new().apply(obj))


def put(cluster, kind, name, change):
    def attempt():
        body = cluster.get(kind, name)
        change(body)
        return cluster.api.replace(kind.kind, body, "someone")

    return unhurried(attempt)


def check_random_history(passes, kind, seed):
    rng, cluster, name = random.Random(f"{kind.__name__} {seed}"), passes.cluster, f"o{seed}"
    wanted = random_intent(rng, kind, name)
    applied(passes, wanted)

    def judged():
        """The object, and what the server would make of it."""
        live = cluster.get(kind, name)
        intent = as_intent(kind.kind, passes.new()._as_child(wanted, owned=True))
        guarded = clone(intent)
        guarded["metadata"]["resourceVersion"] = live["metadata"]["resourceVersion"]
        return live, cluster.api.apply(kind.kind, guarded, MANAGER, dry_run=True), intent

    repairs = 0
    for _ in range(8):
        if is_new := rng.random() < 0.15:
            wanted = random_intent(rng, kind, name)
        if rng.random() < 0.2:
            passes.memory.clear()
        for _ in range(rng.randint(1, 3)):
            other = random_intent(rng, kind, name).to_json()
            with suppress(ApiError):
                put(cluster, kind, name, lambda body, other=other: edit(rng, body, other))
        try:
            live, foreseen, intent = unhurried(judged)
        except ApiError as error:  # What others have added does not go with our intent.
            assert error.status in (422, 500)
            return repairs
        has_drifted = substance_of(live) != substance_of(foreseen)
        repairs += has_drifted and not is_new
        if has_drifted:
            assert prediction.applied(live, intent, MANAGER) != live, "a plan would not show it"

        applied(passes, wanted)
        live, foreseen, _ = unhurried(judged)
        assert merge_diff(substance_of(live), substance_of(foreseen)) == {}, f"seed {seed}"
        assert prediction.applied(live, intent, MANAGER) == live, "a plan would show a change"
        applied(passes, wanted)
        assert passes.sent == []
    return repairs
