"""The Kubernetes API as plain JSON, with one retry policy and our own errors."""

import random
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any, Literal, NamedTuple, TypeVar, final
from urllib.parse import urlencode

from trimtab.errors import (
    AlreadyExists,
    ApiError,
    Conflict,
    DeadlineExceeded,
    NotFound,
    UnknownField,
)
from trimtab.kube import escalation, unknown_fields
from trimtab.kube.codec import JSON, decode, encode
from trimtab.kube.kinds import Key, Kind
from trimtab.kube.paging import PAGE_SIZE as PAGE_SIZE
from trimtab.kube.paging import Page as Page
from trimtab.kube.paging import Pager, PageTooLarge
from trimtab.kube.redaction import notice_secrets
from trimtab.kube.replies import Reply, Stream
from trimtab.kube.server_warnings import log_warnings
from trimtab.kube.transport import Headers, Transport
from trimtab.kube.watch import Watch as Watch
from trimtab.kube.watch import WatchEvent as WatchEvent

Answer = TypeVar("Answer", Reply, Stream)

REQUEST_SECONDS = 30.0
RETRIES = 10
"""As many as kubectl makes."""
MERGE_PATCH = "application/merge-patch+json"
_JSON_PATCH = "application/json-patch+json"
APPLY_PATCH = "application/apply-patch+yaml"
_METADATA = "application/json;g=meta.k8s.io;v=v1;as=PartialObjectMetadata"


class BareNotFound(NotFound):
    """A 404 that is no Status, so it names no object. Something else may have sent it."""


class Operation(NamedTuple):
    """What a request does to one object. The key is empty for a create."""

    verb: Literal["get", "create", "patch", "edit", "apply", "replace", "delete"]
    kind: Kind
    key: Key


class Request(NamedTuple):
    method: str
    path: str
    body: Any = None
    query: Mapping[str, str] = {}
    content_type: str = "application/json"
    accept: str = "application/json"
    operation: Operation | None = None
    """Absent from lists, discovery and the like."""
    pager: Pager | None = None
    """Bounds the reply, if that is a page of a list."""

    @property
    def is_dry_run(self) -> bool:
        return bool(self.query.get("dryRun"))


Forward = Callable[[], JSON]
"""Sends the request that is being intercepted."""


