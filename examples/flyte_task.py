"""Runs a Python function as a TaskAction in `trimtab dev`. docs/flyte.md has the commands."""

import asyncio
import base64
import json
import os
import secrets
import subprocess
import sys
import time
from pathlib import Path

import flyte
from flyte._internal.runtime import convert
from flyte._internal.runtime.task_serde import translate_task_to_wire
from flyte.models import SerializationContext
from flyteidl2.task.common_pb2 import Outputs

environment = flyte.TaskEnvironment("example", image=flyte.Image.from_base("flyte-local"))


@environment.task(cache="auto")
async def greet(name: str) -> str:
    return f"Hello, {name}!"


def run(task, sandbox: Path, **inputs):
    """Does what Flyte's control plane would. Returns the action's status, and its output."""
    box = json.loads((sandbox / "sandbox.json").read_text())
    kubectl = [box["kubectl"], "--kubeconfig", box["kubeconfig"]]
    name, store = f"run-{secrets.token_hex(3)}", Path(box["files"], "flyte")
    source = Path(task.func.__code__.co_filename).resolve().parent

    where = SerializationContext(version="1", project="demo", domain="dev", root_dir=source)
    template = translate_task_to_wire(task, where).task_template
    given = asyncio.run(convert.convert_from_native_to_inputs(task.native_interface, **inputs))
    (store / name).mkdir()
    (store / name / "inputs.pb").write_bytes(given.proto_inputs.SerializeToString())
    spec = {
        "project": "demo",
        "domain": "dev",
        "runName": name,
        "actionName": "a0",
        "taskType": template.type,
        "taskTemplate": base64.b64encode(template.SerializeToString()).decode(),
        "cacheKey": template.metadata.discovery_version,
        "inputUri": f"file:///{name}/inputs.pb",
        "runOutputBase": f"file:///{name}",
        "envVars": {
            "PYTHONPATH": os.pathsep.join([str(source), str(Path(__file__).resolve().parent)]),
            "DO_NOT_TRACK": "1",
            # The SDK wants a control plane's address, and calls it only for child tasks.
            "_U_EP_OVERRIDE": "127.0.0.1:1",
            "_U_INSECURE": "true",
        },
    }
    action = {"apiVersion": "flyte.org/v1", "kind": "TaskAction", "metadata": {"name": name}}
    manifest = json.dumps(action | {"spec": spec})
    subprocess.run([*kubectl, "create", "-f", "-"], input=manifest, text=True, check=True)

    status = {}
    while status.get("pluginPhase") not in ("PhaseSuccess", "PhasePermanentFailure"):
        time.sleep(1)
        found = subprocess.check_output([*kubectl, "get", "taskaction", name, "-o", "json"])
        status = json.loads(found).get("status", {})
    if "errorState" in status:
        return status, None
    (file,) = store.glob(f"*/{name}/a0/{status['attempts']}/outputs.pb")
    outputs = convert.Outputs(Outputs.FromString(file.read_bytes()))
    return status, asyncio.run(convert.convert_outputs_to_native(task.native_interface, outputs))


if __name__ == "__main__":
    status, output = run(greet, Path(sys.argv[1]), name="Trimtab")
    print(status.get("errorState") or output, "(cached)" if status["cacheStatus"] == 2 else "")
