"""A replaced operator's configuration, where that operator keeps it in a ConfigMap."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from http import HTTPStatus
from pathlib import Path
from typing import Any

import yaml

from trimtab.config.files import parse_document
from trimtab.engine.controller import Controller
from trimtab.engine.settings import ConfigMapSettings
from trimtab.errors import AlreadyExists, ApiError, ConfigError
from trimtab.kube.builtin import ConfigMap, Secret
from trimtab.kube.client import Api
from trimtab.kube.codec import JSON
from trimtab.kube.names import is_dns_label
from trimtab.kube.startup import create_with_namespace, patiently


def name_in_flag(path: Path | None, controllers: Sequence[Controller[Any]]) -> str | None:
    """For such an operator alone, `--config` may name its ConfigMap in place of a file."""
    takes_one = [issubclass(each.settings, ConfigMapSettings) for each in controllers] == [True]
    if not (path and takes_one) or path.exists():
        return None
    is_bare = path.absolute().parent == Path.cwd() and is_dns_label(path.name)
    return path.name if is_bare else None


def document_for(settings: ConfigMapSettings, api: Api) -> JSON:
    where = f"ConfigMap {settings.config_map_key}"
    data = patiently(lambda: _found_or_made(settings, api)).get("data") or {}
    if len(data) != 1:
        raise ConfigError(f"{where}: must hold exactly one key, not {len(data)}")
    ((key, text),) = data.items()
    return parse_document(text.encode(), f"{where}: {key}")


def require_secrets(settings: ConfigMapSettings, api: Api) -> None:
    def check() -> None:
        for name, key in settings.required_secrets():
            with _left_to_workers():
                if not ((api.get(Secret.kind, name) or {}).get("data") or {}).get(key):
                    raise ConfigError(f"Secret {name}: must exist, and have the key {key}")

    patiently(check)


def _found_or_made(settings: ConfigMapSettings, api: Api) -> JSON:
    key = settings.config_map_key
    if found := api.get(ConfigMap.kind, key):
        return found
    data = {"config.yaml": yaml.safe_dump(settings.first_document, sort_keys=False)}
    first = ConfigMap(metadata={"namespace": key.namespace, "name": key.name}, data=data).to_json()
    with _left_to_workers(), suppress(AlreadyExists):
        create_with_namespace(api, ConfigMap.kind, first)
    return api.get(ConfigMap.kind, key) or first


@contextmanager
def _left_to_workers() -> Iterator[None]:
    """In a deployment, the other roles may neither create ConfigMaps nor read Secrets."""
    try:
        yield
    except ApiError as error:
        if error.status != HTTPStatus.FORBIDDEN:
            raise
