"""The Widgets' controller, with an admission hook."""

from benchmarks.widgets import Widget, reconcile
from trimtab import ConfigMap, Controller, Denied, Review

checked = Controller("widget", Widget, owns=[ConfigMap])
checked.reconcile(reconcile)


@checked.validate(Widget, "value.bench.trimtab.example")
def check(widget: Widget, review: Review[Widget]) -> None:
    if widget.spec.value < 0:
        raise Denied("spec.value must not be negative")
