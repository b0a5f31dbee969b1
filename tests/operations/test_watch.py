import json
import os
import pty
import signal
import subprocess
import sys
from contextlib import ExitStack

import pytest

from trimtab.testing import eventually


@pytest.fixture
def watch():
    with ExitStack() as running:

        def watch(rig, stdout, *words):
            known = {name: rig.roles.env[name] for name in ("KUBECONFIG", "TRIMTAB_REDIS_URL")}
            process = subprocess.Popen(
                [sys.executable, "-m", "trimtab", "status", "--controllers=jobset", "-w", *words],
                env=os.environ | known | {"TERM": "xterm"},
                stdout=stdout,
                stderr=subprocess.PIPE,
            )
            running.enter_context(process)
            running.callback(process.kill)
            return process

        yield watch


def interrupted(process):
    process.send_signal(signal.SIGINT)
    return process.wait(10), process.stderr.read()


@pytest.mark.slow
def test_it_outlasts_an_outage_of_either_layer(launch, proxy, watch, tmp_path):
    rig, file = launch(roles=["watch", "worker"]), tmp_path / "out"
    rig.create("a", fault="terminal")
    proxy.fault = lambda request: 500
    with file.open("w") as out:
        process = watch(rig, out, "-o", "json")

    def await_look(*, api, redis, messages):
        def is_so():
            last = json.loads(file.read_text().split("\n")[-2])
            said = [each["message"] for each in last["troubles"]]
            return (last["api_server"]["ok"], last["redis"]["ok"], said) == (api, redis, messages)

        eventually(is_so)

    eventually(lambda: '"ok":false' in file.read_text())
    proxy.fault = lambda request: None
    await_look(api=True, redis=True, messages=["as asked"])
    proxy.fault = lambda request: 500
    await_look(api=False, redis=True, messages=["as asked"])
    proxy.fault = lambda request: None
    rig.redis.process.kill()
    await_look(api=True, redis=False, messages=[])
    rig.redis.process.start()
    await_look(api=True, redis=True, messages=["as asked"])
    assert interrupted(process) == (0, b"")


@pytest.mark.slow
def test_a_terminal_is_redrawn_and_a_pipe_is_appended_to(launch, watch):
    rig = launch(roles=())
    screen, terminal = pty.openpty()
    on_terminal, piped = watch(rig, terminal), watch(rig, subprocess.PIPE)
    os.close(terminal)
    drawn = appended = b""
    while drawn.count(b"No fleet is using this Redis") < 2:
        drawn += os.read(screen, 4096)
    while appended.count(b"No fleet is using this Redis") < 2:
        appended += next(piped.stdout)
    assert drawn.count(b"\x1b[H\x1b[J") >= 2
    assert b"\x1b" not in appended
    assert interrupted(on_terminal) == (0, b"")
    os.close(screen)

    piped.stdout.close()
    piped.wait(30)
    assert piped.stderr.read() == b""
