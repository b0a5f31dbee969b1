"""Accepts the config file, flags and variables of the operator that a controller replaces."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from trimtab.config.go_logging import GO_FLAGS
from trimtab.config.options import FLAGS
from trimtab.errors import ConfigError, Invalid, unknown
from trimtab.kube.codec import JSON
from trimtab.spec.declarations import Declaration

Source = tuple[str, JSON]
"""Where an operator's own configuration was found, for messages, and what it holds."""


def is_upstream_file(document: JSON, path: Path | None, controllers: Sequence[Declaration]) -> bool:
    """Whether `--config` names an operator's own file, and not one of ours."""
    marks = [key for each in controllers if each.upstream for key in each.upstream.file_keys]
    is_theirs = not document.keys().isdisjoint(["apiVersion", "kind", *marks])
    if is_theirs and not (len(controllers) == 1 and controllers[0].upstream):
        raise ConfigError(
            f"{path}: an operator's own file needs exactly that controller enabled; "
            "otherwise name it under controllers.<name>.config in Trimtab's file"
        )
    return is_theirs


def refuse_unknown_flags(flags: Mapping[str, str], controllers: Sequence[Declaration]) -> None:
    theirs = [flag for each in controllers if each.upstream for flag in each.upstream.flags]
    known = {*FLAGS, *GO_FLAGS, *(theirs if len(controllers) == 1 else [])}
    for flag in flags.keys() - known:
        if flag in theirs:
            raise ConfigError(
                f"--{flag}: an operator's own flags need it to be the only controller"
            )
        suggestions = [f"--{each}" for each in sorted({*known, "controllers", "load", "config"})]
        raise ConfigError(f"--{flag}: {unknown('flag', f'--{flag}', suggestions)}")


def translate(
    controller: Declaration, source: Source | None, flags: Mapping[str, str]
) -> tuple[JSON, JSON]:
    """An upstream file, and upstream flags and variables, each in the shape of our config file."""
    path, document = source or ("", {})
    if controller.upstream is None:
        if path:
            raise ConfigError(f"controllers.{controller.name}.config: it takes no file of its own")
        return {}, {}
    silenced = controller.upstream.silenced_by_file if path else ()
    heeded = (name for name in controller.upstream.flags if name not in silenced)
    given = {name: flags[name] for name in heeded if name in flags}
    given |= {name: text for name in controller.upstream.variables if (text := os.getenv(name))}
    try:
        filed = controller.upstream.translate(document, {}) if path else {}
    except Invalid as error:
        raise ConfigError(f"{path}: {error}") from None
    try:
        return filed, controller.upstream.translate(None, given) if given else {}
    except Invalid as error:
        raise ConfigError(str(error)) from None
