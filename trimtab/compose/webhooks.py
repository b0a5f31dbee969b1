"""Webhook configurations that point at a container, which may be on somebody's laptop."""

import subprocess
from contextlib import ExitStack, suppress

from trimtab.admission.registration import configurations
from trimtab.config.setup import Setup
from trimtab.errors import ConfigError, NotFound
from trimtab.install import MANAGER
from trimtab.kube.client import Api
from trimtab.roles.startup import stop_on_signals


def register(api: Api, setup: Setup) -> None:
    for configuration in configurations(setup):
        api.apply(configuration.kind, configuration.to_json(), MANAGER)
        print(f"{configuration.kind.name.lower()}/{configuration.name} applied")


def unregister(api: Api, setup: Setup) -> None:
    for configuration in configurations(setup):
        with suppress(NotFound):
            api.delete(configuration.kind, configuration.key)
            print(f"{configuration.kind.name.lower()}/{configuration.name} deleted")


def serve_while_registered(api: Api, setup: Setup) -> int:
    """Left behind, the configurations would block every write that they cover."""
    if not setup.config.webhook.url:
        raise ConfigError("set WEBHOOK_URL to where your API server can reach this container")
    stop = stop_on_signals()
    with subprocess.Popen(["trimtab", "webhook"]) as server, ExitStack() as cleanup:
        cleanup.callback(server.terminate)
        cleanup.callback(unregister, api, setup)
        register(api, setup)
        while server.poll() is None and not stop.wait(0.5):
            pass
    return 0 if stop.is_set() else server.returncode
