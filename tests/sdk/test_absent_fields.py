"""A default that nobody set is read in Python and kept in the CRD, but never sent."""

from datetime import datetime

import pytest
from pydantic import Field

from tests.sdk.test_generated_models import TEXT, crd, having, models_of
from trimtab import ConfigMap, Controller, Model
from trimtab.kube.crd import crd_for
from trimtab.testing import Harness

BACKUP = having(enabled={"type": "boolean"}, days={"type": "integer", "default": 7})
DEFAULTED = {
    "backup": BACKUP | {"default": {"enabled": True}},
    "empty": BACKUP | {"default": {}},
    "deep": having(inner=BACKUP | {"default": {"days": 1}}) | {"default": {}},
    "listed": {"type": "array", "items": BACKUP, "default": [{"enabled": True}, {}]},
    "mapped": {"type": "object", "additionalProperties": BACKUP, "default": {"a": {}}},
    "demanded": having(["enabled"], **BACKUP["properties"]) | {"default": {"enabled": False}},
}
PART = having(["demanded"], note=TEXT, **DEFAULTED)
SPEC = having(
    size={"type": "integer"},
    parts={"type": "array", "items": PART},
    named={"type": "object", "additionalProperties": PART},
    **DEFAULTED,
)
DEFINITION = crd("Depot", having(spec=SPEC, status=BACKUP | {"default": {"days": 0}}))
Depot = models_of(DEFINITION).Depot
HEAD = {"apiVersion": "generated.example/v1", "kind": "Depot", "metadata": {"name": "a"}}


@pytest.mark.parametrize(
    "spec",
    [
        {"size": 1},
        {"parts": [{"note": "x"}, {}], "named": {"a": {}}},
        {"deep": {}, "backup": {"enabled": True}, "empty": {"days": 7}},
    ],
)
def test_what_was_given_is_sent_and_nothing_else(spec):
    assert Depot(metadata={"name": "a"}, spec=spec).to_json() == HEAD | {"spec": spec}
    assert Depot.from_json(HEAD | {"spec": spec}).to_json() == HEAD | {"spec": spec}


def test_a_default_is_read_and_is_sent_once_it_is_changed():
    spec = Depot(spec={}).spec
    assert (spec.backup.enabled, spec.deep.inner.days, spec.mapped["a"].days) == (True, 1, 7)
    assert spec.to_json() == {}
    spec.backup.days, spec.empty.days, spec.deep.inner.enabled = 9, 7, False
    spec.listed.pop()
    assert spec.to_json() == {
        "backup": {"enabled": True, "days": 9},
        "empty": {"days": 7},
        "deep": {"inner": {"days": 1, "enabled": False}},
        "listed": [{"enabled": True}],
    }
    assert Depot(spec={}).spec.to_json() == {}


def test_the_models_crd_keeps_the_defaults():
    (version,) = crd_for([Depot])["spec"]["versions"]
    spec = version["schema"]["openAPIV3Schema"]["properties"]["spec"]["properties"]
    for fields in (spec, spec["parts"]["items"]["properties"]):
        assert [fields[name]["default"] for name in DEFAULTED] == [
            each["default"] for each in DEFAULTED.values()
        ]


def test_hand_written_defaults_stay_absent_too():
    class Window(Model):
        max_hours: float = 1
        since: datetime | None = None

    class Spec(Model):
        instance: Window = Window(max_hours=2)
        made: Window = Field(default_factory=Window)
        parsed: Window = Field({"max_hours": 2, "since": None}, validate_default=True)
        dated: Window = Field(
            default_factory=lambda: {"since": "2030-01-01"}, validate_default=True
        )
        several: tuple[Window, ...] = ()

    assert Spec().to_json() == {}
    assert Spec(several=[Window()]).to_json() == {"several": [{}]}


def test_apply_does_not_undo_an_edit_of_a_field_that_it_never_set(cluster):
    cluster.create(DEFINITION)
    controller = Controller("depots", ConfigMap, owns=[Depot])

    @controller.reconcile
    def reconcile(config, ctx):
        if config.name == "a":
            ctx.apply(Depot(metadata={"name": "a"}, spec={"size": int(config.data["size"])}))

    harness = Harness(cluster, controller)
    cluster.create(ConfigMap(metadata={"name": "a"}, data={"size": "1"}))
    harness.settle()
    assert cluster.get(Depot, "a")["spec"]["backup"] == {"enabled": True, "days": 7}
    cluster.patch(Depot, "a", {"spec": {"backup": {"enabled": False}}})
    cluster.patch(ConfigMap, "a", {"data": {"size": "2"}})
    harness.settle()
    spec = cluster.get(Depot, "a")["spec"]
    assert (spec["size"], spec["backup"]["enabled"]) == (2, False)
