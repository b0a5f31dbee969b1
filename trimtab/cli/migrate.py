"""`trimtab migrate`."""

import sys

import click

from trimtab.cli.common import command
from trimtab.config.options import Options
from trimtab.config.setup import Setup
from trimtab.logs.escapes import printable


@command("required")
@click.option("--dry-run", is_flag=True, help="Only say which objects could not be rewritten.")
def migrate(options: Options, dry_run: bool) -> None:
    """Rewrite stored objects in their CRD's storage version."""
    from trimtab.install.migration import migrate
    from trimtab.kube.client import Api
    from trimtab.kube.transport import Transport

    setup, api = Setup.load(options), Api(Transport())
    click.echo(f"Migrating in {printable(api.transport.description)}.", err=True)
    has_failed = False
    for versions in setup.versions.values():
        for line in migrate(api, versions, dry_run=dry_run):
            click.echo(printable(line.text))
            has_failed |= line.is_failure
    sys.exit(int(has_failed))


COMMANDS = (migrate,)
