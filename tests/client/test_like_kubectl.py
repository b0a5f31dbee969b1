"""On one kubeconfig, we reach the server that kubectl reaches as the same user, or neither does."""

import base64
import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest
import yaml

from tests.client.servers import Socks, Tunnel, data, listening, write
from trimtab.errors import ApiError, ConfigError
from trimtab.kube import exec_plugin
from trimtab.kube.client import Api
from trimtab.kube.kubeconfig import default_namespace
from trimtab.kube.transport import Transport

REVIEWS = "/apis/authentication.k8s.io/v1/selfsubjectreviews"
REVIEW = {"apiVersion": "authentication.k8s.io/v1", "kind": "SelfSubjectReview"}
PROXY = "proxy-url"
V1 = "client.authentication.k8s.io/v1"


def user_of(api):
    return api.request("POST", REVIEWS, REVIEW)["status"]["userInfo"]


class Site:
    def __init__(self, plane, folder, monkeypatch):
        document = yaml.safe_load(plane.kubeconfig.read_text())
        self.cluster, self.admin = document["clusters"][0]["cluster"], document["users"][0]["user"]
        self.plane, self.folder, self.setenv = plane, folder, monkeypatch.setenv
        path = "/api/v1/namespaces/default/serviceaccounts/default/token"
        self.token = plane.api.request("POST", path, {"spec": {}})["status"]["token"]
        self.account = "system:serviceaccount:default:default"

    def use(self, user, **cluster):
        self.setenv("KUBECONFIG", write(self.folder / "a/config", self.cluster | cluster, user))

    def kubectl(self, *arguments):
        command = [self.plane.kubectl, *arguments]
        return subprocess.run(command, input=json.dumps(REVIEW), capture_output=True, text=True)

    def agreed_user(self, *flags):
        theirs = self.kubectl(*flags, "create", "--raw", REVIEWS, "-f", "-")
        assert theirs.returncode == 0, theirs.stderr
        ours = user_of(Api(Transport()))
        assert ours == json.loads(theirs.stdout)["status"]["userInfo"]
        return ours

    def agreed_refusal(self):
        assert self.kubectl("get", "--raw", "/version").returncode != 0
        with pytest.raises((ConfigError, ApiError)) as raised:
            Api(Transport()).request("GET", "/version")
        assert "hunter2" not in str(raised.value)
        return str(raised.value)

    def plugin(self, status, **settings):
        """It prints the file `answer`, and notes each run in `runs`."""
        script = self.folder / "a/bin/login"
        script.parent.mkdir(parents=True)
        script.write_text('#!/bin/sh\necho "$KUBERNETES_EXEC_INFO" >> $AT/runs\ncat "$AT/$1"\n')
        script.chmod(0o700)
        self.answer(status)
        env = [{"name": "AT", "value": str(self.folder)}]
        how = {"apiVersion": V1, "command": "bin/login", "args": ["answer"], "env": env}
        return {"exec": how | {"interactiveMode": "Never"} | settings}

    def answer(self, status):
        answer = {"apiVersion": V1, "kind": "ExecCredential", "status": status}
        (self.folder / "answer").write_text(json.dumps(answer))

    @property
    def runs(self):
        return list(map(json.loads, filter(None, (self.folder / "runs").read_text().splitlines())))


@pytest.fixture
def site(control_plane, tmp_path, monkeypatch):
    return Site(control_plane, tmp_path, monkeypatch)


@pytest.fixture
def two(site):
    """`staging` is the account at 127.0.0.1, and `production` the administrator at localhost."""
    other = site.cluster | {"server": site.cluster["server"].replace("127.0.0.1", "localhost")}
    return (
        write(site.folder / "a/s", site.cluster, {"token": site.token}, "staging", namespace="s"),
        write(site.folder / "b/p", other, site.admin, "production", namespace="p"),
    )


def test_the_first_file_to_set_the_context_wins(site, two):
    (site.folder / "empty").touch()
    site.setenv("KUBECONFIG", ":".join(["", "absent", str(site.folder / "empty"), *two, two[0]]))
    assert site.agreed_user()["username"] == site.account
    assert (Transport().host, default_namespace()) == (site.cluster["server"], "s")

    site.setenv("TRIMTAB_CONTEXT", "production")
    assert site.agreed_user("--context=production")["username"] == "admin"
    assert ("localhost" in Transport().host, default_namespace()) == (True, "p")
    assert Transport(two[0]).context == "staging"


def test_an_entry_comes_whole_from_the_first_file_and_its_paths_start_there(site):
    first = write(site.folder / "a/config", site.cluster, {"tokenFile": "token"})
    second = write(site.folder / "b/config", {"server": "https://127.0.0.1:1"}, site.admin)
    (site.folder / "a/token").write_text(site.token + "\r\n")
    (site.folder / "choice").write_text("current-context: here\nusers: null\n")
    site.setenv("KUBECONFIG", f"{site.folder}/choice:{first}:{second}")
    assert site.agreed_user()["username"] == site.account


