"""What the tests with real clients need. `make test-flyte` supplies it."""

import shutil
import socket
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).parents[2]
SDK = CHECKOUT / "build" / "flyte-sdk"
SCRIPTS = Path(__file__).with_name("sdk")

needs_isolation = pytest.mark.skipif(
    [name for _, name in socket.if_nameindex()] != ["lo"],
    reason="real clients run only where there is no route out: use `make test-flyte`",
)
needs_sdk = pytest.mark.skipif(not SDK.is_dir(), reason="`make test-flyte` installs Flyte's SDK")
needs_seaweedfs = pytest.mark.skipif(not shutil.which("weed"), reason="SeaweedFS is not on PATH")


def sdk_environment(home):
    return {"HOME": str(home), "DO_NOT_TRACK": "1", "PYTHONPATH": str(CHECKOUT / "examples")}
