"""Where reads come from. As in client-go, a lister may answer from a cache."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable
from typing import Any

from trimtab.errors import Invalid, NotFound
from trimtab.kube.client import Api
from trimtab.kube.codec import JSON
from trimtab.kube.kinds import Key, Kind
from trimtab.kube.objects import ObjectT
from trimtab.kube.selectors import Selector
from trimtab.logs import log
from trimtab.spec.controller import ControllerSpec
from trimtab.spec.declarations import Total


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

    def sums(self, total: Total[Any]) -> Counter[str]:
        sums: Counter[str] = Counter()
        for stream in self.spec.streams_summed_by(total):
            for body in self.live.bodies(stream.kind, stream.namespace, stream.selector):
                amounts = stream.amounts(stream.shown(body)).items()
                sums.update({name: amount for (of, name), amount in amounts if of == total.name})
        return sums


class LiveLister(Lister):
    """Asks the API server every time. `as_cached`, it keeps only the fields that are cached."""

    def __init__(self, spec: ControllerSpec, api: Api, *, as_cached: bool = False) -> None:
        super().__init__(spec, api)
        self._as_cached = as_cached

    def primary(self, key: Key) -> JSON | None:
        kind = self.spec.controller.primary.kind
        body = self.api.get(kind, key) if self.spec.streams_for(kind, key.namespace) else None
        return body if body and self.spec.primary_selector.matches(body) else None

    def get(self, kind: Kind, key: Key) -> JSON | None:
        body = self.api.get(kind, key)
        return body and self._shown(kind, body)

    def select(self, kind: Kind, namespace: str, selector: Selector) -> list[JSON]:
        everywhere = self.spec.settings.namespaces if kind.namespaced else []
        scopes = [namespace] if namespace else everywhere or [""]
        listed = (body for scope in scopes for body in self.bodies(kind, scope, selector))
        return distinct(self._shown(kind, body) for body in listed)

    def find(self, kind: Kind, namespace: str, index: str, value: str) -> list[JSON]:
        return distinct(
            self._shown(kind, body)
            for stream in self.spec.streams_for(kind, namespace)
            for body in self.bodies(kind, namespace or stream.namespace, stream.selector)
            if stream.has_entry(seen := stream.shown(body), index, value) and stream.keeps(seen)
        )

    def bodies(self, kind: Kind, namespace: str, selector: Selector) -> Iterable[JSON]:
        """A page at a time, so that what a caller leaves out takes no memory."""
        has_begun = False
        try:
            for page in self.api.pages(kind, namespace, str(selector)):
                has_begun = True
                yield from page.items
        except NotFound:  # Its CRD is not installed.
            if has_begun:
                raise

    def _shown(self, kind: Kind, body: JSON) -> JSON:
        streams = self.spec.streams_for(kind) if self._as_cached else ()
        return streams[0].trimmed(body) if streams else body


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
