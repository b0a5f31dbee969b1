"""compose.cluster.yaml. The user's cluster is played by the control plane of another project."""

import json

import pytest

from tests.compose.stack import INVALID, Stack, completed, jobset
from trimtab import ApiError
from trimtab.controllers.jobset import JobSet
from trimtab.kube.builtin import MutatingWebhookConfiguration, ValidatingWebhookConfiguration
from trimtab.testing import Cluster, eventually

pytestmark = [pytest.mark.slow, pytest.mark.external, pytest.mark.timeout(1800)]

FILES = ("compose.yaml", "compose.cluster.yaml", "compose.kind.yaml")


@pytest.fixture(scope="module")
def theirs(clone):
    with Stack(clone) as stack:
        stack.up("control-plane")
        yield stack


@pytest.fixture
def cluster(theirs):
    return Cluster.in_new_namespace(theirs.api())


@pytest.fixture
def ours(clone, theirs):
    inside = theirs.compose("exec", "-T", "control-plane", "cat", "/compose/cluster/kubeconfig")
    network = f"{theirs.project}_default"
    with Stack(clone, *FILES, CLUSTER_KUBECONFIG=inside.stdout, CLUSTER_NETWORK=network) as stack:
        yield stack


def webhook_configurations(api):
    kinds = (MutatingWebhookConfiguration, ValidatingWebhookConfiguration)
    return [each["metadata"]["name"] for kind in kinds for each in api.list(kind.kind)]


def test_by_default_it_reconciles_and_registers_no_webhook(ours, cluster):
    ours.up()
    roles = ["beat", "flower", "install", "prepare", "redis", "watch", "worker", "worker"]
    assert ours.services() == roles
    assert cluster.api.list(JobSet.kind, "default") == []
    cluster.create(jobset("theirs"))
    eventually(lambda: completed(cluster), 120)
    assert webhook_configurations(cluster.api) == []
    assert "client-key-data" not in json.dumps(ours.containers()) + ours.log()


def test_webhooks_are_registered_only_while_their_server_runs(ours, cluster):
    ours.env |= {"COMPOSE_PROFILES": "webhook", "WEBHOOK_URL": "https://webhook:9443"}
    ours.up()
    with pytest.raises(ApiError, match="denied the request"):
        cluster.create(INVALID)
    hooks = {name.removeprefix("trimtab-compose-") for name in webhook_configurations(cluster.api)}
    parts = "codeflare", "codeflare-quota", "flyte", "jobset"
    parts += "ray", "ray-job", "ray-service", "ray-cron"
    assert hooks == {f"{part}-{each}" for part in parts for each in ("mutating", "validating")}

    ours.compose("down")
    assert webhook_configurations(cluster.api) == []
    eventually(lambda: cluster.create(jobset("unhindered")))


def test_a_kubeconfig_that_only_the_host_can_use_stops_the_start(ours, theirs):
    ours.env["CLUSTER_KUBECONFIG"] = theirs.copy_kubeconfig().read_text()
    assert ours.compose("up", "--wait", check=False).returncode
    assert "127.0.0.1 is the container itself" in ours.log("prepare")
    assert not any(each["State"]["Running"] for each in ours.containers())
