"""What `trimtab dev` runs: one container, which its simulated pod ends after two seconds."""

import base64

from flyteidl2.core.identifier_pb2 import TASK, Identifier
from flyteidl2.core.tasks_pb2 import Container, TaskTemplate

from trimtab.controllers.flyte.models import TaskAction

_TEMPLATE = TaskTemplate(
    id=Identifier(resource_type=TASK, project="demo", domain="dev", name="nap", version="1"),
    type="container",
    container=Container(image="busybox", command=["sleep", "2"]),
)

DEMO = TaskAction.from_json(
    {
        "metadata": {"name": "demo", "annotations": {"trimtab/run-seconds": "2"}},
        "spec": {
            "project": "demo",
            "domain": "dev",
            "runName": "demo",
            "actionName": "a0",
            "taskType": _TEMPLATE.type,
            "taskTemplate": base64.b64encode(_TEMPLATE.SerializeToString()).decode(),
            "inputUri": "file:///demo/inputs.pb",
            "runOutputBase": "file:///demo",
        },
    }
)
