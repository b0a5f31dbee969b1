"""Attempts that end while the API server refuses some of our writes."""

import pytest

from tests.flyte.manifests import retries, template
from trimtab import ApiError, Key, Pod
from trimtab.kinds import ValidatingWebhookConfiguration
from trimtab.sandbox.ports import free_port
from trimtab.testing import eventually


def broken_policy(namespace):
    webhook = {
        "name": "policy.test.trimtab.example",
        "admissionReviewVersions": ["v1"],
        "sideEffects": "None",
        "clientConfig": {"url": f"https://127.0.0.1:{free_port()}"},
        "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": namespace}},
        "rules": [
            {
                "apiGroups": [""],
                "apiVersions": ["v1"],
                "resources": ["pods"],
                "operations": ["DELETE"],
            }
        ],
    }
    return ValidatingWebhookConfiguration(metadata={"name": namespace}, webhooks=[webhook])


@pytest.mark.slow
def test_a_failed_attempts_pod_goes_though_its_first_deletion_failed(run, cluster, fleet):
    action = run(template(metadata=retries(1)))
    first = action.pod()["metadata"]["name"]
    policy = broken_policy(cluster.namespace)
    cluster.create(policy.to_json())

    def is_in_force():
        with pytest.raises(ApiError, match="failed calling webhook"):
            cluster.api.delete(Pod.kind, Key(cluster.namespace, first), {"dryRun": ["All"]})
        return True

    try:
        eventually(is_in_force)
        action.end_pod(code=1)
        eventually(lambda: fleet.log("worker").count("in abort") >= 3)
    finally:
        cluster.api.delete(policy.kind, policy.key)
    eventually(lambda: cluster.names(Pod) == ["r1-a0-1"])
