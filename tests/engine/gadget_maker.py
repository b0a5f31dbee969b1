"""A controller whose child gets server defaults that no local schema knows."""

from trimtab import ConfigMap, Controller, View


class Gadget(View, group="writes.example", version="v1"):
    pass


maker = Controller("maker", ConfigMap, owns=[Gadget])


@maker.reconcile
def reconcile(config, ctx):
    if config.name == "a":
        gadget = ctx.apply(Gadget(metadata={"name": "a"}, spec={"atomic": [{"name": "ours"}]}))
        ctx.patch(config, {"data": {"seen": gadget.status.get("phase", "")}})
