"""Our own objects, and upstream's samples where they lie beside this checkout."""

import os
from pathlib import Path

import pytest
import yaml

from trimtab import merged

UPSTREAM = Path(__file__).parents[3] / "shared" / "upstream" / "kuberay"
needs_upstream = pytest.mark.skipif(
    not UPSTREAM.is_dir(), reason="KubeRay's samples and CRDs are not beside this checkout"
)

SOURCE = Path(os.environ.get("KUBERAY_SOURCE") or "/nonexistent") / "ray-operator" / "config"
"""A checkout of KubeRay has all of its samples, and the CRD of RayCronJobs."""

C = "raycluster-kuberay"
IMAGE = "example.invalid/ray"
SERVE_CONFIG = "applications:\n- name: shop\n  import_path: shop:app\n"


def upstream(name):
    return documents_in(UPSTREAM / name)


def documents_in(path):
    return [each for each in yaml.load_all(path.read_text(), yaml.CSafeLoader) if each]


def template(name="ray", memory="1Gi", **container):
    size = {"cpu": "1", "memory": memory}
    resources = {"limits": dict(size), "requests": dict(size)}
    return {
        "spec": {"containers": [{"name": name, "image": IMAGE, "resources": resources} | container]}
    }


def group(name="workergroup", **fields):
    sizes = {"replicas": 1, "minReplicas": 1, "maxReplicas": 5}
    return {"groupName": name, **sizes, "template": template("ray-worker")} | fields


def cluster_spec(*groups, ports=None, **fields):
    ports = ports or {"gcs-server": 6379, "dashboard": 8265, "client": 10001}
    listed = [{"name": name, "containerPort": port} for name, port in ports.items()]
    spec = {
        "rayVersion": "2.52.0",
        "headGroupSpec": {"template": template("ray-head", "5Gi", ports=listed)},
        "workerGroupSpecs": list(groups) or [group()],
    }
    return merged(spec, fields)


def _object(kind, name, spec):
    return {"apiVersion": "ray.io/v1", "kind": kind, "metadata": {"name": name}, "spec": spec}


def ray_cluster(*groups, name=C, **spec):
    return _object("RayCluster", name, cluster_spec(*groups, **spec))


def ray_job(name="train", **spec):
    usual = {"entrypoint": "python train.py", "rayClusterSpec": cluster_spec()}
    return _object("RayJob", name, merged(usual, spec))


def ray_service(name="shop", **spec):
    cluster = cluster_spec(ports={"gcs-server": 6379, "dashboard": 8265, "serve": 8000})
    usual = {"serveConfigV2": SERVE_CONFIG, "rayClusterConfig": cluster}
    return _object("RayService", name, merged(usual, spec))


def annotated(manifest, annotations):
    return merged(manifest, {"metadata": {"annotations": annotations}})


def head_of(spec):
    """The Ray container of a cluster spec's head."""
    return spec["headGroupSpec"]["template"]["spec"]["containers"][0]


def workers_of(spec):
    return spec["workerGroupSpecs"][0]


def upstream_crds():
    return [documents_in(path)[0] for path in sorted(UPSTREAM.glob("crds/*.yaml"))]


def source_crds():
    if not SOURCE.is_dir():
        pytest.skip("KUBERAY_SOURCE does not name a checkout of KubeRay")
    return [documents_in(path)[0] for path in sorted(SOURCE.glob("crd/bases/*.yaml"))]
