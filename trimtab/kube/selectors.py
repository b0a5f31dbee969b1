"""Label selectors, written as kubectl takes them."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal, NamedTuple

from trimtab.errors import ConfigError
from trimtab.kube.codec import JSON
from trimtab.kube.names import is_label_key, is_label_value

_COMMA_OUTSIDE_SET = re.compile(r",(?![^()]*\))")
_REQUIREMENT = re.compile(
    r"(?P<absent>!)?\s*(?P<key>[^\s=!(),]+)"
    r"(?:\s*(?P<sign>==|=|!=)\s*(?P<value>\S*)|\s+(?P<word>in|notin)\s*\((?P<values>[^()]+)\))?"
)


class Requirement(NamedTuple):
    key: str
    operator: Literal["In", "NotIn", "Exists", "DoesNotExist"]
    values: tuple[str, ...] = ()

    def matches(self, labels: Mapping[str, str]) -> bool:
        found = labels.get(self.key) in self.values if self.values else self.key in labels
        return found == (self.operator in ("In", "Exists"))

    def implies(self, other: "Requirement") -> bool:
        return self == other or (self.operator == "In" and other == (self.key, "Exists", ()))

    def __str__(self) -> str:
        if self.values:
            return f"{self.key} {self.operator.lower()} ({','.join(self.values)})"
        return self.key if self.operator == "Exists" else f"!{self.key}"


@dataclass(frozen=True)
class Selector:
    """Requirements that must all hold. An empty selector matches everything, and is falsy."""

    requirements: tuple[Requirement, ...] = ()

    @staticmethod
    def of(source: str | Mapping[str, str]) -> "Selector":
        """Parse kubectl's syntax, or take labels to match exactly, whatever text they hold."""
        if isinstance(source, str):
            return _parse(source)
        return Selector(tuple(Requirement(key, "In", (source[key],)) for key in sorted(source)))

    @property
    def is_satisfiable(self) -> bool:
        """False if it asks for a label that no object can carry."""
        return all(
            is_label_key(each.key) and all(map(is_label_value, each.values))
            for each in self.requirements
        )

    def matches(self, body: JSON) -> bool:
        labels = body["metadata"].get("labels") or {}
        return all(each.matches(labels) for each in self.requirements)

    def implies(self, other: "Selector") -> bool:
        """Whether whatever this matches is sure to match `other`."""
        return all(
            any(mine.implies(theirs) for mine in self.requirements) for theirs in other.requirements
        )

    def to_json(self) -> JSON:
        expressions = [
            {"key": key, "operator": operator} | ({"values": list(values)} if values else {})
            for key, operator, values in self.requirements
        ]
        return {"matchExpressions": expressions} if expressions else {}

    def __bool__(self) -> bool:
        return bool(self.requirements)

    def __str__(self) -> str:
        return ",".join(map(str, self.requirements))


@lru_cache(maxsize=256)
def _parse(text: str) -> Selector:
    terms = _COMMA_OUTSIDE_SET.split(text) if text.strip() else []
    selector = Selector(tuple(sorted({_requirement(term.strip(), text) for term in terms})))
    if not selector.is_satisfiable:
        raise ConfigError(f"label selector {text!r} has an invalid key or value")
    return selector


def _requirement(term: str, whole: str) -> Requirement:
    match = _REQUIREMENT.fullmatch(term)
    if not match or (match["absent"] and (match["sign"] or match["word"])):
        raise ConfigError(f"label selector {whole!r}: cannot read {term!r}")
    key = match["key"]
    if match["sign"]:
        return Requirement(key, "NotIn" if match["sign"] == "!=" else "In", (match["value"],))
    if match["word"]:
        values = tuple(sorted({value.strip() for value in match["values"].split(",")}))
        return Requirement(key, "In" if match["word"] == "in" else "NotIn", values)
    return Requirement(key, "DoesNotExist" if match["absent"] else "Exists")


def labels_match(selector: str, labels: Mapping[str, str]) -> bool:
    """Whether a selector in kubectl's syntax takes these labels. Raises `ConfigError`."""
    return all(each.matches(labels) for each in Selector.of(selector).requirements)