@final
@dataclass(frozen=True)
class Api:
    """Cheap to copy with `dataclasses.replace`: copies share the transport."""

    transport: Transport
    user_agent: str = "trimtab"
    gate: Callable[[], None] | None = None
    """Called before every attempt, retries too. It may wait, or raise to prevent the attempt."""
    intercept: Callable[[Request, Forward], JSON] | None = None
    """Is handed every request but a watch, to forward it or to answer in the server's place."""
    deadline: float | None = None
    """On the monotonic clock."""
    clock: Callable[[], float] = time.monotonic
    """Reads that clock. A test's stands still for a debugger."""
    strict: bool = False
    """Whether a write with an unknown field is refused. Otherwise the server drops it and warns."""

    def get(self, kind: Kind, key: Key) -> JSON | None:
        try:
            return self.send(Request("GET", kind.path(*key), operation=Operation("get", kind, key)))
        except NotFound:
            return None

    def pages(
        self,
        kind: Kind,
        namespace: str = "",
        selector: str = "",
        *,
        metadata_only: bool = False,
        size: int | None = None,
        field_selector: str = "",
    ) -> Iterator[Page]:
        """One consistent snapshot, in pages that are bounded in bytes, and by `size` in objects."""
        path, pager = kind.path(namespace), Pager(kind, size)
        accept = f"{_METADATA}List" if metadata_only else "application/json"
        while not pager.is_done:
            query = pager.query | {"labelSelector": selector, "fieldSelector": field_selector}
            request = Request("GET", path, query=query, accept=accept, pager=pager)
            try:
                # No variable holds the page, which would keep it while the next is read.
                yield pager.advance(self.send(request))
            except PageTooLarge:
                continue

    def list(self, kind: Kind, namespace: str = "", selector: str = "") -> list[JSON]:
        return [item for page in self.pages(kind, namespace, selector) for item in page.items]

    def latest_version(self, kind: Kind, namespace: str = "") -> str:
        """A resourceVersion that is at least as new as every finished write of this kind."""
        return next(self.pages(kind, namespace, metadata_only=True, size=1)).version

    def create(self, kind: Kind, body: JSON, manager: str = "") -> JSON:
        path = kind.path(body["metadata"].get("namespace", ""))
        operation = Operation("create", kind, Key("", ""))
        return self.send(Request("POST", path, body, _options(manager), operation=operation))

    def patch(
        self,
        kind: Kind,
        key: Key,
        patch: JSON,
        subresource: str = "",
        manager: str = "",
        *,
        dry_run: bool = False,
    ) -> JSON:
        path, query = kind.path(*key, subresource), _options(manager, dry_run)
        operation = Operation("patch", kind, key)
        return self.send(Request("PATCH", path, patch, query, MERGE_PATCH, operation=operation))

    def edit(self, kind: Kind, key: Key, operations: Sequence[JSON]) -> JSON:
        """A JSON Patch."""
        path, operation = kind.path(*key), Operation("edit", kind, key)
        return self.send(Request("PATCH", path, operations, {}, _JSON_PATCH, operation=operation))

    def apply(self, kind: Kind, body: JSON, manager: str, *, dry_run: bool = False) -> JSON:
        key, query = Key.of(body), _options(manager, dry_run) | {"force": "true"}
        path, operation = kind.path(*key), Operation("apply", kind, key)
        return self.send(Request("PATCH", path, body, query, APPLY_PATCH, operation=operation))

    def replace(self, kind: Kind, body: JSON, manager: str, *, dry_run: bool = False) -> JSON:
        key, query = Key.of(body), _options(manager, dry_run)
        operation = Operation("replace", kind, key)
        return self.send(Request("PUT", kind.path(*key), body, query, operation=operation))

    def delete(self, kind: Kind, key: Key, options: JSON | None = None) -> JSON:
        operation = Operation("delete", kind, key)
        return self.send(Request("DELETE", kind.path(*key), options, operation=operation))

    def watch(
        self,
        kind: Kind,
        version: str,
        seconds: int,
        namespace: str = "",
        selector: str = "",
        *,
        metadata_only: bool = False,
    ) -> Watch:
        query = {
            "watch": "true",
            "allowWatchBookmarks": "true",
            "resourceVersion": version,
            "timeoutSeconds": str(seconds),
            "labelSelector": selector,
        }
        headers = {"Accept": _METADATA if metadata_only else "application/json"}
        # The server ends the watch on time, so a longer silence means a dead connection.
        patience = seconds + min(seconds, 5)
        target = _target(kind.path(namespace), query)
        stream = self._with_retries(target, headers, patience, self.transport.follow)
        return Watch(stream, kind, self.transport)

    def request(
        self,
        method: str,
        path: str,
        body: object = None,
        *,
        query: dict[str, str] | None = None,
        content_type: str = "application/json",
        accept: str = "application/json",
    ) -> JSON:
        return self.send(Request(method, path, body, dict(query or {}), content_type, accept))

    def send(self, request: Request) -> JSON:
        if self.intercept:
            return self.intercept(request, partial(self._forward, request))
        return self._forward(request)

    def _forward(self, request: Request) -> JSON:
        method, path, body, query, content_type, accept, _, pager = request
        headers = {"Accept": accept, "Content-Type": content_type}
        max_bytes = None
        if pager:
            headers["Accept-Encoding"], max_bytes = "gzip", pager.max_bytes
        data = None if body is None else encode(body)
        is_secret = "/secrets" in path
        if is_secret:
            notice_secrets(body)
        if self.strict and method in ("POST", "PUT", "PATCH"):
            query = {**query, "fieldValidation": "Strict"}

        def send(target: str, headers: Headers, timeout: float) -> Reply:
            return self.transport.send(method, target, headers, data, timeout, max_bytes)

        try:
            response = self._with_retries(_target(path, query), headers, REQUEST_SECONDS, send)
        except ApiError as error:
            escalation.reword(error, body)
            raise
        if pager:
            pager.measure(response)
        try:
            reply: JSON = decode(response.data)
        except ValueError:
            raise ApiError(f"{method} {path}: the reply is not JSON") from None
        if is_secret:
            notice_secrets(reply)
        return reply

    def _with_retries(
        self,
        target: str,
        headers: dict[str, str],
        timeout: float,
        send: Callable[[str, Headers, float], Answer],
    ) -> Answer:
        headers["User-Agent"] = self.user_agent
        retries, was_unauthorized = 0, False
        while True:
            if self.gate:
                self.gate()
            response = send(target, headers, self._within_deadline(timeout))
            path = target.partition("?")[0]
            if warnings := response.headers.get("warning"):
                log_warnings(warnings, of_secret="secrets" in path.split("/"))
            if response.status < 300:
                return response
            error = _refusal(response.data, response.status, path)
            if response.status == 401 and not was_unauthorized:
                was_unauthorized = True  # The transport has looked for newer credentials.
                continue
            pause = _retry_after(response)
            is_too_late = self.deadline is not None and self.clock() + pause >= self.deadline
            if retries == RETRIES or is_too_late or not self._is_asked_to_retry(response):
                raise error
            time.sleep(pause)
            retries += 1

    def _is_asked_to_retry(self, response: Reply | Stream) -> bool:
        """After a 429 the server has surely done nothing, which a 503 does not promise.

        So a 503 is left to the callers that have a gate: reconciles and streams back off by
        themselves, and must know of a write whose outcome is unknown.
        """
        is_invited = response.status == 503 and "retry-after" in response.headers
        return response.status == 429 or (is_invited and self.gate is None)

    def _within_deadline(self, seconds: float) -> float:
        if self.deadline is None:
            return seconds
        remaining = self.deadline - self.clock()
        if remaining <= 0:
            raise DeadlineExceeded("the deadline passed before an API request")
        return min(seconds, remaining)


