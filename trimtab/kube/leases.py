"""Leases, read and written as client-go's leader election does."""

import math
from collections.abc import Iterable
from contextlib import suppress

from trimtab.errors import NotFound
from trimtab.kube.client import Api
from trimtab.kube.codec import JSON
from trimtab.kube.compare import merged
from trimtab.kube.conditions import timestamp
from trimtab.kube.kinds import Key
from trimtab.kube.objects import At, View


class Lease(View, group="coordination.k8s.io", version="v1"):
    holder = At("spec.holderIdentity", "")
    seconds = At("spec.leaseDurationSeconds", 0)
    acquired_at = At("spec.acquireTime", "")
    transitions = At("spec.leaseTransitions", 0)


def leases_named(api: Api, names: Iterable[str]) -> list[Lease]:
    """In every namespace. Asked for by name, so that RBAC can be limited to these names."""
    path = Lease.kind.path("")
    replies = (api.request("GET", path, query=_named(name)) for name in names)
    typed = {"apiVersion": Lease.kind.api_version, "kind": Lease.kind.name}
    return [Lease.from_json(typed | each) for reply in replies for each in reply["items"] or []]


def hold(api: Api, key: Key, seen: Lease | None, holder: str, seconds: float) -> Lease:
    """Create, take or renew it. Fails unless it is still as it was `seen`."""
    now = timestamp(precision="microseconds")
    spec = {"holderIdentity": holder, "leaseDurationSeconds": math.ceil(seconds), "renewTime": now}
    if seen is None or seen.holder != holder:
        spec |= {"acquireTime": now, "leaseTransitions": seen.transitions + 1 if seen else 0}
    return _put(api, seen or Lease(metadata=key._asdict()), spec)


def release(api: Api, seen: Lease) -> None:
    """Spares the next holder the wait for it to run out."""
    now = timestamp(precision="microseconds")
    with suppress(NotFound):
        _put(api, seen, {"holderIdentity": "", "leaseDurationSeconds": 1, "renewTime": now})


def _named(name: str) -> dict[str, str]:
    return {"fieldSelector": f"metadata.name={name}"}


def _put(api: Api, lease: Lease, spec: JSON) -> Lease:
    # Without a resourceVersion this creates, or fails. Unlike a POST, RBAC can limit it by name.
    body = merged(lease.to_json(), {"spec": spec})
    return Lease.from_json(api.request("PUT", Lease.kind.path(*lease.key), body))
