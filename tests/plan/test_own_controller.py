import base64

import pytest
import yaml

from tests.plan import shops
from tests.plan.shops import Shop
from tests.plan.support import plan_of, reader, run_plan, writes_in
from tests.support.passes import live_backend
from tests.support.proxy import write_kubeconfig
from trimtab import ConfigMap, Key, Secret
from trimtab.engine.reconcile import run
from trimtab.kube.builtin import CustomResourceDefinition, Event
from trimtab.kube.crd import crd_for
from trimtab.kube.discovery import await_served
from trimtab.sandbox.ports import free_port


def install(api, crd):
    api.apply(CustomResourceDefinition.kind, crd, "test")
    await_served(api, Shop.kind.resource)


@pytest.fixture(autouse=True)
def crd(control_plane):
    install(control_plane.api, crd_for([Shop]))


@pytest.fixture
def options(cluster, tmp_path):
    def options(**settings):
        section = {"namespaces": [cluster.namespace], **settings}
        (tmp_path / "config.yaml").write_text(yaml.safe_dump({"controllers": {"shop": section}}))
        return "--load", shops.__file__, "--config", tmp_path / "config.yaml"

    return options


@pytest.fixture
def account(control_plane, cluster, tmp_path):
    return reader(control_plane, cluster, tmp_path)


def open_shop(cluster, name, *, reconciled=False, **spec):
    cluster.create(Shop.from_json({"metadata": {"name": name}, "spec": spec}).to_json())
    if reconciled:
        backend = live_backend(shops.shops, cluster.api)
        assert run(backend, Key(cluster.namespace, name)).result == "success"


def test_what_has_converged_shows_no_changes(cluster, account, options):
    open_shop(cluster, "a", reconciled=True, stock={"tea": "green"}, password="sesame")
    open_shop(cluster, "b", reconciled=True)
    result = run_plan(account, *options())
    assert (result.returncode, result.stdout) == (0, "2 objects, no changes\n")
    assert "Planning: 2 of 2" in result.stderr


def test_each_write_is_shown_and_none_is_made(cluster, proxy, options, tmp_path):
    open_shop(cluster, "a", reconciled=True, stock={"tea": "green", "jam": "plum"})
    stock = {"tea": "black", "jam": None, "oil": "olive", "rye": "dark"}
    cluster.patch(Shop, "a", {"spec": {"stock": stock, "sign": str(tmp_path / "sign")}})
    events, where = cluster.list(Event), cluster.namespace

    result = run_plan(proxy.kubeconfig, *options())

    assert result.returncode == 1
    *blocks, outside, deletions, verdict = result.stdout.split("\n\n")
    shown = {block.split(" (")[0]: block.splitlines()[1:] for block in blocks}
    assert shown[f"update ConfigMap {where}/a-tea"][:3] == [
        " data:",
        "-  text: green",
        "+  text: black",
    ]
    assert "+  text: olive" in shown[f"create ConfigMap {where}/a-oil"]
    # The pass reads its own writes: two shelves come, and one goes.
    assert shown[f"update Shop {where}/a"] == [" status:", "-  shelves: 2", "+  shelves: 3"]
    assert outside == f"Changes outside Kubernetes\n  Shop {where}/a: hang the sign"
    assert deletions == f"DELETIONS\n  ConfigMap {where}/a-jam, for Shop {where}/a"
    assert verdict == "1 object, 2 to create, 2 to update, 1 to delete, 1 outside Kubernetes\n"
    assert (proxy.writes(), cluster.list(Event)) == ([], events)
    assert not (tmp_path / "sign").exists()


def test_no_value_of_a_secret_is_shown(cluster, account, options):
    values = "old-password", "new-password", "first-password", "someone-elses"
    open_shop(cluster, "a", reconciled=True, password=values[0])
    cluster.patch(Shop, "a", {"spec": {"password": values[1]}})
    cluster.create(Secret(metadata={"name": "other"}, stringData={"key": values[3]}).to_json())
    open_shop(cluster, "b", password=values[2], copyOf="other")

    plan = plan_of(account, *options())

    diffs = {write["object"]["name"]: write["diff"] for write in reversed(plan["writes"])}
    assert diffs["a"] == " data:\n-  key: '*** (before)'\n+  key: '*** (after)'"
    assert "+  text: '[redacted]'" in diffs["b-copy"]
    assert ("create", "Secret", "b") in writes_in(plan)
    for value in values:
        assert value not in str(plan)
        assert base64.b64encode(value.encode()).decode() not in str(plan)


