"""`trimtab models`."""

from typing import BinaryIO

import click


@click.command()
@click.argument("file", type=click.File("rb"))
@click.option("--version", metavar="VERSION", help="By default, the one that each CRD stores.")
def models(file: BinaryIO, version: str | None) -> None:
    """Print Python models for the CRDs in FILE, which is YAML or JSON.

    For a live one: kubectl get crd NAME -o yaml | trimtab models -
    """
    from trimtab.cli.modelling.definitions import read_definitions
    from trimtab.cli.modelling.module import module_for

    click.echo(module_for(read_definitions(file, version)), nl=False)


COMMANDS = (models,)
