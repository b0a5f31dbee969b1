"""The operators' own CRDs store, whole, the objects that Flyte's tasks become.

FLYTE_PLUGIN_CRDS names a folder with the CRDs of PyTorchJob, TFJob, MPIJob, SparkApplication and
DaskJob. RayJob's is used too if it is there.
"""

import os
from pathlib import Path

import pytest
import yaml

from tests.flyte.conftest import cluster, crd, fleet, run, services, store  # noqa: F401
from tests.flyte.manifests import literals
from tests.flyte.operated import CUSTOM, sample
from tests.flyte.scenarios import store_token
from tests.support.crds import remove_crd
from trimtab import merged
from trimtab.controllers.flyte import TaskAction
from trimtab.controllers.flyte.attempt import Attempt
from trimtab.controllers.flyte.kinds import OPERATOR_KINDS, SparkApplication
from trimtab.controllers.flyte.plugins.registry import Registry
from trimtab.controllers.flyte.plugins.roles import Pods
from trimtab.controllers.flyte.settings import FlyteSettings
from trimtab.kube.builtin import CustomResourceDefinition
from trimtab.testing import Cluster, eventually

# ruff: noqa: F811
FOLDER = os.environ.get("FLYTE_PLUGIN_CRDS")
pytestmark = [
    pytest.mark.slow,
    pytest.mark.timeout(600),
    pytest.mark.skipif(not FOLDER, reason="FLYTE_PLUGIN_CRDS names no folder of operators' CRDs"),
]

SECRETS = {"secrets": [{"key": "token"}, {"key": "token", "mount_requirement": "FILE"}]}
TERM = {"matchExpressions": [{"key": "pool", "operator": "Exists"}]}
K8S = {
    "default-tolerations": [{"key": "batch", "operator": "Exists"}],
    "default-node-selector": {"tenants": "yes"},
    "default-affinity": {
        "nodeAffinity": {
            "requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [TERM]}
        }
    },
    "default-pod-security-context": {"runAsUser": 1000},
    "default-security-context": {"allowPrivilegeEscalation": False},
    "default-pod-dns-config": {"options": [{"name": "ndots", "value": "1"}]},
    "default-env-from-configmaps": ["common"],
    "scheduler-name": "volcano",
    "image-pull-policy": "Always",
}


@pytest.fixture(scope="module")
def definitions():
    files = sorted(Path(FOLDER).glob("*.yaml"))
    found = [each for file in files for each in yaml.load_all(file.read_text(), yaml.CSafeLoader)]
    return {each["metadata"]["name"]: each for each in found if each}


@pytest.fixture(scope="module")
def overrides(control_plane, definitions):
    kinds = [each.kind for each in OPERATOR_KINDS.values() if each.kind.resource in definitions]
    for kind in kinds:
        remove_crd(control_plane.api, kind)
        Cluster(control_plane.api, "default").create(definitions[kind.resource])
    yield {"plugins": {"k8s": K8S, "kf-operator": {"timeout": "10m"}}}
    for kind in kinds:
        remove_crd(control_plane.api, kind)


def lost(sent, stored, path="spec"):
    if isinstance(sent, dict) and isinstance(stored, dict):
        return [p for k, v in sent.items() for p in lost(v, stored.get(k), f"{path}.{k}")]
    if isinstance(sent, list) and isinstance(stored, list) and len(sent) == len(stored):
        return [
            p for each, other in zip(sent, stored, strict=True) for p in lost(each, other, path)
        ]
    return [] if sent == stored else [path]


def launched(action, cluster, kind):
    said = eventually(lambda: action.status["conditions"][0]["message"])
    assert cluster.exists(kind, f"{action.name}-0"), said
    return cluster.get(kind, f"{action.name}-0")


@pytest.mark.parametrize("name", CUSTOM)
def test_a_job_is_accepted_strictly_and_nothing_is_pruned(run, cluster, store, definitions, name):
    """The worker's creates are strict. The second is compared with what was stored."""
    task = sample(name, security_context=SECRETS)
    kind = OPERATOR_KINDS[task.type]
    if task.type == "ray" and kind.kind.resource not in definitions:
        pytest.skip("FLYTE_PLUGIN_CRDS lacks RayJob's CRD")
    store_token(cluster.api)
    action = run(task)
    assert "secretKeyRef" in str(launched(action, cluster, kind)["spec"])

    settings = FlyteSettings(plugins={"k8s": K8S}, storage=store.settings)
    attempt = Attempt(TaskAction.from_json(action.get()), settings, 1)
    plugin = Registry(settings).plugin_for(attempt.action)
    sent = plugin.manifest(Pods(attempt, {}, literals, lambda pod: None))
    body = kind(**merged(sent, {"metadata": {"name": "again"}})).to_json()
    strictly = {"fieldValidation": "Strict"}
    stored = cluster.api.request("POST", kind.kind.path(cluster.namespace), body, query=strictly)
    assert lost(sent["spec"], stored["spec"]) == []


def test_under_a_spark_crd_without_templates_the_pods_keep_their_secrets(run, cluster):
    path = CustomResourceDefinition.kind.path("", SparkApplication.kind.resource)
    definition = cluster.api.request("GET", path)
    schema = definition["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"]
    for role in ("driver", "executor"):
        del schema["properties"][role]["properties"]["template"]
    cluster.api.request("PUT", path, definition)
    store_token(cluster.api)
    names = (f"a{number}" for number in range(100))

    def without_template():
        action = run(sample("spark-0", security_context=SECRETS), next(names))
        spec = launched(action, cluster, SparkApplication)["spec"]
        return "template" not in spec["driver"] and spec

    spec = eventually(without_template)
    mounted = {each["name"] for each in spec["executor"]["volumeMounts"]}
    assert mounted == {each["name"] for each in spec["volumes"]}
    assert spec["driver"]["initContainers"]
