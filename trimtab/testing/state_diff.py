"""What the clean runs of a test have in common, and how another run differs from that. Pure.

Times and addresses are known by their form. Whatever else is random, such as a UID or a generated
name, shows itself by differing between the clean runs. It may then be anything, so long as it is
the same wherever it was the same in those runs.
"""

import json
import re
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from itertools import product, takewhile
from typing import Any, NamedTuple

from trimtab.engine.children import INTENT
from trimtab.errors import field_path
from trimtab.kube.codec import JSON
from trimtab.spec.annotations import APPROVAL_ANNOTATION

State = Sequence[JSON]
_Path = tuple[str | int, ...]

_BOOKKEEPING = {"resourceVersion", "generation", "observedGeneration", "managedFields"}
_BOOKKEEPING |= {INTENT, APPROVAL_ANNOTATION}
_TIME = re.compile(
    r"\d{4}-?[01]\d-?[0-3]\d[T ._-][0-2]\d[:-]?[0-5]\d([:-]?[0-6]\d(\.\d+)?)?(Z|[+-]\d\d:?\d\d)?"
)
_EPOCH = re.compile(r"(?<![\w.-])(\d{10})(\d{3}){0,3}(\.\d+)?(?![\w-])")
_ADDRESS = re.compile(r"\b10(\.\d{1,3}){3}\b")
_WORDS = re.compile(r"[^\W_]+|.", re.DOTALL)
_YEAR = 366 * 86400
_ABSENT = object()
_SHOWN = 80
_SHORTEST_IDENTIFIER = 5


def is_ignored(body: JSON, ignore: Sequence[str]) -> bool:
    """By a pattern for whole objects, such as `ConfigMap/ledger-*`."""
    prefix = f"{body['kind']}/"
    return any(each.startswith(prefix) and fnmatchcase(_label(body), each) for each in ignore)


def plain(body: JSON, namespace: str, ignore: Sequence[str] = ()) -> JSON:
    """Without what cannot be expected to repeat, and with conditions in no order."""
    now, kind = time.time(), body["kind"]

    def is_time(number: float) -> bool:
        return any(abs(number / 1000**power - now) < _YEAR for power in range(4))

    def text(value: str) -> str:
        value = _ADDRESS.sub("<address>", _TIME.sub("<time>", value.replace(namespace, "<ns>")))
        return _EPOCH.sub(lambda found: "<time>" if is_time(int(found[1])) else found[0], value)

    def is_wanted(path: str) -> bool:
        return not any(fnmatchcase(p, each) for each in ignore for p in (path, f"{kind}.{path}"))

    def clean(value: object, path: str) -> Any:
        if isinstance(value, list):
            by_type = {str(e["type"]): e for e in value if isinstance(e, dict) and "type" in e}
            if len(by_type) < len(value):
                return [clean(each, path) for each in value]
            value = by_type
        if isinstance(value, dict):
            fields = ((name, f"{path}.{name}".removeprefix(".")) for name in value)
            kept = {
                text(name): clean(value[name], inner)
                for name, inner in fields
                if name not in _BOOKKEEPING and is_wanted(inner)
            }
            return {name: each for name, each in kept.items() if each not in ({}, [], None)}
        if isinstance(value, int | float) and is_time(value):
            return "<time>"
        return text(value) if isinstance(value, str) else value

    cleaned: JSON = clean(body, "")
    if kind == "Pod" and "nodeName" in cleaned.get("spec", {}) and not _chose_its_node(body):
        cleaned["spec"]["nodeName"] = "<node>"
    return cleaned


def _chose_its_node(pod: JSON) -> bool:
    """The scheduler's choice is left to chance, and its binding leaves no managed field."""
    entries = pod["metadata"].get("managedFields") or []
    return any("f:nodeName" in each.get("fieldsV1", {}).get("f:spec", {}) for each in entries)


@dataclass(frozen=True)
class _Varying:
    """Text that differs between its `prefix` and its `suffix`."""

    prefix: str
    suffix: str
    samples: tuple[str, ...]

    def part_of(self, value: object) -> str | None:
        if isinstance(value, str) and value.startswith(self.prefix) and value.endswith(self.suffix):
            return value.removeprefix(self.prefix).removesuffix(self.suffix)
        return None

    def __str__(self) -> str:
        return f"{self.prefix}*{self.suffix}"


class _Open(dict[str, Any]):
    """A mapping some of whose keys vary."""


class _Anything:
    def __str__(self) -> str:
        return "anything"


class _Sighting(NamedTuple):
    varying: _Varying
    part: str
    where: str


class Unrepeatable(ValueError):
    pass


