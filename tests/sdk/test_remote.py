"""`ctx.remote`, between two real API servers."""

from contextlib import closing

import pytest

from tests.deploy.support import config_flag
from tests.deploy.test_manifests import pod_of, printed
from tests.engine.test_lost_claim import Losing
from tests.plan.support import plan_of, run_plan
from tests.support.passes import context_on, live_backend, spec_of
from tests.support.proxy import Proxy
from tests.test_docs import blocks_in
from trimtab import ApiError, ClaimLost, ConfigError, ConfigMap, Key, Namespace, NotFound
from trimtab.config.options import Options
from trimtab.config.setup import Setup
from trimtab.engine.reconcile import run
from trimtab.kube.client import Api
from trimtab.kube.kinds import Kind
from trimtab.kube.objects import view_of
from trimtab.kube.transport import Transport
from trimtab.testing import Cluster, Harness
from trimtab.testing.plugin import running_control_plane

(SOURCE,) = (each for each in blocks_in("docs/outside.md", "python") if "ctx.remote" in each)
EXAMPLE = {}
exec(SOURCE, EXAMPLE)
mirrors, MirrorSettings = EXAMPLE["mirrors"], EXAMPLE["MirrorSettings"]


@pytest.fixture(scope="module")
def far_plane(tmp_path_factory):
    with running_control_plane(tmp_path_factory.mktemp("far")) as plane:
        yield plane


@pytest.fixture
def far(far_plane, cluster):
    """A namespace of the same name, in the other cluster."""
    far = Cluster(far_plane.api, cluster.namespace)
    far.create(Namespace(metadata={"name": cluster.namespace}))
    return far


@pytest.fixture
def gateway(far_plane, tmp_path):
    with closing(Proxy(far_plane.api.transport, tmp_path)) as proxy:
        yield proxy


@pytest.fixture
def settings(gateway):
    return MirrorSettings(edge={"kubeconfig": str(gateway.kubeconfig)})


@pytest.fixture
def edge(cluster, far, settings):
    owner = ConfigMap(metadata={"name": "owner", "namespace": cluster.namespace})
    return context_on(live_backend(mirrors, cluster.api, settings), owner).remote(settings.edge)


@pytest.fixture
def options(cluster, gateway, tmp_path):
    (tmp_path / "mirror.py").write_text(SOURCE)
    section = {"edge": {"kubeconfig": str(gateway.kubeconfig)}, "namespaces": [cluster.namespace]}
    return f"--load={tmp_path / 'mirror.py'}", config_flag(
        tmp_path, controllers={"mirror": section}
    )


def original():
    return ConfigMap(metadata={"name": "a", "labels": {"mirror": "true"}}, data={"k": "v"})


