"""The docs' code runs, their links lead somewhere, and their references leave nothing out."""

import re
import sys
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path
from types import ModuleType
from unittest.mock import AsyncMock, Mock, call

import click
import pytest

import trimtab
from tests.plan.support import run_plan
from tests.support.vendor import Vendor
from trimtab import ConfigMap, Context, Controller, go
from trimtab.cli import trimtab as cli
from trimtab.sdk.clients import close_clients
from trimtab.testing import Cluster, Harness

CHECKOUT = Path(__file__).parents[1]
PAGES = sorted([*CHECKOUT.glob("*.md"), *CHECKOUT.glob("docs/*.md")])


def blocks_in(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (CHECKOUT / page).read_text(), re.DOTALL)


def python_in(page):
    return "\n\n".join(blocks_in(page, "python"))


def module_of(page):
    module = sys.modules["from_the_docs"] = ModuleType("from_the_docs")
    exec(python_in(page), vars(module))
    return module


def test_the_readmes_controller_greets_and_is_planned_as_shown(control_plane, cluster, tmp_path):
    readme = module_of("README.md")
    harness = Harness(cluster, readme.greetings)
    cluster.create(readme.Greeting(metadata={"name": "hi"}, spec={}))
    harness.settle()
    assert cluster.get(ConfigMap, "hi")["data"] == {"text": "Hello, world!"}

    cluster.patch(readme.Greeting, "hi", {"spec": {"name": "you"}})
    (tmp_path / "greeting.py").write_text(python_in("README.md"))
    # Other tests leave Greetings in this control plane.
    config = tmp_path / "trimtab.yaml"
    config.write_text(f"controllers: {{greeting: {{namespaces: [{cluster.namespace}]}}}}")
    options = ["--load", tmp_path / "greeting.py", "--config", config]
    printed = run_plan(control_plane.kubeconfig, *options).stdout
    _, shown = blocks_in("docs/plan.md", "console")[1].split("\n", 1)
    printed = printed.replace(cluster.namespace, "default")
    assert re.sub("intent: .*", "", printed) == re.sub("intent: .*", "", shown)


@pytest.fixture
def guide():
    return module_of("docs/sdk.md")


def test_the_guides_site_follows_its_theme_and_is_purged(cluster, guide):
    harness, guide.purge_from_cdn = Harness(cluster, guide.sites), Mock()
    cluster.create(guide.Site(metadata={"name": "a"}, spec={"text": "hi", "theme": "dark"}))
    harness.settle()
    cluster.create(ConfigMap(metadata={"name": "dark"}, data={"style.css": "black"}))
    harness.settle()
    assert cluster.get(ConfigMap, "a")["data"] == {"index.html": "hi", "style.css": "black"}
    cluster.delete(guide.Site, "a")
    harness.settle()
    guide.purge_from_cdn.assert_called_once_with((cluster.namespace, "a"))


def test_the_guides_team_keeps_its_password_and_counts_pods_in_other_namespaces(cluster, guide):
    name = cluster.namespace
    home = Cluster(cluster.api, f"team-{name}")
    harness = Harness(cluster, guide.teams, settings={"namespaces": [name, home.namespace]})
    cluster.create(guide.Team(metadata={"name": name}))
    harness.settle()
    login = home.get(trimtab.Secret, "login")["data"]
    spec = {"containers": [{"name": "a", "image": "example.invalid/a"}]}
    cluster.create(trimtab.Pod(metadata={"name": "a", "labels": {"team": name}}, spec=spec))
    harness.settle()
    assert cluster.get(guide.Team, name)["status"] == {"pods": 1}
    assert home.get(trimtab.Secret, "login")["data"] == login
    cluster.delete(guide.Team, name)


def test_the_page_on_other_systems_waits_out_a_retry_after_and_calls_once(cluster):
    page, vendor = module_of("docs/outside.md"), Vendor()
    with closing(vendor):
        vendor.retry_after[""] = 0.2
        harness = Harness(cluster, page.domains, settings={"url": vendor.url})
        cluster.create(page.Domain(metadata={"name": "a"}, spec={"host": "a.example"}))
        assert harness.settle() == ["patch Domain/a/status"]
        close_clients()
    refused, accepted = vendor.log
    assert accepted.start - refused.start >= 0.2


def test_the_guides_check_asks_for_the_secret_that_is_named(guide):
    review, mirror = Mock(), guide.Mirror(metadata={}, spec={"namespace": "a", "secret": "b"})
    review.author.may.return_value = False
    with pytest.raises(trimtab.Denied):
        guide.may_read_it(mirror, review)
    review.author.may.assert_called_once_with("get", trimtab.Secret, namespace="a", name="b")


