"""The SDK's reads and writes, one pass at a time, against a real API server."""

import itertools

import pytest

from tests.support.passes import context_on, live_backend
from trimtab import (
    AlreadyExists,
    ApiError,
    ConfigMap,
    Conflict,
    Controller,
    Deployment,
    Invalid,
    NotFound,
    Pod,
    Secret,
    View,
)
from trimtab.engine.children import names_for_slot
from trimtab.kube.client import Api
from trimtab.kube.transport import Transport
from trimtab.testing import eventually

owners = Controller("owner", ConfigMap, owns=[ConfigMap, Deployment])
owners.reconcile(lambda obj, ctx: None)


@owners.index(ConfigMap)
def by_colour(config):
    return [config.data["colour"]] if "colour" in config.data else []


@pytest.fixture
def new_pass(cluster, proxy):
    api = Api(Transport(str(proxy.kubeconfig)))

    def new_pass(owner="owner"):
        if not cluster.exists(ConfigMap, owner):
            cluster.create(ConfigMap(metadata={"name": owner}).to_json())
        backend = live_backend(owners, api)
        return context_on(backend, ConfigMap.from_json(cluster.get(ConfigMap, owner)))

    return new_pass


def site(cpu="1000m", env=("A", "B"), **labels):
    container = {
        "name": "web",
        "image": "example.invalid/web",
        "env": [{"name": name, "value": ""} for name in env],
        "ports": [{"containerPort": 80}],
        "resources": {"limits": {"cpu": cpu}},
    }
    template = {
        "metadata": {"labels": {"app": "site"}},
        "spec": {"containers": [container], "hostNetwork": False},
    }
    spec = {"replicas": 0, "selector": {"matchLabels": {"app": "site"}}, "template": template}
    return Deployment(metadata={"name": "site", "labels": labels}, spec=spec)


def applied(new_pass, obj):
    """Other controllers write to a Deployment too, so a pass may conflict and be repeated."""
    return eventually(lambda: new_pass().apply(obj))


def test_apply_takes_no_default_or_notation_for_drift(new_pass, proxy):
    live = applied(new_pass, site())
    assert live.spec["template"]["spec"]["containers"][0]["resources"]["limits"] == {"cpu": "1"}
    assert [each.name for each in new_pass().owned(Deployment)] == ["site"]
    applied(new_pass, site())
    assert len(proxy.writes()) == 1


def test_apply_repairs_drift_and_drops_what_is_no_longer_wanted(new_pass, cluster):
    applied(new_pass, site(tier="web"))
    cluster.patch(Deployment, "site", {"metadata": {"labels": {"tier": "x", "theirs": "kept"}}})
    assert applied(new_pass, site(tier="web")).labels == {"tier": "web", "theirs": "kept"}
    live = applied(new_pass, site(env=["A"]))
    assert live.labels == {"theirs": "kept"}
    assert live.spec["template"]["spec"]["containers"][0]["env"] == [{"name": "A"}]


def test_apply_does_not_take_another_owners_child(new_pass):
    new_pass("first").apply(ConfigMap(metadata={"name": "shared"}))
    with pytest.raises(AlreadyExists, match="belongs to another ConfigMap first"):
        new_pass("second").apply(ConfigMap(metadata={"name": "shared"}))


@pytest.mark.parametrize("owned", [True, False])
def test_apply_takes_over_a_hand_made_object_only_when_asked_to(new_pass, cluster, owned):
    theirs = cluster.create(ConfigMap(metadata={"name": "site"}, data={"by": "hand"}))
    ours = ConfigMap(metadata={"name": "site"}, data={"by": "us"})
    behind = new_pass()
    behind._lister.get = lambda kind, key: None  # A cache that has yet to see it.
    for ctx in (new_pass(), behind):
        with pytest.raises(AlreadyExists, match="this controller did not make it"):
            ctx.apply(ours, owned=owned)
    assert cluster.get(ConfigMap, "site") == theirs

    adopted = new_pass().apply(ours, owned=owned, adopt=True)
    assert (adopted.data, adopted.owner_uid is not None) == ({"by": "us"}, owned)
    changed = ConfigMap(metadata={"name": "site"}, data={"by": "us again"})
    assert new_pass().apply(changed, owned=owned).data == {"by": "us again"}


def test_a_secret_is_applied_quietly_and_its_annotation_says_nothing_of_its_values(new_pass, proxy):
    def secret(password):
        return Secret(metadata={"name": "login"}, stringData={"password": password})

    first = new_pass().apply(secret("one"))
    new_pass().apply(secret("one"))
    second = new_pass().apply(secret("two"))
    assert len(proxy.writes()) == 2
    assert first.data != second.data
    assert first.annotations == second.annotations


def test_the_refusal_of_a_secret_does_not_quote_it(new_pass):
    with pytest.raises(ApiError, match="is invalid") as refused:
        new_pass().create(Secret(metadata={"name": "bad"}, data={"key": ["hunter2"]}))
    assert "hunter2" not in str(refused.value)


def test_writes_conflict_with_others_but_not_with_the_same_pass(new_pass, cluster, proxy):
    ctx = new_pass()
    config = ctx.create(ConfigMap(metadata={"name": "a"}))
    ctx.patch(config, {"data": {"one": "1"}})
    ctx.patch(config, {"data": {"one": "1"}})
    assert ctx.patch(config, {"data": {"two": "2"}}).data == {"one": "1", "two": "2"}
    assert len(proxy.writes()) == 3

    cluster.patch(ConfigMap, "a", {"data": {"theirs": "3"}})
    for write in (lambda: ctx.patch(config, {"data": {"four": "4"}}), lambda: ctx.delete(config)):
        with pytest.raises(Conflict):
            write()


