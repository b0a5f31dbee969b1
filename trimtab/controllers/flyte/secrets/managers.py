"""The places where a secret may be. Each manager puts one in a pod, or says why it cannot."""

import base64
import hashlib
import os
from collections.abc import Callable

from flyteidl2.core.security_pb2 import Secret as Request

from trimtab import Pod, Reader, Secret, TrimtabError
from trimtab.controllers.flyte.encoding import shortened, to_base32
from trimtab.controllers.flyte.secrets import injection
from trimtab.controllers.flyte.settings import FlyteSettings


class Declined(TrimtabError):
    """Its text reaches the user, and so never holds a value."""


def from_globals(request: Request, pod: Pod, reader: Reader) -> None:
    """The webhook server's own variables and files."""
    if not request.group or request.mount_requirement == Request.FILE:
        raise Declined("it needs a group, and cannot mount files")
    settings = reader.settings(FlyteSettings)
    name = f"{request.group}_{request.key}".upper()
    value = os.environb.get(f"{settings.secrets.env_prefix}{name}".encode())
    try:
        if value is None:
            value = (settings.secrets.folder / request.group / request.key).read_bytes()
    except OSError:
        raise Declined("it has no such secret") from None
    _set_value(pod, settings.webhook.secret_env_var_prefix + name, value, settings)
    if request.env_var:
        _set_value(pod, request.env_var, value, settings)


def embedded(request: Request, pod: Pod, reader: Reader) -> None:
    """The Secrets that Flyte's secret service keeps. Their values are copied into the pod."""
    settings = reader.settings(FlyteSettings)
    config = settings.webhook.embedded_secret_manager_config
    value = _look_up(request.key, pod, config.k8s_config.namespace, reader)
    if request.mount_requirement != Request.FILE:
        name = request.env_var or settings.webhook.secret_env_var_prefix + request.key.upper()
        _set_value(pod, name, value, settings)
        return
    injection.add_file(pod.spec, request.key, value, config.file_mount_init_container)
    if request.env_var:
        injection.set_text(pod.spec, request.env_var, f"{injection.FOLDER}/{request.key}")


def by_reference(request: Request, pod: Pod, reader: Reader) -> None:
    """A Secret in the pod's namespace, which only the kubelet reads."""
    group, key = request.group or _md5(request.key), request.key
    if request.mount_requirement == Request.ENV_VAR:
        prefix = reader.settings(FlyteSettings).webhook.secret_env_var_prefix
        source = {"secretKeyRef": {"name": group, "key": key, "optional": True}}
        for name in filter(None, [f"{prefix}{group}_{key}".upper(), request.env_var]):
            injection.set_variable(pod.spec, {"name": name, "valueFrom": source})
        injection.set_text(pod.spec, "FLYTE_SECRETS_ENV_PREFIX", prefix)
        return
    folder = f"{injection.FOLDER}/{group.lower()}"
    name = shortened(to_base32(f"{group}_".encode()), 63)
    volume = {"name": name, "secret": {"secretName": group, "optional": True}}
    items = (
        injection.mount(pod.spec, volume, folder).setdefault("secret", {}).setdefault("items", [])
    )
    if (item := {"key": key, "path": key.lower()}) not in items:
        items.append(item)
    if request.env_var:
        injection.set_text(pod.spec, request.env_var, f"{folder}/{key.lower()}")


MANAGERS: dict[str, Callable[[Request, Pod, Reader], None]] = {
    "global": from_globals,
    "embedded": embedded,
    "k8s": by_reference,
}


def _look_up(key: str, pod: Pod, namespace: str, reader: Reader) -> bytes:
    org, domain, project = map(pod.labels.get, ("organization", "domain", "project"))
    if not (org and domain and project):
        raise Declined("the pod needs the labels organization, domain and project")
    for in_domain, in_project in ((domain, project), (domain, ""), ("", "")):
        id = f"u__org__{org}__domain__{in_domain}__project__{in_project}__key__{key}"
        secret = reader.get(Secret, _md5(id), namespace=namespace)
        if secret and id in secret.data:
            return base64.b64decode(secret.data[id])
    raise Declined("it is in neither the project, the domain nor the organization")


def _set_value(pod: Pod, name: str, value: bytes, settings: FlyteSettings) -> None:
    text = value.decode(errors="replace")
    if "\0" in text or text.encode() != value:
        raise Declined("its value is no text, so it must be mounted as a file")
    injection.set_text(pod.spec, "FLYTE_SECRETS_ENV_PREFIX", settings.webhook.secret_env_var_prefix)
    injection.set_text(pod.spec, name, text)


def _md5(text: str) -> str:
    return hashlib.md5(text.encode(), usedforsecurity=False).hexdigest()
