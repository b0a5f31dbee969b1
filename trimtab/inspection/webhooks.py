"""Whether the API server has somewhere to send admission requests. Redis knows nothing of that."""

import base64
from collections.abc import Iterator
from contextlib import suppress
from urllib.parse import urlsplit

import urllib3
from pydantic import BaseModel

from trimtab.errors import ApiError, ConfigError, KnownError
from trimtab.inspection.connections import Connections
from trimtab.kube.builtin import MutatingWebhookConfiguration, ValidatingWebhookConfiguration
from trimtab.kube.codec import JSON
from trimtab.kube.kinds import Kind
from trimtab.kube.tls import client_context, tls_problem

_SLICES = Kind("discovery.k8s.io", "v1", "EndpointSlice", "endpointslices")
_MANAGED_BY = "app.kubernetes.io/managed-by"
_OURS = (f"{_MANAGED_BY}=trimtab", f"{_MANAGED_BY}=Helm,trimtab/controller")
_KINDS = {
    "mutating": MutatingWebhookConfiguration.kind,
    "validating": ValidatingWebhookConfiguration.kind,
}
PATIENCE_SECONDS = 2


class WebhookStatus(BaseModel):
    address: str
    ok: bool
    detail: str


def webhook_servers(connections: Connections) -> list[WebhookStatus]:
    """Empty if there is no webhook, or if the user may not look."""
    if connections.api_server.ok:
        with suppress(KnownError):
            clients = {_address(client): client for client in _clients(connections)}
            return [
                _check(connections, address, client) for address, client in sorted(clients.items())
            ]
    return []


def _clients(connections: Connections) -> Iterator[JSON]:
    for adjective, kind in _KINDS.items():
        for configuration in _configurations(connections, adjective, kind):
            if configuration["metadata"]["name"].startswith(f"{connections.config.installation}-"):
                yield from (each["clientConfig"] for each in configuration.get("webhooks", []))


def _configurations(connections: Connections, adjective: str, kind: Kind) -> Iterator[JSON]:
    try:
        for selector in _OURS:
            yield from connections.api.list(kind, selector=selector)
    except ApiError:  # A watcher's account may only get ours, by name.
        for controller in connections.fleet.controllers:
            name = f"{connections.config.installation}-{controller}-{adjective}"
            with suppress(ApiError):
                yield connections.api.request("GET", kind.path("", name))


def _address(client: JSON) -> str:
    if service := client.get("service"):
        return f"Service {service['namespace']}/{service['name']}"
    return f"https://{urlsplit(client['url']).netloc}"


def _check(connections: Connections, address: str, client: JSON) -> WebhookStatus:
    if not client.get("caBundle"):
        ok, detail = False, "no webhook server has written its authority yet"
    elif service := client.get("service"):
        ready = _ready_endpoints(connections, service)
        ok, detail = ready > 0, f"{ready} ready"
    else:
        ok, detail = _ask(address, base64.b64decode(client["caBundle"]).decode(errors="replace"))
    return WebhookStatus(address=address, ok=ok, detail=detail)


def _ready_endpoints(connections: Connections, service: JSON) -> int:
    selector = f"kubernetes.io/service-name={service['name']}"
    return sum(
        endpoint.get("conditions", {}).get("ready", True)
        for each in connections.api.list(_SLICES, service["namespace"], selector)
        if each.get("ports")  # The Service also selects pods that lack its port.
        for endpoint in each.get("endpoints") or []
    )


def _ask(address: str, authority: str) -> tuple[bool, str]:
    try:
        context = client_context(authority.encode())
        with urllib3.PoolManager(ssl_context=context, retries=False) as pool:
            reply = pool.request("GET", f"{address}/version", timeout=PATIENCE_SECONDS)
    except (urllib3.exceptions.HTTPError, OSError, ValueError, TypeError) as error:
        return False, f"it {problem}" if (problem := tls_problem(error)) else "no answer from here"
    except ConfigError as error:
        return False, f"caBundle: {error}"
    return True, f"version {reply.data[:40].decode(errors='replace').strip()}"
