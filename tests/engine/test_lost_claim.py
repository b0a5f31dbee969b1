"""A pass that has lost its claim can do nothing more, and cannot mistake that for its own error."""

import pytest

from tests.support.passes import context_on, spec_of
from trimtab import ClaimLost, ConfigMap, Controller, Interrupted, Key, TrimtabError
from trimtab.engine.reconcile import run
from trimtab.engine.standalone import StandaloneBackend

owners = Controller("owners", ConfigMap)


@owners.reconcile
def reconcile(owner, ctx):
    ctx._backend.is_lost = True
    try:
        ctx.create(child())
    except TrimtabError:
        return


class Losing(StandaloneBackend):
    is_lost = False

    def check_claim(self):
        if self.is_lost:
            raise ClaimLost("taken")


def child(**metadata):
    return ConfigMap(metadata=metadata or {"name": "child"})


ACTIONS = {
    "create": lambda ctx, owner: ctx.create(child()),
    "apply": lambda ctx, owner: ctx.apply(child()),
    "ensure": lambda ctx, owner: ctx.ensure(child()),
    "fill_slot": lambda ctx, owner: ctx.fill_slot("a", child(generateName="child-")),
    "patch": lambda ctx, owner: ctx.patch(owner, {"data": {"a": "b"}}),
    "json patch": lambda ctx, owner: ctx.patch(
        owner, [{"op": "add", "path": "/data", "value": {}}]
    ),
    "delete": lambda ctx, owner: ctx.delete(owner),
    "may": lambda ctx, owner: ctx.may("call the vendor"),
    "share": lambda ctx, owner: ctx.share("a", 1, seconds=60),
    "proxy": lambda ctx, owner: ctx.proxy(owner, 80, "GET", "/"),
}


@pytest.mark.parametrize("action", ACTIONS)
def test_every_action_checks_the_claim_first(cluster, action):
    body, memory = cluster.create(child(name="owner")), {}
    backend = Losing(spec_of(owners), cluster.api, memory)
    backend.is_lost, owner = True, ConfigMap.from_json(body)
    with pytest.raises(ClaimLost):
        ACTIONS[action](context_on(backend, owner), owner)
    ours = [
        each for each in cluster.list(ConfigMap) if each["metadata"]["name"] != "kube-root-ca.crt"
    ]
    assert (ours, memory) == ([body], {})


def test_a_handler_for_trimtab_errors_does_not_swallow_it(cluster):
    cluster.create(child(name="owner"))
    outcome = run(Losing(spec_of(owners), cluster.api, {}), Key(cluster.namespace, "owner"))
    assert (outcome.result, outcome.panicked) == ("interrupted", False)
    assert not issubclass(Interrupted, TrimtabError)
