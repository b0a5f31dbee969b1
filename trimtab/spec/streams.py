"""What a controller watches, and what each watched object means to it. All pure."""

import hashlib
import traceback
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from importlib.metadata import version
from typing import Any, NamedTuple

from trimtab.kube.codec import JSON, encode
from trimtab.kube.kinds import Key, Kind
from trimtab.kube.objects import controlling_owner, controlling_owner_of_kind, view_of
from trimtab.kube.secret_copies import may_copy_data
from trimtab.kube.selectors import Selector
from trimtab.logs import log
from trimtab.spec.annotations import APPROVAL_ANNOTATION, is_marked_paused
from trimtab.spec.declarations import (
    Declaration,
    DynamicWatch,
    Finalizer,
    Index,
    Narrowing,
    Source,
    Total,
)
from trimtab.spec.function_source import source_behind

OWNER_INDEX = "@owner"
MOST_AMOUNTS = 20
LONGEST_SUM_NAME = 320
AMOUNT_LIMIT = 10**36


class Routing(NamedTuple):
    keys: list[str]
    """The keys that the object concerns."""
    inputs: bytes
    """An update that leaves this as it was concerns nobody."""


@dataclass(frozen=True, eq=False)
class Stream:
    """One list and watch: a kind, a namespace (empty for all) and a label selector."""

    id: str
    kind: Kind
    namespace: str
    selector: Selector
    primary: Kind
    sources: Sequence[Source]
    indexes: Sequence[Index[Any]] = ()
    totals: Sequence[Total[Any]] = ()
    narrowing: Narrowing | None = None
    finalizer: Finalizer | None = None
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

    @cached_property
    def is_selective(self) -> bool:
        """Whether an object in its namespace may exist without being cached."""
        return bool(self.selector or (self.narrowing and self.narrowing.when))

    def covers(self, selector: Selector) -> bool:
        """Whether it caches every object with these labels."""
        return selector.implies(self.selector) and not (self.narrowing and self.narrowing.when)

    def trimmed(self, body: JSON) -> JSON:
        """With only the fields that the controller asked for."""
        return self.narrowing.fields.of(body) if self.narrowing and self.narrowing.fields else body

    def shown(self, body: JSON) -> JSON:
        """All that the controller's tests, mappings, indexes and totals see of an object."""
        if self.named:
            body = {field: body[field] for field in ("apiVersion", "kind", "metadata")}
        return self.trimmed(cacheable(self.kind, body))

    def keeps(self, body: JSON) -> bool:
        """Whether an object that its watch delivers is cached."""
        if not (self.narrowing and self.narrowing.when):
            return True
        try:
            return bool(self.narrowing.when(self.narrowing.type._for_reading(body)))
        except Exception as error:
            _report("judge", body, error)
            return True

    def holds(self, body: JSON) -> bool:
        return self.matches(body) and self.keeps(body)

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
                keys = source.mapper(source.type._for_reading(body))
                return [self._in_scope(Key(*key)) for key in keys]
            if source.when and not source.when(source.type._for_reading(body)):
                return [Key.of(body)] if self._awaits_clean_up(body["metadata"]) else []
        except Exception as error:
            _report("map", body, error)
        # A primary object that cannot be judged is reconciled, which tells its owner why.
        return [Key.of(body)] if source.relation == "primary" else []

    def _awaits_clean_up(self, metadata: JSON) -> bool:
        """It may have been given our finalizer while it still passed `when`."""
        listed = metadata.get("finalizers", []) if "deletionTimestamp" in metadata else []
        return self.finalizer is not None and self.finalizer.others(listed) != listed

    def _in_scope(self, key: Key) -> Key:
        """A cluster-scoped object has no namespace, so its name is enough."""
        is_as_meant = self.primary.namespaced or key.namespace.startswith("@")
        return key if is_as_meant else Key("", key.name)

    def _owner_keys(self, metadata: JSON) -> list[Key]:
        owner = controlling_owner_of_kind(metadata, self.primary)
        namespace = metadata.get("namespace", "") if self.primary.namespaced else ""
        return [Key(namespace, owner["name"])] if owner else []

    def index_entries(self, body: JSON) -> list[tuple[str, str]]:
        owner = controlling_owner(body["metadata"])
        entries = [(OWNER_INDEX, owner["uid"])] if owner else []
        for index in self.indexes:
            entries += [(index.name, value) for value in _values_of(index, body)]
        return entries

    def entries_if_kept(self, body: JSON) -> list[tuple[str, str]]:
        """An object that is not cached is in no index."""
        return self.index_entries(body) if self.keeps(body) else []

    def has_entry(self, body: JSON, index: str, value: str) -> bool:
        if index == OWNER_INDEX:
            owner = controlling_owner(body["metadata"])
            return owner is not None and owner["uid"] == value
        return any(value in _values_of(each, body) for each in self.indexes if each.name == index)

    def amounts(self, body: JSON) -> dict[tuple[str, str], int]:
        """What the object adds to each total, by that total's name and the sum's."""
        amounts: dict[tuple[str, str], int] = {}
        for total in self.totals:
            try:
                given = _checked_amounts(total.amounts(total.type._for_reading(body)))
                amounts |= {(total.name, name): amount for name, amount in given.items()}
            except Exception as error:
                _report("sum", body, error)
        return amounts


