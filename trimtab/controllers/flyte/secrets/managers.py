"""The places where a secret may be. Each manager puts one in a pod, or says why it cannot."""

import base64
import hashlib
import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from flyteidl2.core.security_pb2 import Secret as Request

from trimtab import Reader, Secret, TrimtabError
from trimtab.controllers.flyte.encoding import shortened, to_base32
from trimtab.controllers.flyte.secrets import injection
from trimtab.controllers.flyte.settings import FlyteSettings
from trimtab.kinds import EnvVarSource, KeyToPath, PodSpec, Volume

MAX_SECRETS = 100
_NAME = re.compile(r"(?!\.\.|\.$)[-._a-zA-Z0-9]{1,253}")
"""As the keys of a Secret. Groups and keys become steps of paths."""
_FILES = "files"


class Declined(TrimtabError):
    """Its text reaches the user, and so never holds a value."""


@dataclass
class Delivery:
    """A pod's spec gets only references. The values gather here, for the Secret of that name."""

    spec: PodSpec
    reader: Reader
    scope: tuple[str, str] = ("", "")
    """The project and the domain."""
    secret_name: str = ""
    values: dict[str, bytes] = field(default_factory=dict)

    @property
    def settings(self) -> FlyteSettings:
        return self.reader.settings(FlyteSettings)

    def as_variable(self, name: str, value: bytes) -> None:
        text = value.decode(errors="replace")
        if "\0" in text or text.encode() != value:
            raise Declined("its value is no text, so it must be mounted as a file")
        prefix = self.settings.webhook.secret_env_var_prefix
        injection.set_text(self.spec, "FLYTE_SECRETS_ENV_PREFIX", prefix)
        source = self._keep(f"variable-{_md5(name)}", value)
        injection.set_variable(self.spec, {"name": name, "valueFrom": source})

    def as_file(self, name: str, value: bytes) -> None:
        line = b"%s=%s\n" % (name.encode(), base64.b64encode(value))
        source = self._keep(_FILES, self.values.get(_FILES, b"") + line)
        config = self.settings.webhook.embedded_secret_manager_config
        injection.add_unpacker(self.spec, source, config.file_mount_init_container)

    def _keep(self, key: str, value: bytes) -> EnvVarSource:
        self.values[key] = value
        return {"secretKeyRef": {"name": self.secret_name, "key": key}}


def inject(requests: Sequence[Request], managers: Sequence[str], delivery: Delivery) -> None:
    """Each by the first manager that can. Raises `Declined`."""
    if len(requests) > MAX_SECRETS:
        raise Declined(f"a pod may ask for at most {MAX_SECRETS} secrets")
    for request in requests:
        if refusals := _try_each(request, managers, delivery):
            name = "/".join(filter(None, [request.group, request.key]))
            summary = f"none of the secret managers injected secret [{name}]"
            raise Declined(f"{summary}: {'; '.join(refusals)}")


def _try_each(request: Request, managers: Sequence[str], delivery: Delivery) -> list[str]:
    """Returns why not, if it fails."""
    if not (_NAME.fullmatch(request.key) and _NAME.fullmatch(request.group or "-")):
        return ["its key and group may hold only letters, digits, '-', '_' and single dots"]
    refusals = []
    for name in dict.fromkeys(managers):
        try:
            _MANAGERS[name](request, delivery)
        except Declined as refusal:
            refusals.append(f"{name}: {refusal}")
        else:
            return []
    return refusals


def from_globals(request: Request, delivery: Delivery) -> None:
    """The worker's own variables and files."""
    if not request.group or request.mount_requirement == Request.FILE:
        raise Declined("it needs a group, and cannot mount files")
    settings = delivery.settings
    name = f"{request.group}_{request.key}".upper()
    value = os.environb.get(f"{settings.secrets.env_prefix}{name}".encode())
    try:
        if value is None:
            value = (settings.secrets.folder / request.group / request.key).read_bytes()
    except OSError:
        raise Declined("it has no such secret") from None
    delivery.as_variable(settings.webhook.secret_env_var_prefix + name, value)
    if request.env_var:
        delivery.as_variable(request.env_var, value)


def embedded(request: Request, delivery: Delivery) -> None:
    """The Secrets that Flyte's secret service keeps."""
    settings = delivery.settings
    value = _look_up(request.key, delivery)
    if request.mount_requirement != Request.FILE:
        name = request.env_var or settings.webhook.secret_env_var_prefix + request.key.upper()
        delivery.as_variable(name, value)
        return
    delivery.as_file(request.key, value)
    if request.env_var:
        injection.set_text(delivery.spec, request.env_var, f"{injection.FOLDER}/{request.key}")


def by_reference(request: Request, delivery: Delivery) -> None:
    """A Secret in the pod's namespace, which only the kubelet reads."""
    group, key = request.group or _md5(request.key), request.key
    if request.mount_requirement == Request.ENV_VAR:
        prefix = delivery.settings.webhook.secret_env_var_prefix
        source: EnvVarSource = {"secretKeyRef": {"name": group, "key": key, "optional": True}}
        for name in filter(None, [f"{prefix}{group}_{key}".upper(), request.env_var]):
            injection.set_variable(delivery.spec, {"name": name, "valueFrom": source})
        injection.set_text(delivery.spec, "FLYTE_SECRETS_ENV_PREFIX", prefix)
        return
    folder = f"{injection.FOLDER}/{group.lower()}"
    name = shortened(to_base32(f"{group}_".encode()), 63)
    volume: Volume = {"name": name, "secret": {"secretName": group, "optional": True}}
    items = (
        injection.mount(delivery.spec, volume, folder)
        .setdefault("secret", {})
        .setdefault("items", [])
    )
    if (item := KeyToPath(key=key, path=key.lower())) not in items:
        items.append(item)
    if request.env_var:
        injection.set_text(delivery.spec, request.env_var, f"{folder}/{key.lower()}")


_MANAGERS: dict[str, Callable[[Request, Delivery], None]] = {
    "global": from_globals,
    "embedded": embedded,
    "k8s": by_reference,
}


def _look_up(key: str, delivery: Delivery) -> bytes:
    project, domain = delivery.scope
    for in_domain, in_project in ((domain, project), (domain, ""), ("", "")):
        id = f"u__org__flyte__domain__{in_domain}__project__{in_project}__key__{key}"
        secret = delivery.reader.get(Secret, _md5(id), namespace=delivery.settings.flyte_namespace)
        if secret and id in secret.data:
            return base64.b64decode(secret.data[id])
    raise Declined("it is in neither the project, the domain nor the organization")


def _md5(text: str) -> str:
    return hashlib.md5(text.encode(), usedforsecurity=False).hexdigest()
