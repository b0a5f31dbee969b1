"""A sandbox stands in for someone's cluster. No test here has run against kind."""

import os
import shutil
import signal
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
import yaml

from trimtab import ConfigMap, Model, Namespace, Resource
from trimtab.errors import ConfigError
from trimtab.kube.builtin import (
    ClusterRole,
    CustomResourceDefinition,
    ValidatingWebhookConfiguration,
)
from trimtab.kube.crd import crd_for
from trimtab.kube.kinds import Key
from trimtab.sandbox.ports import free_port
from trimtab.testing import Cluster, eventually, leftovers
from trimtab.testing.guard import is_ours, remove_finalizers
from trimtab.testing.named_cluster import NamedCluster
from trimtab.testing.plugin import running_control_plane

CONTEXT = "trimtab-sandbox"
ON_A_MAC = """
import platform, pytest
@pytest.fixture(scope="session", autouse=True)
def _mac():
    platform.machine = lambda: "arm64"
"""


class Empty(Model):
    note: str = ""


def crd_in(group):
    class Thing(Resource, group=f"{group}.trimtab.example", version="v1"):
        spec: Empty

    return Thing, crd_for([Thing])


@pytest.fixture(scope="module")
def foreign(tmp_path_factory):
    """Not the session's, where other tests' CRDs could keep a namespace from being deleted."""
    with running_control_plane(tmp_path_factory.mktemp("foreign")) as plane:
        Cluster(plane.api, "").create(Namespace(metadata={"name": "trimtab-system"}))
        yield plane


@pytest.fixture(autouse=True)
def _records_of_its_own(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))


@pytest.fixture
def run_pytest(tmp_path):
    """As on a machine that has none of the sandbox's programs, and cannot fetch them."""
    project = tmp_path / "project"
    project.mkdir()
    shutil.copy(Path(__file__).with_name("suite.py"), project / "test_suite.py")
    (project / "conftest.py").write_text(ON_A_MAC)

    def run(*words, ini="", cwd=project, **env):
        (project / "pytest.ini").write_text(f"[pytest]\nfilterwarnings = error\n{ini}")
        bare = {"PATH": "", "XDG_CACHE_HOME": str(tmp_path / "cache")}
        command = [sys.executable, "-m", "pytest", "-ra", str(project), *words]
        return subprocess.run(
            command, cwd=cwd, env=os.environ | bare | env, capture_output=True, text=True
        )

    return run


def naming(plane):
    return f"--trimtab-kubeconfig={plane.kubeconfig}", f"--trimtab-context={CONTEXT}"


def contents(plane):
    kinds = Namespace, CustomResourceDefinition, ClusterRole
    return {(k.kind.name, e["metadata"]["name"]) for k in kinds for e in plane.api.list(k.kind)}


@pytest.fixture
def open_run(foreign, tmp_path):
    return lambda: NamedCluster(foreign.kubeconfig, CONTEXT, tmp_path)


@pytest.mark.slow
def test_a_suite_runs_on_the_named_context_and_leaves_nothing(foreign, run_pytest, tmp_path):
    config = yaml.safe_load(foreign.kubeconfig.read_text())
    nowhere = {"server": f"https://127.0.0.1:{free_port()}"}
    config["clusters"].append({"name": "production", "cluster": nowhere})
    config["contexts"].append({"name": "production", "context": {"cluster": "production"}})
    (tmp_path / "project" / "config").write_text(
        yaml.safe_dump(config | {"current-context": "production"})
    )
    before = contents(foreign)
    ini = f"trimtab_kubeconfig = config\ntrimtab_context = {CONTEXT}"
    done = run_pytest("-k", "not killed and not faults", ini=ini, cwd=tmp_path)
    assert done.returncode == 0, done.stdout
    assert "4 passed, 3 skipped" in done.stdout
    assert f"trimtab: context {CONTEXT} of " in done.stdout
    assert "needs the sandbox, not a named cluster: trimtab/exit-code scripts" in done.stdout
    assert contents(foreign) == before
    assert not list((tmp_path / "state").glob("trimtab/test-clusters/*/*"))