@pytest.mark.slow
def test_an_object_that_cannot_be_planned_stops_no_other(cluster, account, options):
    for name, trouble in {"a": "raise", "b": "hang", "c": "we lack \x1b[2J", "d": ""}.items():
        open_shop(cluster, name, trouble=trouble)
    open_shop(cluster, "e")
    cluster.patch(Shop, "e", {"metadata": {"annotations": {"trimtab/paused": "true"}}})

    result, where = run_plan(account, *options(timeout=3)), cluster.namespace

    assert result.returncode == 2
    assert result.stdout.split("\n\n")[1:] == [
        f"Warning: UnsupportedFeature\n  Shop {where}/c: we lack \\x1b[2J",
        f"Would not be served\n  Shop {where}/c: UnsupportedFeature",
        f"Could not be planned\n  Shop {where}/a: ValueError: no good\n"
        f"  Shop {where}/b: the reconcile was stopped after its deadline of 3 s",
        "5 objects, 0 to create, 1 to update, 0 to delete; 1 warning; 1 paused; "
        "1 would NOT be served; the plan is INCOMPLETE\n",
    ]


def test_an_object_that_would_not_be_served_makes_the_exit_status_2(cluster, account, options):
    open_shop(cluster, "a", trouble="we lack it")
    open_shop(cluster, "b", trouble="invalid")
    open_shop(cluster, "c", reconciled=True, warning="UnsupportedFeature")
    open_shop(cluster, "d", reconciled=True, warning="LowStock")
    open_shop(cluster, "e", reconciled=True, warning="InvalidStock")

    plan = plan_of(account, *options())

    assert (plan["status"], plan["errors"], plan["writes"]) == (2, [], [])
    assert [(each["reconciling"]["name"], each["reason"]) for each in plan["unserved"]] == [
        ("a", "UnsupportedFeature"),
        ("b", "InvalidSpec"),
        ("c", "UnsupportedFeature"),
        ("e", "InvalidStock"),
    ]


def test_missing_permissions_are_listed_together(control_plane, cluster, options, tmp_path):
    open_shop(cluster, "a", reconciled=True, stock={"tea": "green"})
    rules = [{"apiGroups": [Shop.kind.group], "resources": ["shops"], "verbs": ["list"]}]

    result = run_plan(reader(control_plane, cluster, tmp_path, rules), *options())

    assert result.returncode == 2
    assert result.stdout.splitlines() == [
        "Missing permissions",
        f"  list configmaps in {cluster.namespace}",
        "  get customresourcedefinitions.apiextensions.k8s.io",
        f"  list pods in {cluster.namespace}",
        f"  list secrets in {cluster.namespace}",
        "",
        "Skipped for lack of them",
        "  shop",
        "",
        "0 objects, no changes; the plan is INCOMPLETE",
    ]


@pytest.mark.slow
def test_a_crd_that_would_drop_our_fields_is_reported(cluster, account, options):
    older = crd_for([Shop])
    older["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["status"] = {
        "type": "object"
    }
    install(cluster.api, older)
    (gap,) = plan_of(account, *options())["crds"]
    assert (gap["crd"], gap["fields"]) == (Shop.kind.resource, ["status.shelves"])


@pytest.mark.slow
def test_a_crd_of_another_version_is_not_served(cluster, account, options):
    newer = crd_for([Shop])
    (ours,) = newer["spec"]["versions"]
    newer["spec"]["versions"] = [ours | {"served": False}, ours | {"name": "v2", "storage": False}]
    cluster.api.apply(CustomResourceDefinition.kind, newer, "test")
    plan = plan_of(account, *options())
    assert (plan["status"], plan["unserved"][0]["reason"]) == (2, "UnsupportedVersion")


@pytest.mark.slow
def test_the_plan_is_what_the_pass_then_does(cluster, account, options):
    open_shop(cluster, "a", stock={"tea": "green"}, password="sesame")
    planned = writes_in(plan_of(account, *options()))
    outcome = run(live_backend(shops.shops, cluster.api), Key(cluster.namespace, "a"))
    made = [(each["kind"], Key.parse(each["object"]).name) for each in outcome.writes]
    assert [each[1:] for each in planned] == sorted(made)
    assert cluster.exists(ConfigMap, "a-tea")
    assert plan_of(account, *options())["status"] == 0


@pytest.mark.slow
def test_an_unreachable_server_is_an_error_and_no_change(options, tmp_path):
    write_kubeconfig(tmp_path / "gone", f"http://127.0.0.1:{free_port()}", "token")
    result = run_plan(tmp_path / "gone", *options())
    assert (result.returncode, result.stdout) == (2, "")
    assert "is unreachable" in result.stderr
