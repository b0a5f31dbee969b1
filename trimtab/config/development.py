"""What `trimtab dev` and compose offer each controller: a folder, and a URL for its stand-ins."""

import os
from collections.abc import Iterable
from pathlib import Path

from trimtab.errors import ConfigError
from trimtab.kube.codec import JSON
from trimtab.spec.declarations import Declaration

FILES, STAND_INS = "TRIMTAB_DEV_FILES", "TRIMTAB_DEV_STAND_INS"
"""The variables by which they tell each role."""
VISITING = "TRIMTAB_DEV_VISITING"
"""Set by compose when the cluster is not its own, and will outlast it."""


def folder_of(controller: Declaration) -> Path:
    return Path(os.environ[FILES], controller.name)


def refuse_conversions_of_a_visitor(controllers: Iterable[Declaration]) -> None:
    for controller in controllers:
        if controller.conversions and os.getenv(VISITING):
            raise ConfigError(
                f"controller {controller.name} has conversions, so your cluster could not read "
                "its objects once these containers stop; use the sandbox, or `trimtab install`"
            )


def development_defaults(controller: Declaration) -> JSON:
    if not (controller.dev_defaults and os.getenv(FILES) and os.getenv(STAND_INS)):
        return {}
    url = f"{os.environ[STAND_INS]}/{controller.name}"
    return controller.dev_defaults(folder_of(controller), url)
