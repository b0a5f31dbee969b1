"""A user's tests. test_named_cluster.py runs a copy of them in a pytest of their own."""

import os
import signal

import pytest

from trimtab import ConfigError, ConfigMap, Controller, Model, Namespace, Resource
from trimtab.testing import Fleet, Harness, check_faults


class TeamSpec(Model):
    size: int = 1


class Team(Resource, group="named.trimtab.example", version="v1", namespaced=False):
    spec: TeamSpec


class Note(Resource, group="named.trimtab.example", version="v1"):
    spec: TeamSpec


teams = Controller("team", Team, owns=[Namespace])
notes = Controller("note", Note, owns=[ConfigMap])


@teams.reconcile
def give_a_namespace(team, ctx):
    ctx.apply(Namespace(metadata={"name": f"team-{team.name}"}))


@notes.reconcile
def copy(note, ctx):
    ctx.apply(ConfigMap(metadata={"name": note.name}, data={"size": str(note.spec.size)}))


@notes.finalize("named.trimtab.example/forget")
def forget(note, ctx):
    pass


def test_a_namespaced_kind(cluster):
    harness = Harness(cluster, notes)
    cluster.create(Note(metadata={"name": "a"}, spec=TeamSpec(size=2)))
    harness.settle()
    assert cluster.get(ConfigMap, "a")["data"] == {"size": "2"}
    assert cluster.get(Note, "a")["metadata"]["finalizers"]


def test_a_cluster_scoped_kind(cluster):
    harness = Harness(cluster, teams)
    cluster.create(Team(metadata={"name": cluster.namespace}, spec=TeamSpec()))
    assert harness.settle() == [f"apply Namespace/team-{cluster.namespace}"]


@check_faults(only="crash after write 1")
def test_faults(cluster):
    harness = Harness(cluster, notes)
    cluster.create(Note(metadata={"name": "a"}, spec=TeamSpec()))
    harness.settle()


def test_simulated_pods(cluster):
    script = {"annotations": {"trimtab/exit-code": "1"}}
    cluster.patch(Namespace, cluster.namespace, {"metadata": script})


def test_the_sandboxs_kubectl(control_plane):
    assert control_plane.kubectl


def test_a_fleet(control_plane, tmp_path):
    with Fleet(control_plane, tmp_path, load=[__file__]) as fleet:
        fleet.install()


def test_hooks_are_not_dropped_in_silence(cluster):
    hooked = Controller("hooked", Note)
    hooked.reconcile(lambda note, ctx: None)
    hooked.validate(Note, "note.named.trimtab.example")(lambda note, review: None)
    with pytest.raises(ConfigError, match="admission=False"):
        Harness(cluster, hooked)
    Harness(cluster, hooked, admission=False).settle()


def test_other_peoples_objects_are_not_reconciled(cluster):
    seen, everyones = set(), Controller("everyones", Namespace)
    everyones.reconcile(lambda namespace, ctx: seen.add(namespace.name))
    Harness(cluster, everyones).settle()
    assert cluster.namespace in seen
    assert not seen & {"default", "kube-system", "trimtab-system"}


def test_killed(cluster):
    test_a_namespaced_kind(cluster)
    cluster.create(Namespace(metadata={"name": "of-the-killed"}))
    os.kill(os.getpid(), signal.SIGKILL)