def cacheable(kind: Kind, body: JSON) -> JSON:
    """The part of an object that a stream passes on."""
    metadata = body["metadata"].copy()
    metadata.pop("managedFields", None)
    if not kind.is_secret:
        return body | {"metadata": metadata}
    annotations = (metadata.pop("annotations", None) or {}).items()
    if harmless := {name: value for name, value in annotations if not may_copy_data(name, value)}:
        metadata["annotations"] = harmless
    return {"apiVersion": kind.api_version, "kind": kind.name, "metadata": metadata}


def _values_of(index: Index[Any], body: JSON) -> list[str]:
    try:
        return [str(value) for value in index.values(index.type._for_reading(body))]
    except Exception as error:
        _report("index", body, error)
        return []


def _checked_amounts(amounts: Mapping[str, int]) -> Mapping[str, int]:
    if len(amounts) > MOST_AMOUNTS:
        raise ValueError(f"an object can add to at most {MOST_AMOUNTS} sums")
    for name, amount in amounts.items():
        if not (isinstance(name, str) and len(name) <= LONGEST_SUM_NAME):
            raise TypeError(f"a sum's name is text of at most {LONGEST_SUM_NAME} characters")
        if not (isinstance(amount, int) and abs(amount) < AMOUNT_LIMIT):
            raise TypeError("an amount is a whole number of at most 36 digits")
    return amounts


def _predicate_input(source: Source, body: JSON) -> str:
    if source.changes:
        try:
            return encode(source.changes(source.type._for_reading(body)), canonical=True).decode()
        except Exception as error:
            _report("filter", body, error)
    return str(body["metadata"]["resourceVersion"])


def _report(verb: str, body: JSON, error: Exception) -> None:
    subject, text = f"{body['kind']} {Key.of(body)}", f"{type(error).__name__}: {error}"
    if body["kind"] == "Secret":  # The message may quote an annotation.
        frame = traceback.extract_tb(error.__traceback__)[:2][-1]
        text = f"{type(error).__name__} at {frame.filename}:{frame.lineno}"
    log.warning(f"cannot {verb} an object", object=subject, error=text)


def fingerprint(controller: Declaration, namespaces: Iterable[str]) -> str:
    """Changes whenever a cache built for one version of a controller could mislead another."""
    watched = [
        [repr(each.type.kind), str(each.selector), each.relation]
        + [_source_of(function, each.type) for function in (each.mapper, each.when, each.changes)]
        for each in controller.sources
    ]
    derived = [
        *([e.name, repr(e.type.kind), _source_of(e.values, e.type)] for e in controller.indexes),
        *([e.name, repr(e.type.kind), _source_of(e.amounts, e.type)] for e in controller.totals),
        *(
            [repr(e.type.kind), _source_of(e.when, e.type), e.fields and e.fields.paths]
            for e in controller.narrowings
        ),
    ]
    return _short_hash([_release(), controller.name, sorted(namespaces), watched, derived])


def streams_of(controller: Declaration, namespaces: Iterable[str], salt: str) -> list[Stream]:
    return [
        replace(
            stream,
            indexes=[each for each in controller.indexes if each.type.kind == stream.kind],
            totals=[
                each
                for each in controller.totals
                if each.type.kind == stream.kind and not stream.selector
            ],
            narrowing=next((e for e in controller.narrowings if e.type.kind == stream.kind), None),
            finalizer=controller.finalizer,
        )
        for stream in _watches(controller.sources, namespaces, salt)
    ]


def _watches(sources: Sequence[Source], namespaces: Iterable[str], salt: str) -> list[Stream]:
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
        )
        for (kind, selector), members in grouped.items()
        for namespace in (scopes if kind.namespaced else [""])
    ]


def dynamic_streams(
    kind: Kind, named: DynamicWatch, primary: Kind, namespaces: Iterable[str], salt: str
) -> list[Stream]:
    source = Source(view_of(kind), Selector.of(""), "mapped", named.mapper)
    salt += named.index.name + _source_of(named.mapper, source.type)
    streams = _watches([source], namespaces, salt)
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
