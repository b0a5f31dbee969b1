"""Reads YAML within limits, since a few aliases can stand for billions of values."""

from collections.abc import Iterable
from typing import Any

import yaml

from trimtab.errors import ConfigError

MAX_DEPTH = 100
MAX_CHARACTERS = 64 << 20


class _Loader(getattr(yaml, "CSafeLoader", yaml.SafeLoader)):  # type: ignore[misc]
    """Kubernetes takes dates, and the `=` of an operator's enum, for text."""


for _tag in ("timestamp", "value"):
    _Loader.add_constructor(f"tag:yaml.org,2002:{_tag}", _Loader.construct_yaml_str)


def load_documents(data: bytes, max_values: int, loader: type[Any] = _Loader) -> list[Any]:
    """Raises `ConfigError`, which quotes no line: one may hold a credential."""
    try:
        _check_size(yaml.parse(data, loader), max_values)
        return list(yaml.load_all(data, loader))
    except yaml.MarkedYAMLError as error:
        line = f"line {error.problem_mark.line + 1}: " if error.problem_mark else ""
        raise ConfigError(f"{line}{error.problem}") from None
    except yaml.YAMLError:
        raise ConfigError("not YAML in UTF-8 or UTF-16") from None
    except (ValueError, LookupError, AttributeError):
        raise ConfigError("a value does not fit its type, such as !!int or !!bool") from None


def _check_size(events: Iterable[yaml.Event], max_values: int) -> None:
    """As if every alias were written out, in keys and merges too, and before anything is built."""
    values = characters = 0
    anchored: dict[str | None, tuple[int, int]] = {}
    unclosed: list[tuple[str | None, int, int]] = []
    for event in events:
        if isinstance(event, yaml.ScalarEvent):
            anchored[event.anchor] = 1, len(event.value)
            values, characters = values + 1, characters + len(event.value)
        elif isinstance(event, yaml.AliasEvent):
            if any(event.anchor == anchor for anchor, _, _ in unclosed):
                raise ConfigError("an alias is inside its own anchor")
            more_values, more_characters = anchored.get(event.anchor, (0, 0))
            values, characters = values + more_values, characters + more_characters
        elif isinstance(event, yaml.CollectionStartEvent):
            unclosed.append((event.anchor, values, characters))
            values += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, values_before, characters_before = unclosed.pop()
            anchored[anchor] = values - values_before, characters - characters_before
        if len(unclosed) > MAX_DEPTH:
            raise ConfigError(f"nested more than {MAX_DEPTH} levels deep")
        if values > max_values:
            raise ConfigError(f"holds more than {max_values:,} keys and values")
        if characters > MAX_CHARACTERS:
            raise ConfigError(f"its aliases stand for more than {MAX_CHARACTERS >> 20} MiB of text")
