"""Container tasks whose simulated pods end at once. Events go to the development stand-in."""

import base64
import tempfile
import threading
from pathlib import Path

from flyteidl2.core.tasks_pb2 import Container, TaskTemplate

from benchmarks.growth import Workload, growth
from trimtab import JSON, Pod
from trimtab.controllers.flyte import TaskAction, controller, keys
from trimtab.controllers.jobset import JobSet
from trimtab.kube.crd import crd_for
from trimtab.sandbox.dev_services import wsgi_server

_TEMPLATE = TaskTemplate(type="container", container=Container(image="busybox", args=["true"]))


def _action(number: int) -> JSON:
    metadata = {"name": f"run-a{number}", "annotations": {"trimtab/run-seconds": "0"}}
    spec = {
        "project": "bench",
        "domain": "dev",
        "runName": "run",
        "actionName": f"a{number}",
        "taskType": _TEMPLATE.type,
        "taskTemplate": base64.b64encode(_TEMPLATE.SerializeToString()).decode(),
        "inputUri": "file:///run/inputs.pb",
        "runOutputBase": "file:///run",
    }
    return TaskAction.from_json({"metadata": metadata, "spec": spec}).to_json()


def _has_succeeded(body: JSON) -> bool:
    is_labelled = keys.COMPLETED_TIME in body["metadata"].get("labels", {})
    return is_labelled and body["status"]["pluginPhase"] == "PhaseSuccess"


def measure(shrink: int) -> str:
    with (
        tempfile.TemporaryDirectory(prefix="trimtab-bench-") as folder,
        wsgi_server("127.0.0.1", 0, controller.services(Path(folder))) as server,
    ):
        threading.Thread(target=server.serve_forever, daemon=True).start()
        settings = controller.defaults(Path(folder), f"http://127.0.0.1:{server.server_port}")
        settings["plugins"] = {"k8s": {"default-cpus": "100m"}}  # So that all fit on the node.
        # At rest, it outlasts the 10 s after which an active action is looked at again.
        workload = Workload(
            "flyte",
            [TaskAction, Pod],
            _action,
            _has_succeeded,
            settings,
            prepare=lambda cluster: cluster.create(crd_for([JobSet])),
            rest_seconds=12,
        )
        try:
            return growth(workload, [200, 2000], shrink)
        finally:
            server.shutdown()
