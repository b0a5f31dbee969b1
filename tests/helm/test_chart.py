"""A chart is the plain manifests, whatever it was made with."""

import shutil
from dataclasses import replace
from importlib.metadata import version

import pytest
import yaml

from tests.helm.support import IMAGE, OUR_CHART, ROOT, by_name, chart_of, notes_file, setup_of
from trimtab import ConfigError
from trimtab.config.registry import installed
from trimtab.install import Layout, manifests
from trimtab.install.crds.ownership import is_ours
from trimtab.install.helm.chart import chart_files
from trimtab.kube.codec import clone

OUR_SETTINGS = yaml.safe_load((ROOT / "deploy" / "helm-settings.yaml").read_text())
OUR_LAYOUT = Layout(f"docker.io/library/trimtab:{version('trimtab')}")
FIVE = ["codeflare", "eno", "flyte", "jobset", "ray"]
TRICKY = "{{ fail 1 }} <no value> release-namespace existing-redis-secret trimtab-system é\n---\n"
WITH_TEXT = f"""
from pydantic import Field
from trimtab import Controller, Model, Permission, Resource, Secret, Settings
class Spec(Model):
    said: str = Field(default={TRICKY!r}, description={TRICKY!r})
class Quote(Resource, group="helm.example", version="v1"):
    spec: Spec
class QuoteSettings(Settings):
    words: list[str] = []
    vault: str = "trimtab-system"
    account: int = 0
quotes = Controller(
    "quote", Quote, settings=QuoteSettings,
    permissions=lambda s: [Permission(Secret, "get", names=["key"], namespace=s.vault)],
)
quotes.reconcile(lambda quote, ctx: None)
"""


def comparable(objects):
    """Without what a chart adds for Helm, or works out in its own way."""
    for body in objects.values():
        annotations = body["metadata"].pop("annotations", {})
        for name in annotations.keys() - {"helm.sh/resource-policy", "trimtab/chart"}:
            body["metadata"].setdefault("annotations", {})[name] = annotations[name]
        if body["kind"] == "Deployment":
            notes = body["spec"]["template"]["metadata"].get("annotations", {})
            notes |= {"trimtab/files": len(notes["trimtab/files"])} if notes else {}
        if body["kind"] == "ConfigMap":
            files = body.get("data", {})
            files |= {n: yaml.safe_load(text) for n, text in files.items() if n.endswith(".yaml")}
        if body["kind"] == "Role":
            rules = body.pop("rules")
            body["rules"] = {str(sorted(each.items())) for each in rules}
    return objects


def plain(setup, layout, **options):
    objects = by_name(clone(each.to_json()) for each in manifests(setup, layout, **options))
    del objects[f"Namespace/{setup.config.namespace}"]
    return comparable(objects)


def test_the_chart_in_deploy_is_current(tmp_path):
    assert sorted(installed()) == FIVE
    wanted = chart_files(setup_of(tmp_path, FIVE, **OUR_SETTINGS), OUR_LAYOUT)
    paths = (each for each in OUR_CHART.rglob("*") if each.is_file())
    found = {str(each.relative_to(OUR_CHART)): each.read_text() for each in paths}
    stale = [name for name in found | wanted if found.get(name) != wanted.get(name)]
    assert not stale, "run `make chart`"


@pytest.mark.server
def test_our_chart_passes_lint_and_is_the_plain_manifests(each_helm, tmp_path):
    assert "0 chart(s) failed" in each_helm("lint", "--strict", "-n", "home", OUR_CHART)
    setup = setup_of(tmp_path, FIVE, namespace="home", **OUR_SETTINGS)
    assert comparable(each_helm.template(OUR_CHART)) == plain(setup, OUR_LAYOUT)


@pytest.mark.server
def test_enos_executor_follows_the_image(helm):
    values = {"image": {"repository": "mine/t", "tag": "2"}, "crds": {"install": False}}
    files = comparable(helm.template(OUR_CHART, values=values))["ConfigMap/trimtab-config"]["data"]
    for name in ("config.yaml", "worker-eno.yaml"):
        assert files[name]["controllers"]["eno"]["executor_image"] == "mine/t:2"


DIGEST = "sha256:" + "12e34567" * 8
OWN_REDIS = {"redis": {"existingSecret": "123", "trustCA": True}}
FLAGS = {
    "image": (
        {"image": f"localhost:5000/t@{DIGEST}"},
        {"image": {"repository": "localhost:5000/t", "tag": "", "digest": DIGEST}},
    ),
    "workers": ({"workers": 0}, {"roles": {"worker": {"replicas": 0}}}),
    "workers=auto": ({"workers": None}, {"roles": {"worker": {"replicas": "auto"}}}),
    "redis-image": (
        {"redis_image": "valkey/valkey:9"},
        {"redis": {"image": {"repository": "valkey/valkey", "tag": "9"}}},
    ),
    "redis-secret": ({"redis_secret": "mine"}, {"redis": {"existingSecret": "mine"}}),
    "redis-ca": ({"redis_secret": "123", "redis_ca": True}, OWN_REDIS),
    "single-pod": ({"single_pod": True}, {"singlePod": True}),
    "single-pod,redis-ca": (
        {"single_pod": True, "redis_secret": "123", "redis_ca": True},
        {"singlePod": True} | OWN_REDIS,
    ),
}


@pytest.mark.server
@pytest.mark.parametrize(("flags", "values"), FLAGS.values(), ids=FLAGS)
def test_a_value_does_what_its_flag_does(helm, chart, tmp_path, flags, values):
    wanted = plain(
        setup_of(tmp_path, ["jobset"], namespace="home"), replace(Layout(IMAGE), **flags)
    )
    assert comparable(helm.template(chart, values=values)) == wanted


