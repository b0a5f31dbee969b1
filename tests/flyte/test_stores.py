"""The section `storage`, where a URI leads, and what an object store is sent."""

import re
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from pydantic import ValidationError

from tests.flyte.services import Http
from trimtab import merged
from trimtab.controllers.flyte import BadTask, PluginError, Unreachable
from trimtab.controllers.flyte.authorization import folder_names
from trimtab.controllers.flyte.locations import Location
from trimtab.controllers.flyte.settings import FlyteSettings
from trimtab.controllers.flyte.settings.storage import Storage
from trimtab.controllers.flyte.storage import DataStore
from trimtab.controllers.flyte.storage.clients import connect
from trimtab.controllers.flyte.storage.routes import route
from trimtab.install.files import _secrets_in

AZURE = {"kind": "azure", "config": {"account": "ours"}}


def at(uri):
    return Location.of(uri, None, "uri")


def routed(uri, **storage):
    store, bucket = route(at(uri), Storage(**storage))
    return store.kind, bucket


@pytest.mark.parametrize(
    ("storage", "scheme", "expected"),
    [
        (
            {"stow": {"kind": "google", "config": {"json": "", "project_id": "p", "scopes": "s"}}},
            "gs",
            {"project_id": "p", "scopes": "s"},
        ),
        (
            {
                "stow": merged(
                    AZURE, {"config": {"configDomainSuffix": "cn", "configUploadConcurrency": 8}}
                )
            },
            "abfss",
            {"account": "ours", "domain_suffix": "cn", "upload_concurrency": 8},
        ),
        (
            {"stow": {"config": {"AccessKey": "a", "AuthType": "iam", "DisableSSL": "true"}}}
            | {"redis": {"addr": "", "db": 0, "password": ""}, "signedURL": {}, "cache": {}}
            | {"defaultHttpClient": {"headers": None, "timeout": "0s", "maxIdleConns": 0}},
            "s3",
            {"access_key_id": "a", "auth_type": "iam", "disable_ssl": True},
        ),
        (
            {"type": "minio", "connection": {"access-key": "a", "auth-type": "accesskey"}},
            "s3",
            {"access_key_id": "a", "auth_type": "accesskey"},
        ),
        ({"stow": AZURE, "schemes": {"s3": None}}, "s3", {}),
    ],
)
def test_flytes_spellings_load_and_can_go_into_manifests(storage, scheme, expected):
    settings = Storage(**storage)
    assert settings.store_for(scheme).config.model_dump().items() >= expected.items()
    assert not [*_secrets_in(settings.model_dump(exclude_unset=True))]
    printed = settings.model_dump(mode="json", exclude_unset=True, by_alias=True)
    assert Storage(**printed) == settings


@pytest.mark.parametrize(
    ("storage", "said"),
    [
        ({"stow": {"kind": "azure"}}, "stow.config.account must name"),
        ({"schemes": {"abfs": {}}}, "schemes.abfs.config.account must name"),
        ({"stow": {"kind": "s3", "config": {"key": "hunter2"}}}, "key is no key of the kind s3"),
        ({"stow": {"kind": "google", "config": {"json": "hunter2"}}}, "key of a service account"),
        ({"stow": AZURE, "schemes": {"abfs": AZURE}}, "stow configures that scheme already"),
        ({"stow": AZURE, "connection": {"region": "r"}}, "either connection or stow"),
        ({"schemes": {"s3": {"kind": "local"}}}, "go only together"),
        ({"redis": {"addr": "redis.invalid:1"}}, "Redis is not supported"),
    ],
)
def test_a_store_that_cannot_work_is_refused(storage, said):
    with pytest.raises(ValidationError, match=said) as refusal:
        FlyteSettings(storage=storage)
    assert "hunter2" not in str(refusal.value.errors(include_input=False))


def test_a_scheme_needs_a_store_and_a_bucket_needs_leave():
    storage = {"container": "ours", "schemes": {"gs": {}}}
    assert routed("S3://ours/x", **storage) == ("s3", "ours")
    assert routed("gs://any/x", **storage) == ("google", "any")
    assert routed("s3://any/x", **storage, **{"enable-multicontainer": True}) == ("s3", "any")
    with pytest.raises(PluginError, match="enable-multicontainer"):
        routed("s3://any/x", **storage)
    for scheme in ("abfs", "http", "redis", "mem"):
        with pytest.raises(PluginError, match=f"no store for {scheme}://"):
            DataStore(FlyteSettings(storage=storage)).make_folder(at(f"{scheme}://ours/x"))


@pytest.mark.parametrize(
    "uri", ["abfs://c", "abfs://c@ours", "abfss://c@OURS.dfs.core.windows.net/x"]
)
def test_our_account_may_be_named(uri):
    assert routed(uri, stow=AZURE) == ("azure", "c")


@pytest.mark.parametrize(
    "uri",
    [
        "abfs://c@theirs.dfs.core.windows.net/x",
        "abfs://c@ours.dfs.core.windows.net.example.invalid/x",
        "abfs://c@ours.example.invalid/x",
        "abfs://c@theirs@ours/x",
        "abfs://c@/x",
        "abfs://c@ours:1/x",
        "s3://mine@theirs/x",
        "s3://mine?x/x",
        "s3://mine/a/%2e%2E/theirs",
        "s3://mine/a%2F..%2Ftheirs",
        "s3://mine/a/..?",
        "abfs://c/a\\..\\theirs",
    ],
)
def test_g10_a_uri_chooses_no_host_no_account_and_no_other_folder(uri):
    with pytest.raises(BadTask):
        routed(uri, stow=AZURE, schemes={"s3": {}})


