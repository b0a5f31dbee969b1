"""Small parts of a container, and edits of one that the caller has copied."""

from collections.abc import Iterable, Mapping
from typing import TypeVar

from trimtab.controllers.ray.settings import RaySettings
from trimtab.kinds import (
    Container,
    ContainerPort,
    EmptyDirVolumeSource,
    EnvVar,
    PodSpec,
    ResourceRequirements,
    Volume,
)

Named = TypeVar("Named", EnvVar, ContainerPort, Volume)


def bash(settings: RaySettings, options: str = "") -> list[str]:
    return ["/bin/bash", f"-c{options}{'l' if settings.login_shell else ''}", "--"]


def fixed_size(cpu: str, memory: str) -> ResourceRequirements:
    """Both requests and limits, as a namespace with a quota demands."""
    return {"limits": {"cpu": cpu, "memory": memory}, "requests": {"cpu": cpu, "memory": memory}}


def plain(values: Mapping[str, str]) -> list[EnvVar]:
    return [{"name": name, "value": value} for name, value in values.items()]


def from_fields(paths: Mapping[str, str]) -> list[EnvVar]:
    return [
        {"name": name, "valueFrom": {"fieldRef": {"fieldPath": path}}}
        for name, path in paths.items()
    ]


def add_missing(listed: list[Named], items: Iterable[Named]) -> None:
    """Those whose name is not in the list yet."""
    taken = {each.get("name") for each in listed}
    listed.extend(each for each in items if each["name"] not in taken)


def mount_empty_dir(
    pod: PodSpec, container: Container, name: str, path: str, options: EmptyDirVolumeSource
) -> None:
    if all(each["mountPath"] != path for each in container.get("volumeMounts", [])):
        volume: Volume = {"name": name, "emptyDir": options}
        add_missing(pod.setdefault("volumes", []), [volume])
        container.setdefault("volumeMounts", []).append({"name": name, "mountPath": path})
