"""A kind of which only some objects and fields are cached, as an author's tests see it."""

import pytest

from trimtab import ConfigMap, Controller, Permission, ServiceAccount
from trimtab.testing import Harness

controller = Controller("narrow", ServiceAccount, permissions=[Permission(ConfigMap, "patch")])
controller.watch(ConfigMap)(lambda config: [])
controller.cache(
    ConfigMap, when=lambda config: "ours" in config.labels, fields=["data.size", "metadata"]
)
passes = []
controller.reconcile(lambda obj, ctx: passes[-1](ctx) and None)


@controller.index(ConfigMap)
def by_size(config):
    return config.data.values()


@controller.total(ConfigMap)
def sizes(config):
    return {"all": int(config.data.get("size", 0))}


@pytest.fixture
def run(cluster):
    cluster.create(ServiceAccount(metadata={"name": "it"}))
    for name in ("ours", "theirs"):
        metadata = {"name": name, "labels": {name: "yes"}}
        cluster.create(ConfigMap(metadata=metadata, data={"size": "2", "other": "text"}))

    def run(function):
        seen = []
        passes.append(lambda ctx: seen.append(function(ctx)))
        Harness(cluster, controller).reconcile("it")
        return seen[0]

    return run


def test_reads_show_what_a_fleets_cache_would(run):
    assert run(lambda ctx: ctx.get(ConfigMap, "ours").data) == {"size": "2"}
    assert "other" in run(lambda ctx: ctx.get(ConfigMap, "ours", live=True).data)
    assert run(lambda ctx: [each.name for each in ctx.find(by_size, "2")]) == ["ours"]
    assert run(lambda ctx: ctx.find(by_size, "text")) == []
    assert run(lambda ctx: ctx.sums(sizes)) == {"all": 4}


def test_g11_removing_a_field_that_is_not_cached_is_not_taken_for_no_change(run, cluster):
    run(lambda ctx: ctx.patch(ctx.get(ConfigMap, "ours"), {"data": {"other": None}}))
    assert cluster.get(ConfigMap, "ours")["data"] == {"size": "2"}
