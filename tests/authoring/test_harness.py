import subprocess
import sys
import time
import traceback

import pytest

from tests.authoring import subjects
from tests.authoring.project import BIN, shell
from tests.authoring.subjects import Database, DatabaseStatus, controller_of, database
from trimtab import (
    ApiError,
    ConfigMap,
    Deployment,
    NotFound,
    Permission,
    Requeue,
    Secret,
    Settings,
    TrimtabError,
    View,
)
from trimtab.config.schema import Config
from trimtab.config.setup import Setup
from trimtab.errors import DeadlineExceeded
from trimtab.install.layout import Component
from trimtab.install.permissions import needs_of
from trimtab.sdk.controller import declaration_of
from trimtab.spec.controller import specs_of
from trimtab.spec.installation import Home
from trimtab.testing import Fleet, Harness, check_faults

slow = pytest.mark.slow


def test_one_pass_shows_its_writes_and_the_next_has_none(cluster):
    harness = Harness(cluster, subjects.simple)
    main = cluster.create(database(size=2))
    done = harness.reconcile(main)
    assert done.writes == ["apply ConfigMap/main", "patch Database/main/status"]
    assert done.writes[0].body["data"] == {"size": "2"}
    assert harness.reconcile("main") == ([], None)
    with pytest.raises(NotFound, match="sees no Database"):
        harness.reconcile("other")


def test_a_reconciles_exception_keeps_its_frames(cluster):
    def divides(db, ctx):
        return 1 / 0

    harness = Harness(cluster, controller_of(divides))
    with pytest.raises(ZeroDivisionError) as caught:
        harness.reconcile(cluster.create(database()))
    assert traceback.extract_tb(caught.tb)[-1].name == "divides"


def test_an_async_reconcile_keeps_its_frames_too(cluster):
    async def divides(db, ctx):
        return 1 / 0

    harness = Harness(cluster, controller_of(divides))
    with pytest.raises(ZeroDivisionError) as caught:
        harness.reconcile(cluster.create(database()))
    assert traceback.extract_tb(caught.tb)[-1].name == "divides"


def test_settling_follows_changes_drift_and_deletion(cluster):
    harness = Harness(cluster, subjects.simple)
    cluster.create(database())
    assert len(harness.settle()) == 2
    cluster.patch(ConfigMap, "main", {"data": {"size": "9"}})
    assert harness.settle() == ["apply ConfigMap/main"]
    cluster.delete(Database, "main")
    assert harness.settle() == []
    assert not cluster.exists(ConfigMap, "main")


def test_timers_are_not_waited_for(cluster):
    cloud = {"phase": "Creating"}
    harness = Harness(cluster, subjects.polling(cloud))
    assert harness.reconcile(cluster.create(database())).requeue == Requeue(after=3600)
    harness.settle()
    cloud["phase"] = "Ready"
    harness.settle()
    assert cluster.get(Database, "main")["status"] == {"phase": "Ready"}
    with pytest.raises(AssertionError, match="not quiet after"):
        harness.settle(until=lambda: False, timeout=0.2)


def test_a_missing_permission_is_named(cluster):
    allowed = Harness(cluster, subjects.reading_secrets("get"))
    assert allowed.reconcile(cluster.create(database())).writes == []
    with pytest.raises(ApiError, match=r'add Permission\(Secret, "get"\)'):
        Harness(cluster, subjects.reading_secrets("list")).reconcile("main")


def test_a_pass_that_outlasts_its_timeout_fails_even_if_it_asks_for_nothing(cluster):
    slow_one = controller_of(lambda db, ctx: time.sleep(0.6))
    harness = Harness(cluster, slow_one, settings={"timeout": 0.5})
    with pytest.raises(DeadlineExceeded, match=r"deadline passed|longer than its timeout"):
        harness.reconcile(cluster.create(database()))


def test_a_source_may_read_what_its_controller_may():
    permissions = [Permission(Secret, "*", names=["key"]), Permission(Deployment, "create")]
    controller = controller_of(lambda db, ctx: None, owns=[], permissions=permissions)

    def watchers_rights():
        specs = specs_of(declaration_of(controller), Settings(), Home())
        watch = Component("watch", "watch", 1, list(specs.values()))
        needs = needs_of(Setup(Config(), specs), watch)
        return {(each.resource, each.verbs, each.names) for _, each in needs}

    before = watchers_rights()
    controller.source(lambda reader, stop: (yield))
    assert watchers_rights() - before == {("secrets", ("get", "list"), ("key",))}


