"""YAML and JSON that users put in a text field."""

import json
import re
from collections.abc import Iterator

import yaml

from trimtab import JSON, Fault, Invalid

MAX_CHARACTERS = 256 * 1024
MAX_ALIASED_CHARACTERS = 4 * MAX_CHARACTERS
MAX_VALUES = 50_000
MAX_DEPTH = 64

_TAG = "tag:yaml.org,2002:"
# As Kubernetes reads YAML: dates and `12:30` are text, and `1e3` is a number.
_NUMBERS = {
    "int": r"[-+]?(0b[01_]+|0x[0-9a-fA-F_]+|0[0-7_]*|[1-9][0-9_]*)$",
    "float": r"[-+]?(\.[0-9]+|[0-9][0-9_]*(\.[0-9_]*)?)([eE][-+]?[0-9]+)?$",
}


class _Loader(yaml.SafeLoader):
    yaml_implicit_resolvers = {  # noqa: RUF012
        first: [each for each in found if each[0].removeprefix(_TAG) in ("bool", "null", "merge")]
        for first, found in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }


for _type, _pattern in _NUMBERS.items():
    _Loader.add_implicit_resolver(_TAG + _type, re.compile(_pattern), list("-+.0123456789"))


def parse_mapping(text: str | None, field: str) -> JSON:
    """Raises `Invalid`, without quoting the text: it may hold credentials."""
    try:
        return _parse(text or "")
    except yaml.MarkedYAMLError as error:
        line = f" at line {error.problem_mark.line + 1}" if error.problem_mark else ""
        problem = f"is not valid YAML{line}"
    except RecursionError:
        problem = f"is nested more than {MAX_DEPTH} levels deep"
    except _Refused as error:
        problem = str(error)
    except (yaml.YAMLError, ValueError, TypeError, LookupError, AttributeError):
        problem = "holds a value that JSON cannot"
    raise Invalid([Fault(field, problem)])


def parse_amounts(text: str) -> dict[str, float] | None:
    """Ray's custom resources, a JSON object of numbers, if that is what the text is."""
    try:
        amounts = json.loads(text)
        json.dumps(amounts, allow_nan=False)
    except (ValueError, RecursionError):
        return None
    numeric = isinstance(amounts, dict) and all(type(n) in (int, float) for n in amounts.values())
    return amounts if numeric else None


def compact(value: object) -> str:
    return json.dumps(value, separators=(",", ":"), sort_keys=True)


class _Refused(Exception):
    pass


def _parse(text: str) -> JSON:
    if len(text) > MAX_CHARACTERS:
        raise _Refused(f"is longer than {MAX_CHARACTERS} characters")
    loader = _Loader(text)
    root = loader.get_node() if loader.check_node() else None
    if root is None:
        return {}
    # Before any value is built, since a few aliases can stand for billions.
    characters = 0
    for count, node in enumerate(_nodes(root, 0)):
        characters += len(node.value) if isinstance(node, yaml.ScalarNode) else 0
        if characters > MAX_ALIASED_CHARACTERS:
            raise _Refused(f"has aliases that stand for over {MAX_ALIASED_CHARACTERS} characters")
        if count > MAX_VALUES:
            raise _Refused(f"holds more than {MAX_VALUES} values")
    document = json.loads(json.dumps(loader.construct_document(root), allow_nan=False))
    if not isinstance(document, dict | None):
        raise _Refused("must be a mapping")
    return document or {}


def _nodes(node: yaml.Node, depth: int) -> Iterator[yaml.Node]:
    if depth > MAX_DEPTH:
        raise RecursionError
    yield node
    if isinstance(node, yaml.CollectionNode):
        for item in node.value:
            for child in item if isinstance(item, tuple) else [item]:
                yield from _nodes(child, depth + 1)
