"""Flower over plain HTTP. test_flower_browser.py looks at its pages."""

import base64
import html
import re
import sys
from contextlib import suppress

import pytest
from celery import Celery
from urllib3.exceptions import HTTPError

from beat_schedule import periodic_tasks
from tests.support.flower import MARKUP, Flower, running_stage, summary
from trimtab import Secret
from trimtab.sandbox.ports import free_port
from trimtab.sandbox.processes import Process
from trimtab.store.wakeups import MAINTENANCE_QUEUE, Broker
from trimtab.testing import Cluster, eventually


@pytest.fixture(scope="module")
def stage(control_plane, tmp_path_factory):
    cluster = Cluster.in_new_namespace(control_plane.api)
    with running_stage(control_plane, cluster, tmp_path_factory.mktemp("flower")) as stage:
        yield stage


@pytest.fixture
def flower(stage):
    return stage.flower


@pytest.fixture
def plain(stage, tmp_path):
    """`celery -A tasks flower`, given no password."""
    folder, address = tmp_path, f"127.0.0.1:{free_port()}"
    env = stage.fleet.roles.env | {
        "TRIMTAB_FLOWER__ADDRESS": address,
        "TRIMTAB_FLOWER__PASSWORD": "",
        "XDG_STATE_HOME": str(folder),
    }
    command = [sys.executable, "-m", "celery", "-A", "tasks", "flower"]
    process = Process("flower", command, folder / "log", env)

    def answers():
        with suppress(HTTPError):
            return Flower(f"http://no:login@{address}").request("/healthcheck").status == 200

    try:
        eventually(answers)
        saved = folder / "trimtab" / "flower-password"
        yield Flower(f"http://trimtab:{saved.read_text().strip()}@{address}"), saved, process.log
    finally:
        process.kill()


def worker_name(flower):
    (name,) = eventually(lambda: flower.request("/api/workers?refresh=1").json())
    return name


def test_a_task_shows_its_controller_object_outcome_and_duration(stage):
    task = stage.run("shop")
    assert (task["name"], task["state"]) == ("reconcile website", "SUCCESS")
    assert re.search(rf"{stage.cluster.namespace}/shop: success in \d+ ms", task["result"])
    assert task["runtime"] > 0


def test_a_failed_reconcile_shows_as_failed(stage):
    task = stage.run("blog", refuse="DomainTaken")
    assert (task["name"], task["state"]) == ("reconcile website", "FAILURE")
    assert re.search(r"/blog: terminal \(DomainTaken\) in \d+ ms", task["exception"])


def test_every_periodic_task_says_what_it_did(stage, flower):
    stage.fleet.store.redis.mset({"trimtab:epoch:past:a": 1, "trimtab:epoch:past:b": 1})
    said = {
        ("watchdog",): "found no expired claim and no stalled stream",
        ("report_failing",): "objects failing for over 600 s: none",
        ("collect",): "removed keys of past epochs: 2",
        ("resync", "website"): "asked the watcher of website to list again",
        ("resync", "other"): "skipped other, which no watcher has led yet",
        ("sweep", "website", "@sweep/tidy"): "queued the sweep tidy of website, as @sweep/tidy",
    }
    assert {name for name, *_ in said} == {
        each.task.removeprefix("trimtab.") for each in periodic_tasks(stage.fleet.setup)
    } | {"sweep"}
    broker = Broker.of(stage.fleet.setup.config)
    with Celery(broker=broker.url, broker_transport_options=broker.options) as celery:
        for (name, *args), result in said.items():
            celery.send_task(f"trimtab.{name}", args, queue=MAINTENANCE_QUEUE)
            assert flower.await_task(result)["name"] == f"trimtab.{name}"
    stage.fleet.await_serving()


@pytest.mark.parametrize("refuse", ["", "DomainTaken"])
def test_a_batch_names_every_object_however_long_the_names(stage, refuse):
    names = [f"{'long-' * 45}{refuse.lower()}{number}" for number in range(20)]
    tasks = {task["uuid"] for task in stage.run_batch(names, refuse=refuse)}
    assert len(tasks) < len(names) / 2


def test_every_page_needs_the_login(stage, flower):
    task, worker = stage.run("private")["uuid"], worker_name(flower)
    pages = ["/", "/tasks", "/broker", f"/task/{task}", f"/worker/{worker}"]
    for path in (*pages, "/api/tasks", "/api/workers", f"/api/task/info/{task}"):
        logins = ("", "trimtab:", "trimtab:wrong", None)
        assert [flower.request(path, login=each).status for each in logins] == [401, 401, 401, 200]
    assert b"private" not in flower.request("/metrics", login="").data


def test_it_cannot_stop_a_worker_or_start_or_revoke_a_task(stage, flower):
    task, worker = stage.run("before")["uuid"], worker_name(flower)
    for path in (
        f"/api/worker/shutdown/{worker}",
        f"/api/worker/queue/cancel-consumer/{worker}?queue=website",
        f"/api/task/revoke/{task}?terminate=true",
        "/api/task/async-apply/trimtab.resync",
    ):
        response = flower.request(path, "POST")
        assert (response.status, b"read only" in response.data.lower()) == (403, True), path
    assert stage.run("after")["state"] == "SUCCESS"


def test_markup_in_a_name_or_an_error_stays_text(stage, flower):
    for task in (stage.run_role(MARKUP), stage.run("marked", refuse=MARKUP)):
        page = flower.request(f"/task/{task['uuid']}").data.decode()
        assert html.escape(MARKUP) in page
        assert MARKUP not in page


def test_it_shows_no_secret_data_and_no_password(stage, flower):
    data = base64.b64encode(b"the crown jewels").decode()
    stage.cluster.create(Secret(metadata={"name": "jewels"}, data={"key": data}).to_json())
    task = stage.run("leaky", leak="jewels")
    assert "/leaky: error (ValueError)" in summary(task)

    paths = ["/", "/broker", "/api/tasks", f"/task/{task['uuid']}", "/api/workers", "/metrics"]
    paths.append(f"/worker/{worker_name(flower)}")
    shown = "".join(flower.request(path).data.decode() for path in paths)
    shown += stage.fleet.log("flower")
    redis_password = re.search(r"//:(\w+)@", stage.fleet.redis.url)[1]
    for secret in (data, "crown jewels", redis_password, flower.password):
        assert secret not in shown


def test_plain_celery_flower_generates_a_password(plain):
    flower, saved, log = plain
    assert (flower.request("/", login="").status, flower.request("/").status) == (401, 200)
    assert len(flower.password) >= 20
    assert saved.stat().st_mode & 0o777 == 0o600
    assert str(saved) in log.read_text()
    assert flower.password not in log.read_text()


def test_it_keeps_only_the_newest_5000_tasks(stage, flower):
    oldest = stage.run("oldest")["uuid"]
    broker = Broker.of(stage.fleet.setup.config)
    celery = Celery(broker=broker.url, broker_transport_options=broker.options)
    with celery, celery.events.default_dispatcher("busy@elsewhere") as events:
        for number in range(5100):
            events.send("task-succeeded", uuid=f"filler-{number}", result="")
    eventually(lambda: flower.request("/api/task/info/filler-5099").status == 200)
    assert len(flower.tasks()) == 5000
    assert flower.request(f"/api/task/info/{oldest}").status == 404