def test_a_delete_spares_a_new_object_of_the_same_name(new_pass, cluster):
    ctx = new_pass()
    old = ctx.create(ConfigMap(metadata={"name": "a"}))
    cluster.delete(ConfigMap, "a")
    ctx.delete(old)
    cluster.create(ConfigMap(metadata={"name": "a"}).to_json())
    with pytest.raises(Conflict):
        ctx.delete(old)


def test_a_slot_is_filled_once_and_refilled_at_once_while_its_child_terminates(new_pass, cluster):
    wanted = ConfigMap(metadata={"generateName": "worker-", "finalizers": ["test.example/hold"]})
    first = new_pass().fill_slot("0", wanted)
    assert len(first.name) == len("worker-") + 5
    assert new_pass().fill_slot("0", wanted).uid == first.uid

    new_pass().delete(first)
    assert new_pass().get(ConfigMap, first.name).terminating
    second = new_pass().fill_slot("0", wanted)
    assert {slot: child.name for slot, child in new_pass().slots(ConfigMap).items()} == {
        "0": second.name
    }
    assert second.name != first.name


def test_duplicates_of_a_slot_are_removed(new_pass):
    wanted = ConfigMap(metadata={"generateName": "worker-"})
    first = new_pass().fill_slot("0", wanted)
    second = new_pass().fill_slot("0", wanted, avoid=[first.name])
    kept = min(first, second, key=lambda child: (child.created_at, child.name))
    assert new_pass().slots(ConfigMap)["0"].name == kept.name
    assert [child.name for child in new_pass().owned(ConfigMap)] == [kept.name]


def test_reads_by_label_and_by_index(new_pass):
    ctx = new_pass()
    for name in ("red", "blue"):
        ctx.create(
            ConfigMap(metadata={"name": name, "labels": {"is": name}}, data={"colour": name})
        )
    assert [each.name for each in ctx.list(ConfigMap, "is in (red, green)")] == ["red"]
    assert [each.name for each in ctx.find(by_colour, "blue")] == ["blue"]


def test_a_users_text_stays_text_in_selectors_and_paths(new_pass):
    ctx = new_pass()
    ctx.create(ConfigMap(metadata={"name": "red", "labels": {"is": "red"}}))
    assert ctx.list(ConfigMap, {"is": "blue,red"}) == []
    assert ctx.get(ConfigMap, "red?watch=false") is None
    with pytest.raises(Invalid, match=r"metadata\.name"):
        ctx.get(ConfigMap, "../secrets/login")


def test_repeated_events_are_one_series_and_long_notes_are_cut(new_pass, cluster):
    ctx = new_pass()
    for _ in range(3):
        ctx.event(ctx.get(ConfigMap, "owner"), "Again", "é" * 2000, warning=True)
    (event,) = cluster.events("Again")
    assert (event["series"]["count"], event["note"]) == (3, "é" * 512)


def test_parallel_tries_everything_before_it_raises(new_pass, cluster):
    ctx = new_pass()
    with pytest.raises(AlreadyExists):
        ctx.parallel(
            ctx.create, [ConfigMap(metadata={"name": name}) for name in ("owner", "b", "c")]
        )
    assert {"b", "c"} <= set(cluster.names(ConfigMap))


def test_mistakes_say_how_to_fix_them(new_pass):
    ctx = new_pass()
    with pytest.raises(TypeError, match="add Pod to the controller's `owns`"):
        ctx.owned(Pod)
    with pytest.raises(TypeError, match="outside its owner's namespace"):
        ctx.create(ConfigMap(metadata={"name": "a", "namespace": "default"}))
    with pytest.raises(TypeError, match="was not read from the cluster"):
        ctx.delete(ConfigMap(metadata={"name": "a"}))


def test_two_slots_whose_names_clash_are_both_filled(new_pass):
    """Among 5,000 slots of one owner, such a pair is more likely than not."""
    ctx = new_pass()
    owner, first_with = ctx.get(ConfigMap, "owner").uid, {}
    for slot in map(str, itertools.count()):
        earlier = first_with.setdefault(next(names_for_slot("w-", owner, slot)), slot)
        if earlier != slot:
            break
    for each in (earlier, slot, slot):
        ctx.fill_slot(each, ConfigMap(metadata={"generateName": "w-"}))
    assert sorted(new_pass().slots(ConfigMap)) == sorted([earlier, slot])
    assert len(new_pass().owned(ConfigMap)) == 2


def test_any_kind_is_found_by_name(new_pass, cluster):
    ctx = new_pass()
    lease = ctx.kind("coordination.k8s.io/v1", "Lease")
    ctx.create(lease(metadata={"name": "mine"}))
    assert cluster.names(lease) == ["mine"]
    assert not ctx.kind("v1", "Node").kind.namespaced
    for api_version in ("v1", "absent.example/v1", "../v1", "v1?watch=1", ""):
        with pytest.raises(NotFound, match="serves no Lease"):
            ctx.kind(api_version, "Lease")


def test_a_review_is_answered_and_nothing_else_is_asked(new_pass):
    class SubjectAccessReview(View, group="authorization.k8s.io", version="v1", namespaced=False):
        pass

    spec = {"user": "nobody", "resourceAttributes": {"verb": "get", "resource": "secrets"}}
    assert new_pass().ask(SubjectAccessReview(spec=spec)).status["allowed"] is False
    with pytest.raises(TypeError, match="no review"):
        new_pass().ask(ConfigMap(metadata={"name": "a"}))


def test_a_client_is_made_once(new_pass):
    def pool(settings):
        return object()

    ctx = new_pass()
    assert len(set(ctx.parallel(lambda _: ctx.client(pool), range(20)))) == 1
