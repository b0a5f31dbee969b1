"""Keeps tests, and the controllers in them, off whatever else a named cluster holds.

It prevents accidents. A test has the user's credentials, so it is no defence against malice.
"""

from typing import NoReturn
from urllib.parse import parse_qs, quote

import urllib3

from trimtab.errors import ConfigError
from trimtab.kube.builtin import CustomResourceDefinition, Namespace
from trimtab.kube.client import Api, Request
from trimtab.kube.codec import JSON, decode
from trimtab.kube.kinds import Key, Kind
from trimtab.kube.replies import Reply
from trimtab.kube.structural.crds import converts
from trimtab.kube.transport import Headers, Transport
from trimtab.sandbox.simulation import EXIT_CODE, MANUAL, RUN_SECONDS
from trimtab.testing.leftovers import Leftovers, read
from trimtab.testing.requests import Target, target_of

CREATED = 201
_UNSTORED_GROUPS = ("authentication.k8s.io", "authorization.k8s.io")
_INTERCEPTING_GROUPS = ("admissionregistration.k8s.io", "apiregistration.k8s.io")
_EVENTS = (("", "events"), ("events.k8s.io", "events"))


def is_named(api: Api) -> bool:
    """Whether this is a cluster that the user named, and not the sandbox."""
    return isinstance(api.transport, GuardedTransport)


def is_ours(api: Api, kind: Kind, body: JSON) -> bool:
    """Whether this run's controllers may be told of an object. In the sandbox, of any."""
    transport = api.transport
    return not isinstance(transport, GuardedTransport) or transport.leftovers.holds(body)


def remove_finalizers(api: Api, kind: Kind, key: Key) -> None:
    """On a named cluster, only this run's: another operator's may stand for something real."""
    if isinstance(api.transport, GuardedTransport):
        api.transport.leftovers.release(kind.path(*key))
    else:
        api.patch(kind, key, {"metadata": {"finalizers": None}})


def needs_sandbox(api: Api, why: str) -> None:
    """On a named cluster, skip the test."""
    __tracebackhide__ = True
    if is_named(api):
        skip(why)


def skip(why: str) -> NoReturn:
    import pytest

    __tracebackhide__ = True
    pytest.skip(f"needs the sandbox, not a named cluster: {why}")


class GuardedTransport(Transport):
    """Refuses writes to what this run did not create, and records what it does create."""

    def __init__(self, kubeconfig: str) -> None:
        super().__init__(kubeconfig)
        self._plain = Api(Transport(kubeconfig), user_agent="trimtab-testing")
        self._plain.request("GET", "/api")
        self.leftovers = Leftovers(self._plain)

    def send(
        self,
        method: str,
        target: str,
        headers: Headers,
        body: bytes | None,
        timeout: float,
        max_bytes: int | None = None,
    ) -> Reply:
        __tracebackhide__ = True
        if not (write := _write_in(method, target)):
            return super().send(method, target, headers, body, timeout, max_bytes)
        _skip_if_for_the_sandbox(write, body or b"")
        self._check(write)
        # Even one of the test's own objects may carry other operators' finalizers.
        may_finalize = b"finalizers" in (body or b"") and write.verb != "delete"
        before = read(self._plain, _path(write)) if may_finalize and write.name else None
        reply = super().send(method, target, headers, body, timeout, max_bytes)
        if reply.status < 300 and not write.subresource:
            if reply.status == CREATED:
                self._record(write, decode(reply.data))
            if may_finalize:
                self._record_finalizers(write, body or b"", before, decode(reply.data))
        return reply

    def stream(
        self,
        target: str,
        headers: Headers,
        timeout: float,
        method: str = "GET",
        body: bytes | None = None,
    ) -> urllib3.BaseHTTPResponse:
        if write := _write_in(method, target):
            self._check(write)
        return super().stream(target, headers, timeout, method, body)

    def _check(self, write: Target) -> None:
        __tracebackhide__ = True
        if why := self._objection(write):
            what = "/".join(filter(None, (write.plural, write.name, write.subresource)))
            raise ConfigError(f"refused to {write.verb} {what} in {self.description}: {why}")

    def _objection(self, write: Target) -> str | None:
        is_new = write.verb == "create" and not write.name
        if write.namespace:
            # The Events of a cluster-scoped object go to `default`.
            if is_new and (write.group, write.plural) in _EVENTS:
                return None
            namespace = read(self._plain, Namespace.kind.path("", write.namespace))
            if namespace and not self.leftovers.holds(namespace):
                return f"these tests did not create the namespace {write.namespace}"
        elif not write.name:
            return None if is_new else "that is not limited to what these tests created"
        elif live := read(self._plain, _path(write)):
            if _is_crd(write) and not self.leftovers.holds_crd(live):
                return (
                    "someone else installed that CRD, or has objects of it. Make it match the "
                    "controller's yourself, or use another cluster"
                )
            if not (_is_crd(write) or self.leftovers.holds(live)):
                return "these tests did not create it"
        return None

    def _record(self, write: Target, made: JSON) -> None:
        path = _path(write._replace(name=made["metadata"]["name"]))
        if _is_crd(write):
            self.leftovers.add_crd(path, made)
        elif not self.leftovers.holds(made):
            self.leftovers.add(path, made)

    def _record_finalizers(
        self, write: Target, sent: bytes, before: JSON | None, after: JSON
    ) -> None:
        earlier = before["metadata"].get("finalizers", []) if before else []
        listed = after["metadata"].get("finalizers", [])
        if added := [e for e in listed if e not in earlier and f'"{e}"'.encode() in sent]:
            path = _path(write._replace(name=after["metadata"]["name"]))
            self.leftovers.add_finalizers(path, after, added)


def _write_in(method: str, target: str) -> Target | None:
    path, _, query = target.partition("?")
    if method in ("GET", "HEAD", "OPTIONS") or "dryRun" in parse_qs(query):
        return None
    write = target_of(Request(method, path))
    return write if write and write.group not in _UNSTORED_GROUPS else None


def _skip_if_for_the_sandbox(write: Target, body: bytes) -> None:
    __tracebackhide__ = True
    if write.verb.startswith("delete"):
        return
    if write.group in _INTERCEPTING_GROUPS:
        skip(f"{write.plural} would act on other people's requests")
    if _is_crd(write) and isinstance(crd := decode(body), dict) and converts(crd):
        skip("the API server would have to call this machine for conversions")
    for annotation in (EXIT_CODE, RUN_SECONDS, MANUAL):
        if f'"{annotation}":'.encode() in body:
            skip(f"{annotation} scripts a simulated pod")


def _is_crd(write: Target) -> bool:
    kind = CustomResourceDefinition.kind
    return (write.group, write.plural) == (kind.group, kind.plural)


def _path(write: Target) -> str:
    root = ["apis", write.group] if write.group else ["api"]
    scope = ["namespaces", write.namespace] if write.namespace else []
    steps = ["", *root, write.version, *scope, write.plural, write.name]
    return "/".join(quote(step, safe="") for step in steps)
