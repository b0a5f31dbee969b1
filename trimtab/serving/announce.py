"""The first thing that a role does."""

from trimtab.config.setup import Setup
from trimtab.logs import configure_logging


def start_logging(setup: Setup, role: str | None) -> None:
    """`role` is `None` in a short-lived child of a role, which need not introduce itself."""
    configure_logging(setup.config.log_level, setup.config.log_format)
