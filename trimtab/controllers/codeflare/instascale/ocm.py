"""The few calls that we make to OpenShift Cluster Manager."""

import base64
import json
from collections.abc import Iterator, Mapping
from http import HTTPStatus
from typing import Any
from urllib.parse import urlencode

from trimtab import JSON, Context, NoAnswer, Secret, TrimtabError, http_call
from trimtab.controllers.codeflare.settings import OCM_TOKEN_KEY, CodeFlareSettings

REQUEST_SECONDS = 10
PAGE_SIZE = 100
MAX_PAGES = 100
_BEARER = "ocm-bearer"


class OcmError(TrimtabError):
    """`status` is 0 if OCM did not answer."""

    def __init__(self, message: str, status: int = 0) -> None:
        super().__init__(message)
        self.status = status


class Ocm:
    def __init__(self, ctx: Context) -> None:
        self._ctx = ctx
        self._settings = ctx.settings(CodeFlareSettings)
        self._bearer: str | None = ctx.shared(_BEARER)

    def call(self, method: str, path: str, body: JSON | None = None, **query: object) -> JSON:
        url = self._settings.instascale.ocm_url + path + (f"?{urlencode(query)}" if query else "")
        data = json.dumps(body) if body else ""

        def send(bearer: str) -> tuple[int, JSON]:
            headers = {"Authorization": f"Bearer {bearer}", "Content-Type": "application/json"}
            return self._exchange(method, url, headers, data)

        status, reply = send(self._bearer or self._log_in())
        if status == HTTPStatus.UNAUTHORIZED:
            status, reply = send(self._log_in())
        if status >= HTTPStatus.MULTIPLE_CHOICES:
            reason = str(reply.get("reason", "no reason given"))[:500]
            raise OcmError(f"OCM answered {method} {path} with {status}: {reason}", status)
        return reply

    def items(self, path: str) -> Iterator[JSON]:
        """A page may be shorter than was asked for, so only `total` or an empty one is the end."""
        seen = 0
        for page in range(1, MAX_PAGES + 1):
            reply = self.call("GET", path, page=page, size=PAGE_SIZE)
            items, total = reply.get("items") or [], reply.get("total")
            # Taking a strange reply for "there are none" would leave pools running unseen.
            if not (isinstance(total, int) and isinstance(items, list)):
                raise OcmError(f"OCM's reply to GET {path} is not a list")
            yield from items
            seen += len(items)
            if not items or seen >= total:
                return
        raise OcmError(f"OCM's reply to GET {path} has more than {MAX_PAGES} pages")

    def _log_in(self) -> str:
        form = {
            "grant_type": "refresh_token",
            "client_id": "cloud-services",
            "refresh_token": self._offline_token(),
        }
        headers = {"Content-Type": "application/x-www-form-urlencoded"}
        url = self._settings.instascale.ocm_token_url
        status, reply = self._exchange("POST", url, headers, urlencode(form))
        bearer, lifetime = reply.get("access_token"), reply.get("expires_in")
        if status != HTTPStatus.OK or not isinstance(bearer, str) or not bearer.isprintable():
            # Without the reply, which might quote the token.
            secret = self._settings.ocm_secret
            raise OcmError(f"the token in Secret {secret} was not accepted: HTTP {status}")
        if isinstance(lifetime, int) and lifetime > 1:
            self._ctx.share(_BEARER, bearer, seconds=min(lifetime / 2, 3600))
        self._bearer = bearer
        return bearer

    def _offline_token(self) -> str:
        key = self._settings.ocm_secret
        secret = self._ctx.get(Secret, key.name, namespace=key.namespace) if key else None
        if not (secret and secret.data.get(OCM_TOKEN_KEY)):
            raise OcmError(f"Secret {key} has no key {OCM_TOKEN_KEY}")
        return base64.b64decode(secret.data[OCM_TOKEN_KEY]).decode(errors="replace").strip()

    def _exchange(
        self, method: str, url: str, headers: Mapping[str, str], data: str
    ) -> tuple[int, JSON]:
        try:
            status, text = http_call(
                method, url, headers=headers, body=data.encode(), seconds=REQUEST_SECONDS
            )
        except NoAnswer as error:
            raise OcmError(f"no answer to {method} {url}: {error}") from None
        return status, _as_object(text)


def _as_object(text: bytes) -> JSON:
    try:
        reply: Any = json.loads(text)
    except (ValueError, RecursionError):
        return {}
    return reply if isinstance(reply, dict) else {}
