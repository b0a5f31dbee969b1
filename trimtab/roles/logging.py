"""The first thing that a role does."""

import os

from trimtab.config.masking import effective
from trimtab.config.setup import Setup
from trimtab.config.variables import near_misses
from trimtab.kube.redaction import redacted
from trimtab.logs import before_first_line, configure_logging, log


def start_logging(setup: Setup, role: str | None) -> None:
    """`role` is `None` in a short-lived child of a role, which need not introduce itself."""
    config = setup.config
    configure_logging(
        config.log_level,
        config.log_format,
        time_encoding=config.log_time,
        stack_level=config.log_stack_level,
        file=config.log_file,
        file_format=config.log_file_format,
        mask=redacted,
    )

    def introduce() -> None:
        log.info("effective config", role=role, config=effective(setup))
        for name, nearest in near_misses(os.environ):
            log.warning(f"{name} is ignored; did you mean {nearest}?")

    if role == "flower":
        introduce()
    elif role:
        # Not at once, so that a role which refuses to start still ends with just one line.
        before_first_line(introduce)
