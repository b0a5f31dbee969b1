"""The embedded manager's secrets in Google's Secret Manager."""

import base64
import threading
from functools import partial
from typing import Any

import google.auth
from google.auth.exceptions import GoogleAuthError
from google.auth.transport.requests import Request

from trimtab import JSON
from trimtab.controllers.flyte.secrets import replies
from trimtab.controllers.flyte.secrets.names import Declined, SecretId
from trimtab.controllers.flyte.settings.secrets import GcpConfig

_TITLE = "GCP Secret Manager"
_SCOPE = "https://www.googleapis.com/auth/cloud-platform"


class SecretManager:
    def __init__(self, config: GcpConfig) -> None:
        self._secrets = f"{config.endpoint}/v1/projects/{config.project}/secrets"
        self._service, self._lock = replies.RestService(_TITLE, _value_in), threading.Lock()
        self._transport = partial(Request(), timeout=replies.PATIENCE_SECONDS)
        self._credentials: Any = None

    def fetch(self, id: SecretId) -> bytes | None:
        name = str(id)
        if "." in name or len(name) > 255:
            raise Declined(f"a name in {_TITLE} has no dots, and at most 255 characters")
        url = f"{self._secrets}/{name}/versions/latest:access"
        return self._service.get(name, url, self._authorization(url))

    def _authorization(self, url: str) -> dict[str, str]:
        headers: dict[str, str] = {}
        try:
            with self._lock:
                self._credentials = self._credentials or google.auth.default([_SCOPE])[0]
            self._credentials.before_request(self._transport, "GET", url, headers)
        except GoogleAuthError as error:
            raise replies.without_credentials(_TITLE, error) from None
        return headers


def _value_in(version: JSON) -> bytes:
    return base64.b64decode(version["payload"].get("data", ""), validate=True)
