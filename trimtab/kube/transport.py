"""Credentials and connections, both from the `kubernetes` package."""

import os
import threading
import time
from collections import Counter
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import urlsplit

import urllib3
import yaml

from trimtab.errors import ApiError, ConfigError
from trimtab.kube.exchange import Connections, Reply
from trimtab.tracing import inner_span

Answer = TypeVar("Answer", Reply, urllib3.BaseHTTPResponse)

CONNECT_SECONDS = 5.0
POOL_SIZE = 64
# The package never rereads a kubeconfig's token file or renews an exec plugin's certificate.
RELOAD_SECONDS = 600.0
NO_ANSWER = "<error>"
"""In place of a status code, as client-go has it."""


class Transport:
    """Sends requests once, with a timeout. Build it after a fork, and share it between threads."""

    def __init__(self, kubeconfig: str | None = None) -> None:
        self._kubeconfig = kubeconfig or os.environ.get("KUBECONFIG")
        self._lock = threading.Lock()
        self._requests: Counter[tuple[str, str]] = Counter()
        self._load()

    def _load(self) -> None:
        from kubernetes.client.rest import RESTClientObject

        configuration = _configuration(self._kubeconfig)
        configuration.retries = False
        configuration.keep_alive = True
        configuration.connection_pool_maxsize = POOL_SIZE
        manager = RESTClientObject(configuration).pool_manager
        self.host: str = configuration.host.rstrip("/")
        proxied = isinstance(manager, urllib3.ProxyManager)
        self._pool = manager if proxied else manager.connection_from_url(self.host)
        self._prefix = self.host if proxied else urlsplit(self.host).path
        self.authority = urlsplit(self.host).netloc.rpartition("@")[2]
        self.description = f"the cluster at {self.authority}"
        """Names the cluster, for prompts."""
        self._connections = None if proxied else Connections(self._pool, self.authority, POOL_SIZE)
        self._configuration = configuration
        self._loaded_at = time.monotonic()

    def reload(self, *, if_older_than: float) -> None:
        with self._lock:
            if time.monotonic() - self._loaded_at < if_older_than:
                return
            self._loaded_at = time.monotonic()
            try:
                self._load()
            except ConfigError as error:
                raise ApiError(str(error), 401) from None

    def send(
        self,
        method: str,
        target: str,
        headers: Mapping[str, str],
        body: bytes | None,
        timeout: float,
    ) -> Reply:
        def attempt(headers: Mapping[str, str]) -> Reply:
            if self._connections is None:
                response = self._open(method, target, headers, body, timeout)
                names = {name.lower(): value for name, value in response.headers.items()}
                return Reply(response.status, names, response.data)
            patience = min(timeout, CONNECT_SECONDS), timeout
            path = self._prefix + target
            return self._connections.exchange(method, path, headers, body or b"", *patience)

        return self._observed(method, target, headers, attempt)

    def stream(
        self,
        target: str,
        headers: Mapping[str, str],
        timeout: float,
        method: str = "GET",
        body: bytes | None = None,
    ) -> urllib3.BaseHTTPResponse:
        """A request whose reply is left to be read."""
        return self._observed(
            method, target, headers, lambda sent: self._open(method, target, sent, body, timeout)
        )

    def _open(
        self,
        method: str,
        target: str,
        headers: Mapping[str, str],
        body: bytes | None,
        timeout: float,
    ) -> urllib3.BaseHTTPResponse:
        response: urllib3.BaseHTTPResponse = self._pool.urlopen(
            method,
            self._prefix + target,
            body=body,
            headers=headers,
            timeout=urllib3.Timeout(connect=min(timeout, CONNECT_SECONDS), read=timeout),
            retries=False,
            redirect=False,
            preload_content=False,
        )
        return response

    def _observed(
        self,
        method: str,
        target: str,
        headers: Mapping[str, str],
        attempt: Callable[[Mapping[str, str]], Answer],
    ) -> Answer:
        """Adds credentials, and traces and counts the request."""
        self.reload(if_older_than=RELOAD_SECONDS)
        with self._lock:
            token = self._configuration.auth_settings().get("BearerToken", {}).get("value") or ""
        attributes = {"http.request.method": method, "url.path": target.partition("?")[0]}
        with inner_span(method, "CLIENT", attributes) as span:
            added = {"Authorization": token.strip(), "traceparent": span.traceparent}
            try:
                answer = attempt(
                    {**headers, **{name: text for name, text in added.items() if text}}
                )
            except (urllib3.exceptions.HTTPError, OSError) as error:
                self._count(NO_ANSWER, method)
                span.conclude({}, failure="no answer")
                raise self.failure(error) from None
            code = answer.status
            self._count(str(code), method)
            failure = str(code) if code >= 400 else ""
            span.conclude({"http.response.status_code": code}, failure=failure)
        return answer

    def requests(self) -> Counter[tuple[str, str]]:
        """How many have been sent, by status code and method."""
        with self._lock:
            return self._requests.copy()

    def _count(self, code: str, method: str) -> None:
        with self._lock:
            self._requests[code, method] += 1

    def failure(self, error: Exception) -> ApiError:
        if "CERTIFICATE_VERIFY_FAILED" in str(error):
            problem = "has a certificate that the kubeconfig's authority did not sign"
            return ApiError(f"the API server at {self.host} {problem}", 401)
        cause = error.__cause__ or error
        return ApiError(f"the API server at {self.host} is unreachable: {cause}")


def default_namespace() -> str:
    """The one that kubectl would use."""
    from kubernetes import config

    in_pod = Path("/var/run/secrets/kubernetes.io/serviceaccount/namespace")
    try:
        _, current = config.list_kube_config_contexts(os.environ.get("KUBECONFIG"))
        return str(current["context"].get("namespace") or "default")
    except Exception:  # Whatever is wrong with the file is reported when it is used.
        return in_pod.read_text().strip() if in_pod.is_file() else "default"


def _configuration(kubeconfig: str | None) -> Any:
    from kubernetes import client, config

    configuration = client.Configuration()
    in_cluster = not kubeconfig and "KUBERNETES_SERVICE_HOST" in os.environ
    source = kubeconfig or str(Path("~/.kube/config").expanduser())
    if not in_cluster and not any(Path(path).is_file() for path in source.split(os.pathsep)):
        raise ConfigError(f"kubeconfig {source}: no such file; set KUBECONFIG")
    try:
        if in_cluster:
            source = "in-cluster"
            config.load_incluster_config(configuration)
        else:
            config.load_kube_config(source, None, configuration, persist_config=False)
    except yaml.YAMLError as error:
        # The parser's own text quotes the line, which may hold a credential.
        mark = getattr(error, "problem_mark", None)
        where = f" at line {mark.line + 1}" if mark else ""
        raise ConfigError(f"kubeconfig {source}: not valid YAML{where}") from None
    except config.ConfigException as error:
        raise ConfigError(f"kubeconfig {source}: {' '.join(str(error).split())}") from None
    except (OSError, ValueError, TypeError, AttributeError, KeyError) as error:
        raise ConfigError(f"kubeconfig {source}: cannot be read ({type(error).__name__})") from None
    if not configuration.host.startswith(("https://", "http://")):
        raise ConfigError(f"kubeconfig {source}: the cluster's server must be an https:// URL")
    return configuration
