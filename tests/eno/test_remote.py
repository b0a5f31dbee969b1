"""Output in a second cluster, which workers reach through a proxy that can fail."""

import json
import subprocess
import sys
import time
from contextlib import closing

import pytest
import redis

from tests.eno import manifests
from tests.eno.driver import Driver, until
from tests.eno.manifests import composition, item, prints
from tests.eno.tenants import refusal
from tests.plan.support import plan_of
from tests.support.proxy import Proxy
from tests.support.tenants import tenant, without_admission
from trimtab import ConfigMap, Namespace, Secret
from trimtab.controllers.eno import Composition, Synthesizer
from trimtab.engine.approval.author import Author
from trimtab.testing import Cluster
from trimtab.testing.plugin import running_control_plane

pytestmark = pytest.mark.slow
QPS = 20


@pytest.fixture(scope="module")
def far_plane(tmp_path_factory):
    with running_control_plane(tmp_path_factory.mktemp("far")) as plane:
        yield plane


@pytest.fixture(scope="module")
def gateway(far_plane, tmp_path_factory):
    with closing(Proxy(far_plane.api.transport, tmp_path_factory.mktemp("gateway"))) as proxy:
        yield proxy


@pytest.fixture
def eno(eno_with, gateway):
    remote = {"kubeconfig": str(gateway.kubeconfig), "qps": QPS, "burst": 2}
    yield eno_with(remote=remote, fail_open=True)
    gateway.fault = lambda request: None


@pytest.fixture
def far(far_plane, eno):
    far = Cluster(far_plane.api, eno.namespace)
    far.create(Namespace(metadata={"name": eno.namespace}))
    return far


def trimtab(eno, *arguments, env=None):
    command = [sys.executable, "-m", "trimtab", *arguments]
    env = eno.fleet.roles.env | (env or {})
    return subprocess.run(command, env=env, capture_output=True, text=True, timeout=120)


def test_output_lives_and_dies_there_and_inputs_stay_here(eno, far, gateway):
    eno.synthesizer(refs=[manifests.ref("in")])
    eno.create(eno.config_map("in"), eno.config_map("a", {"k": "a namesake"}))
    group = f"{eno.namespace}.example"
    login = item("v1", "Secret", "login", eno.namespace, stringData={"password": "hunter2"})
    gadget = item(f"{group}/v1", "Gadget", "g", eno.namespace)
    a = eno.config_map("a", {"k": "v", "dropped": "1"}, readiness="self.data.k == 'v'")
    main = eno.start(prints(a, login, manifests.definition(group), gadget), bound=["in"])
    main.ready()
    gadgets = f"/apis/{group}/v1/namespaces/{eno.namespace}/gadgets"
    until(lambda: far.api.request("GET", gadgets)["items"] and far.exists(Secret, "login"))

    told = trimtab(eno, "explain", "composition/main", "-n", eno.namespace).stdout
    assert f"apply Secret {eno.namespace}/login in test" in told
    with redis.Redis.from_url(eno.fleet.redis.url) as store:
        store.config_set("rdbcompression", "no")
        stored = b"".join(store.dump(key) or b"" for key in store.scan_iter())
    for secret in (gateway.token, "hunter2"):
        assert secret not in told + eno.fleet.log("worker") and secret.encode() not in stored

    far.patch(ConfigMap, "a", {"data": {"dropped": "edited"}})
    main.output(eno.config_map("a"))
    assert far.get(ConfigMap, "a")["data"] == {"k": "v"} and not far.exists(Secret, "login")
    main.delete()
    main.goes()
    assert not far.exists(ConfigMap, "a") and eno.data("a") == {"k": "a namesake"}


@pytest.mark.parametrize("outage", ["killed", 404, 503, 401])
def test_an_outage_loses_nothing_and_repeats_nothing(eno, far, far_plane, gateway, outage):
    doomed = eno.compose(eno.config_map("doomed"), name="doomed")
    changed = eno.compose(eno.config_map("old"), name="changed")
    doomed.ready()
    first = changed.ready()

    server = next(each for each in far_plane.processes if each.role == "apiserver")
    if outage == "killed":
        server.kill()
    else:
        gateway.fault = lambda request: outage
    try:
        created = eno.metric("eno_syntheses_total")
        doomed.delete()
        doomed.reaches("Deleting", "the remote cluster is unavailable")
        changed.run(prints(eno.config_map("between")))
        second = until(lambda: changed.current["uuid"] != first and changed.current["uuid"])
        changed.reaches("Reconciling", "the remote cluster is unavailable")
        changed.run(prints(eno.config_map("new")))
        third = until(lambda: changed.current["uuid"] != second and changed.current["uuid"])
        eno.settle()
        assert doomed.exists and "ready" not in changed.current
    finally:
        gateway.fault = lambda request: None
        if outage == "killed":
            server.start()
            far_plane.await_api()

    doomed.goes()
    assert changed.ready() == third
    assert set(far.names(ConfigMap)) - {"kube-root-ca.crt"} == {"new"}
    until(lambda: eno.metric("eno_syntheses_total") == created + 2)