def test_the_page_of_kinds_puts_a_template_into_its_child(cluster):
    page = module_of("docs/kinds.md")
    harness = Harness(cluster, page.reports)
    pod = {"restartPolicy": "Never", "containers": [{"name": "a", "image": "example.invalid/a"}]}
    spec = {"schedule": "0 0 1 1 *", "template": {"spec": pod}}
    cluster.create(page.Report(metadata={"name": "yearly"}, spec=spec))
    harness.settle()
    job = cluster.get(page.CronJob, "yearly")["spec"]["jobTemplate"]["spec"]
    assert job["template"]["spec"]["containers"][0]["image"] == "example.invalid/a"


@pytest.fixture
def recipes():
    module = module_of("docs/moving.md")
    module.provider = Mock(erase=AsyncMock())
    return module


def test_the_recipe_for_a_field_acts_once_on_each_change(cluster, recipes):
    harness = Harness(cluster, recipes.resizer)
    cluster.create(recipes.Database(metadata={"name": "db"}, spec={"size": 1}))
    for change in ({}, {"metadata": {"labels": {"a": "b"}}}, {"spec": {"size": 2}}):
        cluster.patch(recipes.Database, "db", change)
        harness.settle()
    assert recipes.provider.mock_calls == [call.resize("db", 1), call.resize("db", 2)]


def test_the_timer_fires_once_in_a_period_and_kopfs_finalizer_is_replaced(cluster, recipes):
    harness, provider = Harness(cluster, recipes.backups), recipes.provider
    metadata = {"name": "db", "finalizers": ["kopf.zalando.org/KopfFinalizerMarker"]}
    cluster.create(recipes.Database(metadata=metadata, spec={"size": 1}))
    for minutes_ago, backups, minutes_left in ((None, 1, 60), (45, 1, 15), (61, 2, 60)):
        if minutes_ago:
            then = (datetime.now(UTC) - timedelta(minutes=minutes_ago)).isoformat()
            cluster.patch(recipes.Database, "db", {"status": {"backedUpAt": then}}, "status")
        assert harness.reconcile("db").requeue.after / 60 == pytest.approx(minutes_left, abs=2)
        assert provider.back_up.call_count == backups

    cluster.delete(recipes.Database, "db")
    harness.settle()
    assert provider.erase.await_args_list == [call("db", "east"), call("db", "west")]
    assert not cluster.exists(recipes.Database, "db")


@pytest.mark.parametrize("page", [p for p in PAGES if blocks_in(p, "python")], ids=lambda p: p.name)
def test_a_page_with_python_is_read_by_a_test(page):
    name = f'"{page.relative_to(CHECKOUT)}"'
    assert any(name in test.read_text() for test in CHECKOUT.glob("tests/**/*.py"))


def anchors_in(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings}


def test_every_link_leads_somewhere():
    broken = []
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors_in(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert broken == []


def test_the_reference_has_every_public_name():
    code = " ".join(
        re.findall(r"`([^`]+)`", (CHECKOUT / "docs/reference.md").read_text().replace("```", "`"))
    )
    methods = [name for cls in (Context, Controller) for name in dir(cls) if name[0] != "_"]
    assert {*trimtab.__all__, *go.__all__, *methods} - set(re.findall(r"\w+", code)) == set()


def test_every_path_that_the_docs_name_exists():
    ours = r"`((?:trimtab|tasks|watchers|tests)/[a-z_/]*(?:\.py|\.jsonl|\.txt|/))`"
    named = {path for page in PAGES for path in re.findall(ours, page.read_text())}
    assert named
    assert [path for path in named if not (CHECKOUT / path).exists()] == []


def test_the_tree_has_a_line_for_each_folder():
    (tree,) = blocks_in("CONTRIBUTING.md", "text")
    shown, above = set(), []
    for indent, name in re.findall(r"^( *)([\w.]+)/", tree, re.MULTILINE):
        above[len(indent) // 2 :] = [name]
        shown.add(CHECKOUT.joinpath(*above))
    packages = {
        each.parent
        for top in ("trimtab", "tasks", "watchers")
        for each in (CHECKOUT / top).rglob("__init__.py")
    }
    assert packages - shown == set()
    assert [each for each in shown if not each.is_dir()] == []


def test_the_page_of_commands_has_each_with_its_options():
    rows = (CHECKOUT / "docs/cli.md").read_text().splitlines()
    common = {option for row in rows if "`--" in row for option in re.findall(r"--[\w-]+", row)}
    shared = {each.opts[-1] for each in cli.commands["watch"].params}
    for name, command in cli.commands.items():
        (row,) = (row for row in rows if re.match(rf"\|[^|]*`{name}[ `]", row))
        options = {max(p.opts, key=len) for p in command.params if isinstance(p, click.Option)}
        assert set(re.findall(r"--[\w-]+", row)) == options - shared, name
        assert options <= common
