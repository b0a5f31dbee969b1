"""The embedded manager's clouds, played by a loopback server. Each client gets a fixed token."""

import base64
import json
from http import HTTPStatus
from types import SimpleNamespace
from unittest.mock import Mock

import pytest
from azure.core.exceptions import ClientAuthenticationError
from google.auth.exceptions import TransportError
from google.oauth2.credentials import Credentials
from pydantic import ValidationError

from tests.flyte import manifests
from tests.flyte.services import Http
from trimtab.controllers.flyte import BadTask, PluginError, TaskAction, Unreachable
from trimtab.controllers.flyte.attempt import Attempt
from trimtab.controllers.flyte.secrets.delivery import give_secrets
from trimtab.controllers.flyte.secrets.lookup import Lookup
from trimtab.controllers.flyte.secrets.names import Declined, SecretId
from trimtab.controllers.flyte.settings import FlyteSettings, extras

TOKEN = "token-of-the-test"
NARROW, WIDE = SecretId("d", "p", "k"), SecretId("", "", "k")


def text_of(value):
    return base64.b64encode(value).decode()


class Cloud(Http):
    """It also plays the context of one pass."""

    ABSENT = 404, {}

    def __init__(self):
        self.replies, self.asked, self.apply = {}, [], Mock()
        super().__init__(self._answer)
        self.webhook = {"embeddedSecretManagerConfig": self.config}

    def _answer(self, request, respond):
        self.asked.append(self.name_in(request))
        assert TOKEN in request["HTTP_AUTHORIZATION"]
        status, body = self.replies.get(self.asked[-1], self.ABSENT)
        respond(f"{status} {HTTPStatus(status).phrase}", [("Location", f"{self.url}/elsewhere")])
        return [json.dumps(body).encode()]

    def keep(self, id, value):
        self.replies[self.name_of(id)] = 200, self.body_of(value)

    def settings(self, model):
        return FlyteSettings(webhook=self.webhook)

    def client(self, make):
        return make(self.settings(None))

    def find(self, key="k", project="p", domain="d"):
        return Lookup(project, domain).find(key, self)[1]


class Aws(Cloud):
    ABSENT = 400, {"__type": "ResourceNotFoundException"}
    name_of = str

    @property
    def config(self):
        return {"type": "AWS", "awsConfig": {"region": "eu-west-1", "endpoint": self.url}}

    def name_in(self, request):
        return json.loads(request["wsgi.input"].read(int(request["CONTENT_LENGTH"])))["SecretId"]

    def body_of(self, value):
        return {"SecretBinary": text_of(value)}


class Gcp(Cloud):
    @property
    def config(self):
        return {"type": "GCP", "gcpConfig": {"project": "ours", "endpoint": self.url}}

    def name_in(self, request):
        return request["PATH_INFO"]

    def name_of(self, id):
        return f"/v1/projects/ours/secrets/{id}/versions/latest:access"

    def body_of(self, value):
        return {"payload": {"data": text_of(value)}}


class Azure(Cloud):
    @property
    def config(self):
        return {"type": "Azure", "azureConfig": {"vaultURI": f"{self.url}/"}}

    def name_in(self, request):
        return request["PATH_INFO"]

    def name_of(self, id):
        return f"/secrets/{id.in_key_vault}"

    def body_of(self, value):
        wrapped = {"type": "STRING", "value": value.decode()} if value.isascii() else None
        return {"value": json.dumps(wrapped or {"type": "BINARY", "value": text_of(value)})}


@pytest.fixture
def logins(monkeypatch, tmp_path):
    """In place of each cloud's search for credentials."""
    variables = {"ACCESS_KEY_ID": TOKEN, "SECRET_ACCESS_KEY": "k", "EC2_METADATA_DISABLED": "true"}
    variables |= dict.fromkeys(("CONFIG_FILE", "SHARED_CREDENTIALS_FILE"), str(tmp_path / "none"))
    for name, value in variables.items():
        monkeypatch.setenv(f"AWS_{name}", value)
    monkeypatch.delenv("AWS_PROFILE", raising=False)
    google, azure = Mock(return_value=(Credentials(TOKEN), "ours")), Mock()
    azure.get_token.return_value.token = TOKEN
    monkeypatch.setattr("google.auth.default", google)
    where = "trimtab.controllers.flyte.secrets.azure.DefaultAzureCredential"
    monkeypatch.setattr(where, lambda **_: azure)
    return SimpleNamespace(google=google, azure=azure)


