"""Every ConfigMap concerns every Widget, through an index."""

from benchmarks.widgets import Widget
from trimtab import ConfigMap, Context, Controller, Key

widgets = Controller("widget", Widget)


@widgets.index(Widget)
def by_input(widget: Widget) -> list[str]:
    return ["shared"]


@widgets.watch(ConfigMap)
def its_readers(config_map: ConfigMap) -> list[Key]:
    return [by_input.having("shared")]


@widgets.reconcile
def reconcile(widget: Widget, ctx: Context) -> None:
    pass