def _options(manager: str, dry_run: bool = False) -> dict[str, str]:
    return {"fieldManager": manager, "dryRun": "All" if dry_run else ""}


def _target(path: str, query: Mapping[str, str]) -> str:
    return path + _query_string(*query.items()) if query else path


@lru_cache(maxsize=256)
def _query_string(*parameters: tuple[str, str]) -> str:
    """Remembered, because a controller's writes have the same few."""
    given = [(name, value) for name, value in parameters if value]
    return f"?{urlencode(given)}" if given else ""


def _retry_after(response: Reply | Stream) -> float:
    header = response.headers.get("retry-after", "")
    return min(int(header) if header.isdecimal() else 1, 10) * random.uniform(1, 1.25)


def _refusal(data: bytes, code: int, path: str) -> ApiError:
    try:
        status = dict(decode(data))
    except (ValueError, TypeError):
        status = {}
    message = status.get("message") or f"HTTP {code} for {path}"
    if code in (400, 422, 500) and (unknown := unknown_fields.named_in(message)):
        return UnknownField(unknown)  # The message of a patch quotes the whole object.
    is_invalid = code in (400, 422) or message.startswith(unknown_fields.UNTYPED_APPLY)
    if is_invalid and "secrets" in path.split("/"):
        # These messages quote the offending value.
        causes = (status.get("details") or {}).get("causes") or []
        fields = ", ".join(cause.get("field", "?") for cause in causes)
        message = f"the Secret at {path} is invalid" + (f": {fields}" if fields else "")
    if code == 409:
        taken = status.get("reason") == "AlreadyExists"
        return (AlreadyExists if taken else Conflict)(message, code)
    if code == 404:
        return (NotFound if status.get("kind") == "Status" else BareNotFound)(message, code)
    return ApiError(message, code)
