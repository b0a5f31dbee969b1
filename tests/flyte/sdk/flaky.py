"""Tasks of the real SDK that raise. It runs in the SDK's own environment: flaky.py DIR TASK"""

import json
import os
import sys
from pathlib import Path

import flyte
from flyte_task import run

environment = flyte.TaskEnvironment("flaky", image=flyte.Image.from_base("flyte-local"))


@environment.task(retries=1)
async def once(x: int) -> int:
    if os.environ["FLYTE_ATTEMPT_NUMBER"] == "0":
        raise ValueError("not yet")
    return x * 2


@environment.task(retries=1)
async def always(x: int) -> int:
    raise ValueError(f"never {x}")


if __name__ == "__main__":
    print(json.dumps(run(globals()[sys.argv[2]], Path(sys.argv[1]), x=21)))