def test_a_create_whose_reply_is_lost_is_not_repeated(eno, far, gateway):
    lost = gateway.once("lose reply", lambda r: r.method == "POST")
    eno.compose(eno.config_map("a", disable_updates="true")).ready()
    eno.settle()
    assert lost == [each for each in gateway.writes() if eno.namespace in each.path]
    assert far.exists(ConfigMap, "a")


def test_the_fleet_keeps_to_the_remote_rate(eno, far, gateway):
    since = time.monotonic()
    outputs = {name: [eno.config_map(f"{name}{n}") for n in range(15)] for name in "abc"}
    for each in [eno.compose(*items, name=name) for name, items in outputs.items()]:
        each.ready()
    times = [each.at for each in gateway.requests if each.at > since]
    assert len(times) >= 90
    # Half as much again, since a busy machine brings requests closer together on their way.
    assert max(sum(at <= t < at + 2 for t in times) for at in times) <= 3 * QPS


def test_a_plan_shows_remote_writes_and_is_incomplete_without_them(eno, far, plane, gateway):
    main = eno.compose(eno.config_map("a"))
    main.ready()
    options = "--controllers=eno", f"--config={eno.fleet.roles.options.config}"

    def planned():
        plan = plan_of(plane.kubeconfig, *options)
        ours = (w for w in plan["writes"] if w["object"]["namespace"] == eno.namespace)
        return plan, [(w["verb"], w["object"]["name"], w["context"]) for w in ours]

    assert planned()[1] == []
    far.delete(ConfigMap, "a")
    assert planned()[1] == [("create", "a", "test")] and not far.exists(ConfigMap, "a")
    gateway.fault = lambda request: 503
    plan, _ = planned()
    assert plan["status"] == 2 and "cannot read test" in json.dumps(plan["errors"])


def test_g10_remote_output_takes_use_of_the_synthesizer(eno, far, plane):
    eno.create(manifests.synthesizer(eno.namespace, prints(eno.config_map("a"))))
    user, asked = tenant(plane, eno.namespace, Composition), composition("main", eno.namespace)
    assert "may not have output written to the remote cluster" in refusal(user.create, asked)

    with without_admission(eno.fleet, user, asked):
        user.create(composition("unseen", eno.namespace))
    Driver(eno, "unseen").reaches("AwaitingApproval")
    user.create(composition("early", f"{eno.namespace}-late"))
    eno.create(manifests.synthesizer(f"{eno.namespace}-late", prints(eno.config_map("a"))))
    Driver(eno, "early").reaches("Synthesizing", "remote cluster")
    assert not (far.exists(ConfigMap, "a") or eno.pods())

    rule = {"apiGroups": [Synthesizer.kind.group], "resources": ["synthesizers"], "verbs": ["use"]}
    rbac, name = "rbac.authorization.k8s.io", eno.namespace
    role = {"apiGroup": rbac, "kind": "ClusterRole", "name": name}
    subjects = [{"kind": "ServiceAccount", **user.account._asdict()}]
    eno.create(
        item(f"{rbac}/v1", "ClusterRole", name, rules=[rule | {"resourceNames": [name]}]),
        item(f"{rbac}/v1", "ClusterRoleBinding", name, roleRef=role, subjects=subjects),
    )
    until(lambda: user.create(asked))
    Driver(eno, "main").ready()
    assert far.exists(ConfigMap, "a")


def test_workers_get_no_right_to_output_here(eno, plane):
    worker = Author(plane.api, {"username": "system:serviceaccount:trimtab-system:trimtab-worker"})
    assert worker.may("patch", Composition) and not worker.may("create", Secret)


def test_a_worker_does_not_start_without_the_kubeconfig(eno, tmp_path):
    text = eno.fleet.roles.options.config.read_text()
    (tmp_path / "trimtab.yaml").write_text(text.replace("proxy-kubeconfig", "absent"))
    ended = trimtab(eno, "worker", env={"TRIMTAB_CONFIG": str(tmp_path / "trimtab.yaml")})
    assert ended.returncode and "controllers.eno.remote: kubeconfig" in ended.stderr
