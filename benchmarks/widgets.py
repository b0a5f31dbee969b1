"""The benchmark's controller on Trimtab. Each Widget needs three ConfigMaps and a status."""

import time

from trimtab import ConfigMap, Context, Controller, Model, Resource

PARTS = 3


class WidgetSpec(Model):
    value: int
    wait: float | None = None
    """Do nothing but wait this long, as for a slow service."""


class WidgetStatus(Model, open=True):
    """Open, so that kopf can keep its own records here."""

    value: int


class Widget(Resource, group="bench.trimtab.example", version="v1"):
    spec: WidgetSpec
    status: WidgetStatus | None = None


widgets = Controller("widget", Widget, owns=[ConfigMap], concurrency=100)


@widgets.reconcile
def reconcile(widget: Widget, ctx: Context) -> None:
    if widget.spec.wait:
        return time.sleep(widget.spec.wait)
    existing = {part.name for part in ctx.owned(ConfigMap)}
    for name in (f"{widget.name}-{number}" for number in range(PARTS)):
        if name not in existing:
            ctx.create(ConfigMap(metadata={"name": name}, data={"widget": widget.name}))
    ctx.set_status(widget, WidgetStatus(value=widget.spec.value))
    return None
