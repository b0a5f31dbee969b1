"""`trimtab run`."""

import sys
from collections.abc import Sequence

import click

from trimtab.cli.common import command
from trimtab.cli.data_loss import allow_data_loss_option
from trimtab.config.options import Options
from trimtab.logs.escapes import printable


@command("required")
@click.option("--install-crds", is_flag=True, help="First create or update the controllers' CRDs.")
@click.option("--flower", is_flag=True, help="Serve Flower too.")
@allow_data_loss_option
def run(options: Options, install_crds: bool, flower: bool, allow_data_loss: Sequence[str]) -> None:
    """Run controllers here, against your current cluster, until Ctrl-C."""
    from trimtab.local.run import run

    def say(line: str) -> None:
        click.echo(printable(line), err=True)

    sys.exit(
        run(options, say, flower=flower, install_crds=install_crds, allow_data_loss=allow_data_loss)
    )


COMMANDS = (run,)
