"""Certificates, proxies and replies that the sandbox's API server does not have."""

import ssl
import subprocess
import time
from itertools import repeat

import pytest

from tests.client.servers import (
    Scripted,
    Tunnel,
    bare_certificate,
    data,
    listening,
    serving_context,
    write,
)
from trimtab.errors import ApiError, ConfigError
from trimtab.kube import kubeconfig
from trimtab.kube.client import Api
from trimtab.kube.forward_proxy import proxy_for
from trimtab.kube.kinds import Kind
from trimtab.kube.transport import Transport
from trimtab.sandbox.programs import find_programs

ROOT = bare_certificate("root", is_authority=True)
MIDDLE = bare_certificate("middle", ROOT, is_authority=True)


def trusting(authority, server, folder, user=None, **cluster):
    cluster |= {"server": f"https://{server.address}"}
    cluster |= {"certificate-authority-data": data(authority.certificate_pem)}
    return write(folder / "config", cluster, user or {"token": "a"})


@pytest.fixture(scope="module")
def kubectl_succeeds():
    """It finds kubectl before a test moves HOME, and with it the sandbox's cache."""
    kubectl = find_programs()["kubectl"]

    def succeeds(path):
        command = [kubectl, "--kubeconfig", path, "get", "--raw", "/a"]
        return subprocess.run(command, capture_output=True).returncode == 0

    return succeeds


@pytest.mark.parametrize("authority", [ROOT, MIDDLE], ids=["bare", "intermediate"])
def test_an_authority_that_kubectl_accepts_is_accepted(
    kubectl_succeeds, tmp_path, monkeypatch, authority
):
    monkeypatch.setattr("sys.version_info", (3, 13))  # By which urllib3 chooses to be strict.
    with listening(Scripted, serving_context(tmp_path, bare_certificate("a", authority))) as server:
        path = trusting(authority, server, tmp_path)
        assert Api(Transport(path)).request("GET", "/a") == {}
        assert kubectl_succeeds(path)


def test_a_proxy_may_speak_tls_and_is_verified(kubectl_succeeds, tmp_path):
    tls = serving_context(tmp_path, bare_certificate("a", ROOT))
    with listening(Scripted, tls) as server, listening(Tunnel, tls, login="") as proxy:
        path = trusting(ROOT, server, tmp_path, **{"proxy-url": f"https://{proxy.address}"})
        assert Api(Transport(path)).request("GET", "/a") == {}
        assert (kubectl_succeeds(path), len(proxy.seen)) == (True, 2)
        path = trusting(MIDDLE, server, tmp_path, **{"proxy-url": f"https://{proxy.address}"})
        with pytest.raises(ApiError, match=r"^the proxy .* not signed by a trusted authority"):
            Api(Transport(path)).request("GET", "/a")


@pytest.mark.parametrize(
    ("served", "said"),
    [
        (bare_certificate("a", ROOT, days=(-2, -1)), "has expired"),
        (bare_certificate("a", ROOT, days=(1, 2)), "is not valid yet"),
        (bare_certificate("a", ROOT, host="127.0.0.2"), "not valid for the name '127.0.0.1'"),
        (bare_certificate("a"), "is not signed by a trusted authority"),
        (bare_certificate("picky", ROOT), "demands a client certificate"),
        (None, "does not speak TLS"),
    ],
)
def test_each_failure_of_tls_has_its_own_reason(kubectl_succeeds, tmp_path, served, said):
    tls = served and serving_context(tmp_path, served)
    if "client" in said:
        tls.verify_mode = ssl.CERT_REQUIRED

    class Blunt(Scripted):
        def handle(self):
            self.request.recv(1 << 16)
            self.wfile.write(b"HTTP/1.1 400 Bad Request\r\n\r\n")

    with listening(Scripted if tls else Blunt, tls) as server:
        path = trusting(ROOT, server, tmp_path)
        transport = Transport(path)
        with pytest.raises(ApiError, match=said):
            transport.send("GET", "/a", {}, None, 30)
        with pytest.raises(ApiError, match=said):
            transport.stream("/a", {}, 30)
        assert not kubectl_succeeds(path)


@pytest.mark.parametrize(
    ("server", "no_proxy", "is_proxied"),
    [
        *((host, "", False) for host in ("localhost", "127.9.9.9", "[::1]")),
        *(("api.a.test", rule, False) for rule in ("*", "b, A.test", ".a.test", "*.a.test")),
        *(("a.test", rule, True) for rule in ("", ",", ".a.test", "test:80", "st", "a.test:x")),
        ("a.test", "a.test:443", False),
        *(("10.1.2.3:6", rule, False) for rule in ("10.0.0.0/8", "10.1.2.3", "10.1.2.3:6")),
        *(("10.1.2.3:6", rule, True) for rule in ("10.2.0.0/16", "2.3", "10.1.2.3:7", "::/0")),
        *(("[fd00::1]:6", rule, False) for rule in ("fd00::/8", "fd00:0::1", "[fd00::1]:6")),
    ],
)
def test_no_proxy_is_read_as_go_reads_it(monkeypatch, server, no_proxy, is_proxied):
    monkeypatch.setenv("https_proxy", "http://lower")
    monkeypatch.setenv("HTTPS_PROXY", "upper:3128")
    monkeypatch.setenv("no_proxy", no_proxy)
    assert proxy_for(f"https://{server}", "") == ("http://upper:3128" if is_proxied else "")
    assert proxy_for(f"http://{server}", "") == ""


