"""Misspelt fields in the built-in parts of a user's own kind."""

import pytest

from trimtab import ApiError, Controller, Model, Pod, Resource, TrimtabError, kinds
from trimtab.kube.model_schema import schema_of
from trimtab.testing import Fleet, Harness, eventually

FINALIZER = "typos.trimtab.example/hold"


class ShiftSpec(Model):
    template: kinds.PodTemplateSpec
    pods: int = 1


class ShiftStatus(Model):
    pods: int


class Shift(Resource, group="typos.trimtab.example", version="v1"):
    spec: ShiftSpec
    status: ShiftStatus | None = None


shifts = Controller("shift", Shift, owns=[Pod])


@shifts.reconcile
def reconcile(shift, ctx):
    for number in range(shift.spec.pods):
        ctx.ensure(
            Pod(metadata={"name": f"{shift.name}-{number}"}, spec=shift.spec.template["spec"])
        )


@shifts.finalize(FINALIZER)
def finalize(shift, ctx):
    ctx.ensure(Pod(metadata={"name": "last"}, spec=shift.spec.template["spec"]), owned=False)


def shift(**fields):
    spec = {"containers": [{"name": "a", "image": "example.invalid/a"}], **fields}
    return Shift(metadata={"name": "night"}, spec={"template": {"spec": spec}})


@pytest.fixture
def harness(cluster):
    return Harness(cluster, shifts, admission=False)


def test_g11_a_typo_is_refused_before_any_child_is_made(harness, cluster):
    cluster.create(shift(nodeSelecter={"pool": "gpu"}))
    named = "spec.template.spec.nodeSelecter: unknown field; did you mean nodeSelector"
    with pytest.raises(TrimtabError, match=named):
        harness.reconcile("night")
    assert cluster.list(Pod) == []
    assert "finalizers" not in cluster.get(Shift, "night")["metadata"]


def test_g11_a_typo_is_refused_at_admission_with_no_hook_of_the_authors(
    control_plane, cluster, tmp_path
):
    def verdict():
        path, body = Shift.kind.path(cluster.namespace), shift(nodeSelecter={}).to_json()
        try:
            cluster.api.request("POST", path, body, query={"dryRun": "All"})
        except ApiError as error:
            return str(error)
        return "admitted"

    with Fleet(control_plane, tmp_path, load=[__file__]) as fleet:
        fleet.install()
        assert verdict() == "admitted"
        fleet.start("webhook")
        eventually(lambda: "spec.template.spec.nodeSelecter: unknown field" in verdict())


def test_g11_a_field_that_only_the_cluster_knows_reaches_the_child(harness, cluster, monkeypatch):
    ours = schema_of(Shift).field("spec").field("template").field("spec")
    monkeypatch.delitem(ours.fields, "hostname")
    cluster.create(shift(hostname="newer"))
    harness.reconcile("night")
    assert cluster.get(Pod, "night-0")["spec"]["hostname"] == "newer"


def test_g11_an_object_that_runs_with_a_typo_goes_on_and_can_be_deleted(harness, cluster):
    cluster.create(shift())
    harness.reconcile("night")
    edit = {"pods": 2, "template": {"spec": {"nodeSelecter": {"pool": "gpu"}}}}
    cluster.patch(Shift, "night", {"spec": edit})
    harness.reconcile("night")
    assert cluster.names(Pod) == ["night-0", "night-1"]
    (event,) = cluster.events("UnknownField")
    assert (event["type"], "nodeSelecter" in event["note"]) == ("Warning", True)
    assert "nodeSelecter" in cluster.get(Shift, "night")["spec"]["template"]["spec"]

    cluster.delete(Shift, "night")
    harness.reconcile("night")
    assert not cluster.exists(Shift, "night")
    assert cluster.exists(Pod, "last")
