"""The plugins that other packages publish."""

from collections.abc import Sequence
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from trimtab.controllers.flyte.plugins.base import Plugin

ENTRY_POINTS = "trimtab.flyte.plugins"


@cache
def installed_plugins() -> Sequence["type[Plugin]"]:
    """Raises `ValueError`, at start-up: otherwise a broken plugin's tasks would be run as pods."""
    return [_loaded(entry) for entry in sorted(entry_points(group=ENTRY_POINTS), key=str)]


def _loaded(entry: EntryPoint) -> "type[Plugin]":
    try:
        plugin: type[Plugin] = entry.load()
    except (ImportError, AttributeError) as error:
        raise ValueError(f"plugin {entry.name} cannot be imported: {error}") from None
    if not isinstance(plugin, type) or getattr(plugin, "id", None) != entry.name:
        raise ValueError(
            f"entry point {entry.value} is not a Plugin class whose id is {entry.name}"
        )
    return plugin
