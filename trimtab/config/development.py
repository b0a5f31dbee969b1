"""What `trimtab dev` and compose offer each controller: a folder, and a URL for its stand-ins."""

import os
from pathlib import Path
from typing import Any

from trimtab.engine.controller import Controller
from trimtab.kube.codec import JSON

FILES, STAND_INS = "TRIMTAB_DEV_FILES", "TRIMTAB_DEV_STAND_INS"
"""The variables by which they tell each role."""


def folder_of(controller: Controller[Any]) -> Path:
    return Path(os.environ[FILES], controller.name)


def development_defaults(controller: Controller[Any]) -> JSON:
    if not (controller.dev_defaults and os.getenv(FILES) and os.getenv(STAND_INS)):
        return {}
    url = f"{os.environ[STAND_INS]}/{controller.name}"
    return controller.dev_defaults(folder_of(controller), url)
