"""python -m trimtab.compose COMMAND. Each imports what it needs, since `role` mostly execs."""

import os
import sys
from pathlib import Path

import click

from trimtab.compose.volumes import (
    CLUSTER,
    SETTINGS,
    STATE,
    check_portable,
    write_private,
    write_settings,
)
from trimtab.config.options import Options
from trimtab.config.setup import Setup
from trimtab.errors import KnownError
from trimtab.kube.client import Api
from trimtab.kube.transport import Transport

WELCOME = """Trimtab is running. In another terminal:

    docker compose cp control-plane:{state}/host-kubeconfig kubeconfig
    kubectl --kubeconfig kubeconfig get jobs,pods

Flower is at http://127.0.0.1:{port}. Log in as trimtab, with the password from:

    docker compose exec flower cat {settings}/flower-password
"""


@click.group()
def compose() -> None:
    """Unlike in production, the controllers default to all that have the settings they need."""
    options = Options.from_environment()
    if not (options.controllers or options.load):
        able = Setup.load(options).roots
        os.environ["TRIMTAB_CONTROLLERS"] = ",".join(each.name for each in able)


@compose.command()
@click.option("--webhook-url", default="")
@click.option("--kubeconfig", type=Path)
def prepare(webhook_url: str, kubeconfig: Path | None) -> None:
    if kubeconfig:
        text = kubeconfig.read_text() if kubeconfig.is_file() else ""
        check_portable(text)
        write_private(CLUSTER / "kubeconfig", text)
    write_settings(SETTINGS, webhook_url)


@compose.command()
@click.option("--host-port", type=int, required=True)
def control_plane(host_port: int) -> None:
    from trimtab.compose.control_plane import run_control_plane
    from trimtab.roles.logging import start_logging

    start_logging(Setup.from_environment(), None)
    run_control_plane(host_port)


@compose.command()
@click.option("--crds-only", is_flag=True)
def install(crds_only: bool) -> None:
    from trimtab.compose.webhooks import register
    from trimtab.install import install

    api, setup = Api(Transport()), Setup.from_environment(uses_api=True)
    for line in install(api, setup, crds_only=True):
        print(line)
    if not crds_only:
        register(api, setup)


@compose.command(context_settings={"ignore_unknown_options": True})
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED)
def role(arguments: tuple[str, ...]) -> None:
    options = Options.from_environment()
    if not options.load or arguments[0] == "flower":
        os.execvp("trimtab", ["trimtab", *arguments])
    from trimtab.compose.reloading import run_reloading

    sys.exit(run_reloading(arguments, options))


@compose.command()
def stand_ins() -> None:
    from trimtab.sandbox.dev_services import serve_stand_ins

    serve_stand_ins(Setup.from_environment(), "0.0.0.0", 8081)


@compose.command()
def visiting_webhook() -> None:
    from trimtab.compose.webhooks import serve_while_registered

    sys.exit(serve_while_registered(Api(Transport()), Setup.from_environment(uses_api=True)))


@compose.command()
@click.option("--flower-port", type=int, required=True)
def demo(flower_port: int) -> None:
    """It stays, because `up --wait` takes a container that exits for a failure."""
    from trimtab.roles.probes import serve_probes
    from trimtab.roles.startup import stop_on_signals
    from trimtab.sandbox.demo import Demo

    setup, stop = Setup.from_environment(uses_api=True), stop_on_signals()
    running = Demo(Api(Transport()), setup, print)
    print(WELCOME.format(state=STATE, settings=SETTINGS, port=flower_port))
    serve_probes(setup.config.health, lambda: True)
    while not stop.wait(0.5):
        running.advance()


if __name__ == "__main__":
    try:
        compose()
    except KnownError as error:
        print(f"trimtab: {error}", file=sys.stderr)
        sys.exit(2)
