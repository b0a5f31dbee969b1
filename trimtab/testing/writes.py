"""An API client that shows each write to someone who may record it, or make it go wrong."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any, Self

from trimtab.engine.permissions import Permission
from trimtab.errors import ApiError, NotFound
from trimtab.kube.client import Api
from trimtab.kube.codec import JSON, decode, encode
from trimtab.kube.kinds import Key, Kind
from trimtab.kube.transport import Transport
from trimtab.testing.requests import Request, Target


class Write(str):
    """Reads as `patch Website/shop/status`. `body` is what was sent."""

    verb: str
    kind: Kind
    key: Key
    subresource: str
    body: Any

    @classmethod
    def of(cls, verb: str, kind: Kind, key: Key, subresource: str, body: object) -> Self:
        write = cls(f"{verb} {'/'.join(filter(None, (kind.name, key.name, subresource)))}")
        write.verb, write.kind, write.key, write.subresource = verb, kind, key, subresource
        write.body = decode(encode(body))
        return write


Send = Callable[[], JSON]
Witness = Callable[[Write, Request, Send], JSON]


@dataclass(frozen=True, kw_only=True)
class WitnessedApi(Api):
    """Dry runs, reviews and Events are no writes. With `permissions`, it refuses all else."""

    witness: Witness
    permissions: Sequence[Permission] | None = None

    def request(self, method: str, path: str, body: object = None, **options: Any) -> JSON:
        __tracebackhide__ = True
        request = Request(method, path, body, options)
        send = partial(super().request, method, path, body, **options)
        if not (target := request.target):
            return send()
        kind = _kind_of(self.transport, target.group, target.version, target.plural)
        if not (self.permissions is None or target.is_allowed_by(self.permissions)):
            raise _forbidden(target, kind)
        is_dry = (options.get("query") or {}).get("dryRun")
        if method == "GET" or is_dry or kind.name == "Event" or kind.name.endswith("Review"):
            return send()
        return self.witness(_write_in(request, target, kind), request, send)


def _write_in(request: Request, target: Target, kind: Kind) -> Write:
    metadata = request.body.get("metadata", {}) if isinstance(request.body, dict) else {}
    name = target.name or metadata.get("name") or metadata.get("generateName", "")
    verb = "apply" if "apply-patch" in request.options.get("content_type", "") else target.verb
    return Write.of(verb, kind, Key(target.namespace, name), target.subresource, request.body)


def _forbidden(target: Target, kind: Kind) -> ApiError:
    part = f', subresource="{target.subresource}"' if target.subresource else ""
    return ApiError(
        f"a deployed worker may not {target.verb} {kind.resource}: "
        f'add Permission({kind.name}, "{target.verb}"{part}) to the controller\'s permissions',
        403,
    )


@lru_cache(maxsize=256)
def _kind_of(transport: Transport, group: str, version: str, plural: str) -> Kind:
    where = f"/apis/{group}/{version}" if group else f"/api/{version}"
    for each in Api(transport).request("GET", where).get("resources") or []:
        if each["name"] == plural:
            return Kind(group, version, each["kind"], plural, each["namespaced"])
    raise NotFound(f"the cluster serves no {plural} in {where}", 404)