@pytest.fixture(params=[Aws, Gcp, Azure])
def cloud(request, logins):
    with request.param() as cloud:
        yield cloud


def test_the_names_are_those_of_flytes_secret_service():
    id = SecretId("dev-0", "p", "my_key")
    assert str(id) == "u__org__flyte__domain__dev-0__project__p__key__my_key"
    assert id.in_key_vault == "1-flyte-dev0100-p-NV4V623FPE"


def test_the_narrowest_scope_wins(cloud):
    with pytest.raises(Declined, match="neither the project"):
        cloud.find()
    for id, value in ((WIDE, b"text"), (SecretId("d", "", "k"), b"\xff\0"), (NARROW, b"p")):
        cloud.keep(id, value)
        assert cloud.find() == value
    assert cloud.find(project="other") == b"\xff\0"


@pytest.mark.parametrize(
    ("status", "error"),
    [(503, Unreachable), (429, Unreachable), (403, PluginError), (200, PluginError)],
)
def test_a_failure_is_no_absence_and_quotes_nothing(cloud, status, error):
    cloud.keep(WIDE, b"of a wider scope")
    cloud.replies[cloud.name_of(NARROW)] = status, {"message": "hunter2", "value": "hunter2"}
    with pytest.raises(error, match=r"^(AWS|GCP|Azure) ") as failure:
        cloud.find()
    assert "hunter2" not in str(failure.value)


def test_a_cloud_that_does_not_answer_is_awaited(cloud):
    with cloud.down(), pytest.raises(Unreachable, match="did not answer"):
        cloud.find()


def test_a_cloud_without_credentials_is_awaited(cloud, logins, monkeypatch):
    logins.google.side_effect = TransportError("hunter2")
    logins.azure.get_token.side_effect = ClientAuthenticationError("hunter2")
    monkeypatch.setattr("botocore.session.Session.get_credentials", lambda _: None)
    with pytest.raises(Unreachable, match=r"got no credentials: \w+$"):
        cloud.find()


def test_aws_throttles_with_the_status_of_a_refusal(logins):
    with Aws() as aws, pytest.raises(Unreachable):
        aws.replies[str(NARROW)] = 400, {"__type": "ThrottlingException"}
        aws.find()


@pytest.mark.parametrize("domain", ["d__project__theirs__key__k", "x/../y", "d?", "d:p", "d_"])
def test_g10_a_scope_cannot_spell_another(cloud, domain):
    with pytest.raises(Declined):
        cloud.find(domain=domain)
    assert cloud.asked == []


def test_g10_key_vault_would_take_a_project_in_capitals_for_another(logins):
    with Azure() as azure, pytest.raises(Declined, match="small letters"):
        azure.find(project="P")


def attempt_with(cloud, key):
    task = manifests.template(security_context={"secrets": [{"key": key}]})
    action = TaskAction.from_json(manifests.action(task, metadata={"uid": "12345678"}))
    return Attempt(action, cloud.settings(None), 1)


def new_pod():
    return {"metadata": {"annotations": {}}, "spec": {"containers": [{"name": "main"}]}}


def test_further_pods_of_an_attempt_cost_no_request(cloud):
    cloud.keep(WIDE, b"hunter2")
    first, second = new_pod(), new_pod()
    for pod in (first, second):
        give_secrets(attempt_with(cloud, "k"), pod, cloud)
    assert (len(cloud.asked), cloud.apply.call_count) == (3, 1)
    assert [*cloud.apply.call_args.args[0].data.values()] == [text_of(b"hunter2")]
    assert first == second
    assert "hunter2" not in str(first)


def test_g10_a_key_is_no_path(cloud):
    with pytest.raises(BadTask):
        give_secrets(attempt_with(cloud, "k/../theirs"), new_pod(), cloud)
    assert cloud.asked == []


@pytest.mark.parametrize(
    ("type", "said"),
    [("GCP", "gcpConfig.project"), ("Azure", "vaultURI"), ("AWS", r"trimtab\[flyte-aws\]")],
)
def test_a_cloud_that_cannot_be_asked_stops_start_up(type, said, monkeypatch):
    monkeypatch.setattr(extras, "distributions", lambda name: [])
    config = {"embeddedSecretManagerConfig": {"type": type}}
    FlyteSettings(webhook=config | {"secretManagerTypes": ["K8s"]})
    with pytest.raises(ValidationError, match=said):
        FlyteSettings(webhook=config)
