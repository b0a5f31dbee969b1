"""JobSet's own operator, with its CRD and its four webhooks, on a control plane of its own."""

from contextlib import contextmanager

import yaml

from tests.jobset.driver import PREFIX
from tests.jobset.manifests import POOL, jobset, replicated, upstream_crd
from tests.upstream.operators import Operator, ServingCertificate, binary, loopback
from trimtab import Node, Pod
from trimtab.controllers.jobset import JobSet
from trimtab.kube.builtin import (
    MutatingWebhookConfiguration,
    Namespace,
    ValidatingWebhookConfiguration,
)
from trimtab.kube.discovery import await_served
from trimtab.sandbox.node import node_manifest
from trimtab.testing import Cluster, eventually
from trimtab.testing.plugin import running_control_plane

HOME = "jobset-system"
POOLS = [f"pool-{number:02}" for number in range(12)]
# Exclusive placement needs pools in which no other JobSet has a pod.
_RESERVED = {"key": "example.invalid/reserved", "effect": "PreferNoSchedule"}
_CONFIGURATIONS = {
    "mutate": MutatingWebhookConfiguration,
    "validate": ValidatingWebhookConfiguration,
}


@contextmanager
def jobset_plane(directory):
    binary("JOBSET_OPERATOR")
    with running_control_plane(directory) as plane:
        whole = Cluster(plane.api, "")
        whole.create(upstream_crd())
        await_served(plane.api, JobSet.kind.resource)
        whole.create(Namespace(metadata={"name": HOME}).to_json())
        for pool in POOLS:
            node = node_manifest(f"node-{pool}", {POOL: pool})
            whole.create(node | {"spec": {"taints": [_RESERVED]}})
        eventually(lambda: all(t == _RESERVED for n in whole.list(Node) for t in _taints(n)))
        yield plane


def _taints(node):
    return node["spec"].get("taints", [])


def await_admission(plane):
    def defaulted():
        probe, path = jobset("probe", replicated("w")), JobSet.kind.path("default")
        reply = plane.api.request("POST", path, probe, query={"dryRun": "All"})
        return "network" in reply["spec"]

    eventually(defaulted)


class JobSetOperator(Operator):
    def __init__(self, plane, directory, gates=None):
        self._whole, self._serving = Cluster(plane.api, ""), ServingCertificate("jobset", directory)
        config = {
            "apiVersion": "config.jobset.x-k8s.io/v1alpha1",
            "kind": "Configuration",
            "internalCertManagement": {"enable": False},
            "webhook": self._serving.settings,
            "metrics": {"bindAddress": "0"},
            "health": {"healthProbeBindAddress": loopback()},
            "leaderElection": {"leaderElect": True, "resourceNamespace": HOME},
            "featureGates": gates or {},
        }
        path = directory / "operator.yaml"
        path.write_text(yaml.safe_dump(config))
        super().__init__(binary("JOBSET_OPERATOR"), [f"--config={path}"], plane, directory)

    def register_webhooks(self):
        for action, kind in _CONFIGURATIONS.items():
            hooks = [self._webhook(action, JobSet.kind), self._webhook(action, Pod.kind)]
            self._whole.create(
                kind(metadata={"name": f"jobset-{action}"}, webhooks=hooks).to_json()
            )

    def unregister_webhooks(self):
        for action, kind in _CONFIGURATIONS.items():
            self._whole.delete(kind, f"jobset-{action}")

    def _webhook(self, action, kind):
        name, is_pod = kind.name.lower(), kind == Pod.kind
        path = "-".join([action, kind.group.replace(".", "-"), kind.version, name])
        rule = {
            "apiGroups": [kind.group],
            "apiVersions": [kind.version],
            "resources": [kind.plural],
            "operations": ["CREATE", *["UPDATE"] * (action == "validate" and not is_pod)],
        }
        of_jobsets = [{"key": PREFIX + "jobset-name", "operator": "Exists"}]
        return {
            "name": f"{action[0]}{name}.kb.io",
            "admissionReviewVersions": ["v1"],
            "sideEffects": "None",
            "rules": [rule],
            "objectSelector": {"matchExpressions": of_jobsets * is_pod},
            "clientConfig": self._serving.client_config(f"/{path}"),
        }
