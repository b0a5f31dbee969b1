"""Just enough of a Kubernetes client for the executor."""

import http.client
import json
import os
import ssl
import time
from pathlib import Path
from typing import Self
from urllib.parse import quote

from .keys import JSON
from .manifests import compact

SERVICE_ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")
TIMEOUT_SECONDS = 30
ATTEMPTS = 5


class Refused(Exception):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


class Api:
    def __init__(self, host: str, port: int, tls: ssl.SSLContext, token: str) -> None:
        self._connection = http.client.HTTPSConnection(
            host, port, context=tls, timeout=TIMEOUT_SECONDS
        )
        self._headers = {
            "Authorization": f"Bearer {token}",
            "Content-Type": "application/json",
            "User-Agent": "trimtab/eno-executor",
        }

    @classmethod
    def in_cluster(cls) -> Self:
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        tls.load_verify_locations(cadata=(SERVICE_ACCOUNT / "ca.crt").read_text())
        host, port = os.environ["KUBERNETES_SERVICE_HOST"], os.environ["KUBERNETES_SERVICE_PORT"]
        return cls(host, int(port), tls, (SERVICE_ACCOUNT / "token").read_text().strip())

    def get(self, path: str) -> JSON | None:
        try:
            return self.request("GET", path)
        except Refused as error:
            if error.status == 404:
                return None
            raise

    def resource(self, api_version: str, kind: str) -> JSON | None:
        """Discovery's entry for a kind."""
        served = (self.get(path_of(api_version)) or {}).get("resources") or []
        return next((e for e in served if e["kind"] == kind and "/" not in e["name"]), None)

    def get_any(self, api_version: str, kind: str, namespace: str, name: str) -> JSON | None:
        resource = self.resource(api_version, kind)
        if resource is None or (resource["namespaced"] and not namespace):
            return None
        scope = namespace if resource["namespaced"] else ""
        return self.get(path_of(api_version, scope, resource["name"], name))

    def request(self, method: str, path: str, body: JSON | None = None) -> JSON:
        data = None if body is None else compact(body).encode()
        for attempt in range(1, ATTEMPTS + 1):
            self._connection.request(method, path, data, self._headers)
            response = self._connection.getresponse()
            reply = response.read()
            if response.status != 429 or attempt == ATTEMPTS:
                break
            time.sleep(attempt)
        if response.status >= 300:
            raise Refused(response.status, _message(reply) or f"HTTP {response.status} for {path}")
        return dict(json.loads(reply))

    def hang_up(self) -> None:
        """The next request connects afresh, since an idle connection may have been dropped."""
        self._connection.close()


def path_of(api_version: str, namespace: str = "", *rest: str) -> str:
    group, _, version = api_version.rpartition("/")
    root = ["apis", group, version] if group else ["api", version]
    segments = [*root, *(("namespaces", namespace) if namespace else ()), *rest]
    # The server decodes before it routes, so quoting alone would not keep these in one segment.
    if any(each in ("", ".", "..") or "/" in each for each in segments):
        raise Refused(400, f"{'/'.join(segments)} cannot name an object")
    return "/" + "/".join(quote(each, safe="") for each in segments)


def _message(reply: bytes) -> str:
    try:
        return str(json.loads(reply)["message"])
    except (ValueError, LookupError, TypeError):
        return ""
