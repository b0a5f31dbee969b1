"""The definitions as a stub, which is all that type checkers and editors see of them."""

import keyword
from collections.abc import Iterator

from trimtab.kube import accessors
from trimtab.kube.codec import JSON
from trimtab.kube.schema import attributes_of, part_name

_HEAD = """\
# Written by `make kinds`. Do not edit.
# mypy: disable-error-code="override"

from collections.abc import Mapping
from typing import Any, TypeAlias, TypedDict

from trimtab.kube import accessors
from trimtab.kube.objects import View

Quantity: TypeAlias = str | int | float
"""
_TYPES = {"string": "str", "integer": "int", "number": "float", "boolean": "bool"}
_TYPES_BY_FORMAT = {"quantity": "Quantity", "int-or-string": "int | str"}


def stub_for(definitions: dict[str, JSON]) -> str:
    return "\n".join([_HEAD, *_Stub(definitions).blocks()])


class _Stub:
    def __init__(self, definitions: dict[str, JSON]) -> None:
        self._definitions = definitions
        self._nested_kinds: set[str] = set()

    def blocks(self) -> Iterator[str]:
        for name, definition in self._definitions.items():
            yield (self._kind if "served" in definition else self._part)(name, definition)
        for name in sorted(self._nested_kinds):
            yield self._part(name, self._definitions[name])

    def _kind(self, name: str, definition: JSON) -> str:
        base = f"accessors.{name}" if name in accessors.__all__ else "View"
        fields = definition["properties"]
        lines = [
            f'class {name}({base}, version="{definition["served"]["version"]}"):',
            "    def __init__(",
            "        self,",
            "        *,",
            *(f"        {field}: {self._type(node)} = ...," for field, node in fields.items()),
            "    ) -> None: ...",
        ]
        for attribute, (field, absent) in attributes_of(definition).items():
            returned = self._type(fields[field]) + (" | None" if absent is None else "")
            lines += "    @property", f"    def {attribute}(self) -> {returned}: ..."
        return "\n".join([*lines, ""])

    def _part(self, name: str, definition: JSON) -> str:
        name = part_name(name, definition)
        types = {field: self._type(node) for field, node in definition["properties"].items()}
        if all(field.isidentifier() and not keyword.iskeyword(field) for field in types):
            lines = [f"    {field}: {each}" for field, each in types.items()] or ["    ..."]
            return "\n".join([f"class {name}(TypedDict, total=False):", *lines, ""])
        lines = [f'    "{field}": "{each}",' for field, each in types.items()]
        return "\n".join([f'{name} = TypedDict("{name}", {{', *lines, "}, total=False)", ""])

    def _type(self, node: JSON) -> str:
        if name := node.get("$ref"):
            if "served" in self._definitions[name]:
                self._nested_kinds.add(name)
            return part_name(name, self._definitions[name])
        if "items" in node:
            return f"list[{self._type(node['items'])}]"  # A Sequence would let a bare str pass.
        if "additionalProperties" in node:
            return f"Mapping[str, {self._type(node['additionalProperties'])}]"
        by_type = _TYPES.get(node.get("type", ""), "Any")
        return _TYPES_BY_FORMAT.get(node.get("format", ""), by_type)
