"""The real Kueue, with its CRDs and webhooks, beside a fleet."""

import os
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest
import yaml

from tests.ray.manifests import documents_in
from tests.upstream.operators import Operator, ServingCertificate, binary, loopback
from trimtab import ApiError, Job, View
from trimtab.kube.builtin import Namespace
from trimtab.kube.discovery import await_served
from trimtab.testing import Cluster, eventually

GROUP, HOME = "kueue.x-k8s.io", "kueue-system"
FRAMEWORKS = ["batch/job", "jobset.x-k8s.io/jobset", "ray.io/rayjob", "ray.io/raycluster"]
_HOOKED = {"batch", "jobset.x-k8s.io", "ray.io", GROUP}
# Kueue looks for the certificate of its metrics at a fixed path, so it gets an /etc of its own.
_WITH_OWN_ETC = (
    "mount -t tmpfs tmpfs /etc && mkdir -p /etc/kueue/metrics"
    ' && ln -s "$0" /etc/kueue/metrics/certs && exec "$@"'
)


class ClusterQueue(View, group=GROUP, version="v1beta2", namespaced=False):
    pass


class Workload(View, group=GROUP, version="v1beta2"):
    pass


def _components():
    if not os.environ.get("KUEUE_SOURCE"):
        pytest.skip("KUEUE_SOURCE does not name the checkout that has Kueue's CRDs and webhooks")
    return Path(os.environ["KUEUE_SOURCE"]) / "config" / "components"


@contextmanager
def kueue(plane, directory):
    """Start it once the CRDs of the kinds that it queues are there."""
    program, components = binary("KUEUE"), _components()
    whole, serving = Cluster(plane.api, ""), ServingCertificate("kueue", directory)
    whole.create(Namespace(metadata={"name": HOME}).to_json())
    for path in sorted(components.glob("crd/bases/*.yaml")):
        await_served(plane.api, whole.create(documents_in(path)[0])["metadata"]["name"])
    config = {
        "apiVersion": f"config.{GROUP}/v1beta2",
        "kind": "Configuration",
        "namespace": HOME,
        "internalCertManagement": {"enable": False},
        "webhook": serving.settings,
        "metrics": {"bindAddress": loopback()},
        "health": {"healthProbeBindAddress": loopback()},
        "leaderElection": {"leaderElect": False},
        "integrations": {"frameworks": FRAMEWORKS},
        "featureGates": {"VisibilityOnDemand": False},
    }
    path = directory / "kueue.yaml"
    path.write_text(yaml.safe_dump(config))
    arguments = ["--mount", "sh", "-c", _WITH_OWN_ETC, directory, program, f"--config={path}"]
    env = {"PATH": os.defpath, "HOME": str(directory)}
    with Operator(Path("unshare"), arguments, plane, directory, env) as running:
        running.start().await_working()
        for configuration in documents_in(components / "webhook" / "manifests.yaml"):
            hooks = [
                hook
                | {"clientConfig": serving.client_config(hook["clientConfig"]["service"]["path"])}
                for hook in configuration["webhooks"]
                if _HOOKED.issuperset(hook["rules"][0]["apiGroups"])
            ]
            whole.create(configuration | {"webhooks": hooks})
        eventually(lambda: _is_defaulted(plane))
        yield running


def _is_defaulted(plane):
    """The API server takes a moment to call webhooks that are new."""
    pod = {"spec": {"restartPolicy": "Never", "containers": [{"name": "a", "image": "a.invalid"}]}}
    metadata = {"name": "probe", "labels": {f"{GROUP}/queue-name": "any"}}
    probe, path = Job(metadata=metadata, spec={"template": pod}).to_json(), Job.kind.path("default")
    with suppress(ApiError):
        return plane.api.request("POST", path, probe, query={"dryRun": "All"})["spec"]["suspend"]
