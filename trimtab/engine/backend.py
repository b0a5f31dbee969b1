"""The one seam between the engine and whatever holds its cache and its lease."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from trimtab.engine.approvals import Approvals
from trimtab.engine.declarations import Counter, Histogram
from trimtab.engine.enabled import Enabled
from trimtab.engine.pauses import PauseList
from trimtab.errors import NotFound
from trimtab.kube.client import Api
from trimtab.kube.codec import JSON, encode
from trimtab.kube.kinds import Key, Kind
from trimtab.kube.selectors import Selector

MOST_SETTLED = 8
"""How many answers of the server's are kept for one object and controller."""
SETTLED_SECONDS = 24 * 3600
"""For how long, if the object is not cached. Otherwise they last as long as it does."""


class Change(NamedTuple):
    """What a write did, as far as the API server's answer tells."""

    kind: Kind
    before: JSON | None
    after: JSON
    gone: bool = False
    ours: bool = True
    """False if the object was found as wanted, which the cache may not know yet."""


class Backend:
    """Reads from the live API, under no lease. The store's subclass adds the cache and a lease."""

    def __init__(self, enabled: Enabled, api: Api) -> None:
        self.enabled = enabled
        self.api = api

    @property
    def approvals(self) -> Approvals:
        return Approvals(self.enabled, self.api)

    def is_paused(self, body: JSON) -> bool:
        return self._pauses.holds(body)

    @cached_property
    def _pauses(self) -> PauseList:
        return PauseList.read(self.api, self.enabled.home)

    def get(self, kind: Kind, key: Key) -> JSON | None:
        return self.api.get(kind, key)

    def primary(self, key: Key) -> JSON | None:
        """The object to reconcile, unless it is gone or outside what the controller watches."""
        kind = self.enabled.controller.primary.kind
        body = self.api.get(kind, key) if self.enabled.streams_for(kind, key.namespace) else None
        return body if body and self.enabled.primary_selector.matches(body) else None

    def select(self, kind: Kind, namespace: str, selector: Selector) -> list[JSON]:
        """Matching objects in one namespace, or in all that the controller may see."""
        everywhere = self.enabled.settings.namespaces if kind.namespaced else []
        scopes = [namespace] if namespace else everywhere or [""]
        return distinct(body for scope in scopes for body in self._list(kind, scope, selector))

    def find(self, kind: Kind, namespace: str, index: str, value: str) -> list[JSON]:
        return distinct(
            body
            for stream in self.enabled.streams_for(kind, namespace)
            for body in self._list(kind, namespace or stream.namespace, stream.selector)
            if (index, value) in stream.index_entries(body)
        )

    def record(self, change: Change) -> None:
        """Make a write visible to later reads. Live reads see it already."""

    def doubt(self) -> None:
        """Note a write whose outcome is unknown. Live reads will show it."""

    def may(self, action: str) -> bool:
        """Whether to change something outside Kubernetes. Raises if a lease was lost."""
        return True

    def count(self, counter: Counter, labels: Mapping[str, str]) -> None:
        """Add one to a fleet-wide counter. Without a store there is none."""

    def observe(self, histogram: Histogram, value: float, labels: Mapping[str, str]) -> None:
        """Add a sample to a fleet-wide histogram. Without a store there is none."""

    def share(self, name: str, value: object, seconds: float) -> None:
        """Keep a value for a while. Without a store it is lost at once, as it always may be."""

    def shared(self, name: str) -> object:
        return None

    def is_settled(self, kind: Kind, body: JSON, facts: object) -> bool:
        """Whether `note_settled` was told these facts about this object. It may forget."""
        return _digest(facts) in self._settled(body)

    def note_settled(self, kind: Kind, body: JSON, facts: object) -> None:
        """Remember that a write would change nothing while `facts` hold. They may be secret."""
        kept = [_digest(facts), *self._settled(body)][:MOST_SETTLED]
        self.share(f"@settled {body['metadata']['uid']}", kept, SETTLED_SECONDS)

    def _settled(self, body: JSON) -> list[str]:
        kept = self.shared(f"@settled {body['metadata']['uid']}")
        return kept if isinstance(kept, list) else []

    def note_stuck(self, reasons: Mapping[Key, str]) -> None:
        """Say which objects the controller's test finds stuck. Without a store nobody asks."""

    def _list(self, kind: Kind, namespace: str, selector: Selector) -> Sequence[JSON]:
        try:
            return self.api.list(kind, namespace, str(selector))
        except NotFound:
            return []  # Its CRD is not installed.


def _digest(facts: object) -> str:
    return hashlib.sha256(encode(facts, canonical=True)).hexdigest()


def distinct(bodies: Iterable[JSON]) -> list[JSON]:
    """Each object once, in order of namespace and name."""
    by_key = {Key.of(body): body for body in bodies}
    return [by_key[key] for key in sorted(by_key)]
