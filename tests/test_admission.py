import base64
import signal
import socket
import ssl
from datetime import UTC, datetime, timedelta

import pytest
import urllib3

from tests.support.probes import Probe
from trimtab import ApiError, Key, Secret
from trimtab.admission.certificates import issue, new_authority
from trimtab.install import install
from trimtab.kube.builtin import CustomResourceDefinition, ValidatingWebhookConfiguration
from trimtab.kube.client import Api
from trimtab.kube.transport import Transport
from trimtab.sandbox.ports import free_port
from trimtab.testing import Cluster, eventually

PATH = "/gamma/validate-test-trimtab-example-v1-probe"


@pytest.fixture
def admit(cluster):
    def admit(**spec):
        probe = Probe(metadata={"generateName": "p-", "labels": {"admission": ""}}, spec=spec)
        try:
            path = Probe.kind.path(cluster.namespace)
            cluster.api.request("POST", path, probe.to_json(), query={"dryRun": "All"})
        except ApiError as error:
            return error.status, str(error)
        return 201, ""

    return admit


@pytest.fixture
def webhook(launch, cluster, admit):
    def webhook(**config):
        settings = {"secret": cluster.namespace} | config.pop("webhook", {})
        rig = launch("gamma", roles=[], webhook=settings, **config)
        rig.install()
        rig.redis.process.kill()
        rig.start("webhook")
        eventually(lambda: admit(value="deny")[0] == 403)
        return rig

    return webhook


def ca_bundle(cluster):
    (hook,) = cluster.get(ValidatingWebhookConfiguration, "trimtab-gamma-validating")["webhooks"]
    return base64.b64decode(hook["clientConfig"]["caBundle"]).decode()


def port_of(rig):
    return urllib3.util.parse_url(rig.roles.webhook_url).port


def handshake(port, authorities=None, most=ssl.TLSVersion.TLSv1_3):
    context = ssl.create_default_context(cadata=authorities)
    if authorities is None:
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    context.maximum_version = most
    context.set_alpn_protocols(["h2", "http/1.1"])
    with context.wrap_socket(
        socket.create_connection(("127.0.0.1", port)), server_hostname="127.0.0.1"
    ) as tls:
        return tls.getpeercert(binary_form=True), tls.selected_alpn_protocol(), tls.cipher()[0]


def test_hooks_answer_without_redis_and_a_failing_hook_refuses(webhook, admit, cluster):
    rig = webhook()
    assert admit() == (201, "")
    assert "admin may not" in admit(value="deny")[1]
    status, message = admit(fault="raise")
    assert (status, "the hook raised RuntimeError" in message) == (500, True)
    assert handshake(port_of(rig), ca_bundle(cluster))[1] == "http/1.1"

    with socket.create_connection(("127.0.0.1", port_of(rig))):
        assert admit() == (201, ""), "a silent client held up the server"
    pool = urllib3.PoolManager(ca_cert_data=ca_bundle(cluster))
    for body, status in ((b"[1", 400), (b'{"request": 1}', 400), (b" " * (8 << 20), 413)):
        assert pool.request("POST", rig.roles.webhook_url + PATH, body=body).status == status

    (server,) = rig.processes("webhook")
    server.signal(signal.SIGTERM)
    assert server.wait(30) == 0


def test_replicas_that_start_together_agree_and_are_ready_only_once_trusted(launch, cluster):
    rig = launch("gamma", roles=[], webhook={"secret": cluster.namespace})
    ports = [free_port() for _ in range(3)]
    replicas = [rig.roles.start("webhook", env={"TRIMTAB_WEBHOOK__PORT": str(p)}) for p in ports]
    eventually(lambda: rig.log("webhook").count("run `trimtab install`") == 3)
    assert not any(map(rig.roles.is_ready, replicas))

    rig.install()
    rig.roles.await_ready()
    assert len({handshake(port, ca_bundle(cluster))[0] for port in ports}) == 1
    assert ca_bundle(cluster).count("BEGIN CERTIFICATE") == 1


def test_certificates_and_their_authority_rotate_without_a_failed_request(webhook, admit, cluster):
    rig = webhook(webhook={"certificate_lifetime": "9s"})
    first_authority, leaves = ca_bundle(cluster), set()

    def serves_without_the_first_authority():
        bundle = ca_bundle(cluster)
        if admit() != (201, ""):
            pytest.fail("a request failed during rotation")
        leaves.add(handshake(port_of(rig), bundle)[0])
        return first_authority not in bundle

    eventually(serves_without_the_first_authority)
    assert len(leaves) >= 4