@pytest.mark.parametrize(
    ("mistake", "advice"),
    [
        (lambda cluster: Harness(cluster, Database), "takes a Controller"),
        (lambda cluster: Harness(cluster, "jobsets"), "did you mean jobset"),
        (lambda cluster: Harness(cluster, "ray", settings={"timeot": 1}), "did you mean timeout"),
        (lambda cluster: check_faults(lambda: None), "must take the fixture `cluster`"),
        (lambda cluster: check_faults(lambda cluster: None)(cluster), "make a Harness"),
    ],
)
def test_a_mistake_gets_advice(cluster, mistake, advice):
    with pytest.raises(TrimtabError, match=advice):
        mistake(cluster)


def test_the_plugin_is_found_and_imports_nothing_of_the_sdk(tmp_path):
    (tmp_path / "test_other.py").write_text(
        "import sys\n"
        "def test(request):\n"
        "    assert request.config.pluginmanager.get_plugin('trimtab').cluster\n"
        "    assert not {'trimtab', 'pydantic'} & set(sys.modules)\n"
    )
    command = [sys.executable, "-m", "pytest", "-p", "no:hypothesispytest"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert "1 passed" in result.stdout


@slow
@pytest.mark.server
def test_a_debugger_stops_in_a_reconcile_at_a_breakpoint_and_at_an_error(tmp_path):
    shell("trimtab new website", tmp_path)
    file = tmp_path / "website/website_controller.py"
    mistake = "    breakpoint()\n    1 / deployment.ready_replicas\n    ctx.set_status("
    file.write_text(file.read_text().replace("    ctx.set_status(", mistake))
    typed = ['p "paused on " + obj.name', "continue", 'p "failed on " + deployment.name', "quit"]
    result = subprocess.run(
        [BIN / "pytest", "--pdb", "-k", "one_reconcile"],
        cwd=file.parent,
        input="\n".join(typed),
        capture_output=True,
        text=True,
    )
    assert "'paused on sample'" in result.stdout
    assert "'failed on sample'" in result.stdout


@slow
@pytest.mark.server
def test_time_at_a_breakpoint_does_not_count_against_the_deadline(tmp_path):
    (tmp_path / "test_paused.py").write_text(
        "from trimtab import ConfigMap, Controller\n"
        "from trimtab.testing import Harness\n"
        "controller = Controller('paused', ConfigMap)\n"
        "@controller.reconcile\n"
        "def reconcile(obj, ctx):\n"
        "    breakpoint()\n"
        "    assert ctx.get(ConfigMap, obj.name, live=True)\n"
        "def test(cluster):\n"
        "    harness = Harness(cluster, controller, settings={'timeout': 2})\n"
        "    harness.reconcile(cluster.create(ConfigMap(metadata={'name': 'a'})))\n"
    )
    typed = "import time; time.sleep(2.1)\ncontinue\n"
    result = subprocess.run(
        BIN / "pytest", cwd=tmp_path, input=typed, capture_output=True, text=True
    )
    assert "1 passed" in result.stdout


@slow
def test_settling_waits_for_kubernetes_own_controllers(cluster):
    def deploys(db, ctx):
        pod = {"containers": [{"name": "db", "image": "example.invalid/db"}]}
        template = {"metadata": {"labels": {"db": db.name}}, "spec": pod}
        spec = {"replicas": db.spec.size, "selector": {"matchLabels": {"db": db.name}}}
        made = ctx.apply(Deployment(metadata={"name": db.name}, spec=spec | {"template": template}))
        ctx.set_status(db, DatabaseStatus(phase=f"{made.ready_replicas} ready"))

    harness = Harness(cluster, controller_of(deploys, owns=[Deployment]))
    cluster.create(database())
    for size in (3, 1, 4, 0):
        cluster.patch(Database, "main", {"spec": {"size": size}})
        harness.settle()
        assert cluster.get(Database, "main")["status"] == {"phase": f"{size} ready"}


@slow
@pytest.mark.parametrize(
    ("controller", "problem"),
    [
        (
            subjects.restless,
            "100 passes: patch Database/main/status; status.id of Database .* keeps",
        ),
        (controller_of(lambda db, ctx: 1 / 0), "databases main keeps failing: ZeroDivisionError"),
    ],
)
def test_settling_says_why_it_cannot(cluster, controller, problem):
    harness = Harness(cluster, controller)
    cluster.create(database())
    with pytest.raises(AssertionError, match=problem):
        harness.settle()


class Unserved(View, group="absent.trimtab.example", version="v1"):
    pass


watches_what_is_absent = controller_of(lambda db, ctx: None, owns=[Unserved])


def test_a_fleet_awaits_no_delivery_of_a_kind_without_a_crd(control_plane, cluster, tmp_path):
    config = {"controllers": {"databases": {"namespaces": [cluster.namespace]}}}
    with Fleet(control_plane, tmp_path, load=[__file__], config=config) as fleet:
        fleet.install()
        fleet.start("watch")
        cluster.create(database())
        fleet.await_delivery("databases")
        stream = fleet.setup.controllers["databases"].streams[0]
        assert fleet.maintenance.checkpoint(stream)
