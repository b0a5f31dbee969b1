"""`trimtab approve`."""

import sys

import click

from trimtab.cli.common import command
from trimtab.config.options import Options
from trimtab.config.setup import Setup
from trimtab.errors import ConfigError, KnownError, unknown
from trimtab.logs.escapes import printable


@command("required")
@click.option("--all", "everything", is_flag=True, help="All that wait, or all in --namespace.")
@click.option("-n", "--namespace", help="For one object, by default that of the kubeconfig.")
@click.option("--dry-run", is_flag=True, help="Only list them.")
@click.option("--yes", is_flag=True, help="Do not ask.")
@click.argument("target", required=False, metavar="[KIND/NAME]")
def approve(
    options: Options,
    target: str | None,
    everything: bool,
    namespace: str | None,
    dry_run: bool,
    yes: bool,
) -> None:
    """Let objects that admission has not checked use their controller's rights."""
    from trimtab.inspection.approve import Approver
    from trimtab.inspection.targets import spellings, split_words
    from trimtab.kube.client import Api
    from trimtab.kube.kinds import Key
    from trimtab.kube.kubeconfig import default_namespace
    from trimtab.kube.transport import Transport

    if bool(target) == everything:
        raise ConfigError("name one object as KIND/NAME, or give --all")
    api = Api(Transport())
    approver = Approver(api, Setup.load(options))
    if target:
        word, name = split_words(target, None)
        kind = next((each for each in approver.kinds if word in spellings(each, [])), None)
        if kind is None:
            choices = [each.name.lower() for each in approver.kinds]
            raise ConfigError(f"{word}: {unknown('kind', word, choices)}")
        scope = (namespace or default_namespace()) if kind.namespaced else ""
        requests = [approver.named(kind, Key(scope, name))]
    else:
        requests = list(approver.waiting(namespace or ""))

    click.echo("\n".join(printable(str(each)) for each in requests) or "Nothing waits.")
    if dry_run or not requests:
        return
    if not yes:
        where = api.transport.description
        click.confirm(f"Let these use their controller's rights in {where}?", abort=True)
    failures = 0
    for request in requests:
        try:
            approver.approve(request)
        except KnownError as error:
            failures += 1
            click.echo(printable(f"trimtab: {request}: {error}"), err=True)
    click.echo(f"{len(requests) - failures} approved")
    sys.exit(2 if failures else 0)


COMMANDS = (approve,)