@pytest.mark.slow
class TestWithTwoServers:
    def test_the_example_copies_and_cleans_up(self, cluster, far, settings):
        harness = Harness(cluster, mirrors, settings={"edge": settings.edge.model_dump()})
        cluster.create(original())
        assert "apply ConfigMap/a" in harness.settle()
        copy = far.get(ConfigMap, "a")
        assert copy["data"] == {"k": "v"} and "ownerReferences" not in copy["metadata"]
        assert harness.reconcile("a").writes == []
        cluster.delete(ConfigMap, "a")
        harness.settle(lambda: not cluster.exists(ConfigMap, "a"))
        assert not far.exists(ConfigMap, "a")

    def test_a_remote_write_is_the_passes_own(self, cluster, far, settings):
        body = original().to_json()
        body["metadata"]["finalizers"] = ["guide.example.com/mirror"]
        cluster.create(body)
        outcome = run(live_backend(mirrors, cluster.api, settings), Key(cluster.namespace, "a"))
        write = {"verb": "apply", "kind": "ConfigMap", "object": f"{cluster.namespace}/a"}
        assert outcome.wrote and outcome.writes == [write | {"context": "test"}]

    def test_a_lost_claim_sends_nothing(self, cluster, gateway, settings):
        backend = Losing(spec_of(mirrors, settings), cluster.api, {})
        edge = context_on(backend).remote(settings.edge)
        backend.is_lost = True
        with pytest.raises(ClaimLost):
            edge.create(Namespace(metadata={"name": "a"}), owned=False)
        assert gateway.requests == []

    def test_nothing_there_gets_an_owner(self, edge):
        with pytest.raises(TypeError, match="remote cluster has an owner here: pass owned=False"):
            edge.apply(original())

    def test_a_gateways_404_is_not_absence(self, edge, far, gateway):
        far.create(original())
        found = edge.get(ConfigMap, "a")
        calls = [
            lambda: edge.get(ConfigMap, "a"),
            lambda: edge.list(ConfigMap),
            lambda: edge.delete(found),
            lambda: edge.kind("apps/v1", "Deployment"),
        ]
        for call in calls:
            for is_brief in (False, True):
                gateway.fault = lambda request: 404
                if is_brief:
                    gateway.once(404, lambda request: True)
                with pytest.raises(ApiError) as raised:
                    call()
                assert raised.value.status == 502

    def test_what_is_absent_or_not_served_still_reads_so(self, edge):
        assert edge.get(ConfigMap, "absent") is None
        for group in ("", "apps", "absent.example"):
            gadget = view_of(Kind(group, "v1", "Gadget", "gadgets"))
            assert edge.get(gadget, "a") is None and edge.list(gadget) == []
        with pytest.raises(NotFound):
            edge.kind("absent.example/v1", "Gadget")

    def test_a_plan_only_reads_it(self, control_plane, cluster, far, gateway, options):
        cluster.create(original())
        printed = run_plan(control_plane.kubeconfig, *options).stdout
        assert f"create ConfigMap {cluster.namespace}/a in test (mirror" in printed
        assert gateway.requests and not gateway.writes()
        gateway.fault = lambda request: 503
        assert plan_of(control_plane.kubeconfig, *options)["status"] == 2


def offline(settings):
    return context_on(live_backend(mirrors, Api(Transport.__new__(Transport)), settings))


def test_g10_only_the_settings_choose_a_cluster():
    settings = MirrorSettings(edge={"kubeconfig": "/absent"})
    with pytest.raises(TypeError, match="a RemoteCluster from the settings of mirror"):
        offline(settings).remote(settings.edge.model_copy(update={"kubeconfig": "/other"}))
    problem = r"^controllers\.mirror\.edge: kubeconfig /absent: no such file$"
    with pytest.raises(ConfigError, match=problem):
        offline(settings).remote(settings.edge)


def test_only_its_own_workers_get_the_kubeconfig(tmp_path):
    (tmp_path / "mirror.py").write_text(SOURCE)
    file = config_flag(tmp_path, controllers={"mirror": {"edge": {"kubeconfig": "a", "qps": 3}}})
    objects = printed(f"--load={tmp_path / 'mirror.py'}", file)

    def mounts(role):
        pod = pod_of(objects, role)
        secrets = {v["name"]: v["secret"]["secretName"] for v in pod["volumes"] if "secret" in v}
        paths = {each["name"]: each["mountPath"] for each in pod["containers"][0]["volumeMounts"]}
        return {secret: paths[name] for name, secret in secrets.items()}

    assert not any(map(mounts, ("worker", "watch", "webhook", "beat", "flower")))
    files = objects["ConfigMap/trimtab-config"]["data"]
    (tmp_path / "pod.yaml").write_text(files["worker-mirror.yaml"])
    setup = Setup.load(Options(load=[str(tmp_path / "mirror.py")], config=tmp_path / "pod.yaml"))
    edge = setup.controllers["mirror"].settings.edge
    folder = mounts("worker-mirror")["trimtab-mirror-edge"]
    assert (edge.kubeconfig, edge.qps) == (f"{folder}/kubeconfig", 3)
