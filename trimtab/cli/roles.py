"""One command for each role. Those that live outside the library are started by exec."""

import os
import sys
from typing import NoReturn

import click

from trimtab.cli.common import command
from trimtab.config.options import Options
from trimtab.config.setup import Setup


@command("required")
def watch(options: Options) -> None:
    """Watch the cluster, and enqueue what changes."""
    _become(options, "watchers")


@command("required")
@click.option(
    "--pool",
    type=click.Choice(["threads", "prefork"]),
    default="threads",
    help="prefork suits reconciles that need much CPU.",
)
def worker(options: Options, pool: str) -> None:
    """Run reconciles. Add workers to scale."""
    _become(options, "tasks", "worker", pool)


@command("required")
def beat(options: Options) -> None:
    """Send periodic work: sweeps, the watchdog and resyncs."""
    _become(options, "tasks", "--quiet", "beat")


@command("required")
def webhook(options: Options) -> None:
    """Answer admission requests over HTTPS."""
    from trimtab.roles.webhook import run_webhook

    run_webhook(Setup.load(options))


@command("all")
def flower(options: Options) -> None:
    """Show workers and their tasks in a browser."""
    _become(options, "tasks", "flower")


@command("required")
@click.option("--no-webhook", is_flag=True, help="Leave out the webhook server.")
@click.option("--no-flower", is_flag=True, help="Leave out Flower.")
def standalone(options: Options, no_webhook: bool, no_flower: bool) -> None:
    """Run every role, with one worker, as the single pod does."""
    flags = {"--no-webhook": no_webhook, "--no-flower": no_flower}
    _become(options, "standalone", *(flag for flag, is_given in flags.items() if is_given))


def _become(options: Options, module: str, *arguments: str) -> NoReturn:
    # -P keeps a user's own tasks.py or watchers.py, in the working directory, out of the way.
    command_line = [sys.executable, "-P", "-m", module, *arguments]
    # glibc would give each thread a heap of its own, though only one runs Python at a time.
    env = {"MALLOC_ARENA_MAX": "2", **os.environ, **options.to_environment()}
    os.execve(sys.executable, command_line, env)


COMMANDS = (watch, worker, beat, webhook, flower, standalone)
