"""Sends requests to the cluster that kubectl would reach, as the same user."""

import os
import re
import threading
import time
from collections import Counter
from collections.abc import Callable, Mapping
from typing import TypeVar
from urllib.parse import quote, urlsplit

import urllib3

from trimtab.errors import ApiError, ConfigError
from trimtab.kube.exec_plugin import Credential, cache_for
from trimtab.kube.kubeconfig import CONTEXT_VARIABLE, Access, read_access
from trimtab.kube.replies import Reply, Stream
from trimtab.kube.route import Route
from trimtab.kube.tls import ClientCertificate, tls_problem
from trimtab.logs import Outage
from trimtab.tracing import inner_span

Answer = TypeVar("Answer", Reply, Stream, urllib3.BaseHTTPResponse)
Headers = Mapping[str, str]

RELOAD_SECONDS = 60.0
"""How soon a rotated token, certificate or authority is noticed, if nothing refuses the old one."""
NO_ANSWER = "<error>"
"""In place of a status code, as client-go has it."""
_PROXY_REFUSES_LOGIN = ("connection failed: 407", "SOCKS5 authentication")
_TO_A_WORKLOAD = re.compile(r"/api/v1/namespaces/[^/]+/(pods|services)/[^/]+/proxy\b")


class Transport:
    """Sends requests once, with a timeout. Build it after a fork, and share it between threads.

    Without a `kubeconfig`, KUBECONFIG and TRIMTAB_CONTEXT choose the cluster. It stays with that
    context and server, whatever becomes of the file.
    """

    def __init__(self, kubeconfig: str | None = None) -> None:
        self._paths = kubeconfig or os.getenv("KUBECONFIG", "")
        access = read_access(self._paths, "" if kubeconfig else os.getenv(CONTEXT_VARIABLE, ""))
        self.context = access.context
        """Empty with a pod's own credentials."""
        self.host = access.server.url
        self.authority = urlsplit(self.host).netloc
        named = f"context {self.context}" if self.context else "this pod's cluster"
        self.description = f"{named} ({self.host})"
        """Names the cluster, for prompts."""
        self._lock = threading.Lock()
        self._requests: Counter[tuple[str, str]] = Counter()
        self._unreadable = Outage()
        self._route: Route | None = None
        self._fixed: tuple[Access, Credential, Route] | None = None
        """What every request uses, unless a plugin has a say. As one value, it needs no lock."""
        self._use(access)
        self._loaded_at = time.monotonic()

    def _use(self, access: Access) -> None:
        if access.server.url != self.host:
            raise ConfigError(f"{self.description} now names {access.server.url}; restart to move")
        if access.plugin:
            self._fixed = None
        else:
            route = self._route_for(access, access.certificate)
            self._fixed = access, Credential(access.authorization, access.certificate), route
        self._plugin = cache_for(access.plugin, self.host) if access.plugin else None
        self._access = access

    def _route_for(self, access: Access, certificate: ClientCertificate | None) -> Route:
        if self._route is None or self._route.made_for != (access.server, certificate):
            try:
                self._route = Route(access.server, certificate)
            except ConfigError as error:
                raise ConfigError(f"{self.description}: {error}") from None
        return self._route

    def reload(self, *, if_older_than: float) -> None:
        """A file that has gone bad, perhaps in mid-write, leaves the last credentials in use."""
        with self._lock:
            if time.monotonic() - self._loaded_at < if_older_than:
                return
            self._loaded_at = time.monotonic()
            try:
                self._use(read_access(self._paths, self.context))
                self._unreadable.over()
            except ConfigError as error:
                self._unreadable.failed(f"{error}; the last credentials stay in use")

    def send(
        self,
        method: str,
        target: str,
        headers: Headers,
        body: bytes | None,
        timeout: float,
        max_bytes: int | None = None,
    ) -> Reply:
        """With `max_bytes`, gzip is undone, and reading stops once the body is larger than that."""

        def attempt(route: Route, sent: Headers) -> Reply:
            return route.send(method, target, sent, body, timeout, max_bytes)

        return self._observed(attempt, method, target, headers, timeout)

    def follow(self, target: str, headers: Headers, timeout: float) -> Stream:
        """A GET of a watch. The timeout is the longest silence."""

        def attempt(route: Route, sent: Headers) -> Stream:
            return route.follow(target, sent, timeout)

        return self._observed(attempt, "GET", target, headers, timeout)

    def stream(
        self,
        target: str,
        headers: Headers,
        timeout: float,
        method: str = "GET",
        body: bytes | None = None,
    ) -> urllib3.BaseHTTPResponse:
        """A request whose reply is left to be read, by urllib3, which limits a stranger's head."""

        def attempt(route: Route, sent: Headers) -> urllib3.BaseHTTPResponse:
            return route.open(method, target, sent, body, timeout)

        return self._observed(attempt, method, target, headers, timeout)

    def _observed(
        self,
        attempt: Callable[[Route, Headers], Answer],
        method: str,
        target: str,
        headers: Headers,
        timeout: float,
    ) -> Answer:
        """Adds credentials, and traces and counts the request."""
        if time.monotonic() - self._loaded_at >= RELOAD_SECONDS:
            self.reload(if_older_than=RELOAD_SECONDS)
        access, credential, route = self._fixed or self._log_in(target, timeout)
        sent = dict(headers)
        if credential.authorization:
            sent["Authorization"] = credential.authorization
        attributes = {"http.request.method": method, "url.path": target.partition("?")[0]}
        with inner_span(method, "CLIENT", attributes) as span:
            if span.traceparent:
                sent["traceparent"] = span.traceparent
            try:
                answer = attempt(route, _acting(sent, access))
            except (urllib3.exceptions.HTTPError, OSError) as error:
                self._count(NO_ANSWER, method)
                span.conclude({}, failure="no answer")
                raise self.failure(error) from None
            code = answer.status
            self._count(str(code), method)
            failure = str(code) if code >= 400 else ""
            span.conclude({"http.response.status_code": code}, failure=failure)
        if code == 401:
            self._refused(credential, target)
        return answer

    def _log_in(self, target: str, timeout: float) -> tuple[Access, Credential, Route]:
        with self._lock:
            access, plugin = self._access, self._plugin
        written = Credential(access.authorization, access.certificate)
        credential = plugin.credential(timeout) if plugin else written
        try:
            with self._lock:
                return access, credential, self._route_for(access, credential.certificate)
        except ConfigError as error:
            self._refused(credential, target)
            raise ApiError(str(error), 401) from None

    def _refused(self, credential: Credential, target: str) -> None:
        # A tenant's pod can answer 401 too, and must not make us log in again and again.
        if _TO_A_WORKLOAD.match(target):
            return
        if plugin := self._plugin:
            plugin.refused(credential)
        self.reload(if_older_than=1)

    def requests(self) -> Counter[tuple[str, str]]:
        """How many have been sent, by status code and method."""
        with self._lock:
            return self._requests.copy()

    def _count(self, code: str, method: str) -> None:
        with self._lock:
            self._requests[code, method] += 1

    def failure(self, error: Exception) -> ApiError:
        """The status is 401 where only other settings or certificates can help."""
        who = f"the API server at {self.host}"
        proxy = urlsplit(self._access.server.proxy).netloc.rpartition("@")[2]
        cause = error.__cause__ or error
        if isinstance(error, urllib3.exceptions.ProxyError):
            who, proxy, cause = f"the proxy {proxy} before {who}", "", error.original_error
        if problem := tls_problem(error):
            # Only a certificate is sure to have been refused before the request was read.
            return ApiError(f"{who} {problem}", 401 if "certificate" in problem else 0)
        if any(sign in str(cause) for sign in _PROXY_REFUSES_LOGIN):
            return ApiError(f"the proxy before {self.host} refuses our login", 401)
        through = f" through the proxy {proxy}" if proxy else ""
        return ApiError(f"{who} is unreachable{through}: {cause}")


def _acting(headers: dict[str, str], access: Access) -> Headers:
    if not access.impersonation:
        return headers
    repeatable = urllib3.HTTPHeaderDict(headers)
    for attribute, value in access.impersonation:
        # Headers are written as Latin-1, and the server reads their bytes as UTF-8.
        repeatable.add(f"Impersonate-{quote(attribute, safe='')}", value.encode().decode("latin-1"))
    return repeatable
