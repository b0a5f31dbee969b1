"""Writes of what a controller does not own: `ctx.impose`, and JSON Patches."""

import pytest

from tests.engine.test_context import new_pass  # noqa: F401
from trimtab import ApiError, ConfigMap, Conflict, NotFound


@pytest.fixture
def ctx(new_pass):  # noqa: F811
    return new_pass()


@pytest.fixture
def theirs(cluster):
    return lambda **data: ConfigMap(
        metadata={"name": "a", "namespace": cluster.namespace}, data=data
    )


def real_writes(proxy):
    return [each.method for each in proxy.writes() if "dryRun" not in each.path]


def test_impose_adds_no_mark_and_writes_only_a_change(ctx, theirs, cluster, proxy):
    made = ctx.impose(theirs(k="v", old="v"), None, manager="them")
    assert not made.annotations and made.owner_uid is None
    assert [each["manager"] for each in made.metadata["managedFields"]] == ["them"]

    cluster.patch(ConfigMap, "a", {"data": {"other": "x"}})
    ctx.impose(theirs(k="v", old="v"), ctx.get(ConfigMap, "a"), manager="them")
    assert real_writes(proxy) == ["PATCH"]

    changed = ctx.impose(theirs(k="new"), ctx.get(ConfigMap, "a"), manager="them")
    assert changed.data == {"k": "new", "other": "x"}


def test_impose_claims_fields_that_already_have_their_values(ctx, theirs, cluster):
    cluster.create(theirs(k="v").to_json())
    adopted = ctx.impose(theirs(k="v"), ctx.get(ConfigMap, "a"), manager="them")
    assert "them" in [each["manager"] for each in adopted.metadata["managedFields"]]


def test_impose_can_replace(ctx, theirs, cluster, proxy):
    cluster.create(theirs(k="v", other="x").to_json())
    for _ in range(2):
        put = ctx.impose(theirs(k="v"), ctx.get(ConfigMap, "a"), manager="them", replace=True)
    assert (put.data, real_writes(proxy)) == ({"k": "v"}, ["PUT"])


def test_a_json_patch_is_sent_and_may_be_refused(ctx, theirs, cluster):
    cluster.create(theirs(k="v").to_json())
    live = ctx.get(ConfigMap, "a")
    assert ctx.patch(live, [{"op": "move", "from": "/data/k", "path": "/data/l"}]).data == {
        "l": "v"
    }
    with pytest.raises(ApiError) as refusal:
        ctx.patch(live, [{"op": "remove", "path": "/data/k"}])
    assert refusal.value.status == 422


def test_neither_overwrites_a_change_that_it_has_not_seen(ctx, theirs, cluster):
    cluster.create(theirs(k="v").to_json())
    stale = ctx.get(ConfigMap, "a")
    cluster.patch(ConfigMap, "a", {"data": {"k": "newer"}})
    with pytest.raises(Conflict):
        ctx.impose(theirs(k="ours"), stale, manager="them")
    with pytest.raises(Conflict):
        ctx.patch(stale, [{"op": "add", "path": "/data/k", "value": "ours"}])


def test_a_kind_is_found_at_run_time(ctx):
    assert ctx.kind("apps/v1", "DaemonSet").kind.resource == "daemonsets.apps"
    for api_version in ("apps/v9", "../v1", ""):
        with pytest.raises(NotFound):
            ctx.kind(api_version, "DaemonSet")