def test_a_mounted_certificate_is_served_and_reloaded(webhook, admit, cluster, tmp_path):
    now, day = datetime.now(UTC), timedelta(days=1)
    authority = new_authority("theirs", now, day)

    def mount():
        leaf = issue(authority, "theirs", now, day, hosts=["127.0.0.1"])
        (tmp_path / "tls.key").write_bytes(leaf.key_pem)
        (tmp_path / "tls.crt").write_bytes(leaf.certificate_pem)
        return ssl.PEM_cert_to_DER_cert(leaf.certificate_pem.decode())

    (tmp_path / "ca.crt").write_bytes(authority.certificate_pem)
    first = mount()
    suites = ["TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256"]
    rig = webhook(webhook={"cert_dir": str(tmp_path)}, tls={"cipher_suites": suites})
    served, _, cipher = handshake(port_of(rig), most=ssl.TLSVersion.TLSv1_2)
    assert (served, cipher) == (first, "ECDHE-ECDSA-AES128-GCM-SHA256")
    assert not Cluster(cluster.api, "trimtab-system").exists(Secret, cluster.namespace)

    second = mount()
    eventually(lambda: handshake(port_of(rig))[0] == second)
    assert admit() == (201, "")


def test_the_lowest_tls_version_can_be_raised(webhook):
    rig = webhook(tls={"min_version": "VersionTLS13"})
    with pytest.raises((ssl.SSLError, ConnectionError)):
        handshake(port_of(rig), most=ssl.TLSVersion.TLSv1_2)


def test_install_updates_our_own_crd(launch, cluster):
    rig = launch(roles=[])
    ours = cluster.get(CustomResourceDefinition, Probe.kind.resource)["spec"]["versions"]
    older = [
        ours[0]
        | {"additionalPrinterColumns": [{"name": "Old", "type": "string", "jsonPath": ".old"}]}
    ]
    key = Key("", Probe.kind.resource)
    cluster.api.patch(
        CustomResourceDefinition.kind, key, {"spec": {"versions": older}}, manager="trimtab"
    )
    rig.install()
    assert cluster.get(CustomResourceDefinition, Probe.kind.resource)["spec"]["versions"] == ours


def test_install_returns_only_once_clients_can_discover_the_kind(launch, proxy):
    rig = launch(roles=[])

    def lookups():
        return [each for each in proxy.requests if each.path == f"/apis/{Probe.kind.api_version}"]

    proxy.fault = lambda request: 404 if request in lookups()[:3] else None
    list(install(Api(Transport(str(proxy.kubeconfig))), rig.setup, crds_only=True))
    assert len(lookups()) == 4


def test_secure_metrics_need_a_token_that_may_read_them(launch, cluster):
    rig = launch(roles=[])
    rig.roles.await_ready(rig.roles.start("watch", env={"TRIMTAB_METRICS__SECURE": "true"}))
    accounts = f"/api/v1/namespaces/{cluster.namespace}/serviceaccounts"
    token = eventually(
        lambda: cluster.api.request("POST", f"{accounts}/default/token", {"spec": {}})
    )
    pool = urllib3.PoolManager(cert_reqs="CERT_NONE")

    def scrape(token):
        url = rig.roles.metrics_url.replace("http:", "https:")
        with pytest.warns(urllib3.exceptions.InsecureRequestWarning):
            return pool.request("GET", url, headers={"Authorization": f"Bearer {token}"})

    assert [scrape(each).status for each in ("", "forged", token["status"]["token"])] == [
        401,
        401,
        403,
    ]
    cluster.create(
        {
            "apiVersion": "rbac.authorization.k8s.io/v1",
            "kind": "ClusterRoleBinding",
            "metadata": {"name": cluster.namespace},
            "roleRef": {"kind": "ClusterRole", "name": "system:monitoring"},
            "subjects": [
                {"kind": "ServiceAccount", "name": "default", "namespace": cluster.namespace}
            ],
        }
    )
    eventually(
        lambda: (
            b'leader_election_master_status{name="alpha"} 1.0'
            in scrape(token["status"]["token"]).data
        )
    )
