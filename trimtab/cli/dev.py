"""The commands for a controller's author: `new` and `dev`."""

import signal
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import click
from click.core import ParameterSource

from trimtab.cli.common import command
from trimtab.cli.data_loss import allow_data_loss_option
from trimtab.config.options import Options
from trimtab.config.registry import installed
from trimtab.errors import ConfigError
from trimtab.roles.children import STOP_SIGNALS


@click.command()
@click.argument("name", type=Path)
@click.option(
    "--source",
    metavar="URL_OR_PATH",
    help="The Trimtab to depend on; by default, where this one was installed from.",
)
def new(name: Path, source: str | None) -> None:
    """Make the folder NAME, with a controller, its tests and a Dockerfile."""
    from trimtab.cli.scaffold import make_project
    from trimtab.cli.scaffold.source import installed_from, url_of

    click.echo(make_project(name, url_of(source) if source else installed_from()))


@command("all")
@click.option("--dir", "directory", type=Path, default=".trimtab", help="For state and logs.")
@click.option(
    "--workers", type=click.IntRange(min=1), default=2, help="Processes of the shared pool."
)
@click.option("--no-demo", is_flag=True, help="Leave the cluster empty.")
@click.option(
    "--run-image",
    "images",
    metavar="GLOB",
    multiple=True,
    help="Run pods whose images match as local processes, with this machine's programs.",
)
@click.option(
    "--run-path",
    "paths",
    type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path),
    multiple=True,
    help="Let those pods read this folder, such as a virtualenv, and run its programs.",
)
@allow_data_loss_option
def dev(
    options: Options,
    directory: Path,
    workers: int,
    no_demo: bool,
    images: Sequence[str],
    paths: Sequence[Path],
    allow_data_loss: Sequence[str],
) -> None:
    """Run a local control plane, Redis and every role, until Ctrl-C.

    Code given to --load is reloaded when it is saved.
    """
    from trimtab.sandbox.dev import Dev
    from trimtab.sandbox.pods.settings import ProcessPods

    if click.get_current_context().get_parameter_source("context") is ParameterSource.COMMANDLINE:
        raise ConfigError("--context: dev runs a cluster of its own, and reaches no other")
    if paths and not images:
        raise ConfigError("--run-path is for pods that run: pass --run-image too")
    if Path("/") in paths:
        raise ConfigError("--run-path /: name the folder that holds the programs")
    if not (options.controllers or options.load):
        options = replace(options, controllers=installed())
    pods = ProcessPods(images=images, paths=paths) if images else None
    for number in STOP_SIGNALS:
        signal.signal(number, _stop_once)
    with suppress(KeyboardInterrupt):
        Dev(options, directory, click.echo, allow_data_loss).run(
            workers, demo=not no_demo, pods=pods
        )


def _stop_once(*_: object) -> None:
    """A second signal must not cut the clean-up short."""
    for number in STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)
    raise KeyboardInterrupt


COMMANDS = (new, dev)
