"""The `dev` command."""

import signal
from contextlib import suppress
from pathlib import Path

import click

from trimtab.cli.common import command
from trimtab.config.options import Options

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


@command("all")
@click.option("--dir", "directory", type=Path, default=".trimtab", help="For state and logs.")
@click.option("--workers", type=click.IntRange(min=1), default=2, help="Worker processes.")
@click.option("--no-demo", is_flag=True, help="Leave the cluster empty.")
def dev(options: Options, directory: Path, workers: int, no_demo: bool) -> None:
    """Run a local control plane, Redis and every role, until Ctrl-C."""
    from trimtab.sandbox.dev import Dev

    for number in _STOP_SIGNALS:
        signal.signal(number, _stop_once)
    with suppress(KeyboardInterrupt):
        Dev(options, directory, click.echo).run(workers, demo=not no_demo)


def _stop_once(*_: object) -> None:
    """A second signal must not cut the clean-up short."""
    for number in _STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)
    raise KeyboardInterrupt
