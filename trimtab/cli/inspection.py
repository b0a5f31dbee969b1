"""Commands that look at a running fleet, or nudge it."""

import os
import signal
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click
from pydantic import BaseModel

from trimtab.cli.common import command
from trimtab.config.options import Options
from trimtab.config.setup import Setup

if TYPE_CHECKING:
    from trimtab.inspection.connections import Connections

_CONTROLLER = ("controller", "controllers")


def _output(*formats: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    return click.option("-o", "--output", type=click.Choice(["table", *formats]), default="table")


def _target(function: Callable[..., None]) -> Callable[..., None]:
    help = "By default, that of the kubeconfig's context."
    function = click.option("-n", "--namespace", help=help)(function)
    function = click.argument("name", required=False, metavar="")(function)
    return click.argument("kind", metavar="KIND/NAME")(function)


@command("all")
@click.option("-n", "--namespace", default="", help="List only its objects in trouble.")
@click.option("-A", "--all-namespaces", is_flag=True, help="The default.")
@_output("wide", "json")
@click.option("-w", "--watch", is_flag=True, help="Look again every two seconds, until Ctrl-C.")
def status(
    options: Options, namespace: str, all_namespaces: bool, output: str, watch: bool
) -> None:
    """Show the fleet, and what is wrong. Exits with 1 if Redis or the API server is down."""
    from trimtab.inspection.status import fleet_status
    from trimtab.inspection.status_text import show_status, show_wide_status

    show = show_wide_status if output == "wide" else show_status
    namespace = "" if all_namespaces else namespace
    if watch:
        _watch(options, namespace, output, show)
    else:
        connections = _look(options)
        _answer(connections, fleet_status(connections, namespace), output, show)


def _watch(options: Options, namespace: str, output: str, show: Callable[[Any], str]) -> None:
    from trimtab.inspection.watch import frame, statuses
    from trimtab.logs import configure_logging

    # There is nothing to finish, and threads that await a dead server would hold up the exit.
    signal.signal(signal.SIGINT, lambda *_: os._exit(0))
    configure_logging("error", "console")
    is_terminal = sys.stdout.isatty() and os.getenv("TERM") != "dumb"
    for each in statuses(_look(options), namespace):
        if output == "json":
            click.echo(each.model_dump_json())
        else:
            click.echo(frame(show(each), is_terminal=is_terminal), nl=False)


@command("all")
@_target
@_output("json")
def explain(
    options: Options, kind: str, name: str | None, namespace: str | None, output: str
) -> None:
    """Say why an object is, or is not, being reconciled, and show its recent reconciles."""
    from trimtab.inspection.explain import explain
    from trimtab.inspection.explain_text import show_explanation
    from trimtab.inspection.targets import find_target, split_words

    words, connections = split_words(kind, name), _look(options)
    _answer(
        connections,
        explain(connections, find_target(connections, *words, namespace)),
        output,
        show_explanation,
    )


@command("all")
@_target
def requeue(options: Options, kind: str, name: str | None, namespace: str | None) -> None:
    """Reconcile an object now, whatever its delay, backoff or terminal error."""
    from trimtab.inspection.actions import requeue
    from trimtab.inspection.targets import find_target, split_words

    words, connections = split_words(kind, name), _look(options)
    click.echo(requeue(connections, find_target(connections, *words, namespace)))


@command("all")
@_target
def pause(options: Options, kind: str, name: str | None, namespace: str | None) -> None:
    """Start no more reconciles of an object, or of controller/NAME."""
    _set_paused(options, kind, name, namespace, paused=True)


@command("all")
@_target
def resume(options: Options, kind: str, name: str | None, namespace: str | None) -> None:
    """End the pause of an object, or the pause or hand-back of controller/NAME."""
    _set_paused(options, kind, name, namespace, paused=False)


@command("all")
@click.argument("controller")
def hand_back(options: Options, controller: str) -> None:
    """Stop a controller, give its Lease back and keep off it, until `resume controller/NAME`."""
    from trimtab.inspection.connections import Connections
    from trimtab.inspection.hand_back import hand_back

    setup = Setup.load(options)
    for line in hand_back(Connections(setup.config), controller.removeprefix("controller/"), setup):
        click.echo(line)


def _set_paused(
    options: Options, kind: str, name: str | None, namespace: str | None, *, paused: bool
) -> None:
    from trimtab.inspection.actions import pause_controller, pause_object
    from trimtab.inspection.connections import Connections
    from trimtab.inspection.targets import find_target, split_words

    (kind, name), setup = split_words(kind, name), Setup.load(options)
    connections = Connections(setup.config)
    if kind in _CONTROLLER:
        click.echo(pause_controller(connections, name, paused, list(setup.controllers)))
    else:
        click.echo(
            pause_object(connections, find_target(connections, kind, name, namespace), paused)
        )


def _look(options: Options) -> "Connections":
    from trimtab.inspection.connections import Connections

    return Connections(Setup.load(options).config)


def _answer(
    connections: "Connections", answer: BaseModel, output: str, show: Callable[[Any], str]
) -> None:
    click.echo(answer.model_dump_json(indent=2) if output == "json" else show(answer))
    if any(connections.broken_layers()):
        sys.exit(1)


COMMANDS = (status, explain, requeue, pause, resume, hand_back)
