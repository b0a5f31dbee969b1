"""A misspelt field is refused by name, and nothing is stored, unless a deletion would wait."""

import time
from types import MappingProxyType

import pytest

from tests.engine.passes import Gadget, GadgetModel, GadgetStatus, Port, install_gadgets
from trimtab import AlreadyExists, ApiError, ConfigMap, Controller, Permission, Secret, UnknownField
from trimtab.engine.convergence import OLDER_CRD_SECONDS
from trimtab.testing import Harness, eventually

pytestmark = pytest.mark.usefixtures("gadgets")


def misspelt(live, name):
    body = {field: value for field, value in live.to_json().items() if field != "metadata"}
    metadata = {"generateName": "new-"} if not name else {"name": name}
    return live.from_json(body | {"metadata": metadata | {"namespace": live.namespace}, "tpye": 1})


WRITES = {
    "create": lambda ctx, live: ctx.create(misspelt(live, "new")),
    "ensure": lambda ctx, live: ctx.ensure(misspelt(live, "new")),
    "fill_slot": lambda ctx, live: ctx.fill_slot("0", misspelt(live, "")),
    "apply anew": lambda ctx, live: ctx.apply(misspelt(live, "new")),
    "apply": lambda ctx, live: ctx.apply(misspelt(live, "a"), adopt=True),
    "patch": lambda ctx, live: ctx.patch(live, {"tpye": 1, "metadata": {"labels": {"a": "b"}}}),
    "patch a zero": lambda ctx, live: ctx.patch(live, {"tpye": False}),
    "JSON Patch": lambda ctx, live: ctx.patch(live, [{"op": "add", "path": "/tpye", "value": 1}]),
    "impose": lambda ctx, live: ctx.impose(misspelt(live, "a"), live, manager="m"),
    "replace": lambda ctx, live: ctx.impose(misspelt(live, "a"), live, manager="m", replace=True),
}
OBJECTS = [
    ConfigMap(metadata={"name": "a"}, data={"password": "sesame"}),
    Secret(metadata={"name": "a"}, data={"password": "sesameAA"}),
    Gadget(metadata={"name": "a"}, spec={"granular": {"password": "sesame"}}),
]


@pytest.mark.parametrize("obj", OBJECTS, ids=lambda each: each.kind.name)
def test_g11_every_write_refuses_a_misspelt_field_and_stores_nothing(passes, cluster, obj):
    def stored():
        return [each for each in cluster.list(type(obj)) if "kube-" not in each["metadata"]["name"]]

    live = obj.from_json(cluster.create(obj))
    before = stored()
    for verb, write in WRITES.items():
        with pytest.raises(UnknownField) as refusal:
            write(passes.new(), live)
        error = refusal.value
        assert (error.fields, error.status, stored()) == (["tpye"], 400, before), verb
        assert isinstance(error, ApiError) and "sesame" not in str(error)
        assert str(error).startswith(f"{obj.kind.name} {cluster.namespace}/")
        assert str(error).endswith('unknown field "tpye"')


@pytest.mark.parametrize("kind", [Gadget, GadgetModel])
def test_g11_a_misspelt_status_is_refused(passes, cluster, kind):
    live = kind.from_json(cluster.create(Gadget(metadata={"name": "a"})))
    for status in ({"phase": "Up", "phaze": "Up"}, GadgetStatus(phaze="Up", newer="x")):
        with pytest.raises(UnknownField, match=r'"status\.phaze"'):
            passes.new().set_status(live, status)
    assert "status" not in cluster.get(Gadget, "a")


def test_a_secrets_value_of_the_wrong_type_is_not_quoted(passes):
    with pytest.raises(ApiError, match="is invalid") as refusal:
        passes.new().apply(Secret(metadata={"name": "a"}, data={"pin": 271828}))
    assert "271828" not in str(refusal.value)


def test_g11_what_was_made_with_a_typo_before_is_found_and_not_refused(passes):
    live = passes.new().create(ConfigMap(metadata={"name": "a"}))
    with pytest.raises(AlreadyExists):
        passes.new().create(misspelt(live, "a"))
    first = passes.new().fill_slot("0", ConfigMap(metadata={"generateName": "new-"}))
    assert passes.new().fill_slot("0", misspelt(live, "")).uid == first.uid


def test_g11_no_misspelt_field_of_a_clean_up_blocks_the_deletion(cluster):
    controller = Controller("leaving", Gadget, permissions=[Permission("*.*", "*")])
    controller.reconcile(lambda gadget, ctx: None)

    @controller.finalize("example.com/clean-up")
    def clean_up(gadget, ctx):
        assert ctx.set_status(gadget, {"phase": "Going", "phaze": "x"}).status["phase"] == "Going"
        ctx.patch(gadget, [{"op": "add", "path": "/tpye", "value": 1}])
        ctx.create(ConfigMap(metadata={"name": "made"}, dtaa={}), owned=False)
        references = {"name": "applied", "lables": {}}
        ctx.apply(ConfigMap(metadata=references, data={"a": "b"}, dtaa={}), owned=False)

    harness = Harness(cluster, controller)
    cluster.create(Gadget(metadata={"name": "a"}))
    harness.settle()
    cluster.delete(Gadget, "a")
    harness.reconcile("a")
    assert not cluster.exists(Gadget, "a")
    assert cluster.exists(ConfigMap, "made")
    assert cluster.get(ConfigMap, "applied")["data"] == {"a": "b"}
    assert "status.phaze" in str(cluster.events("UnknownField"))


def test_g11_a_status_field_that_an_older_crd_lacks_is_reported(passes, cluster, monkeypatch):
    def write():
        ctx = passes.new()
        return ctx.set_status(ctx.get(GadgetModel, "a"), GadgetStatus(phase="Up", newer="x")).status

    now = time.time()
    monkeypatch.setattr("trimtab.engine.convergence.time", type("Clock", (), {"time": lambda: now}))
    cluster.create(Gadget(metadata={"name": "a"}))
    assert (write().phase, write().newer, passes.sent) == ("Up", None, [])
    (event,) = cluster.events("UnknownField")
    assert event["type"] == "Warning" and '"status.newer"' in event["note"]

    def is_stored_later():
        nonlocal now
        now += OLDER_CRD_SECONDS
        return write().newer == "x"

    install_gadgets(cluster.api, newer={"type": "string"})
    try:
        eventually(is_stored_later)
    finally:
        install_gadgets(cluster.api)

    # The field is stored, and the CRD no longer has it. No write is refused for that.
    eventually(lambda: "newer" not in cluster.get(Gadget, "a")["status"])
    ctx = passes.new()
    assert ctx.patch(ctx.get(Gadget, "a"), {"spec": {"on": True}}).spec["on"]


def test_a_patch_or_a_status_may_hold_models_and_be_any_mapping(passes, cluster):
    ctx = passes.new()
    live = ctx.create(Gadget(metadata={"name": "a"}))
    ctx.patch(live, MappingProxyType({"spec": {"keyed": [Port(name="a")]}}))
    ctx.patch(live, [{"op": "add", "path": "/spec/keyed/-", "value": Port(name="b")}])
    live = ctx.set_status(live, MappingProxyType({"phase": "Up"}))
    assert ([each["name"] for each in live.spec["keyed"]], live.status["phase"]) == (
        ["a", "b"],
        "Up",
    )
