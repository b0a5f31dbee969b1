"""Passes over one owner that read as from a cache, and whose own requests are counted."""

from typing import Annotated

from tests.engine.gadget_maker import Gadget
from tests.support.passes import context_on, spec_of
from trimtab import JSON, ConfigMap, Controller, KeyedBy, Model, Resource
from trimtab.engine.listers import LiveLister
from trimtab.engine.standalone import StandaloneBackend
from trimtab.kube.builtin import CustomResourceDefinition
from trimtab.kube.client import Api
from trimtab.kube.discovery import await_served
from trimtab.spec.streams import cacheable

MANAGER = "trimtab-exact"
exact = Controller("exact", ConfigMap)
exact.reconcile(lambda obj, ctx: None)


class AsCache(LiveLister):
    """Its reads of single objects are not counted, and lack what a cache drops."""

    def get(self, kind, key):
        body = Api(self.api.transport).get(kind, key)
        return body if body is None or kind.is_secret else cacheable(kind, body)


class Counting(StandaloneBackend):
    def __init__(self, passes):
        super().__init__(spec_of(exact), passes.cluster.api, passes.memory)
        self.passes = passes

    @property
    def lister(self):
        return AsCache(self.spec, self.api)

    def send(self, request, forward):
        self.passes.sent.append("DRY" if request.is_dry_run else request.method)
        return forward()

    def shared(self, name):
        self.passes.recalls += 1
        return super().shared(name)


class Passes:
    def __init__(self, cluster):
        self.cluster, self.sent, self.memory, self.recalls = cluster, [], {}, 0
        self.owner = cluster.create(ConfigMap(metadata={"name": "owner"}))

    def new(self, subject=None):
        """`sent` and `recalls` are those of the latest pass."""
        self.sent.clear()
        self.recalls = 0
        backend = Counting(self)
        return context_on(backend, subject or ConfigMap.from_json(self.owner))


class Port(Model):
    name: str
    number: int | None = None


class GadgetSpec(Model):
    keyed: Annotated[list[Port], KeyedBy("name")] | None = None


class GadgetStatus(Model):
    phase: str | None = None
    newer: str | None = None
    """The installed CRD lacks it."""


class GadgetModel(Resource, group="writes.example", version="v1", kind="Gadget"):
    spec: GadgetSpec = GadgetSpec()
    status: GadgetStatus = GadgetStatus()


def install_gadgets(api: Api, **more_status: JSON):
    def struct(**properties):
        return {"type": "object", "properties": properties}

    text, number = {"type": "string"}, {"type": "integer"}
    port = struct(name=text, number=number, mode=text | {"default": "plain"})
    port["required"] = ["name"]
    keyed = {"x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["name"]}
    table = {"type": "object", "additionalProperties": text}
    spec = struct(
        size=number | {"default": 1},
        on={"type": "boolean"},
        atomic={"type": "array", "items": port},
        set={"type": "array", "items": text, "x-kubernetes-list-type": "set"},
        keyed={"type": "array", "items": port, **keyed},
        granular=table,
        whole=table | {"x-kubernetes-map-type": "atomic"},
        template={"type": "object", "x-kubernetes-preserve-unknown-fields": True},
    )
    status = struct(phase=text, mode=text | {"default": "plain"}, **more_status)
    version = {"name": "v1", "served": True, "storage": True, "subresources": {"status": {}}}
    version["schema"] = {"openAPIV3Schema": struct(spec=spec, status=status)}
    names = {"kind": "Gadget", "plural": "gadgets"}
    crd = CustomResourceDefinition(
        metadata={"name": Gadget.kind.resource},
        spec={"group": "writes.example", "scope": "Namespaced", "names": names},
    ).to_json()
    crd["spec"]["versions"] = [version]
    api.apply(CustomResourceDefinition.kind, crd, "test")
    await_served(api, Gadget.kind.resource)
