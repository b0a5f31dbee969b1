"""Shows each write to someone who may record it, or make it go wrong."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Self

from trimtab.errors import NotFound
from trimtab.kube.client import APPLY_PATCH, Api, Forward, Request
from trimtab.kube.codec import JSON, decode, encode
from trimtab.kube.kinds import Key, Kind
from trimtab.kube.transport import Transport
from trimtab.testing.requests import Target, target_of


class Write(str):
    """Reads as `patch Website/shop/status`. `body` is what was sent."""

    verb: str
    kind: Kind
    key: Key
    subresource: str
    body: Any

    @classmethod
    def of(cls, verb: str, kind: Kind, key: Key, subresource: str, body: object) -> Self:
        """With a copy of the body, which its sender may go on to change."""
        write = cls(f"{verb} {'/'.join(filter(None, (kind.name, key.name, subresource)))}")
        write.verb, write.kind, write.key, write.subresource = verb, kind, key, subresource
        write.body = decode(encode(body))
        return write


OnWrite = Callable[[Write, Request, Forward], JSON]


@dataclass(frozen=True)
class WriteTap:
    """Intercepts an `Api`. Dry runs, reviews and Events are no writes."""

    transport: Transport
    on_write: OnWrite

    def __call__(self, request: Request, forward: Forward) -> JSON:
        __tracebackhide__ = True
        if request.method == "GET" or request.is_dry_run or not (target := target_of(request)):
            return forward()
        kind = self.kind_of(target)
        if kind.name == "Event" or kind.name.endswith("Review"):
            return forward()
        return self.on_write(_write_in(request, target, kind), request, forward)

    def kind_of(self, target: Target) -> Kind:
        return _kind_of(self.transport, target.group, target.version, target.plural)


def _write_in(request: Request, target: Target, kind: Kind) -> Write:
    metadata = request.body.get("metadata", {}) if isinstance(request.body, dict) else {}
    name = target.name or metadata.get("name") or metadata.get("generateName", "")
    verb = "apply" if request.content_type == APPLY_PATCH else target.verb
    return Write.of(verb, kind, Key(target.namespace, name), target.subresource, request.body)


@lru_cache(maxsize=256)
def _kind_of(transport: Transport, group: str, version: str, plural: str) -> Kind:
    where = f"/apis/{group}/{version}" if group else f"/api/{version}"
    for each in Api(transport).request("GET", where).get("resources") or []:
        if each["name"] == plural:
            return Kind(group, version, each["kind"], plural, each["namespaced"])
    raise NotFound(f"the cluster serves no {plural} in {where}", 404)
