"""`trimtab run`, as a user runs it, against the sandbox's cluster."""

import json
import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from itertools import count

import psutil
import pytest
import yaml

from tests.deploy.support import config_flag, kubectl, removed_afterwards, trimtab
from tests.standalone import notes
from tests.standalone.notes import Note
from tests.standalone.support import LOAD, await_text, note, running
from tests.support.flower import Flower
from trimtab import ApiError, ConfigError, Key
from trimtab.config.options import Options
from trimtab.config.setup import Setup
from trimtab.install.layout import Layout
from trimtab.install.manifests import manifests
from trimtab.kube.builtin import ClusterRoleBinding, Lease, ValidatingWebhookConfiguration
from trimtab.kube.leases import hold
from trimtab.local.fleets import refuse_other_fleets
from trimtab.sandbox.accounts import write_kubeconfig
from trimtab.sandbox.ports import free_port
from trimtab.testing import eventually


@pytest.fixture
def config(control_plane, cluster, tmp_path):
    """Of an installation that is named after the test's namespace, and watches only that."""
    name = cluster.namespace
    (tmp_path / "journal").touch()
    section = {"namespaces": [name], "journal": str(tmp_path / "journal")}
    with removed_afterwards(control_plane.api, name):
        yield config_flag(
            tmp_path, installation=name, namespace=f"{name}-home", controllers={"note": section}
        )


@pytest.fixture
def run(control_plane, config, tmp_path):
    with ExitStack() as cleanup:

        def start(*arguments, kubeconfig=control_plane.kubeconfig):
            env = {"KUBECONFIG": str(kubeconfig), "TMPDIR": str(tmp_path)}
            return cleanup.enter_context(running(tmp_path, LOAD, config, *arguments, env=env))

        yield start


def holder(cluster):
    key = Key(f"{cluster.namespace}-home", f"{cluster.namespace}.note")
    return Lease.from_json(cluster.api.get(Lease.kind, key)).holder


def hooks(cluster):
    key = Key("", f"{cluster.namespace}-note-validating")
    return cluster.api.get(ValidatingWebhookConfiguration.kind, key)


def test_it_serves_finishes_its_work_and_leaves_nothing(
    run, control_plane, cluster, config, tmp_path
):
    first = run("--install-crds", "--flower")
    first.await_output("worker started")
    assert first.output.startswith("Running note against ")
    assert cluster.api.transport.host in first.output.splitlines()[0]
    assert "The admission hooks of note do not run here" in first.output
    assert hooks(cluster) is None
    cluster.create(note("a", text="rude"))
    await_text(cluster, "a", "rude")

    flower = Flower(first.found(r"Flower is at (\S+)"))
    assert flower.request("/api/tasks", login="").status == 401
    edits = (cluster.patch(Note, "a", {"spec": {"text": str(n)}}) for n in count())
    eventually(lambda: next(edits) and flower.find(f"{cluster.namespace}/a:"))
    env = {
        "KUBECONFIG": str(control_plane.kubeconfig),
        "TRIMTAB_REDIS_URL": first.found(r"URL=(\S+)"),
    }
    status = json.loads(trimtab("status", config, LOAD, "-ojson", env=os.environ | env))
    assert [each["role"] for each in status["processes"]] == ["beat", "flower", "watch", "worker"]
    children = first.descendants()
    listening = [c for each in children for c in each.net_connections() if c.status == "LISTEN"]
    assert {each.laddr.ip for each in listening} == {"127.0.0.1"}

    assert (
        f"note already runs in this cluster, and holds the Lease {cluster.namespace}"
        in run().refusal()
    )

    cluster.create(note("slow", text="done", seconds=2))
    eventually(lambda: "start slow" in (tmp_path / "journal").read_text())
    first.process.send_signal(signal.SIGINT)
    assert first.process.wait(60) == 0
    await_text(cluster, "slow", "done")
    assert not any(each.is_running() for each in children)
    assert not list(tmp_path.glob("trimtab-*"))
    assert holder(cluster) == ""
    assert "Traceback" not in first.output


def test_hooks_that_the_cluster_can_reach_are_served_until_it_ends(run, cluster):
    served = run("--install-crds", f"--webhook-url=https://127.0.0.1:{free_port()}")
    served.await_output("worker started")

    def is_denied():
        with pytest.raises(ApiError) as refusal:
            cluster.create(note("a", text="rude"))
        return "be polite" in str(refusal.value)

    eventually(is_denied)
    served.process.send_signal(signal.SIGHUP)
    assert served.process.wait(60) == 0
    assert hooks(cluster) is None


@pytest.mark.slow
def test_a_worker_or_a_redis_that_dies_is_started_again(run, cluster):
    served = run("--install-crds")
    served.await_output("worker started")
    for name, word in (("a", "tasks worker"), ("b", "redis-server")):
        served.child(word).kill()
        cluster.create(note(name, text=word))
        await_text(cluster, name, word)
    assert served.process.poll() is None


@pytest.mark.slow
@pytest.mark.parametrize("how", ["a second Ctrl-C", "SIGKILL"])
def test_ending_it_at_once_leaves_no_process_and_frees_no_lease(run, cluster, tmp_path, how):
    served = run("--install-crds")
    served.await_output("worker started")
    cluster.create(note("endless", seconds=50))
    eventually(lambda: "start endless" in (tmp_path / "journal").read_text())
    children = served.descendants()
    served.process.send_signal(signal.SIGINT)
    served.await_output("Ctrl-C again")
    served.process.send_signal(signal.SIGKILL if how == "SIGKILL" else signal.SIGINT)
    served.process.wait(20)
    eventually(lambda: not any(map(is_alive, children)), 20)
    assert holder(cluster)


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_without_a_cluster_it_says_so(run, control_plane, tmp_path):
    document = yaml.safe_load(control_plane.kubeconfig.read_text())
    document["clusters"][0]["cluster"]["server"] = f"https://127.0.0.1:{free_port()}"
    (tmp_path / "closed").write_text(yaml.safe_dump(document))
    assert "cannot use the cluster" in run(kubeconfig=tmp_path / "closed").refusal()
    absent = run(kubeconfig=tmp_path / "absent")
    assert absent.process.wait(60) == 2
    (line,) = absent.output.splitlines()
    assert "absent" in line


