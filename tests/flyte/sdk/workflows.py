"""Tasks of the real SDK, and a client of a real control plane.

It runs in the SDK's own environment: workflows.py ENDPOINT COMMAND [ARGUMENT...]
"""

import asyncio
import json
import os
import socket
import sys
from pathlib import Path

import flyte
import flyte.remote
from flyte.extras import ContainerTask
from flyteplugins.ray.task import HeadNodeConfig, RayJobConfig, WorkerNodeConfig

IMAGE = flyte.Image.from_base("flyte-local")
SMALL = {"object-store-memory": "100000000"}

shell = ContainerTask(
    name="shell",
    image=IMAGE,
    inputs={"x": int, "options": dict},
    outputs={"sum": int, "options": str},
    command=[
        "/bin/sh",
        "-ec",
        'x=$(cat /var/inputs/x); cd /var/outputs; [ "$x" -ge 0 ] || echo "x is negative" > _ERROR;'
        'printf %s $((x + 1)) > sum; printf %s "$0" > options',
        "{{.inputs.options}}",
    ],
)
raw = flyte.TaskEnvironment.from_task("raw", shell)
plain = flyte.TaskEnvironment("plain", image=IMAGE)
guarded = flyte.TaskEnvironment(
    "guarded", image=IMAGE, secrets=flyte.Secret("token", as_env_var="TOKEN")
)
on_ray = flyte.TaskEnvironment(
    "on_ray",
    image=IMAGE,
    resources=flyte.Resources(cpu=1, memory="2Gi"),
    plugin_config=RayJobConfig(
        head_node_config=HeadNodeConfig(ray_start_params=SMALL | {"num-cpus": "0"}),
        worker_node_config=[WorkerNodeConfig("small", 1, ray_start_params=SMALL)],
    ),
)


@plain.task
async def double(x: int) -> int:
    return x * 2


@plain.task
async def parent(count: int) -> int:
    return sum(await asyncio.gather(*(double(x) for x in range(count))))


@plain.task(retries=1)
async def flaky(x: int) -> int:
    if os.environ["FLYTE_ATTEMPT_NUMBER"] == "0":
        raise ValueError("not yet")
    return x


@plain.task(cache="auto")
async def cached(x: int) -> str:
    return os.environ["RUN_NAME"]


@plain.task
async def gated(gate: str) -> int:
    while not Path("/gates", gate).exists():
        await asyncio.sleep(0.2)
    return 1


@plain.task
async def relay(gates: list[str]) -> int:
    return sum([await gated(gate) for gate in gates])


@guarded.task
async def secretive() -> str:
    return os.environ["TOKEN"][::-1]


@on_ray.task
async def spread(x: int) -> str:
    import ray

    square = ray.remote(lambda n: f"{n * n} on {socket.gethostname()}")
    return ray.get(square.remote(x))


def start(task, inputs):
    return flyte.run(globals()[task], **json.loads(inputs)).name


def abort(name):
    flyte.remote.Run.get(name).abort()


def secret(name, value):
    flyte.remote.Secret.create(name, value)


def outcome(name):
    flyte.remote.Run.get(name).wait(quiet=True)
    run = flyte.remote.Run.get(name)
    details = run.details().action_details.to_dict()
    has_outputs = details["status"]["phase"] == "ACTION_PHASE_SUCCEEDED"
    return details | {"outputs": list(run.outputs()) if has_outputs else None}


if __name__ == "__main__":
    endpoint, command, *arguments = sys.argv[1:]
    flyte.init(
        endpoint=endpoint,
        insecure=True,
        project="flytesnacks",
        domain="development",
        root_dir=Path(__file__).parent,
        disable_keyring=True,
        sync_local_sys_paths=False,
    )
    print("\n" + json.dumps(globals()[command](*arguments)))
