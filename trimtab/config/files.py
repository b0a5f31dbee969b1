"""Read a config file, and say what is wrong with it in one line."""

import glob
from collections.abc import Callable, Sequence
from functools import reduce
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, ValidationError

from trimtab.errors import ConfigError, explain, field_path
from trimtab.kube.codec import JSON
from trimtab.kube.merge_patch import merged
from trimtab.kube.yaml_reader import load_documents

ModelT = TypeVar("ModelT", bound=BaseModel)

MAX_BYTES = 1 << 20
MAX_VALUES = 20_000


class _Loader(yaml.SafeLoader):
    """Refuses what YAML would otherwise resolve in silence: a key given twice."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> JSON:  # type: ignore[override]
        seen = set()
        for key, _ in node.value if isinstance(node, yaml.MappingNode) else ():
            if not isinstance(key, yaml.ScalarNode):
                raise yaml.MarkedYAMLError(None, None, "a key must be text", key.start_mark)
            if key.value in seen:
                raise yaml.MarkedYAMLError(None, None, f"{key.value} is set twice", key.start_mark)
            seen.add(key.value)
        return {str(key): value for key, value in super().construct_mapping(node, deep).items()}


def files_named(path: Path) -> list[Path]:
    """The file itself, or else those that match it as a pattern, in the order of their names."""
    matches = [] if path.exists() else sorted(glob.glob(str(path)))  # noqa: PTH207
    return [each for each in map(Path, matches) if each.is_file()] or [path]


def read_document(path: Path) -> JSON:
    """Of several files, the later win. Their maps are merged, and their lists replaced."""
    return reduce(merged, map(_read_file, files_named(path)))


def _read_file(path: Path) -> JSON:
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
        documents = [each for each in load_documents(data, MAX_VALUES, _Loader) if each is not None]
    except ConfigError as error:
        raise ConfigError(f"{path}: {error}") from None
    if len(documents) > 1 or not all(isinstance(each, dict) for each in documents):
        raise ConfigError(f"{path}: must hold one mapping of keys to values")
    document: JSON = _without_blanks(documents[0]) if documents else {}
    return document


def _without_blanks(value: Any) -> Any:
    """A key with nothing after it is a key not given."""
    if isinstance(value, dict):
        return {key: _without_blanks(item) for key, item in value.items() if item is not None}
    return [_without_blanks(item) for item in value] if isinstance(value, list) else value


def checked(
    model: type[ModelT],
    values: JSON,
    locate: Callable[[Sequence[int | str]], str],
    context: object = None,
) -> ModelT:
    """`values` as a model. `locate` names the flag, variable or key that a field came from."""
    try:
        return model.model_validate(values, context=context)
    except ValidationError as error:
        problems = (f"{locate(each['loc'])}: {explain(model, each)}" for each in error.errors())
        raise ConfigError("; ".join(problems)) from None


def in_file(path: Path | None, *prefix: str) -> Callable[[Sequence[int | str]], str]:
    return lambda steps: (f"{path}: " if path else "") + field_path([*prefix, *steps])
