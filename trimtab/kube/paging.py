"""How many objects to ask for in each page of a list, so that a page is bounded in bytes."""

from typing import NamedTuple

from trimtab.errors import ApiError
from trimtab.kube.codec import JSON
from trimtab.kube.kinds import Kind
from trimtab.kube.replies import Reply

PAGE_SIZE = 250
"""Of the first page."""
MAX_PAGE_SIZE = 500
MAX_PAGE_BYTES = 2 << 20
MAX_OBJECT_BYTES = 128 << 20
"""etcd stores 1.5 MiB by default. This also bounds the list of a server that ignores `limit`."""
_AIMED_BYTES = MAX_PAGE_BYTES * 3 // 4
# Near enough, every object has one. A template's is null, and in a string the quotes are escaped.
_ONCE_IN_AN_OBJECT = b'"creationTimestamp":"'


class Page(NamedTuple):
    items: list[JSON]
    version: str
    """Empty from a server that keeps none, such as metrics-server."""


class PageTooLarge(ApiError):
    """The pager has lowered its limit, and the page is to be asked for again."""


class Pager:
    """The position in one list. It keeps no page."""

    def __init__(self, kind: Kind, size: int | None) -> None:
        self._kind = kind
        self._limit = size or PAGE_SIZE
        self._most = size or MAX_PAGE_SIZE
        self._token = ""
        self._last_bytes = 0
        self.is_done = False

    @property
    def query(self) -> dict[str, str]:
        return {"limit": str(self._limit), "continue": self._token}

    @property
    def max_bytes(self) -> int:
        return MAX_PAGE_BYTES if self._limit > 1 else MAX_OBJECT_BYTES

    def measure(self, reply: Reply) -> None:
        """Raises unless the reply is whole."""
        self._last_bytes = len(reply.data)
        if reply.is_whole:
            return
        if self._limit == 1:
            most = f"{MAX_OBJECT_BYTES >> 20} MiB"
            raise ApiError(f"the smallest page of {self._kind.resource} is larger than {most}")
        begun = reply.data.count(_ONCE_IN_AN_OBJECT)
        is_ignored = begun > self._limit
        # The limit falls by a quarter or more each time, so that it must come to one.
        self._limit = 1 if is_ignored else self._fitting(begun - 1)
        raise PageTooLarge(f"a page of {self._kind.resource} is too large")

    def advance(self, listing: JSON) -> Page:
        items = [typed(item, self._kind) for item in listing.get("items") or []]
        metadata = listing.get("metadata") or {}
        self._token = metadata.get("continue") or ""
        self.is_done = not self._token
        if items and self._last_bytes:
            # By steps, because the server builds all of a page that we then refuse.
            self._limit = min(self._fitting(len(items)), 2 * self._limit, self._most)
        return Page(items, metadata.get("resourceVersion") or "")

    def _fitting(self, objects: int) -> int:
        """How many make a page, if the last reply was of so many."""
        return max(1, objects * _AIMED_BYTES // self._last_bytes)


def typed(item: JSON, kind: Kind) -> JSON:
    """Built-in list items do not say what they are, and metadata-only ones say something else."""
    item["apiVersion"], item["kind"] = kind.api_version, kind.name
    return item
