"""The `trimtab` command. Subcommands import what they need when they run."""

import sys

import click

from trimtab.cli import approve, cluster, dev, inspection, migrate, models, plan, roles, run
from trimtab.cli.subcommands import WithControllers
from trimtab.errors import KnownError
from trimtab.logs.escapes import continued


@click.group(
    cls=WithControllers,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(package_name="trimtab")
def trimtab() -> None:
    """A Kubernetes controller manager that scales by adding workers.

    A controller may have commands of its own: try `trimtab eno --help`.
    """


for module in (dev, run, roles, inspection, approve, cluster, migrate, plan, models):
    for command in module.COMMANDS:
        trimtab.add_command(command)


def main() -> None:
    try:
        sys.exit(trimtab(prog_name="trimtab", standalone_mode=False))
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
    except click.Abort:
        sys.exit(130)
    except click.ClickException as error:
        click.echo(f"trimtab: {error.format_message()}", err=True)
    except KnownError as error:
        click.echo(continued(f"trimtab: {error}"), err=True)
    sys.exit(2)
