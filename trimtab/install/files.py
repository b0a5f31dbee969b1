"""The settings in effect here, and any loaded files, as the pods will find them."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import yaml
from pydantic import Secret, SecretBytes, SecretStr

from trimtab.config.registry import is_path
from trimtab.config.schema import Config, host_and_port
from trimtab.config.setup import Setup
from trimtab.errors import ConfigError, field_path
from trimtab.install.layout import Component, Layout
from trimtab.install.remotes import paths_in_pods
from trimtab.kube.codec import JSON
from trimtab.kube.merge_patch import merged

FOLDER = "/etc/trimtab"
MAX_BYTES = 200_000
"""`kubectl apply` copies a ConfigMap into an annotation, and those hold 256 KiB."""
_FROM_SECRETS = ("redis_url", "redis_password", "redis_ca_file", "sentinel_password")


def ports_of(config: Config) -> dict[str, int]:
    """Probes are always on in a pod, and metrics unless they were switched off."""
    ports = {
        "health": host_and_port(config.health.address or ":8081")[1],
        "webhook": config.webhook.port,
        "flower": host_and_port(config.flower.address or ":5555")[1],
    }
    if config.metrics.address or "address" not in config.metrics.model_fields_set:
        ports["metrics"] = host_and_port(config.metrics.address or ":8080")[1]
    return ports


def left_out(config: Config) -> list[str]:
    """Settings that were given here, but that pods take from Secrets."""
    given = [name for name in _FROM_SECRETS if name in config.model_fields_set]
    return given + (["flower.password"] if config.flower.password else [])


def config_name(setup: Setup, component: Component) -> str:
    has_all = len(component.controllers) == len(setup.controllers)
    return "config.yaml" if has_all else f"{component.name}.yaml"


def files_of(setup: Setup, layout: Layout, components: Sequence[Component]) -> dict[str, str]:
    files = {config_name(setup, each): _config_file(setup.config, each) for each in components}
    for path in map(Path, filter(is_path, layout.load)):
        if path.name in files or not re.fullmatch(r"[\w.-]+", path.name, re.ASCII):
            raise ConfigError(f"--load {path}: needs a name of its own, in ASCII without spaces")
        try:
            files[path.name] = path.read_text(encoding="utf-8-sig")
        except UnicodeDecodeError:
            raise ConfigError(f"--load {path}: must be in UTF-8") from None
    if sum(len(text.encode()) for text in files.values()) > MAX_BYTES:
        raise ConfigError("settings and loaded files exceed 200 kB; put the code in the image")
    return files


def _config_file(config: Config, component: Component) -> str:
    given = config.model_dump(mode="json", exclude_unset=True, exclude=set(_FROM_SECRETS))
    listeners = {name: {"address": f":{port}"} for name, port in ports_of(config).items()}
    given = merged(given, listeners | {"webhook": {"host": ""}})
    given["flower"].pop("password", None)

    def sections(mode: str) -> JSON:
        return {
            each.name: each.settings.model_dump(mode=mode, exclude_unset=True, by_alias=True)
            for each in component.roots
        }

    for steps in _secrets_in(given | {"controllers": sections("python")}):
        raise ConfigError(
            f"{field_path(steps)}: manifests hold no credentials; leave it out, and have the "
            "pods read it from a Secret"
        )
    controllers = sections("json")
    for each in component.roots:
        for key, path in paths_in_pods(each).items():
            controllers[each.name][key] = controllers[each.name].get(key, {}) | path
    return yaml.safe_dump(given | {"controllers": controllers})


def _secrets_in(value: object, *steps: int | str) -> Iterator[Sequence[int | str]]:
    if isinstance(value, dict | list | tuple):
        for step, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _secrets_in(item, *steps, step)
    elif isinstance(value, Secret | SecretStr | SecretBytes) or re.search(
        r"://[^/\s]*:[^/\s]*@", str(value)
    ):
        yield steps
