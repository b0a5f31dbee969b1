"""Small parts of a container, and edits of one that the caller has copied."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import TypeVar

from trimtab.controllers.ray.models import templates
from trimtab.controllers.ray.models.cluster import AutoscalerOptions
from trimtab.controllers.ray.settings import RaySettings
from trimtab.kinds import (
    Container,
    ContainerPort,
    EmptyDirVolumeSource,
    EnvVar,
    PodSpec,
    ResourceRequirements,
    Volume,
    VolumeMount,
)

Named = TypeVar("Named", EnvVar, ContainerPort, Volume, VolumeMount)
Written = templates.Container | AutoscalerOptions
"""A container as a spec gives it."""

_LOGS = "/tmp/ray"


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


def mount(pod: PodSpec, container: Container, volume: Volume, at: VolumeMount) -> None:
    """Unless the container has something at that path."""
    if _mounted_at(container, at["mountPath"]) is None:
        add_missing(pod.setdefault("volumes", []), [volume])
        container.setdefault("volumeMounts", []).append(at)


def mount_empty_dir(
    pod: PodSpec, container: Container, name: str, path: str, options: EmptyDirVolumeSource
) -> None:
    mount(pod, container, {"name": name, "emptyDir": options}, {"name": name, "mountPath": path})


def share_logs(pod: PodSpec, sidecar: Container) -> None:
    """Through whichever volume holds the Ray container's logs."""
    ray = pod["containers"][0]
    mount_empty_dir(pod, ray, "ray-logs", _LOGS, {})
    if _mounted_at(sidecar, _LOGS) is None and (logs := _mounted_at(ray, _LOGS)):
        sidecar.setdefault("volumeMounts", []).append(logs.copy())


def taken_by_user(container: Written, variables: Collection[str], at: VolumeMount) -> Iterator[str]:
    """The fields that clash with these variables, or with this mount."""
    yield from (f"env.{each.name}" for each in container.env if each.name in variables)
    for each in container.volume_mounts:
        if each.name == at["name"] or each.mount_path == at["mountPath"]:
            yield f"volumeMounts.{each.name}"


def _mounted_at(container: Container, path: str) -> VolumeMount | None:
    return next((m for m in container.get("volumeMounts", []) if m["mountPath"] == path), None)
