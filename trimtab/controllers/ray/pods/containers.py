"""Small edits of a container's JSON, which the caller has copied."""

from collections.abc import Iterable, Mapping

from trimtab import JSON
from trimtab.controllers.ray.settings import RaySettings


def bash(settings: RaySettings, options: str = "") -> list[str]:
    return ["/bin/bash", f"-c{options}{'l' if settings.login_shell else ''}", "--"]


def fixed_size(cpu: str, memory: str) -> JSON:
    """Both requests and limits, as a namespace with a quota demands."""
    return {side: {"cpu": cpu, "memory": memory} for side in ("limits", "requests")}


def plain(values: Mapping[str, str]) -> list[JSON]:
    return [{"name": name, "value": value} for name, value in values.items()]


def from_fields(paths: Mapping[str, str]) -> list[JSON]:
    return [
        {"name": name, "valueFrom": {"fieldRef": {"fieldPath": path}}}
        for name, path in paths.items()
    ]


def extend(parent: JSON, field: str, items: Iterable[JSON]) -> None:
    if added := list(items):
        parent[field] = [*parent.get(field, []), *added]


def add_missing(parent: JSON, field: str, items: Iterable[JSON]) -> None:
    """Those whose name is not in the list yet."""
    taken = {each.get("name") for each in parent.get(field, [])}
    extend(parent, field, (each for each in items if each["name"] not in taken))


def mount_empty_dir(pod: JSON, container: JSON, name: str, path: str, options: JSON) -> None:
    if all(each["mountPath"] != path for each in container.get("volumeMounts", [])):
        add_missing(pod, "volumes", [{"name": name, "emptyDir": options}])
        extend(container, "volumeMounts", [{"name": name, "mountPath": path}])
