"""`trimtab plan`."""

import gc
import sys
import time
import traceback
from collections.abc import Sequence
from contextlib import redirect_stdout

import click

from trimtab.cli.common import command
from trimtab.cli.data_loss import allow_data_loss_option
from trimtab.config.options import Options
from trimtab.errors import KnownError
from trimtab.kube.redaction import redacted
from trimtab.logs import configure_logging
from trimtab.logs.escapes import continued

# At Python's 700, each page of decoded objects outlives several collections and sets off full ones.
ALLOCATIONS_PER_COLLECTION = 50_000


@command("required")
@click.option("-o", "--output", type=click.Choice(["diff", "json"]), default="diff")
@allow_data_loss_option
def plan(options: Options, output: str, allow_data_loss: Sequence[str]) -> None:
    """Print the writes that one pass over the live objects would make, and make none.

    It needs only read access, and no Redis. It exits with 0 for no change, 1 for changes, and 2 if
    anything could not be planned or would not be served, or if `install` would refuse a CRD.
    """
    from trimtab.plan.planner import Planner
    from trimtab.plan.text import lines_of

    gc.set_threshold(ALLOCATIONS_PER_COLLECTION)
    progress = _Progress()
    try:
        with redirect_stdout(sys.stderr):  # A controller's own prints must not spoil the JSON.
            planner = Planner(options, progress.show, allow_data_loss)
            # The plan itself says what went wrong, so the log is for those who ask.
            config = planner.setup.config
            level = config.log_level if "log-level" in options.flags else "critical"
            configure_logging(level, config.log_format, mask=redacted)
            found = planner.plan()
    except KnownError:
        raise
    except Exception:  # Python would exit with 1, which here means "there are changes".
        click.echo(continued(traceback.format_exc()), err=True)
        sys.exit(2)
    finally:
        progress.clear()
    click.echo(found.model_dump_json(indent=2) if output == "json" else "\n".join(lines_of(found)))
    sys.exit(found.exit_status)


class _Progress:
    """One line on a terminal, and a line every few seconds in a log."""

    def __init__(self) -> None:
        self._on_terminal = sys.stderr.isatty()
        self._next_at = 0.0

    def show(self, doing: str, done: int, total: int | None) -> None:
        if time.monotonic() < self._next_at and done != total:
            return
        self._next_at = time.monotonic() + (0.1 if self._on_terminal else 3)
        self.clear()
        text = f"{doing}: {done:,}" + (f" of {total:,}" if total else "")
        click.echo(text, err=True, nl=not self._on_terminal)

    def clear(self) -> None:
        if self._on_terminal:
            click.echo("\r\x1b[K", err=True, nl=False)


COMMANDS = (plan,)