def test_it_picks_up_no_kubeconfig_and_names_the_option(foreign, run_pytest, tmp_path):
    (tmp_path / ".kube").mkdir()
    shutil.copy(foreign.kubeconfig, tmp_path / ".kube" / "config")
    done = run_pytest("-k", "namespaced", KUBECONFIG=str(foreign.kubeconfig), HOME=str(tmp_path))
    assert "1 error" in done.stdout
    assert "only on x86-64 Linux" in done.stdout
    assert "--trimtab-kubeconfig=FILE and --trimtab-context=NAME" in done.stdout


@pytest.mark.slow
def test_a_cluster_that_is_badly_named_is_refused_in_one_line(foreign, run_pytest, tmp_path):
    file, context = naming(foreign)
    down = yaml.safe_load(foreign.kubeconfig.read_text())
    down["clusters"][0]["cluster"]["server"] = f"https://127.0.0.1:{free_port()}"
    (tmp_path / "down").write_text(yaml.safe_dump(down))
    for words, error in {
        (file,): "give both",
        (context,): "give both",
        ("--trimtab-kubeconfig=", context): "must not be empty",
        ("--trimtab-kubeconfig=absent", context): "absent: must be one file, and exist",
        (file, "--trimtab-context=trimtab-sandbx"): f"did you mean {CONTEXT}?",
        (f"--trimtab-kubeconfig={tmp_path}/down", context): "is unreachable",
    }.items():
        done = run_pytest("-k", "namespaced", *words, KUBECONFIG=str(foreign.kubeconfig))
        assert done.returncode
        assert error in done.stdout + done.stderr
        assert "Traceback" not in done.stdout + done.stderr


@pytest.mark.slow
def test_parallel_workers_clean_up_after_a_killed_run_and_after_themselves(foreign, run_pytest):
    before = contents(foreign)
    assert run_pytest("-k", "killed", *naming(foreign)).returncode == -signal.SIGKILL
    assert ("Namespace", "of-the-killed") in contents(foreign)
    done = run_pytest("-k", "not killed", "--numprocesses=2", "--dist=each", *naming(foreign))
    assert done.returncode == 0, done.stdout
    assert "10 passed" in done.stdout
    assert contents(foreign) == before


def test_nothing_of_other_peoples_can_be_changed(foreign, open_run):
    theirs = Cluster.in_new_namespace(foreign.api)
    thing, crd = crd_in("theirs")
    role = theirs.create(ClusterRole(metadata={"name": "theirs"}))
    theirs.create(crd)
    theirs.create(ConfigMap(metadata={"name": "theirs"}))
    label = {"metadata": {"labels": {"a": "b"}}}
    hooks = ValidatingWebhookConfiguration(metadata={"name": "ours"})

    with closing(open_run()) as run:
        ours, intruder = Cluster(run.api, ""), Cluster(run.api, theirs.namespace)
        for write in (
            lambda: intruder.create(ConfigMap(metadata={"name": "new"})),
            lambda: intruder.delete(ConfigMap, "theirs"),
            lambda: ours.delete(Namespace, theirs.namespace),
            lambda: ours.patch(Namespace, theirs.namespace, label, "status"),
            lambda: ours.patch(ClusterRole, "theirs", label),
            lambda: run.api.apply(ClusterRole.kind, role | {"metadata": {"name": "theirs"}}, "us"),
            lambda: run.api.request(
                "DELETE", ClusterRole.kind.path(), query={"labelSelector": "x"}
            ),
            lambda: ours.patch(CustomResourceDefinition, thing.kind.resource, label),
            lambda: ours.delete(CustomResourceDefinition, thing.kind.resource),
        ):
            with pytest.raises(ConfigError, match=f"refused to .* in context {CONTEXT}"):
                write()
        with pytest.raises(pytest.skip.Exception, match="other people's requests"):
            ours.create(hooks)
        assert intruder.exists(ConfigMap, "theirs")
        assert run.api.patch(ClusterRole.kind, Key("", "theirs"), label, dry_run=True)
        assert not is_ours(run.api, ClusterRole.kind, role)

        # A name is not enough to make an object ours.
        with run.cleaning_up():
            assert is_ours(
                run.api, ClusterRole.kind, ours.create(ClusterRole(metadata={"name": "x"}))
            )
        assert not theirs.exists(ClusterRole, "x")
        ours.create(ClusterRole(metadata={"name": "x"}))
        theirs.delete(ClusterRole, "x")
        theirs.create(ClusterRole(metadata={"name": "x"}))

    assert theirs.exists(ClusterRole, "x")
    assert theirs.get(ClusterRole, "theirs") == role
    assert theirs.exists(CustomResourceDefinition, thing.kind.resource)


