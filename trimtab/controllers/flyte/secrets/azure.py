"""The embedded manager's secrets in Azure Key Vault."""

import base64
import json
from urllib.parse import urlsplit

from azure.core.exceptions import AzureError
from azure.identity import DefaultAzureCredential

from trimtab import JSON
from trimtab.controllers.flyte.secrets import replies
from trimtab.controllers.flyte.secrets.names import SecretId
from trimtab.controllers.flyte.settings.secrets import AzureConfig

_TITLE = "Azure Key Vault"


class KeyVault:
    def __init__(self, config: AzureConfig) -> None:
        self._uri, self._service = str(config.vault_uri), replies.RestService(_TITLE, _value_in)
        # Each of Azure's clouds has its own audience: the domain that its vaults share.
        self._scope = f"https://{str(urlsplit(self._uri).hostname).partition('.')[2]}/.default"
        patience = replies.PATIENCE_SECONDS
        self._credential = DefaultAzureCredential(
            connection_timeout=patience, read_timeout=patience, retry_total=1
        )

    def fetch(self, id: SecretId) -> bytes | None:
        name = id.in_key_vault
        try:
            token = self._credential.get_token(self._scope).token
        except (AzureError, OSError) as error:
            raise replies.without_credentials(_TITLE, error) from None
        url = f"{self._uri}/secrets/{name}?api-version=7.4"
        return self._service.get(name, url, {"Authorization": f"Bearer {token}"})


def _value_in(secret: JSON) -> bytes:
    """A vault holds only text, so Flyte wraps each value in JSON that says what it is."""
    wrapped = json.loads(secret["value"])
    if wrapped.get("type") == "BINARY":
        return base64.b64decode(wrapped["value"], validate=True)
    return str.encode(wrapped["value"])
