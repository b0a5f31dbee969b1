"""Where one schema holds less than another."""

import math
from collections.abc import Iterator
from typing import Literal, NamedTuple

from trimtab.kube.codec import JSON
from trimtab.kube.structural import nodes
from trimtab.kube.structural.nodes import ANYTHING, LIST_KEYS, LIST_TYPE, RULES, below

_MISSING = "is missing"
_FORMATS_OF_ANY_VALUE = (None, "int64", "float", "double", "password")


class Narrowing(NamedTuple):
    field: str
    how: Literal["dropped", "closed", "stricter", "undeclared", "unchecked"]
    """`closed` no longer keeps unknown fields. An `undeclared` field is kept only as an unknown
    one, which is how a rename looks. Only the API server can judge an `unchecked` one."""
    misfit: str = ""
    """Why two versions that differ so need a conversion, if they do."""


def narrowings(old: JSON, new: JSON, path: str = "") -> Iterator[Narrowing]:
    """There are none if `new` accepts every value that `old` does, and declares its fields."""
    if new in (old, ANYTHING):
        return
    if not nodes.types_of(old) <= nodes.types_of(new):
        misfit = f"is of type {nodes.type_of(new)}, not {nodes.type_of(old)},"
        yield Narrowing(path, "stricter", misfit)
    elif _is_stricter(old, new):
        yield Narrowing(path, "stricter")
    if _has_new_rules(old, new):
        yield Narrowing(path, "unchecked")
    shared = nodes.types_of(old) & nodes.types_of(new)
    if "array" in shared:
        yield from narrowings(nodes.items_of(old), nodes.items_of(new), f"{path}[]")
    if "object" in shared:
        yield from _in_fields(old, new, path)


def _in_fields(old: JSON, new: JSON, path: str) -> Iterator[Narrowing]:
    known, declared = old.get("properties", {}), new.get("properties", {})
    for name in known | declared:
        before, after = nodes.field_of(old, name), nodes.field_of(new, name)
        if after is None:
            yield Narrowing(below(path, name), "dropped", _MISSING)
        elif declared and after is ANYTHING and before is not ANYTHING:
            yield Narrowing(below(path, name), "undeclared", _MISSING)
        elif before is not None:
            for each in narrowings(before, after, below(path, name)):
                yield each if name in known else each._replace(misfit="")
    before, after = nodes.others_of(old), nodes.others_of(new)
    if before is not None and after is not None:
        yield from narrowings(before, after, below(path, "*"))
    elif before is not None:
        yield Narrowing(below(path, "*"), "closed" if before is ANYTHING else "dropped", _MISSING)


def _is_stricter(old: JSON, new: JSON) -> bool:
    def is_new(keyword: str) -> bool:
        return bool(new.get(keyword)) and new[keyword] != old.get(keyword)

    return (
        not nodes.required_of(new) <= nodes.required_of(old)
        or bool(old.get("nullable") and not new.get("nullable"))
        or ("enum" in new and not ("enum" in old and all(e in new["enum"] for e in old["enum"])))
        or any(map(is_new, ("pattern", "multipleOf", LIST_KEYS)))
        or (is_new("format") and new["format"] in nodes.FORMATS)
        or (is_new(LIST_TYPE) and new[LIST_TYPE] != "atomic")
        or any(
            _bound(new, low, -1) < _bound(old, low, -1)
            or _bound(new, high, 1) < _bound(old, high, 1)
            for low, high in nodes.BOUNDS.values()
        )
    )


def _bound(schema: JSON, keyword: str, sign: int) -> tuple[float, bool]:
    """The greater, the more it allows."""
    is_exclusive = schema.get(f"exclusive{keyword.title()}")
    return (sign * schema[keyword] if keyword in schema else math.inf), not is_exclusive


def _has_new_rules(old: JSON, new: JSON) -> bool:
    known = [each["rule"] for each in old.get(RULES, [])]
    return (
        any(each["rule"] not in known for each in new.get(RULES, []))
        or any(new.get(e) not in (None, old.get(e)) for e in ("allOf", "anyOf", "oneOf", "not"))
        or new.get("format") not in (old.get("format"), *nodes.FORMATS, *_FORMATS_OF_ANY_VALUE)
    )
