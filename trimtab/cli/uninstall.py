"""`trimtab uninstall`."""

from collections.abc import Collection, Iterable
from itertools import chain

import click

from trimtab.cli.common import command
from trimtab.config.options import Options
from trimtab.config.registry import find_controllers, installed
from trimtab.config.setup import Setup
from trimtab.errors import ConfigError
from trimtab.logs.escapes import printable
from trimtab.spec.declarations import Declaration


@command("all")
@click.option("--dry-run", is_flag=True, help="Only say what would go, and what has finalizers.")
@click.option("--yes", is_flag=True, help="Do not ask.")
@click.option(
    "--wait",
    type=click.IntRange(min=0),
    default=600,
    metavar="SECONDS",
    help="For the roles' pods to stop. Default 600.",
)
def uninstall(options: Options, dry_run: bool, yes: bool, wait: int) -> None:
    """Remove webhooks, then the roles. CRDs and workloads are kept."""
    from trimtab.install.finalizers import report_finalizers
    from trimtab.install.helm import refuse_helm_release
    from trimtab.install.uninstall import deployed_controllers, find_installed, remove
    from trimtab.kube.client import Api
    from trimtab.kube.transport import Transport

    config, api = Setup.load(options).config, Api(Transport())
    refuse_helm_release(api, config, "uninstall")
    found = find_installed(api, config)
    deployed = deployed_controllers(api, config)
    controllers = _controllers(options, deployed)
    which = f"installation {config.installation} in {config.namespace}"
    which = printable(f"{which} of {api.transport.description}")

    def finalizers() -> Iterable[str]:
        return report_finalizers(api, controllers, deployed)

    if not (found.parts or found.leases or found.converted):
        _echo([f"There is nothing of {which} to remove."], finalizers())
        return
    if dry_run or yes:
        _echo([f"This is {which}."])
    if dry_run or not yes:
        _echo(found.preview(), finalizers())
    if not dry_run and (yes or click.confirm(f"Remove {which}?", abort=True)):
        kept = [f"CRDs, workloads and the namespace {config.namespace} are kept."]
        _echo(remove(api, found, wait), kept, finalizers())


def _controllers(options: Options, deployed: Collection[str]) -> list[Declaration]:
    """Not the enabled ones, which leave out those whose required settings were not given."""
    found = find_controllers(options.controllers or installed(), options.load)
    others = sorted({*deployed} - {each.name for each in found})
    if options.controllers and others:
        raise ConfigError(
            f"--controllers: this removes the whole installation, which also runs {others[0]}; "
            "to drop one controller, hand it back and install without it"
        )
    return [each for each in found if each.name in deployed or not deployed]


def _echo(*sections: Iterable[str]) -> None:
    for line in chain(*sections):
        click.echo(printable(line))
