"""Changes to a pod's spec, in place, that reach every one of its containers."""

import re
from typing import TypeVar

from trimtab import as_json
from trimtab.controllers.flyte.settings.secrets import InitContainer
from trimtab.kinds import Container, EnvVar, EnvVarSource, PodSpec, Volume

Named = TypeVar("Named", Container, EnvVar, Volume)

FOLDER = "/etc/flyte/secrets"
VOLUME = "embedded-secret-vol"
"""All managers that write files share it, since only one volume can be mounted at `FOLDER`."""
_PACKED = "SECRETS"
_UNPACK = (
    f'printf %s "${_PACKED}" | while IFS= read -r line; do'
    f' printf %s "${{line#*=}}" | base64 -d > "{FOLDER}/${{line%%=*}}" || exit; done'
)


def set_text(spec: PodSpec, name: str, text: str) -> None:
    """Unescaped, Kubernetes would expand a `$(NAME)` in the text and halve a `$$`."""
    set_variable(spec, {"name": name, "value": re.sub(r"\$(?=[$(])", "$$", text)})


def set_variable(spec: PodSpec, variable: EnvVar) -> None:
    """It goes first, so that others may refer to it."""
    for container in _containers(spec):
        others = (each for each in container.get("env", []) if each["name"] != variable["name"])
        container["env"] = [variable, *others]


def mount(spec: PodSpec, volume: Volume, path: str) -> Volume:
    """Returns the pod's volume of that name, which may have been there before."""
    for container in _containers(spec):
        mounts = container.setdefault("volumeMounts", [])
        if all(each["name"] != volume["name"] for each in mounts):
            mounts.append({"name": volume["name"], "mountPath": path, "readOnly": True})
    name_folder(spec)
    return _named(spec.setdefault("volumes", []), volume)


def name_folder(spec: PodSpec) -> None:
    """Tells Flyte's SDK where the files are."""
    set_text(spec, "FLYTE_SECRETS_DEFAULT_DIR", FOLDER)
    set_text(spec, "FLYTE_SECRETS_FILE_PREFIX", "")


def add_writer(spec: PodSpec, writer: Container) -> Container:
    """An init container, ahead of the task's own, that writes files to `VOLUME`, in memory.

    Returns the pod's container of that name, which may have been there before.
    """
    writer = _named(spec.setdefault("initContainers", []), writer)
    mount(spec, {"name": VOLUME, "emptyDir": {"medium": "Memory"}}, FOLDER)
    return writer


def add_unpacker(spec: PodSpec, files: EnvVarSource, settings: InitContainer) -> None:
    """`files` is the source of a variable that has a line `name=base64` for each."""
    unpacker: Container = {
        "name": settings.container_name,
        "image": settings.image,
        "command": ["sh", "-c", _UNPACK],
        "resources": as_json(settings.resources),
        "volumeMounts": [{"name": VOLUME, "mountPath": FOLDER}],
    }
    variables = add_writer(spec, unpacker).setdefault("env", [])
    _named(variables, EnvVar(name=_PACKED, valueFrom=files))


def _containers(spec: PodSpec) -> list[Container]:
    return [*spec.get("initContainers", []), *spec.get("containers", [])]


def _named(items: list[Named], new: Named) -> Named:
    """The item with the new one's name, which is put in first if there is none."""
    found = next((each for each in items if each["name"] == new["name"]), None)
    if found is None:
        items.insert(0, new)
    return found or new
