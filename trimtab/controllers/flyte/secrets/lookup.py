"""Finds what Flyte's secret service keeps, in Kubernetes or in a cloud."""

import base64
from collections.abc import Callable
from dataclasses import dataclass, field

from trimtab import Reader, Secret
from trimtab.controllers.flyte.secrets.names import Declined, SecretId, ids_of, md5
from trimtab.controllers.flyte.settings import FlyteSettings

Fetch = Callable[[SecretId], bytes | None]
"""`None` only if there is no such secret. Raises `Unreachable`, `PluginError` or `Declined`."""


@dataclass
class Lookup:
    """It asks for each secret once, so all pods of an attempt get the same value."""

    project: str = ""
    domain: str = ""
    _values: dict[SecretId, bytes | None] = field(default_factory=dict, repr=False)
    _for_pulls: dict[SecretId, Secret | None] = field(default_factory=dict, repr=False)

    def find(self, key: str, reader: Reader) -> tuple[SecretId, bytes]:
        for id in ids_of(key, self.project, self.domain):
            if id not in self._values:
                self._values[id] = _fetch(id, reader)
            if (value := self._values[id]) is not None:
                return id, value
        raise Declined("it is in neither the project, the domain nor the organization")

    def for_image_pulls(self, id: SecretId, reader: Reader) -> Secret | None:
        if id not in self._for_pulls:
            namespace = reader.settings(FlyteSettings).flyte_namespace
            self._for_pulls[id] = reader.get(Secret, id.for_image_pulls, namespace=namespace)
        return self._for_pulls[id]


def _fetch(id: SecretId, reader: Reader) -> bytes | None:
    settings = reader.settings(FlyteSettings)
    if settings.webhook.embedded_secret_manager_config.type != "k8s":
        return reader.client(_cloud)(id)
    secret = reader.get(Secret, md5(str(id)), namespace=settings.flyte_namespace)
    return base64.b64decode(secret.data[str(id)]) if secret and str(id) in secret.data else None


def _cloud(settings: FlyteSettings) -> Fetch:
    """Each client is in an extra of its own."""
    config = settings.webhook.embedded_secret_manager_config
    if config.type == "aws":
        from trimtab.controllers.flyte.secrets.aws import SecretsManager

        return SecretsManager(config.aws_config).fetch
    if config.type == "gcp":
        from trimtab.controllers.flyte.secrets.gcp import SecretManager

        return SecretManager(config.gcp_config).fetch
    from trimtab.controllers.flyte.secrets.azure import KeyVault

    return KeyVault(config.azure_config).fetch
