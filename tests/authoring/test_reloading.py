import os
import signal

import pytest

from tests.authoring.project import BIN, save
from tests.support.dev import running_dev
from trimtab import ApiError, ConfigMap, Key, ServiceAccount
from trimtab.kube.builtin import CustomResourceDefinition, RoleBinding
from trimtab.kube.client import Api
from trimtab.kube.transport import Transport
from trimtab.sandbox import reloading
from trimtab.sandbox.reloading import Reloader, Sources
from trimtab.testing import Cluster, eventually

CONTROLLER = """
from trimtab import *
from wording import TEXT

class Spec(Model):
    name: str = "you"

class Note(Resource, group="example.com", version="v1"):
    spec: Spec

notes = Controller("note", Note, owns=[ConfigMap])

@notes.reconcile
def reconcile(note, ctx):
    ctx.apply(ConfigMap(metadata={"name": note.name}, data={"text": TEXT}))
"""
HOOK = """
@notes.validate(Note, "note.example.com")
def refuse(note, review):
    raise Denied("no more notes")
"""
MISTAKES = {
    "SyntaxError": CONTROLLER + "def (",
    "line 16: NameError": CONTROLLER + "undefined",
    "write it as `def reconcile(obj, ctx)`": CONTROLLER.replace("note, ctx", "note"),
    "it defines no Controller": "",
    "ended Python with status 3": "raise SystemExit(3)",
    "its scope cannot change": CONTROLLER.replace('"v1"', '"v1", namespaced=False'),
    "spec.name would be dropped: default/old": CONTROLLER.replace("name: str", "title: str"),
    "No module named 'later'": CONTROLLER.replace("wording", "later"),
}


def test_a_save_counts_once_it_is_over_and_only_once(tmp_path):
    file, neighbour = tmp_path / "a.py", tmp_path / "b.py"
    file.write_text("1")
    sources = Sources({file})
    neighbour.write_text("1")
    assert [sources.saved(), sources.saved()] == [[], []]
    file.unlink()
    assert sources.saved() == []
    file.write_text("22")
    assert [sources.saved(), sources.saved(), sources.saved()] == [[], [file], []]
    sources.follow(None)
    neighbour.write_text("22")
    assert [sources.saved(), sources.saved()] == [[], [neighbour]]


@pytest.mark.slow
def test_a_load_that_ran_out_of_time_is_tried_again_but_a_mistake_is_not(
    control_plane, tmp_path, monkeypatch
):
    monkeypatch.setattr(reloading, "RETRY_PAUSES", (0, 0))
    file, said = tmp_path / "notes.py", []
    env = os.environ | {"KUBECONFIG": str(control_plane.kubeconfig), "TRIMTAB_LOAD": str(file)}
    reloader = Reloader(Sources({file}), env, said.append, webhooks=False)

    def polled(times):
        said.clear()
        return [reloader.has_good_news() for _ in range(times)]

    save(file, "undefined")
    assert not any(polled(5))
    assert len(said) == 1

    sound = CONTROLLER.replace("from wording import TEXT", "")
    with monkeypatch.context() as busy:
        busy.setattr(reloading, "TRIAL_SECONDS", 0)
        save(file, sound)
        assert not any(polled(9))
        assert sum("took more than" in each for each in said) == 3
        save(file, f"{sound}\n")
        assert not any(polled(2))
    assert polled(2) == [True, False]


@pytest.mark.slow
def test_a_reload_harms_no_object_unasked_and_reports_a_crd_that_it_keeps(
    control_plane, cluster, tmp_path
):
    file, name = tmp_path / "notes.py", "notes.reload.example"
    env = os.environ | {"KUBECONFIG": str(control_plane.kubeconfig), "TRIMTAB_LOAD": str(file)}
    source = CONTROLLER.replace("from wording import TEXT", "").replace("example.com", name[6:])

    def reload(field, *allowed):
        said = []
        reloader = Reloader(
            Sources({file}), env, said.append, webhooks=False, allow_data_loss=allowed
        )
        save(file, source.replace("name: str", f"{field}: str"))
        is_good = [reloader.has_good_news() for _ in range(2)][-1]
        return is_good and reloader.outcome, "\n".join(said)

    assert reload("name")[0] == "Reloaded"
    note = {"apiVersion": "reload.example/v1", "kind": "Note", "spec": {}}
    cluster.create(note | {"metadata": {"name": "one"}})
    loss = f"spec.name would be dropped: {cluster.namespace}/one"
    outcome, said = reload("title")
    assert (outcome, loss in said, "still running" in said) == (False, True, True)
    outcome, said = reload("title", name)
    assert (outcome, loss in said) == ("Reloaded", True)

    spec = cluster.api.get(CustomResourceDefinition.kind, Key("", name))["spec"]
    spec["versions"][0]["deprecated"] = True
    theirs = CustomResourceDefinition(metadata={"name": name}, spec=spec)
    cluster.api.apply(theirs.kind, theirs.to_json(), "helm")
    outcome, said = reload("title")
    assert outcome == "The new code is running, but under someone else's CRD"
    assert f"{name} kept: someone else installed it" in said


