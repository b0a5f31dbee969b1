"""Where reads come from. As in client-go, a lister may answer from a cache."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence

from trimtab.errors import Invalid, NotFound
from trimtab.kube.client import Api
from trimtab.kube.codec import JSON
from trimtab.kube.kinds import Key, Kind
from trimtab.kube.objects import ObjectT
from trimtab.kube.selectors import Selector
from trimtab.logs import log
from trimtab.spec.controller import ControllerSpec


class Lister(ABC):
    """One controller's reads. An empty namespace means all that the controller may see."""

    def __init__(self, spec: ControllerSpec, api: Api) -> None:
        self.spec = spec
        self.api = api

    @property
    def live(self) -> "LiveLister":
        return LiveLister(self.spec, self.api)

    @abstractmethod
    def primary(self, key: Key) -> JSON | None:
        """The object to reconcile, unless it is gone or outside what the controller watches."""

    @abstractmethod
    def get(self, kind: Kind, key: Key) -> JSON | None: ...

    @abstractmethod
    def select(self, kind: Kind, namespace: str, selector: Selector) -> list[JSON]: ...

    @abstractmethod
    def find(self, kind: Kind, namespace: str, index: str, value: str) -> list[JSON]:
        """The watched objects that have this value in this index."""


class LiveLister(Lister):
    """Asks the API server every time."""

    def primary(self, key: Key) -> JSON | None:
        kind = self.spec.controller.primary.kind
        body = self.api.get(kind, key) if self.spec.streams_for(kind, key.namespace) else None
        return body if body and self.spec.primary_selector.matches(body) else None

    def get(self, kind: Kind, key: Key) -> JSON | None:
        return self.api.get(kind, key)

    def select(self, kind: Kind, namespace: str, selector: Selector) -> list[JSON]:
        everywhere = self.spec.settings.namespaces if kind.namespaced else []
        scopes = [namespace] if namespace else everywhere or [""]
        return distinct(body for scope in scopes for body in self._list(kind, scope, selector))

    def find(self, kind: Kind, namespace: str, index: str, value: str) -> list[JSON]:
        return distinct(
            body
            for stream in self.spec.streams_for(kind, namespace)
            for body in self._list(kind, namespace or stream.namespace, stream.selector)
            if (index, value) in stream.index_entries(body)
        )

    def _list(self, kind: Kind, namespace: str, selector: Selector) -> Sequence[JSON]:
        try:
            return self.api.list(kind, namespace, str(selector))
        except NotFound:
            return []  # Its CRD is not installed.


def distinct(bodies: Iterable[JSON]) -> list[JSON]:
    """Each object once, in order of namespace and name."""
    by_key = {Key.of(body): body for body in bodies}
    return [by_key[key] for key in sorted(by_key)]


def well_formed(kind: type[ObjectT], bodies: Iterable[JSON]) -> list[ObjectT]:
    """One malformed object must not stop the reconciles of all that list it."""
    objects = []
    for body in bodies:
        try:
            objects.append(kind.from_json(body))
        except Invalid as error:
            log.warning("left a malformed object out of a list", error=str(error))
    return objects
