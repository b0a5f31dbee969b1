"""`trimtab NAME COMMAND`: what a controller declares with `@controller.command`."""

import inspect
from collections.abc import Callable

import click

from trimtab.cli.common import cluster_options
from trimtab.config.options import Options
from trimtab.config.registry import find_controllers, installed


class WithControllers(click.Group):
    """Imports a controller only when it is named. One that is not installed needs TRIMTAB_LOAD."""

    def get_command(self, ctx: click.Context, name: str) -> click.Command | None:
        if ours := super().get_command(ctx, name):
            return ours
        names = [name] if name in installed() else []
        for controller in find_controllers(names, Options.from_environment().load):
            if controller.name == name and controller.commands:
                commands = [_command(*each) for each in controller.commands.items()]
                return click.Group(name, commands, help=f"Commands of the {name} controller.")
        return None


def _command(name: str, function: Callable[..., None]) -> click.Command:
    options: list[click.Parameter] = [
        click.Option(
            [f"--{each.name.replace('_', '-')}"],
            default=each.default,
            is_flag=each.default is False or None,
            show_default=True,
        )
        for each in inspect.signature(function).parameters.values()
    ]
    taken = {each.name for each in options}
    options += [each for each in cluster_options() if each.name not in taken]
    return click.Command(name, callback=function, params=options, help=inspect.getdoc(function))
