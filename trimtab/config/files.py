"""Read a config file, and say what is wrong with it in one line."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

import yaml
from pydantic import BaseModel, ValidationError

from trimtab.errors import ConfigError, explain, field_path
from trimtab.kube.codec import JSON

ModelT = TypeVar("ModelT", bound=BaseModel)

MAX_BYTES = 1 << 20
MAX_VALUES = 10_000


class _Loader(yaml.SafeLoader):
    """Refuses what YAML would otherwise resolve in silence: a key given twice."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> JSON:  # type: ignore[override]
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode) and key.value in seen:
                raise yaml.MarkedYAMLError(None, None, f"{key.value} is set twice", key.start_mark)
            seen.add(str(key.value))
        return {str(key): value for key, value in super().construct_mapping(node, deep).items()}


def read_document(path: Path) -> JSON:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise ConfigError(f"{path}: {error.strerror}") from None
    return parse_document(data, path)


def parse_document(data: bytes, path: Path | str) -> JSON:
    if len(data) > MAX_BYTES:
        raise ConfigError(f"{path}: larger than 1 MiB")
    try:
        documents = [each for each in yaml.load_all(data, _Loader) if each is not None]
    except yaml.MarkedYAMLError as error:
        line = f"line {error.problem_mark.line + 1}: " if error.problem_mark else ""
        raise ConfigError(f"{path}: {line}{error.problem}") from None
    except (yaml.YAMLError, ValueError):
        raise ConfigError(f"{path}: not YAML in UTF-8 or UTF-16") from None
    except RecursionError:
        raise ConfigError(f"{path}: nested too deeply") from None
    if len(documents) > 1 or not all(isinstance(each, dict) for each in documents):
        raise ConfigError(f"{path}: must hold one mapping of keys to values")
    return _without_blanks(documents[0], path) if documents else {}


def _without_blanks(document: JSON, path: Path | str) -> JSON:
    """A key with nothing after it is a key not given. Also bounds what aliases expand to."""
    budget = iter(range(MAX_VALUES))

    def clean(value: object) -> object:
        if next(budget, None) is None:
            raise ConfigError(f"{path}: holds more than {MAX_VALUES} values")
        if isinstance(value, dict):
            return {key: clean(item) for key, item in value.items() if item is not None}
        return [clean(item) for item in value] if isinstance(value, list) else value

    try:
        return {key: clean(item) for key, item in document.items() if item is not None}
    except RecursionError:
        raise ConfigError(f"{path}: nested too deeply") from None


def checked(
    model: type[ModelT], values: JSON, locate: Callable[[Sequence[int | str]], str]
) -> ModelT:
    """`values` as a model. `locate` names the flag, variable or key that a field came from."""
    try:
        return model(**values)
    except ValidationError as error:
        problems = (f"{locate(each['loc'])}: {explain(model, each)}" for each in error.errors())
        raise ConfigError("; ".join(problems)) from None


def in_file(path: Path | None, *prefix: str) -> Callable[[Sequence[int | str]], str]:
    return lambda steps: (f"{path}: " if path else "") + field_path([*prefix, *steps])
