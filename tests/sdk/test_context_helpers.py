"""Warning on an error, throttled Events, finalizer edits and typed ledgers, one pass at a time."""

import pytest
from pydantic import BaseModel, Field

from trimtab import (
    ApiError,
    ClaimLost,
    ConfigMap,
    Conflict,
    Context,
    Controller,
    Ledger,
    Permission,
    Reader,
    TrimtabError,
)
from trimtab.testing import Harness, eventually

OURS, THEIRS = "example.com/ours", "example.com/theirs"


@pytest.fixture
def run(cluster):
    """Runs `function(obj, ctx)` as one pass over a ConfigMap. Passes share what they `share`."""
    permissions = [Permission(ConfigMap, "create", "patch")]
    controller, functions = Controller("helpers", ConfigMap, permissions=permissions), []
    controller.reconcile(lambda obj, ctx: functions[-1](obj, ctx) and None)
    harness = Harness(cluster, controller)
    cluster.create(ConfigMap(metadata={"name": "one", "finalizers": [THEIRS]}))
    cluster.create(ConfigMap(metadata={"name": "two"}))

    def run(function, name="one"):
        functions.append(function)
        return harness.reconcile(name)

    return run


def recorded(cluster, reason):
    """How often an Event of this reason was recorded."""
    return sum(each.get("series", {}).get("count", 1) for each in cluster.events(reason))


def raising(error, **options):
    def reconcile(obj, ctx):
        with ctx.warn_on_error(obj, "Failed", **options):
            raise error

    return reconcile


def test_an_error_becomes_a_warning_and_is_raised_again(cluster, run):
    with pytest.raises(ApiError, match="no quota"):
        run(raising(ApiError("no quota", 403)))
    (event,) = cluster.events("Failed")
    assert (event["type"], event["note"]) == ("Warning", "no quota")
    assert event["regarding"]["name"] == "one"


def test_each_of_several_objects_is_warned(cluster, run):
    def reconcile(obj, ctx):
        with ctx.warn_on_error([obj, ctx.get(ConfigMap, "two")], "Failed", errors=KeyError):
            raise KeyError

    with pytest.raises(KeyError):
        run(reconcile)
    assert {each["regarding"]["name"] for each in cluster.events("Failed")} == {"one", "two"}


@pytest.mark.parametrize(
    ("error", "options"),
    [
        (KeyError(), {}),
        (Conflict("stale", 409), {"unless": Conflict}),
        (ClaimLost(), {"errors": Exception}),
    ],
)
def test_other_errors_and_interruptions_pass_without_a_warning(cluster, run, error, options):
    def reconcile(obj, ctx):
        with pytest.raises(type(error)):
            raising(error, **options)(obj, ctx)

    run(reconcile)
    assert not cluster.events("Failed")


def test_an_event_is_throttled_by_object_reason_and_topic(cluster, run):
    def warn(reason="Down", note="down", topic=""):
        return lambda obj, ctx: ctx.event(obj, reason, note, once_per=600, topic=topic)

    run(warn())
    run(warn(note="still down"))
    assert recorded(cluster, "Down") == 1
    run(warn(), "two")
    run(warn(topic="another"))
    run(warn("Slow"))
    assert (recorded(cluster, "Down"), recorded(cluster, "Slow")) == (3, 1)


def test_a_throttled_event_is_recorded_again_after_its_time(cluster, run):
    def is_repeated():
        run(lambda obj, ctx: ctx.event(obj, "Down", "down", once_per=0.2))
        return recorded(cluster, "Down") > 1

    eventually(is_repeated)


def test_a_finalizer_is_added_and_removed_once_and_others_stay(cluster, run):
    for edit, after in (
        (lambda obj, ctx: ctx.add_finalizer(obj, OURS), [THEIRS, OURS]),
        (lambda obj, ctx: ctx.remove_finalizer(obj, OURS), [THEIRS]),
    ):
        assert [len(run(edit).writes) for _ in range(2)] == [1, 0]
        assert cluster.get(ConfigMap, "one")["metadata"]["finalizers"] == after


def test_finalizer_edits_in_one_pass_build_on_each_other(cluster, run):
    def reconcile(obj, ctx):
        ctx.add_finalizer(obj, OURS)
        assert ctx.remove_finalizer(obj, THEIRS).finalizers == [OURS]

    run(reconcile)
    assert cluster.get(ConfigMap, "one")["metadata"]["finalizers"] == [OURS]


def test_a_finalizer_edit_does_not_undo_someone_elses(cluster, run):
    def reconcile(obj, ctx):
        cluster.patch(ConfigMap, "two", {"metadata": {"finalizers": [THEIRS]}})
        ctx.add_finalizer(obj, OURS)

    with pytest.raises(Conflict):
        run(reconcile, "two")
    assert cluster.get(ConfigMap, "two")["metadata"]["finalizers"] == [THEIRS]


class Seats(BaseModel):
    taken: dict[str, int] = Field(default_factory=dict, alias="taken.v1")
    note: str = ""


def ledger_in(obj, ctx):
    return Ledger(ctx, "seats", namespace=obj.namespace)


def test_a_model_in_a_ledger_has_an_entry_for_each_field(cluster, run):
    def take_a_seat(obj, ctx):
        ledger = ledger_in(obj, ctx)
        seats = ledger.read(Seats)
        seats.taken[obj.name] = len(seats.taken)
        seats.note += "1"
        ledger.commit(seats)
        assert ledger.read(Seats) == seats

    run(take_a_seat)
    run(take_a_seat, "two")
    stored = {"taken.v1": '{"one":0,"two":1}', "note": "11"}
    assert cluster.get(ConfigMap, "seats")["data"] == stored


@pytest.mark.parametrize("text", ["{", '{"one": "first"}', "[" * 5000], ids=["cut", "type", "deep"])
def test_an_altered_ledger_is_named_with_its_entry(cluster, run, text):
    cluster.create(ConfigMap(metadata={"name": "seats"}, data={"taken.v1": text}))
    with pytest.raises(TrimtabError, match=rf"{cluster.namespace}/seats: taken\.v1 was altered"):
        run(lambda obj, ctx: ledger_in(obj, ctx).read(Seats))


@pytest.mark.parametrize("public", [Context, Reader, Ledger])
def test_every_public_method_and_property_has_a_docstring(public):
    members = {name: each for name, each in vars(public).items() if not name.startswith("_")}
    assert [name for name, each in members.items() if not each.__doc__] == []