def test_a_crd_stays_while_another_run_or_anyones_object_needs_it(foreign, open_run):
    theirs = Cluster.in_new_namespace(foreign.api)
    thing, crd = crd_in("shared")
    name, label = thing.kind.resource, {"metadata": {"labels": {"a": "b"}}}
    first, second = open_run(), open_run()
    Cluster(first.api, "").create(crd)
    first.close()
    Cluster(second.api, "").patch(CustomResourceDefinition, name, label)

    theirs.create(thing(metadata={"name": "precious"}, spec=Empty()))
    with pytest.raises(ConfigError, match="has objects of it"):
        Cluster(second.api, "").delete(CustomResourceDefinition, name)
    with pytest.warns(UserWarning, match=f"still in context {CONTEXT}.*{name}"):
        second.close()
    theirs.delete(thing, "precious")
    open_run().close()
    assert not theirs.exists(CustomResourceDefinition, name)


def test_another_operators_finalizer_is_left_to_it(foreign, open_run, monkeypatch):
    monkeypatch.setattr(leftovers, "PATIENCE_SECONDS", 0)
    operator, run = Cluster(foreign.api, ""), open_run()
    ours = Cluster(run.api, "")
    ours.create(ClusterRole(metadata={"name": "held"}))
    operator.patch(ClusterRole, "held", {"metadata": {"finalizers": ["a.example/theirs"]}})
    both = ["a.example/theirs", "a.example/ours"]
    ours.patch(ClusterRole, "held", {"metadata": {"finalizers": both}})
    remove_finalizers(run.api, ClusterRole.kind, Key("", "held"))
    assert operator.get(ClusterRole, "held")["metadata"]["finalizers"] == ["a.example/theirs"]
    ours.patch(ClusterRole, "held", {"metadata": {"finalizers": both}})
    with pytest.warns(UserWarning, match="clusterroles/held"):
        run.close()
    assert operator.get(ClusterRole, "held")["metadata"]["finalizers"] == ["a.example/theirs"]
    operator.patch(ClusterRole, "held", {"metadata": {"finalizers": None}})
    eventually(lambda: not operator.exists(ClusterRole, "held"))


WITHOUT_LINUX = """
import os, select, signal, socket, sys
sys.modules["psutil"] = None  # It is optional, and picks its own code for the platform.
for module, prefixes in {
    os: ("CLONE_", "unshare", "setns", "pidfd_", "memfd_", "eventfd", "sched_", "O_PATH", "pipe2"),
    select: ("epoll", "EPOLL"),
    signal: ("pidfd_", "SIGRT", "SIGPWR"),
    socket: ("AF_NETLINK", "AF_PACKET", "SO_PEERCRED", "TCP_KEEPIDLE", "TCP_USER_TIMEOUT"),
}.items():
    for name in [each for each in vars(module) if each.startswith(prefixes)]:
        delattr(module, name)
import pytest_trimtab, trimtab.testing.named_cluster, trimtab.testing.plugin
assert "rattler" not in sys.modules
"""


def test_importing_the_plugin_needs_nothing_that_only_linux_has():
    subprocess.run([sys.executable, "-c", WITHOUT_LINUX], check=True)
