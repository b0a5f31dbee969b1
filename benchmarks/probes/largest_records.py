"""Each ConfigMap has the most index values and keys that Redis stores, and is rewritten."""

from benchmarks.widgets import Widget
from trimtab import ConfigMap, Context, Controller, Key
from trimtab.store.cache_entries import MOST_ENTRIES, MOST_KEYS

widgets = Controller("widget", Widget, owns=[ConfigMap])


@widgets.index(ConfigMap)
def by_value(config_map: ConfigMap) -> list[str]:
    return [f"{config_map.data.get('a', ''):>10}{number:020}" for number in range(MOST_ENTRIES - 1)]


@widgets.watch(ConfigMap)
def its_readers(config_map: ConfigMap) -> list[Key]:
    return [Key("n", f"{number:045}") for number in range(MOST_KEYS - 1)]


@widgets.reconcile
def reconcile(widget: Widget, ctx: Context) -> None:
    ctx.list(ConfigMap)
    for child in ctx.owned(ConfigMap):
        ctx.patch(child, {"data": {"a": "rewritten"}})
