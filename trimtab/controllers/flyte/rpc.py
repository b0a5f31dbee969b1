"""Clients of Flyte's services, one of each in a process."""

from connectrpc.code import Code
from connectrpc.errors import ConnectError
from flyteidl2.cacheservice.v2.cacheservice_connect import CacheServiceClientSync
from flyteidl2.workflow.events_proxy_service_connect import EventsProxyServiceClientSync
from pyqwest import HTTPVersion, SyncClient, SyncHTTPTransport

from trimtab import JSON
from trimtab.controllers.flyte.settings import FlyteSettings

_MAX_REPLY_BYTES = 16 << 20


def events_service(settings: FlyteSettings) -> EventsProxyServiceClientSync:
    url = settings.executor.events_service_url
    return EventsProxyServiceClientSync(url, timeout_ms=30_000, **client_options())


def cache_service(settings: FlyteSettings) -> CacheServiceClientSync:
    url = settings.executor.cache_service_url
    return CacheServiceClientSync(url, timeout_ms=10_000, **client_options())


def client_options(version: HTTPVersion | None = None) -> JSON:
    """The transport traces each call, if the process traces at all."""
    transport = SyncHTTPTransport(
        http_version=version, connect_timeout=5, tls_include_system_certs=True, use_system_dns=True
    )
    return {
        "http_client": SyncClient(transport),
        "send_compression": None,
        "read_max_bytes": _MAX_REPLY_BYTES,
    }


def is_outage(error: ConnectError) -> bool:
    return error.code in (Code.UNAVAILABLE, Code.DEADLINE_EXCEEDED)


def described(error: ConnectError) -> str:
    return f"{error.code.value}: {error.message}"
