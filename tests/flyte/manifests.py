"""Templates and TaskActions for tests, and upstream's files where they are at hand."""

import base64
from pathlib import Path

import pytest
import yaml
from flyteidl2.core.literals_pb2 import LiteralMap
from flyteidl2.core.tasks_pb2 import TaskTemplate
from google.protobuf.json_format import ParseDict

from trimtab import merged

UPSTREAM = Path(__file__).parents[3] / "shared" / "upstream" / "flyte"
needs_upstream = pytest.mark.skipif(
    not UPSTREAM.is_dir(), reason="upstream's Flyte sample and CRD are not beside this checkout"
)

ID = {"resource_type": "TASK", "project": "p", "domain": "d", "name": "t", "version": "v1"}


def upstream(path):
    return yaml.safe_load((UPSTREAM / path).read_text())


def template(**fields):
    """A container task, with `fields` as a merge patch of its JSON form."""
    container = {"image": "example.invalid/work", "args": ["{{.outputPrefix}}"]}
    usual = {"id": ID, "type": "container", "container": container}
    return ParseDict(merged(usual, fields), TaskTemplate())


def variables(*names):
    return {
        "variables": [{"key": name, "value": {"type": {"simple": "INTEGER"}}} for name in names]
    }


def retries(count):
    return {"retries": {"retries": count}}


def primitive(**value):
    return {"scalar": {"primitive": value}}


def literals(**values):
    """An int stands for itself. Anything else is a literal's JSON form."""
    named = {k: primitive(integer=v) if isinstance(v, int) else v for k, v in values.items()}
    return ParseDict({"literals": named}, LiteralMap())


def encoded(message):
    return base64.b64encode(message.SerializeToString()).decode()


def action(task, name="a0", *, base="s3://b/x", metadata=None, **spec):
    usual = {"runName": "r1", "actionName": name[:30], "project": "p", "domain": "d"}
    if task:
        usual |= {
            "taskType": task.type,
            "taskTemplate": encoded(task),
            "inputUri": f"{base}/{name}/inputs.pb",
            "runOutputBase": base,
        }
    return {
        "apiVersion": "flyte.org/v1",
        "kind": "TaskAction",
        "metadata": {"name": f"r1-{name}", **(metadata or {})},
        "spec": usual | spec,
    }


def clustered(replicas=2, metadata=None, **custom):
    wishes = {"replicas": replicas, "nprocPerNode": 1, **custom}
    return template(type="clustered-task", custom=wishes, metadata=metadata)


def exited(name, code, reason=None, **end):
    end |= {"exitCode": code, "reason": reason or ("Error" if code else "Completed")}
    return container_status(name, terminated=end)


def container_status(name, **state):
    identity = {"name": name, "image": "", "imageID": "", "restartCount": 0}
    return identity | {"ready": "running" in state, "state": state}


def waiting(name, reason, since, message=""):
    """The status of a pod whose container cannot start."""
    ready = {"type": "Ready", "status": "False", "reason": "ContainersNotReady"}
    return {
        "phase": "Pending",
        "conditions": [ready | {"lastTransitionTime": f"{since:%Y-%m-%dT%H:%M:%SZ}"}],
        "containerStatuses": [
            container_status(name, waiting={"reason": reason, "message": message})
        ],
    }
