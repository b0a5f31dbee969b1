"""The options that every command takes."""

import functools
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Literal

import click

from trimtab.config.options import FLAGS, Options, split_names
from trimtab.config.registry import installed
from trimtab.errors import ConfigError
from trimtab.kube.kubeconfig import CONTEXT_VARIABLE

_FLAG_HELP = {
    "redis-url": ("URL", "Prefer TRIMTAB_REDIS_URL if it holds a password."),
    "concurrency": ("N", "The most reconciles at once in the whole fleet."),
    "threads": ("N", "Reconciles or admission hooks at once in one process."),
    "log-level": ("LEVEL", "debug, info, warning or error."),
    "log-format": ("FORMAT", "console or json."),
    "log-file-path": ("FILE", "Log to this file too, and rotate it."),
    "log-file-encoder": ("FORMAT", "The file's format: json or console."),
    "health-probe-bind-address": ("[HOST]:PORT", "Serve /healthz and /readyz."),
    "metrics-bind-address": ("[HOST]:PORT", "Serve /metrics, from watchers."),
    "webhook-url": ("URL", "Where the API server finds the webhook server, in place of a Service."),
}
_EPILOG = (
    "Go operators' --zap-* flags and --debug work too. With one controller enabled, so do the "
    "other flags of the operator that it replaces."
)


def command(
    controllers: Literal["required", "all"],
) -> Callable[[Callable[..., None]], click.Command]:
    """Make a command of a function whose first parameter is its `Options`."""

    def decorate(function: Callable[..., None]) -> click.Command:
        @functools.wraps(function)
        def run(**given: Any) -> None:
            options = _options(given, controllers)
            function(options, **given)

        made = click.command(epilog=_EPILOG, context_settings={"ignore_unknown_options": True})(run)
        made.params += [
            click.Option(["--controllers"], metavar="A,B", help="The controllers to enable."),
            click.Option(
                ["--load"],
                metavar="FILE_OR_MODULE",
                multiple=True,
                help="Enable your own controllers.",
            ),
            click.Option(
                ["--config"],
                type=Path,
                metavar="FILE",
                help="Trimtab's file, or one operator's own.",
            ),
            *cluster_options(),
            *(
                click.Option([f"--{n}"], metavar=m, help=text)
                for n, (m, text) in _FLAG_HELP.items()
            ),
            click.Argument(["others"], nargs=-1, type=click.UNPROCESSED, metavar=""),
        ]
        return made

    return decorate


def cluster_options() -> list[click.Option]:
    """They set variables, so that every process that the command starts reaches that cluster."""
    return [
        _exported("--kubeconfig", "KUBECONFIG", "FILE", "In place of KUBECONFIG."),
        _exported("--context", CONTEXT_VARIABLE, "NAME", "In place of its current context."),
    ]


def _exported(flag: str, variable: str, metavar: str, help: str) -> click.Option:
    def export(_: click.Context, __: click.Parameter, value: str | None) -> None:
        # As from a shell variable that is unset. The default may well be another cluster.
        if value == "":
            raise ConfigError(f"{flag}: must not be empty")
        if value:
            os.environ[variable] = value

    return click.Option([flag], metavar=metavar, help=help, callback=export, expose_value=False)


def _options(given: dict[str, Any], need: str) -> Options:
    """Takes the common options out of `given`. The environment supplies those that are absent."""
    inherited = Options.from_environment()
    ours = {name: given.pop(name.replace("-", "_")) for name in FLAGS}
    flags = {name: value for name, value in ours.items() if value is not None}
    names, load = split_names(given.pop("controllers") or ""), list(given.pop("load"))
    if not (names or load):
        names, load = list(inherited.controllers), list(inherited.load)
    if need == "required" and not (names or load):
        choices = ",".join(installed())
        raise ConfigError(f"say which controllers to run: --controllers {choices}, or --load FILE")
    return Options(
        controllers=names,
        load=load,
        config=given.pop("config") or inherited.config,
        flags={**inherited.flags, **_go_flags(given.pop("others")), **flags},
    )


def _go_flags(words: Sequence[str]) -> dict[str, str]:
    """`--name=value`, `--name value`, or a bare `--name` for true. One dash will do, as in Go."""
    flags: dict[str, str] = {}
    awaiting_value = None
    for word in words:
        if word.startswith("-") and not word[1:2].isdigit():
            name, equals, value = word.lstrip("-").partition("=")
            flags[name] = value if equals else "true"
            awaiting_value = None if equals else name
        elif awaiting_value:
            flags[awaiting_value], awaiting_value = word, None
        else:
            raise ConfigError(f"unexpected argument {word!r}")
    return flags
