import io
from types import SimpleNamespace

import pytest

from tests.deploy.support import IMAGE, config_flag, removed_afterwards
from tests.support import probes
from tests.support.probes import Probe
from tests.takeover.rival import Rival
from trimtab import ConfigMap, Deployment, Pod
from trimtab.config.options import Options
from trimtab.config.registry import find_controllers, installed
from trimtab.config.setup import Setup
from trimtab.engine.lease_identity import holder_stem
from trimtab.install import Layout, manifests
from trimtab.install.finalizers import finalizers_of
from trimtab.kube.builtin import Lease
from trimtab.testing import Cluster, eventually

FINALIZER = "test.trimtab.example/cleanup"
OURS = f"--load={probes.__file__}", "--controllers=gamma"


@pytest.fixture
def deploy(control_plane, cluster, proxy, cli, tmp_path):
    """A whole deployment of gamma, which has a webhook and a finalizer. Its pods are simulated."""
    env = {"KUBECONFIG": proxy.kubeconfig, "TRIMTAB_REDIS_URL": "redis://127.0.0.1:6379/0"}
    nowhere = SimpleNamespace(roles=SimpleNamespace(env=env))

    def deploy(installation=cluster.namespace):
        (directory := tmp_path / installation).mkdir()
        gamma = {"journal": "unused", "namespaces": [cluster.namespace]}
        home = f"{installation}-system"
        config = config_flag(
            directory, installation=installation, namespace=home, controllers={"gamma": gamma}
        )
        assert cli(nowhere, "install", *OURS, config, IMAGE).code == 0
        setup = Setup.load(Options(["gamma"], [probes.__file__], directory / "trimtab.yaml"))
        made = manifests(setup, Layout("image", load=[probes.__file__]))
        return SimpleNamespace(
            home=Cluster(control_plane.api, home),
            uninstall=lambda *words, **env: cli(nowhere, "uninstall", config, *words, **env),
            left=lambda: [each.kind.name for each in made if cluster.api.get(each.kind, each.key)],
        )

    with removed_afterwards(control_plane.api, cluster.namespace):
        yield deploy


def deletions(proxy):
    return [each.path.split("/")[-2] for each in proxy.writes() if each.method == "DELETE"]


@pytest.mark.slow
def test_it_removes_webhooks_first_and_keeps_crds_and_workloads(deploy, cluster, proxy, rival):
    ours, neighbour = deploy(), deploy(f"{cluster.namespace}-gamma")
    everything = neighbour.left()
    eventually(lambda: len(ours.home.list(Pod)) == 9)
    for name, finalizer in (("held", FINALIZER), ("going", FINALIZER), ("other", "a.example/b")):
        cluster.create(Probe(metadata={"name": name, "finalizers": [finalizer]}, spec={}))
    cluster.delete(Probe, "going")
    workloads = cluster.list(Probe)
    stem = holder_stem(ours.home.namespace, cluster.namespace, "gamma")
    lease = rival(seconds=1).seize(stem)
    Rival(cluster.api, ours.home.namespace, f"{cluster.namespace}.gamma", 1).seize(f"{stem}_1234")

    preview = ours.uninstall(*OURS, "--dry-run")
    assert (preview.code, ours.left()) == (0, everything)
    checks = len(deletions(proxy))
    proxy.requests.clear()
    answer = ours.uninstall(*OURS, "--yes")

    assert answer.code == 0, answer
    order = deletions(proxy)[checks:]
    assert order[:7] == ["validatingwebhookconfigurations", *["deployments"] * 6]
    assert ours.left() == ["CustomResourceDefinition", "Namespace"]
    assert not ours.home.exists(ConfigMap, f"{cluster.namespace}-paused")
    assert not ours.home.names(Lease)
    assert not [each for each in ours.home.names(Pod) if "redis" not in each]
    assert (lease.holder(), cluster.list(Probe), neighbour.left()) == ("", workloads, everything)
    for said in (preview.out, answer.out):
        assert [
            line.strip() for line in said.splitlines() if f"in {cluster.namespace}:" in line
        ] == [
            f"probe/going in {cluster.namespace}: {FINALIZER} (being deleted)",
            f"probe/held in {cluster.namespace}: {FINALIZER}",
        ]
    again = ours.uninstall(*OURS)
    assert (again.code, again.out.startswith("There is nothing")) == (0, True)


@pytest.mark.slow
def test_it_removes_nothing_unless_it_is_sure(deploy, cluster, proxy, monkeypatch):
    ours = deploy()
    everything = ours.left()

    monkeypatch.setattr("sys.stdin", io.StringIO("n\n"))
    declined = ours.uninstall(*OURS)
    assert (declined.code, "would be deleted" in declined.out) == (130, True)
    elsewhere = ours.uninstall(*OURS, "--yes", TRIMTAB_NAMESPACE="mistaken")
    assert f"runs in {ours.home.namespace}, not in mistaken" in elsewhere.err

    def forbid(request):
        listing = request.method == "GET" and "/leases" in request.path
        return 403 if listing or (request.is_write and "/clusterroles/" in request.path) else None

    proxy.fault = forbid
    lacking = "delete clusterroles.rbac.authorization.k8s.io, list leases.coordination.k8s.io"
    assert lacking in ours.uninstall(*OURS, "--yes").err
    assert ours.left() == everything


@pytest.mark.slow
def test_it_says_what_it_cannot_know_or_finish(deploy, cli, cluster, tmp_path):
    ours = deploy()
    bare = config_flag(tmp_path, installation=cluster.namespace, namespace=ours.home.namespace)
    assert "which also runs gamma" in ours.uninstall(bare, "--controllers=jobset", "--yes").err
    assert "finalizers of gamma are not known" in ours.uninstall(bare, "--dry-run").out

    pod = eventually(lambda: ours.home.names(Pod, "app.kubernetes.io/component=worker"))[0]
    ours.home.patch(Pod, pod, {"metadata": {"finalizers": ["test.example/hold"]}})
    assert "still has pods" in ours.uninstall(bare, "--yes", "--wait=1").err
    assert ours.home.exists(Deployment, f"{cluster.namespace}-redis")
    assert "ClusterRoleBinding" in ours.left()
    ours.home.patch(Pod, pod, {"metadata": {"finalizers": None}})
    assert ours.uninstall(bare, "--yes").code == 0
    assert ours.left() == ["CustomResourceDefinition", "Namespace"]


def test_the_finalizers_of_parts_and_manual_ones_are_known_too():
    known = finalizers_of(find_controllers(installed(), []))
    assert {(kind.name, name) for kind, names in known.items() for name in names} >= {
        ("AppWrapper", "instascale.codeflare.dev/finalizer"),
        ("Pod", "flyte/flytek8s"),
        ("ResourceSlice", "eno.azure.io/cleanup"),
        ("RayJob", "ray.io/rayjob-finalizer"),
    }
