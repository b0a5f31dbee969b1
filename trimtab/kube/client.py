"""The Kubernetes API as plain JSON, with one retry policy and our own errors."""

import random
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, NamedTuple, final
from urllib.parse import urlencode

import urllib3

from trimtab.errors import (
    AlreadyExists,
    ApiError,
    Conflict,
    DeadlineExceeded,
    NotFound,
    UnknownField,
)
from trimtab.kube import unknown_fields
from trimtab.kube.codec import JSON, decode, encode
from trimtab.kube.connections import Reply
from trimtab.kube.kinds import Key, Kind
from trimtab.kube.redaction import notice_secrets
from trimtab.kube.server_warnings import log_warnings
from trimtab.kube.transport import Answer, Transport

PAGE_SIZE = 250
REQUEST_SECONDS = 30.0
RETRIES = 10
"""As many as kubectl makes."""
MERGE_PATCH = "application/merge-patch+json"
_JSON_PATCH = "application/json-patch+json"
APPLY_PATCH = "application/apply-patch+yaml"
_METADATA = "application/json;g=meta.k8s.io;v=v1;as=PartialObjectMetadata"


class Page(NamedTuple):
    items: list[JSON]
    version: str
    """Empty from a server that keeps none, such as metrics-server."""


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
        size: int = PAGE_SIZE,
    ) -> Iterator[Page]:
        """One consistent snapshot, a page at a time."""
        query = {"limit": str(size), "labelSelector": selector}
        accept = f"{_METADATA}List" if metadata_only else "application/json"
        while True:
            reply = self.request("GET", kind.path(namespace), query=query, accept=accept)
            items = [_typed(item, kind) for item in reply.get("items") or []]
            metadata = reply.get("metadata") or {}
            yield Page(items, metadata.get("resourceVersion") or "")
            query["continue"] = metadata.get("continue") or ""
            if not query["continue"]:
                return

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
    ) -> "Watch":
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
        response = self._with_retries(
            kind.path(namespace), query, headers, patience, self.transport.stream
        )
        return Watch(response, kind, self.transport)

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
        method, path, body, query, content_type, accept, _ = request
        headers = {"Accept": accept, "Content-Type": content_type}
        data = None if body is None else encode(body)
        is_secret = "/secrets" in path
        if is_secret:
            notice_secrets(body)
        if self.strict and method in ("POST", "PUT", "PATCH"):
            query = {**query, "fieldValidation": "Strict"}

        def send(target: str, headers: Mapping[str, str], timeout: float) -> Reply:
            return self.transport.send(method, target, headers, data, timeout)

        response = self._with_retries(path, query, headers, REQUEST_SECONDS, send)
        try:
            reply: JSON = decode(response.data)
        except ValueError:
            raise ApiError(f"{method} {path}: the reply is not JSON") from None
        if is_secret:
            notice_secrets(reply)
        return reply

    def _with_retries(
        self,
        path: str,
        query: Mapping[str, str],
        headers: dict[str, str],
        timeout: float,
        send: Callable[[str, Mapping[str, str], float], Answer],
    ) -> Answer:
        given = {name: value for name, value in query.items() if value}
        target = f"{path}?{urlencode(given)}" if given else path
        headers["User-Agent"] = self.user_agent
        retries, was_unauthorized = 0, False
        while True:
            if self.gate:
                self.gate()
            response = send(target, headers, self._within_deadline(timeout))
            if warnings := response.headers.get("warning"):
                log_warnings(warnings, of_secret="secrets" in path.split("/"))
            if response.status < 300:
                return response
            error = _refusal(self._body_of(response), response.status, path)
            if response.status == 401 and not was_unauthorized:
                was_unauthorized = True  # The transport has looked for newer credentials.
                continue
            pause = _retry_after(response)
            is_too_late = self.deadline is not None and time.monotonic() + pause >= self.deadline
            if retries == RETRIES or is_too_late or not self._is_asked_to_retry(response):
                raise error
            time.sleep(pause)
            retries += 1

    def _is_asked_to_retry(self, response: Reply | urllib3.BaseHTTPResponse) -> bool:
        """After a 429 the server has surely done nothing, which a 503 does not promise.

        So a 503 is left to the callers that have a gate: reconciles and streams back off by
        themselves, and must know of a write whose outcome is unknown.
        """
        is_invited = response.status == 503 and "retry-after" in response.headers
        return response.status == 429 or (is_invited and self.gate is None)

    def _body_of(self, response: Reply | urllib3.BaseHTTPResponse) -> bytes:
        try:
            return response.data
        except (urllib3.exceptions.HTTPError, OSError) as error:
            raise self.transport.failure(error) from None

    def _within_deadline(self, seconds: float) -> float:
        if self.deadline is None:
            return seconds
        remaining = self.deadline - time.monotonic()
        if remaining <= 0:
            raise DeadlineExceeded("the deadline passed before an API request")
        return min(seconds, remaining)


class WatchEvent(NamedTuple):
    type: str
    body: JSON
    size: int


class Watch:
    """One watch connection. Iterate in one thread; `close` may be called from another."""

    def __init__(self, response: urllib3.BaseHTTPResponse, kind: Kind, transport: Transport):
        self._response = response
        self._kind = kind
        self._transport = transport
        self._closed = False

    def __iter__(self) -> Iterator[WatchEvent]:
        unfinished = b""
        try:
            while chunk := self._response.read1(1 << 16):
                *lines, unfinished = (unfinished + chunk).split(b"\n")
                yield from map(self._event, filter(None, lines))
        except (urllib3.exceptions.HTTPError, OSError, ValueError) as error:
            if not self._closed:
                raise self._transport.failure(error) from None
        finally:
            self._response.close()
            self._response.release_conn()

    def _event(self, line: bytes) -> WatchEvent:
        event = decode(line)
        body = event["object"]
        if event["type"] == "ERROR":
            raise ApiError(body.get("message", "the watch failed"), body.get("code", 500))
        return WatchEvent(event["type"], _typed(body, self._kind), len(line))

    def close(self) -> None:
        self._closed = True
        with suppress(ValueError, RuntimeError, OSError):  # It had already ended.
            self._response.shutdown()


def _options(manager: str, dry_run: bool = False) -> dict[str, str]:
    return {"fieldManager": manager, "dryRun": "All" if dry_run else ""}


def _typed(item: JSON, kind: Kind) -> JSON:
    """Built-in list items do not say what they are, and metadata-only ones say something else."""
    item["apiVersion"], item["kind"] = kind.api_version, kind.name
    return item


def _retry_after(response: Reply | urllib3.BaseHTTPResponse) -> float:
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
    return (NotFound if code == 404 else ApiError)(message, code)
