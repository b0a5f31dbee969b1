"""Passes over one owner that read as from a cache, and whose own requests are counted."""

from dataclasses import dataclass, field
from typing import Annotated

from tests.engine.gadget_maker import Gadget
from trimtab import JSON, ConfigMap, Context, Controller, KeyedBy, Model, Resource, Settings
from trimtab.engine.backend import Backend
from trimtab.engine.enabled import Enabled
from trimtab.engine.writer import Writer
from trimtab.kube.builtin import CustomResourceDefinition
from trimtab.kube.client import Api
from trimtab.kube.discovery import await_served
from trimtab.store.items import cacheable

MANAGER = "trimtab-exact"
exact = Controller("exact", ConfigMap)
exact.reconcile(lambda obj, ctx: None)


@dataclass(frozen=True)
class Counted(Api):
    sent: list = field(default_factory=list)

    def request(self, method, path, body=None, **options):
        self.sent.append("DRY" if (options.get("query") or {}).get("dryRun") else method)
        return super().request(method, path, body, **options)


class AsCached(Backend):
    def __init__(self, passes):
        api = Counted(passes.cluster.api.transport, sent=passes.sent)
        super().__init__(Enabled(exact, Settings()), api)
        self.passes = passes

    def get(self, kind, key):
        body = self.passes.cluster.api.get(kind, key)
        return body if body is None or kind.is_secret else cacheable(kind, body)

    def share(self, name, value, seconds):
        self.passes.memory[name] = value

    def shared(self, name):
        self.passes.recalls += 1
        return self.passes.memory.get(name)


class Passes:
    def __init__(self, cluster):
        self.cluster, self.sent, self.memory, self.recalls = cluster, [], {}, 0
        self.owner = cluster.create(ConfigMap(metadata={"name": "owner"}))

    def new(self, subject=None):
        """`sent` and `recalls` are those of the latest pass."""
        self.sent.clear()
        self.recalls = 0
        backend = AsCached(self)
        return Context(backend, Writer(backend), subject or ConfigMap.from_json(self.owner))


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
