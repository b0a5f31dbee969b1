"""A replaced operator's configuration, where that operator keeps it in a ConfigMap.

Nothing else in the core knows of `ConfigMapSettings`.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from http import HTTPStatus
from pathlib import Path

import yaml

from trimtab.config.files import parse_document
from trimtab.config.upstream import Source
from trimtab.errors import AlreadyExists, ApiError, ConfigError
from trimtab.kube.builtin import ConfigMap, Secret
from trimtab.kube.client import Api
from trimtab.kube.codec import JSON
from trimtab.kube.names import is_dns_label
from trimtab.kube.startup import create_with_namespace, patiently
from trimtab.sdk.config_map_settings import ConfigMapSettings
from trimtab.spec.controller import ControllerSpec
from trimtab.spec.declarations import Declaration
from trimtab.spec.permissions import Permission


def named_by_flag(path: Path | None, controllers: Sequence[Declaration]) -> JSON:
    """For such an operator alone, `--config` may name its ConfigMap. Gives that as our file."""
    takes_one = [issubclass(each.settings, ConfigMapSettings) for each in controllers] == [True]
    if not (path and takes_one) or path.exists():
        return {}
    is_bare = path.absolute().parent == Path.cwd() and is_dns_label(path.name)
    return {"controllers": {controllers[0].name: {"config_map": path.name}}} if is_bare else {}


def is_configured_by_one(spec: ControllerSpec) -> bool:
    return isinstance(spec.settings, ConfigMapSettings)


def documents(roots: Iterable[ControllerSpec], api: Api) -> dict[str, Source]:
    """By controller. Waits for the API server, and creates a ConfigMap that is absent."""
    return {name: _document(each, api) for name, each in _settings(roots) if each.config_map}


def permissions(spec: ControllerSpec, *, is_worker: bool) -> Iterator[Permission]:
    """What a role needs in order to call `documents` and `require_secrets`."""
    for _, settings in _settings([spec]):
        namespace, name = settings.config_map_key
        if name:
            yield Permission(ConfigMap, "get", names=[name], namespace=namespace)
        if name and is_worker:
            yield Permission(ConfigMap, "create", namespace=namespace)
        for secret, _ in settings.required_secrets() if is_worker else ():
            yield Permission(Secret, "get", names=[secret.name], namespace=secret.namespace)


def require_secrets(roots: Sequence[ControllerSpec], api: Api) -> None:
    def check() -> None:
        for _, settings in _settings(roots):
            for name, key in settings.required_secrets():
                with _left_to_workers():
                    if not ((api.get(Secret.kind, name) or {}).get("data") or {}).get(key):
                        raise ConfigError(f"Secret {name}: must exist, and have the key {key}")

    patiently(check)


def _settings(specs: Iterable[ControllerSpec]) -> list[tuple[str, ConfigMapSettings]]:
    return [(e.name, e.settings) for e in specs if isinstance(e.settings, ConfigMapSettings)]


def _document(settings: ConfigMapSettings, api: Api) -> Source:
    where = f"ConfigMap {settings.config_map_key}"
    data = patiently(lambda: _found_or_made(settings, api)).get("data") or {}
    if len(data) != 1:
        raise ConfigError(f"{where}: must hold exactly one key, not {len(data)}")
    ((key, text),) = data.items()
    return where, parse_document(text.encode(), f"{where}: {key}")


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
