"""Plays the cache: reads live, and answers with no more than a fleet's cache would."""

from trimtab.engine.listers import LiveLister
from trimtab.errors import Invalid
from trimtab.kube.client import Api
from trimtab.kube.codec import JSON
from trimtab.kube.kinds import Key, Kind
from trimtab.spec.controller import ControllerSpec


class AsCachedLister(LiveLister):
    def __init__(self, spec: ControllerSpec, api: Api) -> None:
        super().__init__(spec, api, as_cached=True)

    def primary(self, key: Key) -> JSON | None:
        """A cache finds an object only by its exact key, whatever a `watch` function returned."""
        kind = self.spec.controller.primary.kind
        if kind.is_secret:
            return super().primary(key)
        body = super().primary(key) if _can_name(kind, key) else None
        return body and self._shown(kind, body)

    def get(self, kind: Kind, key: Key) -> JSON | None:
        streams = () if kind.is_secret else self.spec.streams_for(kind, key.namespace)
        if not _can_name(kind, key) and any(not each.is_selective for each in streams):
            return None
        return super().get(kind, key)

    def _shown(self, kind: Kind, body: JSON) -> JSON:
        streams = self.spec.streams_for(kind, Key.of(body).namespace)
        if streams and not kind.is_secret:
            return streams[0].shown(body)
        return super()._shown(kind, body)


def _can_name(kind: Kind, key: Key) -> bool:
    try:
        kind.path(*key)
    except Invalid:
        return False
    return kind.namespaced == bool(key.namespace)
