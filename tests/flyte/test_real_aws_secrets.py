"""A fleet whose embedded secrets are in moto's Secrets Manager."""

import base64
import hashlib
import shutil
from contextlib import closing

import botocore.session
import pytest
from botocore.config import Config
from botocore.exceptions import BotoCoreError

from tests.flyte.driver import secret_in
from tests.flyte.emulators import Gateway, needs
from tests.flyte.manifests import template
from tests.flyte.outages import MORE_THAN_ALLOWED
from tests.flyte.test_sidecars import GOOD
from tests.jobset.driver import uid
from trimtab import Pod, Secret
from trimtab.sandbox.ports import free_port
from trimtab.sandbox.processes import Process
from trimtab.testing import Cluster, eventually

pytestmark = needs("moto_server")

VALUE = "kept-in-the-cloud"
WITH_SECRET = template(security_context={"secrets": [{"key": "token"}]})


def keep_secret(url):
    login = {"aws_access_key_id": "tester", "aws_secret_access_key": "tester"}
    once = Config(retries={"total_max_attempts": 1})
    client = botocore.session.get_session().create_client(
        "secretsmanager", "eu-west-1", endpoint_url=url, config=once, **login
    )
    with closing(client):
        try:
            name = "u__org__flyte__domain__d__project____key__token"
            return client.create_secret(Name=name, SecretString=VALUE)
        except BotoCoreError as error:
            raise AssertionError(error) from None


@pytest.fixture(scope="module")
def moto(tmp_path_factory):
    port, log = free_port(), tmp_path_factory.mktemp("moto") / "moto.log"
    url = f"http://127.0.0.1:{port}"
    with pytest.MonkeyPatch.context() as patch, Gateway(url) as gateway:
        patch.setenv("AWS_ACCESS_KEY_ID", "tester")
        patch.setenv("AWS_SECRET_ACCESS_KEY", "tester")
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        command = [shutil.which("moto_server"), "--host=127.0.0.1", f"--port={port}"]
        server = Process("moto", command, log, {})
        eventually(lambda: keep_secret(url), 90)
        yield gateway
        server.kill()


@pytest.fixture(scope="module")
def overrides(moto):
    embedded = {
        "type": "AWS",
        "awsConfig": {"region": "eu-west-1", "endpoint": moto.url},
        "imagePullSecrets": {"enabled": True},
    }
    managers = ["Embedded", "AWS", "GCP", "Azure", "Vault"]
    return {"webhook": {"secretManagerTypes": managers, "embeddedSecretManagerConfig": embedded}}


def test_the_value_reaches_the_task_and_nothing_else(run, cluster, fleet):
    action = run(WITH_SECRET)
    pod = action.pod()
    assert secret_in(cluster, pod["spec"]["containers"][0], "_UNION_TOKEN") == VALUE
    fleet.await_idle("flyte")
    redis = fleet.store.redis
    redis.config_set("rdbcompression", "no")
    stored = b"".join(redis.dump(key) or b"" for key in redis.scan_iter())
    seen = str([pod, action.get(), stored, *map(fleet.log, ("watch", "worker", "webhook"))])
    assert "r1-a0-0" in str(stored)
    assert VALUE not in seen
    assert base64.b64encode(VALUE.encode()).decode() not in seen


def test_an_outage_uses_no_attempt_and_stops_no_running_task(run, cluster, moto, settle):
    running = run(WITH_SECRET, "a1")
    first = uid(running.pod())
    with moto.down():
        action = run(WITH_SECRET)
        assert "AWS Secrets Manager did not answer" in action.await_warning("FailedPluginHandle")
        for _ in MORE_THAN_ALLOWED:
            settle(action)
        running.end_pod()
        running.await_success()
        assert [uid(each) for each in cluster.list(Pod)] == [first]
        assert not action.get().get("status", {}).get("systemFailures")
    assert secret_in(cluster, action.pod()["spec"]["containers"][0], "_UNION_TOKEN") == VALUE
    eventually(lambda: action.status["attempts"] == 1)
    assert len(cluster.list(Pod)) == 2


def test_a_pull_secret_of_the_same_scope_is_copied_until_the_action_ends(run, cluster):
    digest = hashlib.sha256(b"flyte:d::token").hexdigest()[:16]
    login = {".dockerconfigjson": base64.b64encode(b'{"auths": {}}').decode()}
    type = "kubernetes.io/dockerconfigjson"
    original = Secret(metadata={"name": f"img-pull-{digest}"}, type=type, data=login)
    Cluster(cluster.api, "flyte").create(original.to_json())
    action = run(WITH_SECRET)
    (reference,) = action.pod()["spec"]["imagePullSecrets"]
    copy = cluster.get(Secret, reference["name"])
    assert (copy["type"], copy["data"]) == (type, login)
    action.end_pod()
    eventually(lambda: not cluster.list(Secret))


def test_the_api_server_takes_a_pod_with_every_manager(run):
    requests = [*GOOD.values(), {"key": "token", "mount_requirement": "FILE"}]
    pod = run(template(security_context={"secrets": requests})).pod()
    names = [each["name"].partition("-")[0] for each in pod["spec"]["initContainers"]]
    assert sorted(names) == ["aws", "azure", "gcp", "init"]
    assert pod["metadata"]["annotations"]["vault.hashicorp.com/role"] == "flyte"
