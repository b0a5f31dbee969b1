"""Runs a role in its container, and starts it again when loaded code is saved."""

import os
import subprocess
from collections.abc import Sequence
from contextlib import suppress

from trimtab.config.options import Options
from trimtab.config.setup import Setup
from trimtab.kube.client import Api
from trimtab.kube.transport import Transport
from trimtab.roles.startup import join_fleet, stop_on_signals
from trimtab.sandbox.load_check import users_files
from trimtab.sandbox.reloading import Reloader, Sources
from trimtab.store.client import Store
from trimtab.store.workqueue import WorkQueue

POLL_SECONDS = 0.3
STOP_SECONDS = 5


def run_reloading(arguments: Sequence[str], options: Options) -> int:
    """Until SIGTERM, or until the role ends by itself. Returns its exit status."""
    role, command = arguments[0], ["trimtab", *arguments]
    config, stop = Setup.load(options).config, stop_on_signals()
    reloader = Reloader(
        Sources(users_files(options)), os.environ, print, webhooks=role == "webhook"
    )
    child = subprocess.Popen(command)
    # While the file is broken, a new container could not start either.
    while (child.poll() is None or reloader.is_broken) and not stop.wait(POLL_SECONDS):
        if reloader.has_good_news():
            _end(child)
            child = subprocess.Popen(command)
            if role == "worker":  # Each does, since only the last knows that no old one is left.
                api = Api(Transport())
                reloader.requeue_all(api, WorkQueue(Store(config, join_fleet(config, api))))
    child.terminate()
    return child.wait()


def _end(child: subprocess.Popen[bytes]) -> None:
    child.terminate()
    with suppress(subprocess.TimeoutExpired):
        child.wait(STOP_SECONDS)
    child.kill()
    child.wait()
