"""What a new CRD would do to the objects that are stored under the old one."""

import dataclasses
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from trimtab.errors import ApiError
from trimtab.kube.client import Api
from trimtab.kube.codec import JSON
from trimtab.kube.fields import value_at
from trimtab.kube.kinds import Key, Kind
from trimtab.kube.structural.crds import (
    converts,
    root_of,
    storage_version,
    stored_versions,
    versions_of,
)
from trimtab.kube.structural.managers import managed_versions
from trimtab.kube.structural.narrowing import Narrowing, narrowings
from trimtab.kube.structural.validation import DROPPED, Violation, violations

MAX_EXAMPLES = 3
MAX_UNDECLARED = 20
"""Tenants name the fields of an open object, and must not bury the others under theirs."""
MAX_NAME = 63
_DELETING = "to start again, delete the CRD, and with it every object"


@dataclasses.dataclass
class Loss:
    problem: str
    field: str = ""
    count: int = 0
    examples: list[str] = dataclasses.field(default_factory=list)
    can_be_allowed: bool = True
    """Otherwise the API server itself refuses the change."""

    def add(self, body: JSON) -> None:
        self.count += 1
        if self.count <= MAX_EXAMPLES:
            self.examples.append(str(Key.of(body)).removeprefix("/"))

    def __str__(self) -> str:
        more = self.count - len(self.examples)
        objects = ", ".join(self.examples) + (f" and {more:,} more" if more else "")
        return f"{self.field} {self.problem}".strip() + (f": {objects}" if objects else "")


class _Comparison(NamedTuple):
    version: str
    """The one to read the objects in."""
    old: JSON
    new: JSON
    suffix: str
    narrowed: Sequence[Narrowing]


class Change:
    """Each version is compared with its own former schema. Only `losses` makes requests."""

    def __init__(self, live: JSON, wanted: JSON) -> None:
        self._old, self._new = live, wanted
        self._stored = stored_versions(live)
        self._comparisons = list(self._compare())

    def unchecked(self) -> list[str]:
        """The fields whose new rules only the API server can judge."""
        narrowed = (each for comparison in self._comparisons for each in comparison.narrowed)
        return sorted({e.field or "the object" for e in narrowed if e.how == "unchecked"})

    def losses(self, api: Api) -> list[Loss]:
        if impossible := list(self._impossible()):
            return impossible
        found: list[Loss] = []
        try:
            found += self._unconverted(api)
            found += self._unappliable(api)
            for each in self._comparisons:
                if any(e.how not in ("unchecked", "undeclared") for e in each.narrowed):
                    found += _losses_among(self._objects(api, each.version), each)
        except ApiError as error:
            # A conversion's message may quote the object.
            found.append(Loss(f"its objects could not be listed ({error.summary})"))
        return found

    def _impossible(self) -> Iterator[Loss]:
        for what, path in (("scope", "spec.scope"), ("kind", "spec.names.kind")):
            if (old := value_at(self._old, path)) != (new := value_at(self._new, path)):
                problem = f"its {what} cannot change from {old} to {new}; {_DELETING}"
                yield Loss(problem, can_be_allowed=False)
        for name in (each for each in self._stored if each not in versions_of(self._new)):
            problem = (
                f"{name} would be removed, but is in status.storedVersions. Keep it beside the "
                f"new version until `trimtab migrate` has run; {_DELETING}"
            )
            yield Loss(problem, can_be_allowed=False)

    def _compare(self) -> Iterator[_Comparison]:
        old, new = versions_of(self._old), versions_of(self._new)
        # Once there is a conversion, a version that stores nothing no longer shows the same data.
        is_remade = converts(self._new) and not converts(self._old)
        pairs = [
            (name, name)
            for name in old
            if name in new and (name in self._stored or (old[name]["served"] and not is_remade))
        ]
        if storage_version(self._old) != storage_version(self._new) and not converts(self._new):
            pairs.append((storage_version(self._old), storage_version(self._new)))
        for source, target in pairs:
            before, after = root_of(old[source]), root_of(new[target])
            suffix = f" in {target}" if len(new) > 1 else ""
            yield _Comparison(source, before, after, suffix, list(narrowings(before, after)))

    def _unconverted(self, api: Api) -> Iterator[Loss]:
        former = [each for each in self._stored if each != storage_version(self._new)]
        if former and converts(self._old) and not converts(self._new):
            loss = Loss(
                f"nothing would convert what may be stored as {', '.join(former)}; "
                "run `trimtab migrate` first"
            )
            for body in self._objects(api, storage_version(self._old)):
                loss.add(body)
            yield from [loss] if loss.count else []

    def _unappliable(self, api: Api) -> Iterator[Loss]:
        if removed := versions_of(self._old).keys() - versions_of(self._new).keys():
            loss = Loss(
                f"names {', '.join(sorted(removed))}, without which every server-side apply "
                "would fail; run `trimtab migrate` with this release first",
                "metadata.managedFields",
            )
            for body in self._objects(api, storage_version(self._old)):
                if managed_versions(body) & removed:
                    loss.add(body)
            yield from [loss] if loss.count else []

    def _objects(self, api: Api, version: str) -> Iterator[JSON]:
        spec = self._old["spec"]
        names, is_namespaced = spec["names"], spec["scope"] == "Namespaced"
        kind = Kind(spec["group"], version, names["kind"], names["plural"], is_namespaced)
        return (body for page in api.pages(kind) for body in page.items)


def _losses_among(bodies: Iterator[JSON], comparison: _Comparison) -> list[Loss]:
    declared = {each.field for each in comparison.narrowed}
    undeclared: set[str] = set()
    found: dict[tuple[str, str], Loss] = {}

    def name_of(violation: Violation) -> str:
        if violation.problem != DROPPED or violation.field in declared:
            return violation.field
        key = str(violation.steps[-1])
        if len(undeclared) < MAX_UNDECLARED and len(key) <= MAX_NAME:
            undeclared.add(violation.field)
        is_named = violation.field in undeclared
        return violation.field if is_named else f"{violation.field.removesuffix(key)}*"

    for body in bodies:
        for field, problem in {(name_of(e), e.problem) for e in _new_violations(body, comparison)}:
            found.setdefault((field, problem), Loss(problem + comparison.suffix, field)).add(body)
    return [found[each] for each in sorted(found)]


def _new_violations(body: JSON, comparison: _Comparison) -> list[Violation]:
    """A field that is invalid already is none the worse, unless it is dropped."""
    found = list(violations(body, comparison.new))
    known = {each.steps for each in violations(body, comparison.old)} if found else set()
    return [each for each in found if each.problem == DROPPED or each.steps not in known]
