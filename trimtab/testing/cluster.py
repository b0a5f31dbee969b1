"""A test's own hands on the cluster, in plain JSON, within one namespace."""

from collections.abc import Sequence
from contextlib import ExitStack

from trimtab.kube.builtin import CustomResourceDefinition, Event, Namespace
from trimtab.kube.client import Api
from trimtab.kube.codec import JSON
from trimtab.kube.discovery import Discovery, await_served
from trimtab.kube.kinds import Key
from trimtab.kube.merge_patch import merged
from trimtab.kube.objects import Object
from trimtab.testing.guard import is_named
from trimtab.testing.leftovers import TEST_LABEL


class Cluster:
    """Reads and writes plain JSON as an administrator, within one namespace."""

    def __init__(self, api: Api, namespace: str) -> None:
        self.api = api
        self.namespace = namespace
        self.cleanups = ExitStack()
        """What a `Harness` leaves behind, such as webhook configurations, goes when this closes."""
        self._discovery = Discovery(api)

    @classmethod
    def in_new_namespace(cls, api: Api) -> "Cluster":
        """Create a namespace with a generated name, and work in that."""
        body = Namespace(metadata={"generateName": "test-"}).to_json()
        if is_named(api):
            body["metadata"]["labels"] = {TEST_LABEL: "true"}
        return cls(api, api.create(Namespace.kind, body)["metadata"]["name"])

    def create(self, manifest: Object | JSON) -> JSON:
        """Returns what was stored. For a CRD, it also waits until the kind is served."""
        manifest = manifest.to_json() if isinstance(manifest, Object) else manifest
        kind = self._discovery.kind(manifest["apiVersion"], manifest["kind"])
        namespace = self.namespace if kind.namespaced else None
        created = self.api.create(kind, merged(manifest, {"metadata": {"namespace": namespace}}))
        if kind == CustomResourceDefinition.kind:
            await_served(self.api, created["metadata"]["name"])
        return created

    def get(self, kind: type[Object], name: str) -> JSON:
        """Raises `NotFound`."""
        return self.api.request("GET", kind.kind.path(self.namespace, name))

    def exists(self, kind: type[Object], name: str) -> bool:
        """A terminating object still does."""
        return self.api.get(kind.kind, Key(self.namespace, name)) is not None

    def list(self, kind: type[Object], selector: str = "") -> Sequence[JSON]:
        """The objects that have these labels."""
        return self.api.list(kind.kind, self.namespace, selector)

    def names(self, kind: type[Object], selector: str = "") -> Sequence[str]:
        """The sorted names of the objects that have these labels."""
        return sorted(body["metadata"]["name"] for body in self.list(kind, selector))

    def patch(self, kind: type[Object], name: str, patch: JSON, subresource: str = "") -> JSON:
        """Send a JSON merge patch, and return what was stored."""
        return self.api.patch(kind.kind, Key(self.namespace, name), patch, subresource)

    def delete(self, kind: type[Object], name: str, propagation: str = "Background") -> None:
        """Ask for the deletion, without waiting for it."""
        self.api.delete(kind.kind, Key(self.namespace, name), {"propagationPolicy": propagation})

    def events(self, reason: str) -> Sequence[JSON]:
        """The Events that have this reason."""
        return [event for event in self.list(Event) if event.get("reason") == reason]