@pytest.mark.slow
@pytest.mark.timeout(1200)
def test_dev_reloads_what_is_saved_and_outlives_mistakes(tmp_path):
    file = tmp_path / "notes.py"
    file.write_text(CONTROLLER)
    (tmp_path / "wording.py").write_text("TEXT = 'first'")
    with running_dev(BIN / "trimtab", tmp_path, "--load", "notes.py", "--workers", "1") as dev:
        dev.await_output("Ready in")
        cluster = Cluster(Api(Transport(dev.summary["kubeconfig"])), "default")

        def create(name):
            note = {"apiVersion": "example.com/v1", "kind": "Note", "spec": {}}
            return cluster.create(note | {"metadata": {"name": name}})

        def says(name, text):
            eventually(lambda: cluster.get(ConfigMap, name)["data"] == {"text": text}, 120)

        def reload(path, text):
            before = dev.output.count("Reloaded")
            save(path, text)
            eventually(lambda: dev.output.count("Reloaded") > before, 180)

        create("old")
        says("old", "first")
        processes = dev.summary["processes"]
        for message, text in MISTAKES.items():
            save(file, text)
            dev.await_output(message)
        create("meanwhile")
        says("meanwhile", "first")
        assert dev.summary["processes"] == processes

        reload(tmp_path / "later.py", "TEXT = 'second'")
        says("old", "second")
        reload(tmp_path / "later.py", "TEXT = 'third'")
        says("old", "third")

        reload(file, CONTROLLER + HOOK)

        def is_refused():
            try:
                create(f"probe-{len(cluster.list(ConfigMap))}")
            except ApiError as error:
                return "no more notes" in str(error)

        eventually(is_refused)
        reload(file, CONTROLLER)
        eventually(lambda: create("again"))
        says("again", "first")
        print(dev.output)
        assert dev.stop(signal.SIGINT) == (0, [])
        assert "Traceback" not in dev.output


BINDER = """
from trimtab import *
from trimtab.kinds import ClusterRole, RoleBinding

more = [MORE]
binder = Controller("binder", ServiceAccount, selector="bind", owns=[RoleBinding], permissions=more)
idler = Controller("idler", Node)
idler.reconcile(lambda node, ctx: None)

@binder.reconcile
def reconcile(account, ctx):
    ctx.get(Secret, "key", namespace="vault")
    role = {"apiGroup": RoleBinding.kind.group, "kind": "ClusterRole", "name": "view"}
    ctx.apply(RoleBinding(metadata={"name": account.name}, roleRef=role))
"""


@pytest.mark.slow
@pytest.mark.timeout(1200)
def test_dev_runs_under_the_generated_rbac_and_names_what_is_missing(tmp_path):
    file = tmp_path / "binder.py"
    reads = 'Permission(Secret, "get", namespace="vault")'
    binds = 'Permission(ClusterRole, "bind", names=["view"])'
    refused = "RBAC refused a request of controller binder: add "
    refused_reading = refused + 'Permission("secrets", "get") to its `permissions` (with names'
    file.write_text(BINDER.replace("MORE", ""))
    with running_dev(BIN / "trimtab", tmp_path, "--load", "binder.py", "--workers", "1") as dev:
        dev.await_output("Ready in")
        cluster = Cluster(Api(Transport(dev.summary["kubeconfig"])), "default")
        cluster.create(ServiceAccount(metadata={"name": "it", "labels": {"bind": ""}}))
        dev.await_output(refused_reading)

        save(file, BINDER.replace("MORE", reads))
        dev.await_output(refused + binds)
        assert "Created the namespace vault" in dev.output
        assert dev.output.count(refused_reading) == 1

        # Whoever may bind gets workers of its own, so that no other controller may.
        save(file, BINDER.replace("MORE", f"{reads}, {binds}"))
        eventually(lambda: cluster.exists(RoleBinding, "it"), 180)
        eventually(lambda: dev.output.count("Reloaded") == 2, 180)
        assert (len(dev.pids("worker")), len(dev.pids("worker-binder"))) == (1, 1)

        save(file, BINDER.replace("MORE", ""))
        eventually(lambda: dev.output.count(refused_reading) == 2, 180)
        assert dev.pids("worker-binder") == []
        assert Cluster(cluster.api, "vault").names(RoleBinding) == []
        print(dev.output)
        assert dev.stop(signal.SIGINT) == (0, [])