def test_g10_a_grant_names_the_scheme_and_the_account():
    assert folder_names(at("ABFS://c@ours//a/./")) == ["abfs://c@ours", "abfs://c@ours/a"]


class S3(Http):
    """Each bucket is in the region that it is named after, and every object holds its own path."""

    def __init__(self):
        self.seen, self.on_request = [], lambda: None
        super().__init__(self._answer)

    def _answer(self, request, respond):
        self.seen.append(request)
        self.on_request()
        path = request["PATH_INFO"]
        region = path.split("/")[1]
        if f"/{region}/s3/" not in request.get("HTTP_AUTHORIZATION", ""):
            status = "301 Moved Permanently" if region.startswith("eu") else "400 Bad Request"
            respond(status, [("x-amz-bucket-region", region)])
            return []
        respond("200 OK", [("ETag", "1"), ("Last-Modified", "Thu, 01 Jan 2026 00:00:00 GMT")])
        return [path.encode()]

    def storage(self, config=None, **rest):
        usual = {"endpoint": self.url, "region": "here", "access_key_id": "id", "secret_key": "k"}
        return {"stow": {"kind": "s3", "config": usual | (config or {})}, **rest}

    def client(self, config=None, **rest):
        return DataStore(FlyteSettings(storage=self.storage(config, **rest)))


@pytest.fixture
def s3():
    with S3() as s3:
        yield s3


@pytest.mark.parametrize("region", ["eu-west-1", "af-south-1"])
def test_a_bucket_in_another_region_is_looked_up_once(s3, region):
    store = s3.client()
    for _ in range(2):
        assert store.read_bytes(at(f"s3://{region}/x")) == f"/{region}/x".encode()
    assert [each["REQUEST_METHOD"] for each in s3.seen] == ["GET", "HEAD", "GET", "GET"]


def test_a_region_that_is_no_name_is_not_believed(s3):
    with pytest.raises(PluginError, match=r"s3://eu\.invalid/x"):
        s3.client().read_bytes(at("s3://eu.invalid/x"))


def test_a_key_in_a_file_is_awaited_and_may_change(s3, tmp_path):
    file = tmp_path / "key"
    store = s3.client({"secret_key_path": str(file)})
    with pytest.raises(Unreachable, match=r"storage\.stow\.config\.secret_key_path"):
        store.exists(at("s3://here/x"))
    for saved, key in ((b"first\n", "first"), (b"\xef\xbb\xbfsecond\r\n", "second")):
        file.write_bytes(saved)
        assert store.exists(at("s3://here/x"))
        assert store._backend(at("s3://here"))._client.config["secret_access_key"] == key


def test_the_token_and_the_headers_are_sent(s3):
    http = {"headers": {"X-Team": ["a", "b"]}, "maxIdleConns": 1, "idleConnTimeout": "90s"}
    s3.client({"token": "session"}, defaultHttpClient=http).exists(at("s3://here/x"))
    (request,) = s3.seen
    assert (request["HTTP_X_AMZ_SECURITY_TOKEN"], request["HTTP_X_TEAM"]) == ("session", "a, b")


def test_a_store_that_is_slower_than_the_timeout_is_down(s3):
    s3.on_request = lambda: time.sleep(0.3)
    with pytest.raises(Unreachable):
        s3.client(defaultHttpClient={"timeout": "50ms"}).exists(at("s3://here/x"))


def test_requests_take_turns_under_max_conns_per_host(s3):
    steps = []
    s3.on_request = lambda: (steps.append("("), time.sleep(0.02), steps.append(")"))
    store = s3.client(defaultHttpClient={"maxConnsPerHost": 1})
    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(store.exists, [at("s3://here/x")] * 4))
    assert "".join(steps) == "()" * 4


@pytest.mark.parametrize(
    ("bucket", "endpoint"), [("lake", "https://lake.localhost"), ("a.b", "https://localhost")]
)
def test_only_a_plain_name_goes_into_the_host(s3, bucket, endpoint):
    settings = Storage(**s3.storage({"endpoint": "localhost", "disable_force_path_style": "true"}))
    client = connect(settings.store_for("s3"), bucket, settings.default_http_client)
    assert client.config["endpoint"] == endpoint


def test_a_key_that_the_client_cannot_read_is_no_outage_and_is_not_shown(s3):
    key = '{"type": "service_account", "private_key": "hunter2"}'
    for scheme, config in (("gs", {"json": key}), ("abfs", {"account": "a", "key": "hunter2!"})):
        schemes = {scheme: {"config": config | {"endpoint": s3.url}}}
        with pytest.raises(PluginError, match=re.escape(f"storage.schemes.{scheme}")) as refusal:
            DataStore(FlyteSettings(storage={"schemes": schemes})).exists(at(f"{scheme}://b/x"))
        assert "hunter2" not in str(refusal.value)


def test_a_credential_is_kept_out_of_manifests_and_logs():
    settings = Storage(stow=merged(AZURE, {"config": {"key": "hunter2"}}))
    assert [*_secrets_in(settings.model_dump(exclude_unset=True))] == [("stow", "config", "key")]
    assert "hunter2" not in settings.model_dump_json()
