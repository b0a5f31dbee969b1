"""Caches every pod whole, and maps each to the key of its owner."""

from benchmarks.widgets import Widget
from trimtab import Context, Controller, Key, Pod

widgets = Controller("widget", Widget)


@widgets.watch(Pod)
def its_owner(pod: Pod) -> list[Key]:
    return [Key(pod.namespace, each["name"]) for each in pod.metadata["ownerReferences"]]


@widgets.reconcile
def reconcile(widget: Widget, ctx: Context) -> None:
    pass
