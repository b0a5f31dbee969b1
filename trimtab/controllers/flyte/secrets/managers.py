"""The places where a secret may be. Each manager puts one in a pod, or says why it cannot."""

import base64
import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from flyteidl2.core.security_pb2 import Secret as Request

from trimtab import Reader, Secret
from trimtab.controllers.flyte.encoding import shortened, to_base32
from trimtab.controllers.flyte.secrets import injection, sidecars
from trimtab.controllers.flyte.secrets.lookup import Lookup
from trimtab.controllers.flyte.secrets.names import Declined, md5
from trimtab.controllers.flyte.settings import FlyteSettings
from trimtab.controllers.flyte.settings.secrets import Webhook
from trimtab.kinds import EnvVarSource, KeyToPath, PodSpec, Volume

MAX_SECRETS = 100
_NAME = re.compile(r"(?!\.\.|\.$)[-._a-zA-Z0-9]{1,253}")
"""As the keys of a Secret. Groups and keys become steps of paths."""
_FILES = "files"
READING_NOTHING = ("k8s", "aws", "gcp", "azure", "vault")
"""The managers that leave the reading to the pod or its kubelet, with their own rights."""


@dataclass
class Delivery:
    """A pod's spec gets only references. The values gather here, for the Secret of that name."""

    spec: PodSpec
    annotations: dict[str, str]
    reader: Reader
    lookup: Lookup = field(default_factory=Lookup)
    secret_name: str = ""
    values: dict[str, bytes] = field(default_factory=dict, repr=False)
    for_pulls: list[Secret] = field(default_factory=list, repr=False)
    """Each is a Secret of its own, as the kubelet goes by its type."""

    @property
    def settings(self) -> FlyteSettings:
        return self.reader.settings(FlyteSettings)

    @property
    def config(self) -> Webhook:
        return self.settings.webhook

    def as_variable(self, name: str, value: bytes) -> None:
        text = value.decode(errors="replace")
        if "\0" in text or text.encode() != value:
            raise Declined("its value is no text, so it must be mounted as a file")
        prefix = self.config.secret_env_var_prefix
        injection.set_text(self.spec, "FLYTE_SECRETS_ENV_PREFIX", prefix)
        source = self._keep(f"variable-{md5(name)}", value)
        injection.set_variable(self.spec, {"name": name, "valueFrom": source})

    def as_file(self, name: str, value: bytes) -> None:
        line = b"%s=%s\n" % (name.encode(), base64.b64encode(value))
        source = self._keep(_FILES, self.values.get(_FILES, b"") + line)
        config = self.config.embedded_secret_manager_config
        injection.add_unpacker(self.spec, source, config.file_mount_init_container)

    def as_pull_secret(self, key: str, original: Secret) -> None:
        name, type = pull_name(self.secret_name, key), original.to_json().get("type", "Opaque")
        self.for_pulls.append(Secret(metadata={"name": name}, type=type, data=original.data))
        references = self.spec.setdefault("imagePullSecrets", [])
        if {"name": name} not in references:
            references.append({"name": name})

    def _keep(self, key: str, value: bytes) -> EnvVarSource:
        self.values[key] = value
        return {"secretKeyRef": {"name": self.secret_name, "key": key}}


def pull_name(secret_name: str, key: str) -> str:
    return f"{secret_name}-{md5(key)[:12]}"


def inject(requests: Sequence[Request], managers: Sequence[str], delivery: Delivery) -> None:
    """Each by the first manager that can. Raises `Declined`."""
    if len(requests) > MAX_SECRETS:
        raise Declined(f"a pod may ask for at most {MAX_SECRETS} secrets")
    for request in requests:
        if refusals := _try_each(request, managers, delivery):
            name = "/".join(filter(None, [request.group, request.key]))[:600]
            summary = f"none of the secret managers injected secret [{name}]"
            raise Declined(f"{summary}: {'; '.join(refusals)}")


def _try_each(request: Request, managers: Sequence[str], delivery: Delivery) -> list[str]:
    """Returns why not, if it fails."""
    refusals = []
    for name in dict.fromkeys(managers):
        try:
            _MANAGERS[name](request, delivery)
        except Declined as refusal:
            refusals.append(f"{name}: {refusal}")
        else:
            return []
    return refusals


def _check_names(request: Request) -> None:
    if not (_NAME.fullmatch(request.key) and _NAME.fullmatch(request.group or "-")):
        raise Declined("its key and group may hold only letters, digits, '-', '_' and single dots")


def from_globals(request: Request, delivery: Delivery) -> None:
    """The worker's own variables and files."""
    _check_names(request)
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
    """The secrets that Flyte's secret service keeps."""
    _check_names(request)
    id, value = delivery.lookup.find(request.key, delivery.reader)
    if request.mount_requirement != Request.FILE:
        name = request.env_var or delivery.config.secret_env_var_prefix + request.key.upper()
        delivery.as_variable(name, value)
    else:
        delivery.as_file(request.key, value)
        if request.env_var:
            injection.set_text(delivery.spec, request.env_var, f"{injection.FOLDER}/{request.key}")
    may_pull = delivery.config.embedded_secret_manager_config.image_pull_secrets.enabled
    if may_pull and (original := delivery.lookup.for_image_pulls(id, delivery.reader)):
        delivery.as_pull_secret(request.key, original)


def by_reference(request: Request, delivery: Delivery) -> None:
    """A Secret in the pod's namespace, which only the kubelet reads."""
    _check_names(request)
    group, key = request.group or md5(request.key), request.key
    if request.mount_requirement == Request.ENV_VAR:
        prefix = delivery.config.secret_env_var_prefix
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


def by_vaults_agent(request: Request, delivery: Delivery) -> None:
    """The pod's own annotations win. It could have them without asking us for anything."""
    added = sidecars.from_vault(request, delivery.spec, delivery.config.vault_secret_manager)
    delivery.annotations.update(added | delivery.annotations)


_MANAGERS: dict[str, Callable[[Request, Delivery], None]] = {
    "global": from_globals,
    "embedded": embedded,
    "k8s": by_reference,
    "aws": lambda request, to: sidecars.from_aws(request, to.spec, to.config.aws_secret_manager),
    "gcp": lambda request, to: sidecars.from_gcp(request, to.spec, to.config.gcp_secret_manager),
    "azure": lambda request, to: sidecars.from_azure(
        request, to.spec, to.config.azure_secret_manager
    ),
    "vault": by_vaults_agent,
}
