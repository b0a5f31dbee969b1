"""The plugins that other packages publish."""

from collections.abc import Sequence
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from typing import Any, Protocol

from trimtab import Permission

ENTRY_POINTS = "trimtab.flyte.plugins"


class PluginClass(Protocol):
    """A subclass of `Plugin`, as far as settings and permissions need to know it."""

    @property
    def id(self) -> str: ...

    @property
    def permissions(self) -> Sequence[Permission]: ...

    def __call__(self, settings: Any) -> Any: ...


@cache
def installed_plugins() -> Sequence[PluginClass]:
    """Raises `ValueError`, at start-up: otherwise a broken plugin's tasks would be run as pods."""
    return [_loaded(entry) for entry in sorted(entry_points(group=ENTRY_POINTS), key=str)]


def _loaded(entry: EntryPoint) -> PluginClass:
    try:
        plugin: PluginClass = entry.load()
    except (ImportError, AttributeError) as error:
        raise ValueError(f"plugin {entry.name} cannot be imported: {error}") from None
    if not isinstance(plugin, type) or getattr(plugin, "id", None) != entry.name:
        raise ValueError(
            f"entry point {entry.value} is not a Plugin class whose id is {entry.name}"
        )
    return plugin
