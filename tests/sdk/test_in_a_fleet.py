"""Async functions and outside sources on real roles, under the generated RBAC."""

import pytest

from tests.sdk import listener
from tests.sdk.listener import Echo
from trimtab import ApiError, ConfigError
from trimtab.sandbox.processes import Process
from trimtab.testing import Cluster, Fleet, eventually

INBOXES = ("threaded", "awaited")


class Scene:
    def __init__(self, fleet, cluster, folder):
        self.fleet, self.cluster, self.folder = fleet, cluster, folder

    def create(self, name, text):
        (self.folder / name).write_text(text)
        eventually(lambda: self.cluster.create(Echo(metadata={"name": name})))

    def await_text(self, name, text):
        eventually(lambda: self.cluster.get(Echo, name).get("status") == {"text": text})
        self.fleet.await_idle("echo")

    def tell(self, inbox, name, text):
        (self.folder / name).write_text(text)
        (self.folder / inbox / name).touch()

    def await_log(self, text):
        eventually(lambda: any(text in p.log.read_text() for p in self.fleet.roles.processes))


@pytest.fixture(scope="module")
def scene(control_plane, tmp_path_factory):
    cluster, folder = Cluster.in_new_namespace(control_plane.api), tmp_path_factory.mktemp("echo")
    for inbox in INBOXES:
        (folder / inbox).mkdir()
    section = {"folder": str(folder), "namespaces": [cluster.namespace], "timeout": "3s"}
    config = {"lease": "3s", "controllers": {"echo": section}}
    directory = tmp_path_factory.mktemp("fleet")
    with Fleet(control_plane, directory, load=[listener.__file__], config=config) as fleet:
        fleet.install()
        fleet.use_service_accounts()
        fleet.start("watch", "worker", "webhook")
        yield Scene(fleet, cluster, folder)


@pytest.mark.parametrize("inbox", INBOXES)
def test_a_source_reconciles_its_keys_and_is_started_again(scene, inbox):
    name = f"told-{inbox}"
    scene.create(name, "first")
    scene.await_text(name, "first")
    scene.tell(inbox, name, "second")
    scene.await_text(name, "second")
    (scene.folder / inbox / "crash").touch()
    scene.await_log(f"{inbox} broke")
    scene.tell(inbox, name, "third")
    scene.await_text(name, "third")
    scene.await_log("a source yielded no Key")


def test_an_async_hook_decides(scene):
    scene.create("accepted", "yes")
    with pytest.raises(ApiError, match="not that one"):
        scene.cluster.create(Echo(metadata={"name": "refused"}))


def test_a_missing_permission_is_logged_with_its_declaration(scene):
    scene.create("prying", "pry")
    scene.await_log("add Permission(")
    (worker,) = (each for each in scene.fleet.roles.processes if each.role == "worker")
    assert 'Permission("secrets", "get")' in worker.log.read_text().replace('\\"', '"')
    scene.cluster.delete(Echo, "prying")


@pytest.mark.slow
def test_a_hung_await_costs_no_worker(scene):
    scene.create("hung", "hang")
    scene.await_log("the deadline passed during an await")
    scene.tell("threaded", "hung", "free")
    scene.await_text("hung", "free")
    assert not scene.cluster.events("ReconcileCrashed")


@pytest.mark.slow
def test_sources_move_to_the_next_leader(scene):
    scene.create("moved", "first")
    scene.await_text("moved", "first")
    (leader,) = (each for each in scene.fleet.roles.processes if each.role == "watch")
    scene.fleet.start("watch")
    leader.kill()
    for inbox in INBOXES:
        scene.tell(inbox, "moved", inbox)
        scene.await_text("moved", inbox)


def test_a_fleet_with_a_bad_config_leaves_no_redis_running(control_plane, tmp_path, monkeypatch):
    started, start = [], Process.start
    monkeypatch.setattr(Process, "start", lambda self: (started.append(self), start(self)))
    with pytest.raises(ConfigError, match="lease"):
        Fleet(control_plane, tmp_path, controllers=["jobset"], config={"lease": "soon"})
    assert [each.exit_status is not None for each in started if each.role == "redis"] == [True]
