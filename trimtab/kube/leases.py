"""Leases, read and written as client-go's leader election does."""

import math
from contextlib import suppress
from urllib.parse import urlencode

from trimtab.errors import ApiError, NotFound
from trimtab.kube.builtin import Lease
from trimtab.kube.client import Api, Watch
from trimtab.kube.codec import JSON
from trimtab.kube.conditions import timestamp
from trimtab.kube.kinds import Key
from trimtab.kube.merge_patch import merged

_WATCH_GRACE_SECONDS = 5


def keys_named(api: Api, name: str) -> tuple[frozenset[Key], str]:
    """In every namespace, and the list's version. By name, so that RBAC can be limited to it."""
    keys: set[Key] = set()
    version = ""
    for page in api.pages(Lease.kind, field_selector=_named(name), metadata_only=True):
        keys.update(map(Key.of, page.items))
        version = page.version
    return frozenset(keys), version


def watch_named(api: Api, name: str, version: str, seconds: int) -> Watch:
    query = {
        "fieldSelector": _named(name),
        "watch": "true",
        "allowWatchBookmarks": "true",
        "resourceVersion": version,
        "timeoutSeconds": str(seconds),
    }
    headers = {"Accept": "application/json", "User-Agent": api.user_agent}
    target = f"{Lease.kind.path('')}?{urlencode(query)}"
    response = api.transport.follow(target, headers, seconds + _WATCH_GRACE_SECONDS)
    if response.status >= 300:
        raise ApiError(f"HTTP {response.status} for a watch of the Lease {name}", response.status)
    return Watch(response, Lease.kind, api.transport)


def hold(
    api: Api, key: Key, seen: Lease | None, holder: str, seconds: float, *, renewing: bool
) -> Lease:
    """Create, take or renew it. Fails unless it is still as it was `seen`."""
    now = timestamp(precision="microseconds")
    spec = {"holderIdentity": holder, "leaseDurationSeconds": math.ceil(seconds), "renewTime": now}
    if not renewing:
        spec |= {"acquireTime": now, "leaseTransitions": seen.transitions + 1 if seen else 0}
    return _put(api, seen or Lease(metadata={"namespace": key.namespace, "name": key.name}), spec)


def release(api: Api, seen: Lease) -> None:
    """Spares the next holder the wait for it to run out."""
    now = timestamp(precision="microseconds")
    with suppress(NotFound):
        _put(api, seen, {"holderIdentity": "", "leaseDurationSeconds": 1, "renewTime": now})


def _named(name: str) -> str:
    return f"metadata.name={name}"


def _put(api: Api, lease: Lease, spec: JSON) -> Lease:
    # Without a resourceVersion this creates, or fails. Unlike a POST, RBAC can limit it by name.
    body = merged(lease.to_json(), {"spec": spec})
    return Lease.from_json(api.request("PUT", Lease.kind.path(*lease.key), body))
