"""Commands that prepare a cluster or a Redis."""

import click
import yaml

from trimtab.cli.common import command
from trimtab.config.options import Options
from trimtab.config.setup import Setup

_crds_only = click.option("--crds-only", is_flag=True, help="Leave out the webhook configurations.")


@command("required")
@_crds_only
def install(options: Options, crds_only: bool) -> None:
    """Apply CRDs and webhook configurations. Someone else's CRD is never overwritten."""
    from trimtab.install import install
    from trimtab.kube.client import Api
    from trimtab.kube.transport import Transport

    setup = Setup.load(options)
    for line in install(Api(Transport()), setup, crds_only=crds_only):
        click.echo(line)
    if not crds_only and any(each.controller.hooks for each in setup.controllers.values()):
        click.echo("Requests that these webhooks cover are refused until `trimtab webhook` runs.")


@command("required")
@_crds_only
def manifests(options: Options, crds_only: bool) -> None:
    """Print what `install` would apply."""
    from trimtab.install import manifests
    from trimtab.kube.codec import clone

    # Cloned, or YAML would write shared parts as aliases.
    objects = [
        clone(each.to_json()) for each in manifests(Setup.load(options), crds_only=crds_only)
    ]
    click.echo(yaml.safe_dump_all(objects, sort_keys=False, explicit_start=True), nl=False)


@command("all")
@click.confirmation_option(prompt="Erase Trimtab's keys in Redis? Only counters cannot be rebuilt.")
def reset(options: Options) -> None:
    """Erase Trimtab's keys in Redis, to hand it to another cluster or installation."""
    from trimtab.store.connection import erase

    click.echo(f"Erased {erase(Setup.load(options).config)} keys.")


COMMANDS = (install, manifests, reset)
