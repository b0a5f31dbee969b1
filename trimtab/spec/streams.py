"""What a controller watches, and what each watched object means to it. All pure."""

import hashlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from importlib.metadata import version
from typing import Any, NamedTuple

from trimtab.kube.codec import JSON, encode
from trimtab.kube.kinds import Key, Kind
from trimtab.kube.objects import controlling_owner, view_of
from trimtab.kube.selectors import Selector
from trimtab.logs import log
from trimtab.spec.annotations import APPROVAL_ANNOTATION, is_marked_paused
from trimtab.spec.declarations import DynamicWatch, Index, Source
from trimtab.spec.function_source import source_behind

OWNER_INDEX = "@owner"


class Routing(NamedTuple):
    keys: list[str]
    """The keys that the object concerns."""
    inputs: bytes
    """An update that leaves this as it was concerns nobody."""


@dataclass(frozen=True)
class Stream:
    """One list and watch: a kind, a namespace (empty for all) and a label selector."""

    id: str
    kind: Kind
    namespace: str
    selector: Selector
    primary: Kind
    sources: Sequence[Source]
    indexes: Sequence[Index[Any]]
    named: bool = False
    """Added at run time. It only turns metadata into keys: nothing reads it, or waits for it."""

    @property
    def metadata_only(self) -> bool:
        return self.named or self.kind.is_secret

    def __str__(self) -> str:
        where = f" in {self.namespace}" if self.namespace else ""
        return f"{self.kind.resource}{where}" + (f" with {self.selector}" if self.selector else "")

    def matches(self, body: JSON) -> bool:
        in_scope = self.namespace in ("", body["metadata"].get("namespace"))
        return in_scope and self.selector.matches(body)

    def route(self, body: JSON) -> Routing:
        keys: set[str] = set()
        inputs: list[str] = []
        for source in self.sources:
            if mapped := self._keys(source, body):
                keys.update(map(str, mapped))
                inputs.append(_predicate_input(source, body))
        metadata = body["metadata"]
        ordered = sorted(keys)
        approval = (metadata.get("annotations") or {}).get(APPROVAL_ANNOTATION)
        identity = (
            metadata["uid"],
            metadata.get("deletionTimestamp"),
            is_marked_paused(body),
            approval,
        )
        return Routing(ordered, encode([identity, ordered, inputs]))

    def _keys(self, source: Source, body: JSON) -> list[Key]:
        if source.relation == "owned":
            return self._owner_keys(body["metadata"])
        try:
            if source.mapper:
                return [Key(*key) for key in source.mapper(source.type.from_json(body))]
            if source.when and not source.when(source.type.from_json(body)):
                return []
        except Exception as error:
            _report("map", body, error)
        # A primary object that cannot be judged is reconciled, which tells its owner why.
        return [Key.of(body)] if source.relation == "primary" else []

    def _owner_keys(self, metadata: JSON) -> list[Key]:
        owner = controlling_owner(metadata)
        if owner is None or owner["kind"] != self.primary.name:
            return []
        if owner["apiVersion"].rpartition("/")[0] != self.primary.group:
            return []
        namespace = metadata.get("namespace", "") if self.primary.namespaced else ""
        return [Key(namespace, owner["name"])]

    def index_entries(self, body: JSON) -> list[tuple[str, str]]:
        owner = controlling_owner(body["metadata"])
        entries = [(OWNER_INDEX, owner["uid"])] if owner else []
        for index in self.indexes:
            try:
                values = index.values(index.type.from_json(body))
                entries += [(index.name, str(value)) for value in values]
            except Exception as error:
                _report("index", body, error)
        return entries


def _predicate_input(source: Source, body: JSON) -> str:
    if source.changes:
        try:
            return encode(source.changes(source.type.from_json(body)), canonical=True).decode()
        except Exception as error:
            _report("filter", body, error)
    return str(body["metadata"]["resourceVersion"])


def _report(verb: str, body: JSON, error: Exception) -> None:
    subject = f"{body['kind']} {Key.of(body)}"
    log.warning(
        f"cannot {verb} an object", object=subject, error=f"{type(error).__name__}: {error}"
    )


def fingerprint(
    name: str, sources: Sequence[Source], indexes: Sequence[Index[Any]], namespaces: Iterable[str]
) -> str:
    """Changes whenever a cache built for one version of a controller could mislead another."""
    watched = [
        [repr(each.type.kind), str(each.selector), each.relation]
        + [_source_of(function, each.type) for function in (each.mapper, each.when, each.changes)]
        for each in sources
    ]
    indexed = [[e.name, repr(e.type.kind), _source_of(e.values, e.type)] for e in indexes]
    return _short_hash([_release(), name, sorted(namespaces), watched, indexed])


def streams_of(
    sources: Sequence[Source], indexes: Sequence[Index[Any]], namespaces: Iterable[str], salt: str
) -> list[Stream]:
    grouped: dict[tuple[Kind, Selector], list[Source]] = {}
    for source in sources:
        grouped.setdefault((source.type.kind, source.selector), []).append(source)
    scopes = sorted(set(namespaces)) or [""]
    return [
        Stream(
            id=_short_hash([salt, repr(kind), namespace, str(selector)]),
            kind=kind,
            namespace=namespace,
            selector=selector,
            primary=sources[0].type.kind,
            sources=members,
            indexes=[index for index in indexes if index.type.kind == kind],
        )
        for (kind, selector), members in grouped.items()
        for namespace in (scopes if kind.namespaced else [""])
    ]


def dynamic_streams(
    kind: Kind, named: DynamicWatch, primary: Kind, namespaces: Iterable[str], salt: str
) -> list[Stream]:
    source = Source(view_of(kind), Selector.of(""), "mapped", named.mapper)
    salt += named.index.name + _source_of(named.mapper, source.type)
    streams = streams_of([source], [], namespaces, salt)
    return [replace(each, primary=primary, named=True) for each in streams]


def _source_of(function: Callable[..., object] | None, model: type) -> str:
    """With its helpers, and with the model that it is given, whose defaults it sees."""
    return _short_hash(source_behind(function, model)) if function else ""


@cache
def _release() -> str:
    """Stands for the helpers that are the SDK's."""
    return version("trimtab")


def _short_hash(value: object) -> str:
    return hashlib.sha256(encode(value)).hexdigest()[:12]