def test_a_prompt_names_the_cluster_that_the_flag_chose(site, two):
    site.setenv("KUBECONFIG", ":".join(two))
    site.setenv("TRIMTAB_NAMESPACE", "nowhere")
    command = [sys.executable, "-Pm", "trimtab", "uninstall", "--context=production"]
    ended = subprocess.run(command, capture_output=True, text=True, input="n\n")
    assert "of context production (https://localhost:" in ended.stdout, ended.stderr


def test_a_running_process_stays_with_its_cluster(site, two):
    site.setenv("KUBECONFIG", ":".join(two))
    api = Api(Transport())
    for change in (
        ["use-context", "production"],
        ["set-context", "staging", "--cluster=production", "--user=production"],
        ["delete-context", "staging"],
    ):
        assert site.kubectl("config", *change).returncode == 0
        api.transport.reload(if_older_than=0)
        assert user_of(api)["username"] == site.account


def test_in_a_pod_a_kubeconfig_at_home_comes_first(site):
    write(site.folder / ".kube/config", site.cluster, {"token": site.token})
    site.setenv("KUBERNETES_SERVICE_HOST", "127.0.0.1")
    site.setenv("KUBERNETES_SERVICE_PORT", "1")
    assert site.agreed_user()["username"] == site.account


@pytest.mark.parametrize(
    "save",
    [
        lambda text: b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode(),
        lambda text: text.encode("utf-16"),
        lambda text: json.dumps(yaml.safe_load(text), indent="\t").encode(),
        lambda text: f"---\n{text}preferences: {{}}\ncolour: 2024-13-45\n---\n".encode(),
    ],
)
def test_a_file_as_people_save_it(site, save):
    site.use(site.admin)
    path = site.folder / "a/config"
    path.write_bytes(save(path.read_text()))
    assert site.agreed_user()["username"] == "admin"


def test_impersonation_holds_for_requests_and_streams(site):
    extra = {"example.com/a b%": ["x", "y, z"]}
    acting = {"as": "zoë", "as-uid": "7", "as-groups": ["a", "b, c"], "as-user-extra": extra}
    site.use(site.admin | acting)
    groups = ["a", "b, c", "system:authenticated"]
    wanted = {"username": "zoë", "uid": "7", "groups": groups, "extra": extra}
    assert site.agreed_user() == wanted
    headers = {"Content-Type": "application/json"}
    streamed = Transport().stream(REVIEWS, headers, 30, "POST", json.dumps(REVIEW).encode())
    assert streamed.json()["status"]["userInfo"] == wanted
    with pytest.raises(ApiError, match='"zoë" cannot list'):
        Api(Transport()).request("GET", "/api/v1/secrets")


def test_a_token_file_overrules_a_token_and_is_read_again_after_a_401(site):
    site.use({"token": "stale", "tokenFile": "token"})
    (site.folder / "a/token").write_text("refused")
    api = Api(Transport())
    api.transport._loaded_at -= 1
    (site.folder / "a/token").write_text(site.token)
    assert site.agreed_user() == user_of(api)


def test_an_oidc_provider_s_token_is_sent(site):
    config = {"id-token": site.token, "client-id": "a", "idp-issuer-url": "https://127.0.0.1:1"}
    site.use({"auth-provider": {"name": "oidc", "config": config}})
    assert site.agreed_user()["username"] == site.account


@pytest.mark.parametrize(
    ("user", "cluster", "said"),
    [
        ({"token": "hunter2", "as-groups": ["a"]}, {}, "need a user in `as`"),
        ({"token": "hunter2", "username": "a", "password": "b"}, {}, "beside a token"),
        ({"tokenFile": "absent"}, {}, "absent: No such file"),
        ({"client-certificate-data": data(b"hunter2")}, {}, "needs client-key"),
        ({"client-certificate-data": "YQ==", "client-key-data": "YQ=="}, {}, "must be PEM"),
        ({"auth-provider": {"name": "gcp"}}, {}, "gcp is not supported; use an exec plugin"),
        ({"token": ["hunter2"]}, {}, "user here: token: Input should be a valid string"),
        ({"exec": {"apiVersion": V1, "command": "true"}}, {}, "interactiveMode: must be set"),
        (None, {"insecure-skip-tls-verify": True}, "beside a certificate authority"),
        (None, {"certificate-authority": "config"}, "beside certificate-authority-data"),
        (None, {"certificate-authority-data": "YQ=="}, "holds no PEM certificate"),
        (None, {"proxy-url": "ftp://a:hunter2@127.0.0.1"}, "proxy-url: must be an http://"),
        ({"token": "a"}, {"tls-server-name": "other"}, "not valid for the name 'other'"),
    ],
)
def test_what_kubectl_refuses_is_refused_with_the_reason(site, user, cluster, said):
    site.use(user, **cluster)
    assert said in site.agreed_refusal()


