"""Where one schema holds less than another. Pure."""

import math
from collections.abc import Iterator
from typing import Literal, NamedTuple

from trimtab.install.crds import schemas
from trimtab.install.crds.schemas import ANYTHING, LIST_KEYS, LIST_TYPE, below
from trimtab.kube.codec import JSON

_RULES = "x-kubernetes-validations"
_FORMATS_OF_ANY_VALUE = (None, "int64", "float", "double", "password")


class Narrowing(NamedTuple):
    field: str
    how: Literal["dropped", "closed", "stricter", "unchecked"]
    """`closed` no longer keeps unknown fields. Only the API server can judge an `unchecked` one."""


def narrowings(old: JSON, new: JSON, path: str = "") -> Iterator[Narrowing]:
    """There are none if `new` keeps and accepts every value that `old` does."""
    if new in (old, ANYTHING):
        return
    if _is_stricter(old, new):
        yield Narrowing(path, "stricter")
    if _has_new_rules(old, new):
        yield Narrowing(path, "unchecked")
    shared = schemas.types_of(old) & schemas.types_of(new)
    if "array" in shared:
        yield from narrowings(schemas.items_of(old), schemas.items_of(new), f"{path}[]")
    if "object" in shared:
        yield from _in_fields(old, new, path)


def _in_fields(old: JSON, new: JSON, path: str) -> Iterator[Narrowing]:
    for name in old.get("properties", {}) | new.get("properties", {}):
        before, after = schemas.field_of(old, name), schemas.field_of(new, name)
        if after is None:
            yield Narrowing(below(path, name), "dropped")
        elif before is not None:
            yield from narrowings(before, after, below(path, name))
    before, after = schemas.others_of(old), schemas.others_of(new)
    if before is not None and after is not None:
        yield from narrowings(before, after, below(path, "*"))
    elif before is not None:
        yield Narrowing(below(path, "*"), "closed" if before is ANYTHING else "dropped")


def _is_stricter(old: JSON, new: JSON) -> bool:
    def is_new(keyword: str) -> bool:
        return bool(new.get(keyword)) and new[keyword] != old.get(keyword)

    return (
        not schemas.types_of(old) <= schemas.types_of(new)
        or not schemas.required_of(new) <= schemas.required_of(old)
        or bool(old.get("nullable") and not new.get("nullable"))
        or ("enum" in new and not ("enum" in old and all(e in new["enum"] for e in old["enum"])))
        or any(map(is_new, ("pattern", "multipleOf", LIST_KEYS)))
        or (is_new("format") and new["format"] in schemas.FORMATS)
        or (is_new(LIST_TYPE) and new[LIST_TYPE] != "atomic")
        or any(
            _bound(new, low, -1) < _bound(old, low, -1)
            or _bound(new, high, 1) < _bound(old, high, 1)
            for low, high in schemas.BOUNDS.values()
        )
    )


def _bound(schema: JSON, keyword: str, sign: int) -> tuple[float, bool]:
    """The greater, the more it allows."""
    is_exclusive = schema.get(f"exclusive{keyword.title()}")
    return (sign * schema[keyword] if keyword in schema else math.inf), not is_exclusive


def _has_new_rules(old: JSON, new: JSON) -> bool:
    known = [each["rule"] for each in old.get(_RULES, [])]
    return (
        any(each["rule"] not in known for each in new.get(_RULES, []))
        or any(new.get(e) not in (None, old.get(e)) for e in ("allOf", "anyOf", "oneOf", "not"))
        or new.get("format") not in (old.get("format"), *schemas.FORMATS, *_FORMATS_OF_ANY_VALUE)
    )