def test_without_the_crd_it_says_so_and_creates_nothing(run, control_plane, cluster):
    kubectl(control_plane, "delete", "crd", Note.kind.resource, "--ignore-not-found")
    eventually(lambda: "standalone.example" not in str(cluster.api.request("GET", "/apis")))
    said = "the cluster does not serve notes.standalone.example in v1; add --install-crds"
    assert run().refusal() == f"trimtab: {said}"
    assert f"{cluster.namespace}-home" not in kubectl(control_plane, "get", "namespaces")


def test_the_rights_that_it_names_are_all_that_it_needs(
    run, control_plane, cluster, config, tmp_path
):
    name, home = cluster.namespace, f"{cluster.namespace}-home"
    trimtab("install", LOAD, config, "--crds-only", f"--kubeconfig={control_plane.kubeconfig}")
    kubectl(control_plane, "create", "namespace", home)
    kubectl(control_plane, "-n", name, "create", "serviceaccount", "dev")
    kubeconfig = write_kubeconfig(control_plane, Key(name, "dev"), tmp_path / "dev")
    said = run(kubeconfig=kubeconfig).refusal()
    assert f"you may not get namespaces kube-system cluster-wide, get secrets in {home}," in said

    def grant(role, where, verbs, resources):
        kind = "role" if where else "clusterrole"
        common = ("-n", where or name, "create")
        kubectl(
            control_plane,
            *common,
            kind,
            f"{name}-{role}",
            f"--verb={verbs}",
            f"--resource={resources}",
        )
        subject = f"--serviceaccount={name}:dev"
        kubectl(
            control_plane,
            *common,
            f"{kind}binding",
            f"{name}-{role}",
            f"--{kind}={name}-{role}",
            subject,
        )

    grant("identity", "", "get", "namespaces")
    grant("keys", home, "get,create", "secrets")
    grant("pauses", home, "get,create,patch", "configmaps")
    grant("lease", home, "get,create,update", "leases")
    grant(
        "notes", name, "get,list,watch,patch", f"{Note.kind.resource},{Note.kind.resource}/status"
    )
    grant("children", name, "get,list,watch,patch,delete", "configmaps")
    grant("events", name, "get,create,patch", "events.events.k8s.io")
    assert f"you may not create configmaps in {name}. Ask" in run(kubeconfig=kubeconfig).refusal()
    grant("rest", name, "create", "configmaps")
    served = run(kubeconfig=kubeconfig)
    cluster.create(note("a", text="hi"))
    await_text(cluster, "a", "hi")
    assert "forbidden" not in served.output


@contextmanager
def renewing(api, key, holder):
    stop = threading.Event()

    def renew(lease):
        while not stop.wait(0.1):
            lease = hold(api, key, lease, holder, 15, renewing=True)

    with ExitStack() as cleanup:
        cleanup.callback(api.delete, Lease.kind, key)
        pool = cleanup.enter_context(ThreadPoolExecutor(1))
        cleanup.callback(stop.set)
        pool.submit(renew, hold(api, key, None, holder, 15, renewing=False))
        yield


def test_another_installation_stops_it_but_a_tenants_lease_does_not(cluster):
    api, name = cluster.api, cluster.namespace
    setup, holder = Setup.load(Options(load=[notes.__file__])), f"trimtab_{name}_{name}_note_1"
    real, forged = Key(name, f"{name}.note"), Key("default", f"{name}.note")
    other = setup.config.model_copy(update={"namespace": name, "installation": name})
    deployed = manifests(replace(setup, config=other), Layout("image"))

    with removed_afterwards(api, name):
        with renewing(api, real, holder):
            assert next(refuse_other_fleets(api, setup)).endswith(f"see the Lease {real}.")
            for binding in (each for each in deployed if each.kind == ClusterRoleBinding.kind):
                api.apply(binding.kind, binding.to_json(), "test")
            with pytest.raises(ConfigError, match="note already runs in this cluster"):
                list(refuse_other_fleets(api, setup))
        with renewing(api, forged, holder):
            assert next(refuse_other_fleets(api, setup)).endswith(f"see the Lease {forged}.")


@pytest.mark.slow
def test_a_worker_that_cannot_start_ends_it_with_its_hooks(run, cluster, tmp_path):
    (tmp_path / "fussy.py").write_text(
        "import sys, trimtab\n"
        "fussy = trimtab.Controller('fussy', trimtab.Secret, selector='fussy=yes')\n"
        "fussy.reconcile(lambda secret, ctx: None)\n"
        "assert 'worker' not in sys.argv\n"
    )
    hooked = f"--webhook-url=https://127.0.0.1:{free_port()}"
    failed = run(f"--load={tmp_path / 'fussy.py'}", "--install-crds", hooked)
    assert failed.process.wait(60) == 2
    assert "trimtab: the worker could not start" in failed.output
    assert hooks(cluster) is None


def test_a_crd_is_never_left_to_ask_this_machine_for_conversions(tmp_path):
    with running(tmp_path, "--load=examples/database.py", "--install-crds") as refused:
        assert refused.process.wait(60) == 2
        assert "has conversions, which need a webhook server that stays" in refused.output
