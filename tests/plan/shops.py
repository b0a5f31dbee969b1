"""A user's own controller, which does a little of everything that a plan must withhold."""

import base64
import threading
from pathlib import Path

from trimtab import ConfigMap, Controller, Model, Pod, Resource, Secret, TerminalError


class ShopSpec(Model):
    stock: dict[str, str] = {}  # noqa: RUF012
    password: str = ""
    copy_of: str = ""
    """A Secret whose value is carelessly copied into the stock."""
    sign: str = ""
    """A file to write, outside Kubernetes."""
    trouble: str = ""
    warning: str = ""
    """The reason of a Warning Event, after which the reconcile goes on."""


class ShopStatus(Model):
    shelves: int


class Shop(Resource, group="plan.trimtab.example", version="v1"):
    spec: ShopSpec
    status: ShopStatus | None = None


shops = Controller("shop", Shop, owns=[ConfigMap, Pod, Secret])


@shops.reconcile
def reconcile(shop, ctx):
    print("an author's own debugging")
    _misbehave(shop.spec.trouble)
    stock = dict(shop.spec.stock)
    if shop.spec.copy_of:
        stock["copy"] = base64.b64decode(ctx.get(Secret, shop.spec.copy_of).data["key"]).decode()
    for name, text in stock.items():
        ctx.apply(ConfigMap(metadata={"name": f"{shop.name}-{name}"}, data={"text": text}))
    for kind_key in ctx.owned(ConfigMap):
        if kind_key.name.removeprefix(f"{shop.name}-") not in stock:
            ctx.delete(kind_key)
    if shop.spec.password:
        ctx.apply(Secret(metadata={"name": shop.name}, stringData={"key": shop.spec.password}))
    if shop.spec.sign and ctx.may("hang the sign"):
        Path(shop.spec.sign).touch()
    if shop.spec.warning:
        ctx.event(shop, shop.spec.warning, "take note", warning=True)
    ctx.event(shop, "Stocked", "done")
    ctx.set_status(shop, ShopStatus(shelves=len(ctx.owned(ConfigMap))))


def _misbehave(trouble):
    if trouble == "raise":
        raise ValueError("no good")
    if trouble == "hang":
        threading.Event().wait()
    if trouble == "invalid":
        raise TerminalError("no such shop", reason="InvalidSpec")
    if trouble:
        raise TerminalError(trouble, reason="UnsupportedFeature")
