"""Run-time watches, subcommands, installed objects and required settings."""

import pytest
from click.testing import CliRunner

from tests.support import mirrors
from tests.support.cache import the_cached
from trimtab import ConfigMap, Secret
from trimtab.cli import trimtab
from trimtab.config.options import Options
from trimtab.config.setup import Setup
from trimtab.errors import ConfigError
from trimtab.install import Layout
from trimtab.install.manifests import manifests
from trimtab.testing import Fleet, eventually


@pytest.mark.slow
def test_a_named_kind_is_watched_while_it_is_named_and_across_leaders(
    control_plane, cluster, tmp_path
):
    def watched():
        return (
            "secrets"
            in fleet.maintenance.fleet_state().controllers["mirror"].about.model_dump_json()
        )

    def await_seen(colour):
        eventually(
            lambda: (
                [each["data"]["seen"] for each in cluster.list(ConfigMap, "mirror")] == [colour] * 2
            )
        )

    section = {"motto": "m", "namespaces": [cluster.namespace]}
    config = {"lease": "2s", "controllers": {"mirror": section}}
    with Fleet(control_plane, tmp_path, load=[mirrors.__file__], config=config) as fleet:
        leader, _ = fleet.start("watch", "worker")
        fleet.await_serving()
        assert not watched()
        for name in "ab":
            metadata = {"name": name, "labels": {"mirror": ""}}
            cluster.create(
                ConfigMap(metadata=metadata, data={"kind": "Secret", "name": "s"}).to_json()
            )
        await_seen("nothing")
        cluster.create(Secret(metadata={"name": "s", "labels": {"colour": "red"}}).to_json())
        await_seen("red")
        assert watched()

        leader.kill()
        cluster.patch(Secret, "s", {"metadata": {"labels": {"colour": "blue"}}})
        fleet.start("watch")
        await_seen("blue")
        cluster.delete(Secret, "s")
        await_seen("nothing")

        for name in "ab":
            cluster.delete(ConfigMap, name)
        eventually(lambda: not watched())


def test_a_kind_stays_watched_when_the_object_that_names_it_is_damaged_in_redis(
    control_plane, cluster, tmp_path
):
    def watched():
        return fleet.maintenance.fleet_state().controllers["mirror"].about.model_dump_json()

    def name_kind(name, kind):
        metadata = {"name": name, "labels": {"mirror": ""}}
        cluster.create(ConfigMap(metadata=metadata, data={"kind": kind, "name": "s"}).to_json())

    config = {"controllers": {"mirror": {"motto": "m", "namespaces": [cluster.namespace]}}}
    with Fleet(control_plane, tmp_path, load=[mirrors.__file__], config=config) as fleet:
        fleet.start("watch")
        name_kind("a", "Secret")
        eventually(lambda: "secrets" in watched())

        the_cached(fleet.store.redis, ConfigMap, cluster.namespace, "a").replace_body("rubbish")
        name_kind("b", "Service")
        eventually(lambda: "services" in watched())
        assert "secrets" in watched()

        for index in fleet.store.redis.keys("*:index:*"):
            fleet.store.redis.zadd(index, {f"{mirrors.by_kind.name}\0v1/Pod\0forged": 0})
        name_kind("c", "Endpoints")
        eventually(lambda: "endpoints" in watched())
        assert "pods" not in watched()
        warnings = [line for line in fleet.log("watch").splitlines() if "failed to open" in line]
        assert len(warnings) == 2, "one for each object, however many polls have read it"


def test_a_missing_setting_stops_start_up():
    with pytest.raises(ConfigError, match="mirror: give it a motto"):
        Setup.load(Options(load=[mirrors.__file__]))


def test_the_manifests_hold_what_a_controller_installs_and_its_watchers_permissions(tmp_path):
    (tmp_path / "config").write_text("controllers: {mirror: {motto: onward}}")
    setup = Setup.load(Options(load=[mirrors.__file__], config=tmp_path / "config"))
    made = manifests(setup, Layout(image="x", load=[mirrors.__file__]))
    assert [each.data for each in made if each.name == "banner"] == [{"m": "onward"}]
    (role,) = (e for e in made if e.kind.name == "ClusterRole" and "watch" in e.name)
    assert any("services" in each["resources"] for each in role.to_json()["rules"])
    assert "banner" not in [each.name for each in manifests(setup, crds_only=True)]


def test_a_controllers_function_becomes_a_subcommand():
    def run(*words):
        return CliRunner().invoke(trimtab, words, env={"TRIMTAB_LOAD": mirrors.__file__})

    assert run("mirror", "say-twice").output == "aa\n"
    assert run("mirror", "say-twice", "--word", "b", "--loudly").output == "BB\n"
    assert "say-twice  Say it." in run("mirror", "--help").output
    assert run("mirage").exit_code == 2
