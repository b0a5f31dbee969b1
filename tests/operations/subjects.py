"""Controllers with the mistakes that `status` and `explain` must point out."""

from trimtab import ConfigMap, Controller, Model, Resource, Service


class GadgetSpec(Model):
    ignored: bool = False
    child: bool = False


class Gadget(Resource, group="test.trimtab.example", version="v1"):
    spec: GadgetSpec


gadgets = Controller(
    "gadget",
    Gadget,
    selector="team=ours",
    when=lambda gadget: not gadget.spec.ignored,
    owns={ConfigMap: "part=yes"},
)
gadgets.cache(ConfigMap, when=lambda config: "uncached" not in config.data)


@gadgets.watch(Service)
def named_alike(service):
    return [service.key]


@gadgets.reconcile
def reconcile(gadget, ctx):
    if gadget.spec.child:
        ctx.apply(ConfigMap(metadata={"name": gadget.name, "labels": {"part": "yes"}}))