class ExpectedState:
    def __init__(self, first: State, *others: State) -> None:
        """Raises `Unrepeatable` unless each state has as many objects of each kind."""
        groups = [[body] for body in first]
        for state in others:
            pairs, missing, extra = _paired(first, state, _distance)
            if odd := [first[index] for index in missing] + [state[index] for index in extra]:
                raise Unrepeatable(f"only one has {_label(odd[0])}")
            for index, other in pairs:
                groups[index].append(state[other])
        self._models = [_common(group) for group in groups]
        names = Counter(map(_label, self._models))
        # Twins can be paired either way round, so their parts say nothing about each other.
        self._ambiguous = {
            each.samples
            for model in self._models
            if names[_label(model)] > 1
            for _, each in _leaves(model)
            if isinstance(each, _Varying)
        }

    def differences(self, state: State) -> list[str]:
        def distance(model: JSON, body: JSON) -> tuple[bool, int]:
            found = list(_mismatches(model, body, (), []))
            return any(path == ("metadata", "name") for path, _, _ in found), len(found)

        pairs, missing, extra = _paired(self._models, state, distance)
        lines = [f"{_label(self._models[index])} is missing" for index in missing]
        lines += [f"{_label(state[index])} should not exist" for index in extra]
        first: dict[tuple[str, ...], _Sighting] = {}
        for index, other in sorted(pairs):
            label, parts = _label(state[other]), list[_Sighting]()
            for path, wanted, found in _mismatches(self._models[index], state[other], (), parts):
                lines.append(f"{label} {field_path(path)} is {_shown(found)}, not {_shown(wanted)}")
            for each in (each._replace(where=f"{label} {each.where}") for each in parts):
                earlier = first.setdefault(each.varying.samples, each)
                if earlier.part != each.part and self._is_identifier(each.varying):
                    lines.append(f"{each.where} no longer agrees with {earlier.where}")
        return lines

    def _is_identifier(self, varying: _Varying) -> bool:
        return varying.samples not in self._ambiguous and all(
            len(each) >= _SHORTEST_IDENTIFIER and not each.replace(".", "").isdigit()
            for each in varying.samples
        )


def _common(values: Sequence[Any]) -> Any:
    first = values[0]
    if all(each == first for each in values):
        return first
    if all(isinstance(each, dict) for each in values):
        shared = [name for name in first if all(name in each for each in values)]
        fields = {name: _common([each[name] for each in values]) for name in shared}
        return fields if all(len(each) == len(shared) for each in values) else _Open(fields)
    if all(isinstance(each, list) and len(each) == len(first) for each in values):
        return [_common(items) for items in zip(*values, strict=True)]
    if all(isinstance(each, str) for each in values):
        return _varying(values)
    return _Anything()


def _varying(texts: Sequence[str]) -> _Varying:
    """By whole words, since random ones may begin alike."""
    words = [_WORDS.findall(text) for text in texts]
    head = _common_start(words)
    tail = _common_start([each[len(head) :][::-1] for each in words])
    prefix, suffix = "".join(head), "".join(reversed(tail))
    parts = (text.removeprefix(prefix).removesuffix(suffix) for text in texts)
    return _Varying(prefix, suffix, tuple(parts))


def _common_start(lists: Sequence[Sequence[str]]) -> list[str]:
    columns = zip(*lists, strict=False)
    return [each[0] for each in takewhile(lambda column: len(set(column)) == 1, columns)]


def _mismatches(
    model: object, value: object, path: _Path, parts: list[_Sighting]
) -> Iterator[tuple[_Path, object, object]]:
    if isinstance(model, dict) and (isinstance(value, dict) or value is _ABSENT):
        fields = value if isinstance(value, dict) else {}
        for name in model if isinstance(model, _Open) else {**model, **fields}:
            wanted, found = model.get(name, _ABSENT), fields.get(name, _ABSENT)
            yield from _mismatches(wanted, found, (*path, name), parts)
    elif isinstance(model, list) and isinstance(value, list) and len(model) == len(value):
        for index, (wanted, found) in enumerate(zip(model, value, strict=True)):
            yield from _mismatches(wanted, found, (*path, index), parts)
    elif isinstance(model, _Varying) and (part := model.part_of(value)) is not None:
        parts.append(_Sighting(model, part, field_path(path)))
    elif model != value and not (isinstance(model, _Anything) and value is not _ABSENT):
        yield path, model, value


def _paired(
    ours: State, theirs: State, distance: Callable[[JSON, JSON], tuple[bool, int]]
) -> tuple[list[tuple[int, int]], list[int], list[int]]:
    """The nearest objects of one kind first. Also, who is left over on each side."""
    candidates = sorted(
        (distance(one, other), left, right)
        for (left, one), (right, other) in product(enumerate(ours), enumerate(theirs))
        if (one["apiVersion"], one["kind"]) == (other["apiVersion"], other["kind"])
    )
    missing, extra, pairs = set(range(len(ours))), set(range(len(theirs))), []
    for _, left, right in candidates:
        if left in missing and right in extra:
            missing.remove(left)
            extra.remove(right)
            pairs.append((left, right))
    return pairs, sorted(missing), sorted(extra)


def _distance(one: JSON, other: JSON) -> tuple[bool, int]:
    return _label(one) != _label(other), len(set(_leaves(one)) ^ set(_leaves(other)))


def _leaves(value: object, path: _Path = ()) -> Iterator[tuple[_Path, object]]:
    if not isinstance(value, dict | list):
        yield path, value
        return
    children: Iterable[tuple[Any, object]]
    children = value.items() if isinstance(value, dict) else enumerate(value)
    for step, child in children:
        yield from _leaves(child, (*path, step))


def _label(body: JSON) -> str:
    return f"{body['kind']}/{body['metadata'].get('name')}"


def _shown(value: object) -> str:
    if value is _ABSENT:
        return "absent"
    if isinstance(value, list):
        return f"a list of {len(value)}"
    if isinstance(value, _Varying | _Anything):
        return str(value)[:_SHOWN]
    text = json.dumps(value, default=str, ensure_ascii=False)
    return text if len(text) <= _SHOWN else f"{text[:_SHOWN]}..."
