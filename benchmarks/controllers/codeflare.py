"""A queue of AppWrappers of one CPU each, before a node that has four."""

from benchmarks.growth import Workload, growth
from trimtab import JSON, ConfigMap, Node
from trimtab.controllers.codeflare import AppWrapper
from trimtab.controllers.codeflare.settings import Queueing
from trimtab.kinds import ObjectMeta
from trimtab.sandbox.node import DEFAULT_NODE
from trimtab.testing import Cluster


def _wrapper(number: int) -> JSON:
    metadata: ObjectMeta = {"name": f"w{number}"}
    item = {
        "generictemplate": ConfigMap(metadata=metadata).to_json(),
        "custompodresources": [{"replicas": 1, "requests": {"cpu": 1}}],
    }
    spec = {"priority": number % 10, "resources": {"GenericItems": [item]}}
    return AppWrapper.from_json({"metadata": metadata, "spec": spec}).to_json()


def _is_decided(body: JSON) -> bool:
    status = AppWrapper.from_json(body).status
    return status.state == "Running" or status.step == "Backoff"


def _shrink_node(cluster: Cluster) -> None:
    cluster.patch(Node, DEFAULT_NODE, {"status": {"allocatable": {"cpu": "4"}}}, "status")


def measure(shrink: int) -> str:
    workload = Workload(
        "codeflare",
        [AppWrapper, ConfigMap],
        _wrapper,
        _is_decided,
        prepare=_shrink_node,
        rest_seconds=Queueing().backoff_time + 5,
    )
    return growth(workload, [100, 1000], shrink)
