"""What an operator that comes from kopf needs, one pass at a time."""

import asyncio

import pytest

from trimtab import (
    ConfigMap,
    Conflict,
    Controller,
    Ledger,
    Requeue,
    Resource,
    TrimtabError,
)
from trimtab.testing import Harness

OURS, KOPFS, OTHERS = "example.com/ours", "kopf.zalando.org/KopfFinalizerMarker", "example.com/x"


class Mover(Resource, group="sdk.example", version="v1"):
    pass


def mover(*finalizers):
    return Mover(metadata={"name": "one", "finalizers": list(finalizers)})


def harness_of(cluster, reconcile):
    controller = Controller("mover", Mover, owns=[ConfigMap])
    controller.reconcile(reconcile)
    return Harness(cluster, controller)


def test_a_reconcile_may_be_async(cluster):
    async def reconcile(obj, ctx):
        async def write(name):
            await asyncio.to_thread(ctx.apply, ConfigMap(metadata={"name": name}))

        await asyncio.gather(write("a"), write("b"))
        return Requeue(after=7)

    harness = harness_of(cluster, reconcile)
    done = harness.reconcile(cluster.create(mover()))
    assert sorted(map(str, done.writes)) == ["apply ConfigMap/a", "apply ConfigMap/b"]
    assert done.requeue == Requeue(after=7)


def test_ensure_creates_once_and_leaves_edits(cluster):
    seen = []

    def reconcile(obj, ctx):
        seen.append(ctx.ensure(ConfigMap(metadata={"name": "seed"}, data={"n": "1"})).data["n"])

    harness = harness_of(cluster, reconcile)
    assert harness.reconcile(cluster.create(mover())).writes == ["create ConfigMap/seed"]
    cluster.patch(ConfigMap, "seed", {"data": {"n": "2"}, "metadata": {"finalizers": [OTHERS]}})
    assert harness.reconcile("one").writes == []
    assert seen == ["1", "2"]

    cluster.delete(Mover, "one")
    with pytest.raises(Conflict, match="former ConfigMap seed"):
        harness.reconcile(cluster.create(mover()))


def test_a_deleted_owner_is_not_confirmed(cluster):
    def reconcile(obj, ctx):
        cluster.delete(Mover, obj.name)
        ctx.confirm_wanted()

    harness = harness_of(cluster, reconcile)
    with pytest.raises(Conflict, match="has been deleted"):
        harness.reconcile(cluster.create(mover()))


@pytest.mark.parametrize("is_deleted", [False, True])
def test_an_object_is_current_until_someone_else_changes_it(cluster, is_deleted):
    def reconcile(obj, ctx):
        child = ctx.create(ConfigMap(metadata={"name": "child"}))
        ctx.patch(child, {"data": {"by": "us"}})
        ctx.confirm_current(child)
        if is_deleted:
            cluster.delete(ConfigMap, "child")
        else:
            cluster.patch(ConfigMap, "child", {"data": {"by": "a rival"}})
        with pytest.raises(Conflict, match=r"ConfigMap .*child has changed"):
            ctx.confirm_current(child)

    assert harness_of(cluster, reconcile).reconcile(cluster.create(mover())).writes


@pytest.mark.parametrize("exists", [False, True])
def test_a_ledger_takes_one_of_two_commits(cluster, exists):
    def reconcile(obj, ctx):
        ledger = Ledger(ctx, "ledger", namespace=obj.namespace)
        if exists:
            cluster.patch(ConfigMap, "ledger", {"data": {"by": "a rival"}})
        else:
            cluster.create(ConfigMap(metadata={"name": "ledger"}, data={"by": "a rival"}))
        ledger.commit({"by": "us"})

    harness = harness_of(cluster, reconcile)
    if exists:
        cluster.create(ConfigMap(metadata={"name": "ledger"}))
    with pytest.raises(Conflict):
        harness.reconcile(cluster.create(mover()))
    assert cluster.get(ConfigMap, "ledger")["data"] == {"by": "a rival"}


@pytest.mark.parametrize("deleted_first", [False, True])
def test_an_old_finalizer_is_taken_over(cluster, deleted_first):
    cleaned = []
    controller = Controller("mover", Mover)
    controller.reconcile(lambda obj, ctx: None)

    @controller.finalize(OURS, replaces=[KOPFS])
    async def clean_up(obj, ctx):
        cleaned.append(obj.name)

    harness = Harness(cluster, controller)
    cluster.create(mover(KOPFS, OTHERS))
    if not deleted_first:
        assert harness.settle() == ["patch Mover/one"]
        assert cluster.get(Mover, "one")["metadata"]["finalizers"] == [OTHERS, OURS]
    cluster.delete(Mover, "one")
    harness.settle()
    assert cluster.get(Mover, "one")["metadata"]["finalizers"] == [OTHERS]
    assert cleaned == ["one"]


def plain(obj): ...


async def not_plain(obj): ...


def no_generator(reader, stop): ...


def swept(ctx): ...


@pytest.mark.parametrize(
    ("mistake", "remedy"),
    [
        (lambda c: c.reconcile(plain), r"write it as `def plain\(obj, ctx\)`"),
        (lambda c: c.watch(ConfigMap)(not_plain), "without async"),
        (lambda c: c.watch(plain), "takes a subclass of Resource or View, not plain"),
        (lambda c: c.finalize(plain), r'as in finalize\("example.com/clean-up"\)'),
        (lambda c: c.source(no_generator), "must `yield` keys"),
        (lambda c: [c.reconcile(no_generator) for _ in "ab"], "has a reconcile function already"),
        (lambda c: [c.index(Mover)(plain) for _ in "ab"], "two indexes are named plain"),
        (lambda c: [c.sweep(every=1)(swept) for _ in "ab"], "two sweeps are named swept"),
        (lambda c: Controller("mover", Mover, owns=ConfigMap), r"as in owns=\[ConfigMap\]"),
        (lambda c: Controller("mover", mover()), "takes a subclass of Resource or View"),
    ],
)
def test_a_mistake_in_a_declaration_is_told_with_its_remedy(mistake, remedy):
    with pytest.raises(TrimtabError, match=f"controller mover: .*{remedy}"):
        mistake(Controller("mover", Mover))