@pytest.mark.server
def test_flags_become_default_values_that_can_be_undone(helm, tmp_path):
    flags = FLAGS["image"][0] | FLAGS["redis-image"][0] | FLAGS["single-pod,redis-ca"][0]
    layout = replace(Layout(IMAGE, workers=5, pools={"jobset": None}), **flags)
    settings = {"installation": "a", "threads": 3, "controllers": {"jobset": {"timeout": "90s"}}}
    chart = chart_of(tmp_path, ["jobset"], settings=settings, crds=False, **vars(layout))
    setup = setup_of(tmp_path, ["jobset"], namespace="home", **settings)
    assert comparable(helm.template(chart)) == plain(setup, layout, crds=False)

    undone = {"singlePod": False, "crds": {"install": True}, "config": {"threads": None}}
    undone["redis"] = {"existingSecret": "", "trustCA": False}
    del settings["threads"]
    setup = setup_of(tmp_path, ["jobset"], namespace="home", **settings)
    fleet = replace(layout, single_pod=False, redis_secret="", redis_ca=False)
    assert comparable(helm.template(chart, values=undone)) == plain(setup, fleet)


@pytest.mark.server
def test_settings_as_values_do_what_they_do_in_a_file(helm, chart, tmp_path):
    own = {"concurrency": 7, "qps": 0.5, "timeout": 600.5, "user_agent": "="}
    config = {"log_level": "debug", "tracing": {"sample": 0}, "controllers": {"jobset": own}}
    setup = setup_of(tmp_path, ["jobset"], namespace="home", **config)
    assert comparable(helm.template(chart, values={"config": config})) == plain(
        setup, Layout(IMAGE)
    )


@pytest.mark.server
@pytest.mark.parametrize("namespace", ["123", "no", "trimtab-system"])
def test_users_text_stays_text_in_any_namespace(each_helm, tmp_path, namespace):
    (tmp_path / "quotes.py").write_text(WITH_TEXT)
    load = [str(tmp_path / "quotes.py"), str(notes_file(tmp_path, converts=True))]
    settings = {"controllers": {"quote": {"words": [TRICKY, "=", "1e3", "y", "0o7", "\x7f\x85"]}}}
    chart = chart_of(tmp_path, load=load, settings=settings)
    setup = setup_of(tmp_path, load=load, namespace=namespace, **settings)
    found = comparable(each_helm.template(chart, namespace=namespace))
    assert found == plain(setup, Layout(IMAGE, load=load))


@pytest.mark.server
def test_it_works_as_a_subchart(each_helm, chart, tmp_path):
    shutil.copytree(chart, tmp_path / "charts" / "trimtab")
    needs = [{"name": "trimtab", "version": "*", "condition": "trimtab.enabled"}]
    parent = {"apiVersion": "v2", "name": "parent", "version": "1.0.0", "dependencies": needs}
    (tmp_path / "Chart.yaml").write_text(yaml.safe_dump(parent))
    values = {"global": {"a": 1}, "trimtab": {"enabled": True, "singlePod": True}}
    assert "Deployment/trimtab-standalone" in each_helm.template(tmp_path, values=values)


def test_writing_again_removes_stale_objects_and_keeps_added_templates(tmp_path):
    chart = chart_of(tmp_path, ["jobset"])
    (chart / "templates" / "mine.yaml").write_text("")
    chart_of(tmp_path, load=[notes_file(tmp_path)])
    assert [each.stem for each in (chart / "generated" / "crds").iterdir()] == [
        "notes.helm.example"
    ]
    assert (chart / "templates" / "mine.yaml").exists()


def test_someone_elses_chart_is_not_overwritten(tmp_path):
    (tmp_path / "chart").mkdir()
    (tmp_path / "chart" / "values.yaml").write_text("mine: 1")
    with pytest.raises(ConfigError, match=r"values\.yaml is not Trimtab's"):
        chart_of(tmp_path, ["jobset"])
    assert [each.read_text() for each in (tmp_path / "chart").iterdir()] == ["mine: 1"]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"controllers": {"quote": {"account": 2**60}}}, "controllers.quote.account: Helm would"),
        ({"controllers": {"quote": {"vault": "a://b:c@d"}}}, "manifests hold no credentials"),
        ({"webhook": {"url": "https://127.0.0.1:1"}}, "webhook.url: "),
    ],
)
def test_what_a_chart_cannot_hold_is_refused(tmp_path, settings, message):
    (tmp_path / "quotes.py").write_text(WITH_TEXT)
    with pytest.raises(ConfigError, match=message):
        chart_of(tmp_path, load=[tmp_path / "quotes.py"], settings=settings)
    assert not (tmp_path / "chart").exists()


@pytest.mark.parametrize(
    ("writer", "more", "expected"),
    [
        ("helm", {}, True),
        ("an-operator", {}, False),
        ("helm", {"controller-gen.kubebuilder.io/version": "v1"}, False),
    ],
)
def test_a_charts_crd_is_ours_until_someone_else_writes_its_schema(writer, more, expected):
    entries = [
        {"manager": "helm", "fieldsV1": {"f:metadata": {"f:annotations": {"f:trimtab/chart": {}}}}},
        {"manager": writer, "fieldsV1": {}},
    ]
    entries[writer != "helm"]["fieldsV1"]["f:spec"] = {"f:versions": {}}
    metadata = {"annotations": {"trimtab/chart": "trimtab"} | more, "managedFields": entries}
    assert is_ours({"metadata": metadata}) is expected
