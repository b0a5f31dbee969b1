"""RayClusters of a head and one worker, until each is ready. The pods are simulated."""

from benchmarks.growth import Workload, growth
from trimtab import JSON, Pod, Service
from trimtab.controllers.ray import RayCluster


def _cluster(number: int) -> JSON:
    template = {"spec": {"containers": [{"name": "ray", "image": "rayproject/ray"}]}}
    sizes = {"replicas": 1, "minReplicas": 1, "maxReplicas": 1}
    spec = {
        "headGroupSpec": {"rayStartParams": {}, "template": template},
        "workerGroupSpecs": [
            {"groupName": "w", **sizes, "rayStartParams": {}, "template": template}
        ],
    }
    return RayCluster.from_json({"metadata": {"name": f"ray{number}"}, "spec": spec}).to_json()


def _is_ready(body: JSON) -> bool:
    return bool(body.get("status", {}).get("state") == "ready")


WORKLOAD = Workload("ray", [RayCluster, Pod, Service], _cluster, _is_ready)


def measure(shrink: int) -> str:
    return growth(WORKLOAD, [100, 1000], shrink)