@pytest.mark.parametrize("expires_in", [None, 120])
def test_a_plugin_runs_once_for_as_long_as_its_token_lasts(site, expires_in):
    status = {"token": site.token}
    if expires_in:
        expiry = datetime.now(UTC) + timedelta(seconds=expires_in)
        status["expirationTimestamp"] = expiry.isoformat()
    extensions = [{"name": "client.authentication.k8s.io/exec", "extension": {"audience": "a"}}]
    site.use(site.plugin(status, provideClusterInfo=True), extensions=extensions)
    api = Api(Transport())
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(user_of, [api] * 8))
    api.transport.reload(if_older_than=0)
    assert site.agreed_user() == user_of(api)
    ours, theirs = site.runs
    assert ours == theirs


@pytest.mark.parametrize(
    "stale", [{"token": "refused"}, {"expirationTimestamp": "2001-01-01T00:00:00Z"}]
)
def test_a_plugin_runs_again_once_its_token_has_expired_or_is_refused(site, stale):
    site.use(site.plugin({"token": site.token} | stale))
    api = Api(Transport())
    api.transport.send("GET", "/version", {}, None, 30)
    keys = {"clientCertificateData": "client-certificate-data", "clientKeyData": "client-key-data"}
    site.answer({new: base64.b64decode(site.admin[old]).decode() for new, old in keys.items()})
    assert user_of(api)["username"] == "admin"
    assert len(site.runs) == 2
    assert site.agreed_user() == user_of(api)


@pytest.mark.parametrize(
    ("status", "settings", "said"),
    [
        ({}, {"args": ["absent"]}, "failed with exit status 1"),
        ({}, {"command": "absent", "installHint": "Get\nit"}, "No such file or directory. Get it"),
        ({}, {"command": "echo", "args": ["hunter2"]}, "printed no ExecCredential"),
        ({}, {}, "neither a token nor a certificate"),
        ({"token": "hunter2"}, {"apiVersion": V1 + "beta1"}, "not in client.authentication"),
        ({"token": "hunter2"}, {"interactiveMode": "Always"}, "needs a terminal"),
    ],
)
def test_a_failed_plugin_is_an_error_and_not_the_anonymous_user(site, status, settings, said):
    site.use(site.plugin(status, **settings))
    assert said in site.agreed_refusal()


def test_a_failed_plugin_rests_and_is_then_tried_again(site, monkeypatch):
    site.use(site.plugin({}))
    api = Api(Transport())
    monkeypatch.setattr(exec_plugin, "REST_SECONDS", 1000)
    for _ in range(3):
        with pytest.raises(ApiError, match="exec plugin"):
            user_of(api)
    assert (len(site.runs), api.transport.requests()) == (1, {})
    site.answer({"token": site.token})
    api.transport._plugin._rests_until -= 1000
    assert user_of(api)["username"] == site.account


def test_a_written_credential_makes_the_plugin_needless(site):
    site.use(site.admin | site.plugin({"token": site.token}))
    assert site.agreed_user()["username"] == "admin"
    assert not (site.folder / "runs").exists()


@pytest.mark.parametrize(("scheme", "handler"), [("http", Tunnel), ("socks5", Socks)])
def test_a_proxy_url_with_a_login(site, scheme, handler):
    site.setenv("NO_PROXY", "*")
    server = site.cluster["server"].replace("127.0.0.1", "localhost")
    with listening(handler, login="me:hunter2@:/") as proxy:
        url = f"{scheme}://me:hunter2%40%3A%2F@{proxy.address}"
        site.use(site.admin | {"as": "b", "as-groups": ["c", "d"]}, server=server, **{PROXY: url})
        assert site.agreed_user()["groups"][:2] == ["c", "d"]
        assert proxy.seen == ["localhost"] * 2

        proxy.login = "another"
        assert "refuses our login" in site.agreed_refusal()


def test_the_proxy_of_the_environment_is_for_all_but_loopback(site):
    with listening(Tunnel, login="") as proxy:
        site.setenv("HTTPS_PROXY", proxy.address)
        site.use(site.admin)
        site.agreed_user()
        assert proxy.seen == []

        server = site.cluster["server"].replace("127.0.0.1", "api.invalid")
        site.use(site.admin, server=server, **{"tls-server-name": "localhost"})
        site.agreed_user()
        assert proxy.seen == ["api.invalid"] * 2