def test_a_pods_own_credentials_are_used_and_follow_rotation(tmp_path, monkeypatch):
    monkeypatch.setattr(kubeconfig, "SERVICE_ACCOUNT", tmp_path)
    for name, content in {"token": b"1", "ca.crt": ROOT.certificate_pem, "namespace": b"n"}.items():
        (tmp_path / name).write_bytes(content)
    with listening(Scripted, serving_context(tmp_path, bare_certificate("a", ROOT))) as server:
        monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "127.0.0.1")
        monkeypatch.setenv("KUBERNETES_SERVICE_PORT", str(server.server_address[1]))
        api = Api(Transport())
        for token in ("2", ""):
            api.request("GET", "/a")
            (tmp_path / "token").write_text(token)
            api.transport._loaded_at -= 60
        api.request("GET", "/a")
    assert [each["Authorization"][-1] for each in server.seen] == ["1", "2", "2"]
    (tmp_path / "token").write_text("3")
    assert kubeconfig.default_namespace() == "n"
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "fd00::1")
    assert Transport().host.startswith("https://[fd00::1]:")


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("user: here", "user: hree", "user 'hree': unknown user; did you mean here?"),
        ("current-context: here", "", "no current-context is set; give --context"),
        ("contexts:", "contexts:\n- name: here", "context here is defined twice"),
        ("https:", "http:", "credentials are not sent over plain HTTP"),
    ],
)
def test_a_kubeconfig_that_would_make_us_someone_else_is_refused(tmp_path, old, new, said):
    path = tmp_path / "config"
    write(path, {"server": "https://a.invalid"}, {"token": "a"})
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(ConfigError) as raised:
        Transport(str(path))
    assert said in str(raised.value)


@pytest.fixture
def scripted(tmp_path):
    with listening(Scripted) as server:
        server.path = write(tmp_path / "config", {"server": f"http://{server.address}"})
        server.transport = Transport(server.path)
        yield server


def test_a_workloads_401_does_not_run_the_plugin_again(scripted, tmp_path):
    version = "client.authentication.k8s.io/v1beta1"
    answer = f'{{"apiVersion":"{version}","kind":"ExecCredential","status":{{"token":"%s"}}}}'
    plugin = {"apiVersion": version, "command": "sh", "args": ["-c", f"printf '{answer}' $$"]}
    path = write(tmp_path / "config", {"server": f"http://{scripted.address}"}, {"exec": plugin})
    scripted.replies, transport = repeat((401, {}, {})), Transport(path)
    for target in ("/api/v1/namespaces/a/services/b:80/proxy/c", "/a", "/a"):
        transport.send("GET", target, {}, None, 30)
    first, second, third = (each["Authorization"] for each in scripted.seen)
    assert first == second != third


@pytest.mark.parametrize("listing", [{"metadata": {}}, {"metadata": None}, {}])
def test_a_list_with_no_version_is_read(scripted, listing):
    scripted.replies = iter([(200, {}, listing | {"items": [{"metadata": {"name": "a"}}]})])
    kind = Kind("metrics.k8s.io", "v1beta1", "PodMetrics", "pods")
    assert [each["metadata"] for each in Api(scripted.transport).list(kind)] == [{"name": "a"}]


@pytest.mark.parametrize("status", [429, 503])
@pytest.mark.parametrize(("refusals", "succeeds"), [(10, True), (11, False)])
def test_we_retry_as_often_as_kubectl(kubectl_succeeds, scripted, status, refusals, succeeds):
    refusal = status, {"Retry-After": "0"}, {}
    scripted.replies = iter([refusal] * refusals)
    assert kubectl_succeeds(scripted.path) == succeeds
    scripted.replies = iter([refusal] * refusals)
    try:
        Api(scripted.transport).request("POST", "/a", {})
    except ApiError as error:
        assert (succeeds, error.status) == (False, status)
    assert len(scripted.seen) == 22


@pytest.mark.parametrize(
    ("headers", "options"),
    [
        ({}, {}),
        ({"Retry-After": "0"}, {"gate": lambda: None}),
        ({"Retry-After": "10"}, {"deadline": 9}),
    ],
    ids=["not invited", "in a reconcile", "past the deadline"],
)
def test_a_503_is_not_retried_uninvited_in_a_reconcile_or_past_the_deadline(
    scripted, headers, options
):
    options = {k: time.monotonic() + v if k == "deadline" else v for k, v in options.items()}
    scripted.replies = repeat((503, headers, {"message": "busy"}))
    with pytest.raises(ApiError, match="busy"):
        Api(scripted.transport, **options).request("GET", "/a")
    assert len(scripted.seen) == 1
