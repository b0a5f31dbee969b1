"""Learns which reads a controller's passes make, so that a claim can bring their answers."""

import threading
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import orjson

from trimtab.kube.kinds import Key, Kind
from trimtab.kube.selectors import Selector
from trimtab.spec.controller import ControllerSpec
from trimtab.spec.streams import OWNER_INDEX, Stream
from trimtab.store import cache_entries
from trimtab.store.queries import Query

NAMESPACE, NAME, UID = 1, 2, 3
WINDOW = 32
"""After this many claims, the reads that a quarter of them made are preloaded, and no others."""
MOST_TEMPLATES = 16

Pieces = tuple[str | int, ...]


class Template(NamedTuple):
    """A query's text, with numbers in the places of the reconciled object's names."""

    kind: Kind
    selector: Selector
    by: str
    pieces: Pieces


class Preloads:
    def __init__(self, spec: ControllerSpec) -> None:
        self._spec = spec
        self._lock = threading.Lock()
        self._uses: Counter[Template] = Counter()
        self._claims = 0
        self._primary = [
            _template(stream, "name", NAMESPACE, "/", NAME) for stream in _streams(spec, "primary")
        ]
        scope: Pieces = (NAMESPACE, "/") if spec.controller.primary.kind.namespaced else ()
        self._want(
            _template(stream, "index", f"{OWNER_INDEX}\0", UID, "\0", *scope)
            for stream in _streams(spec, "owned")
        )

    def note(self, queries: Iterable[Query], key: Key, uid: str) -> None:
        """The reads of one claim."""
        templates = [_template_of(each, key, uid) for each in queries]
        with self._lock:
            self._uses.update(each for each in templates if each and each not in self._primary)
            self._claims += 1
            if self._claims == WINDOW:
                common = self._uses.most_common(MOST_TEMPLATES)
                self._want(template for template, uses in common if uses >= WINDOW / 4)
                self._uses, self._claims = Counter(), 0

    def _want(self, related: Iterable[Template]) -> None:
        wanted = {"primary": self._described(self._primary), "related": self._described(related)}
        self.wanted = orjson.Fragment(orjson.dumps(wanted))

    def _described(self, templates: Iterable[Template]) -> list[object]:
        return [
            {
                "stream": stream.id,
                "kind": cache_entries.kind_key(stream),
                "namespace": stream.namespace,
                "by": by,
                "query": pieces,
                "is_declared_index": by == "index" and pieces[0] != f"{OWNER_INDEX}\0",
            }
            for kind, selector, by, pieces in dict.fromkeys(templates)
            for stream in self._spec.streams_for(kind)
            if stream.selector == selector
        ]


def _streams(spec: ControllerSpec, relation: str) -> Sequence[Stream]:
    return [s for s in spec.streams if any(each.relation == relation for each in s.sources)]


def _template(stream: Stream, by: str, *pieces: str | int) -> Template:
    return Template(stream.kind, stream.selector, by, pieces)


def _template_of(query: Query, key: Key, uid: str) -> Template | None:
    """None unless the query follows from the key."""
    if query.is_by_name:
        suffix = query.prefix.removeprefix(str(key))
        rest = [suffix] if suffix else []
        is_derived = suffix != query.prefix
        return _template(query.stream, "name", NAMESPACE, "/", NAME, *rest) if is_derived else None
    if query.entry is None or query.prefix not in ("", f"{key.namespace}/"):
        return None
    index, value = query.entry
    values: dict[str, Pieces] = {key.name: (NAME,), uid: (UID,), str(key): (NAMESPACE, "/", NAME)}
    scope = (NAMESPACE, "/") if query.prefix else ()
    if value not in values or len(value) > cache_entries.LONGEST_VALUE:
        return None
    return _template(query.stream, "index", f"{index}\0", *values[value], "\0", *scope)
