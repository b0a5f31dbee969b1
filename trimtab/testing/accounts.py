"""The accounts that a deployment would run a Harness's controllers as. The API server judges."""

import itertools
import re
import threading
from collections import defaultdict
from contextlib import nullcontext, suppress
from dataclasses import replace
from typing import Any

import urllib3

from trimtab.config.setup import Setup
from trimtab.engine.approval.author import Author
from trimtab.errors import ApiError, ConfigError, NotFound
from trimtab.install import MANAGER
from trimtab.install.labels import name_of
from trimtab.install.layout import Component
from trimtab.install.permissions import needs_of
from trimtab.install.rbac import granted
from trimtab.kube.client import Api
from trimtab.kube.kinds import Key, Kind
from trimtab.kube.replies import Reply, Stream
from trimtab.kube.transport import Headers, Transport
from trimtab.sandbox.accounts import deployments_of
from trimtab.spec.permissions import Permission
from trimtab.testing.cluster import Cluster
from trimtab.testing.waiting import eventually

_IN_NAMESPACE = re.compile(r"/apis?/(?:[^/]+/){1,2}namespaces/([^/?]+)")
_numbers = itertools.count(1)


class Accounts:
    """Each Harness has its own, so no other test's or installation's rights add to them."""

    def __init__(self, cluster: Cluster, deployed: Setup) -> None:
        self._apis: dict[tuple[str, str], Api] = {}
        suffix = f"{cluster.namespace}-{next(_numbers)}"
        for part in deployments_of(deployed):
            if part.uses_api:
                account = _Account(cluster, deployed, replace(part, name=f"{part.name}-{suffix}"))
                api = Api(_Impersonating(cluster.api.transport, account))
                self._apis |= {(part.role, each.name): api for each in part.controllers}

    def of(self, role: str, controller: str) -> Api:
        return self._apis[role, controller]


class _Account:
    """Is granted its rights in a namespace when it first goes there, as that may be new."""

    def __init__(self, cluster: Cluster, setup: Setup, part: Component) -> None:
        self._cluster, self._config, self._part = cluster, setup.config, part.name
        self.user = f"system:serviceaccount:{setup.config.namespace}:"
        self.user += name_of(setup.config, part.name)
        self._lock = threading.Lock()
        self._pending: dict[str, list[Permission]] = defaultdict(list)
        for namespace, permission in needs_of(setup, part):
            self._pending[namespace].append(permission)

    def is_ready_in(self, namespace: str) -> bool:
        """False if it is to have rights there, and no Role can be put there.

        Either the namespace does not exist, or it is someone else's in a named cluster.
        """
        with self._lock:
            for place in ("", self._config.namespace, namespace):
                if place in self._pending:
                    with suppress(NotFound, ConfigError) if place else nullcontext():
                        self._grant(place, self._pending[place])
                        del self._pending[place]
            return namespace not in self._pending

    def _grant(self, namespace: str, permissions: list[Permission]) -> None:
        api = self._cluster.api
        # RBAC hears of a role a moment after it is stored. This right, to nothing, shows when.
        marker = f"{'role' if namespace else 'clusterrole'}.testing.trimtab"
        permissions = [*permissions, Permission(marker, "get")]
        for each in granted(self._config, self._part, namespace, permissions):
            api.apply(each.kind, each.to_json(), MANAGER)
            if not namespace:
                self._cluster.cleanups.callback(_delete, api, each.kind, each.key)
        eventually(
            lambda: Author(api, {"username": self.user}).may("get", marker, namespace=namespace)
        )


def _delete(api: Api, kind: Kind, key: Key) -> None:
    with suppress(ApiError):  # The control plane may have stopped first.
        api.delete(kind, key)


class _Impersonating(Transport):
    """Sends through the test's own transport."""

    def __init__(self, inner: Transport, account: _Account) -> None:
        self._inner, self._account = inner, account

    def __getattr__(self, name: str) -> Any:
        return getattr(self._inner, name)

    def send(self, method: str, target: str, headers: Headers, *rest: Any, **named: Any) -> Reply:
        return self._inner.send(method, target, self._acting(target, headers), *rest, **named)

    def follow(self, target: str, headers: Headers, timeout: float) -> Stream:
        return self._inner.follow(target, self._acting(target, headers), timeout)

    def stream(
        self, target: str, headers: Headers, *rest: Any, **named: Any
    ) -> urllib3.BaseHTTPResponse:
        return self._inner.stream(target, self._acting(target, headers), *rest, **named)

    def _acting(self, target: str, headers: Headers) -> Headers:
        inside = _IN_NAMESPACE.match(target)
        if not self._account.is_ready_in(inside[1] if inside else ""):
            return headers  # A refusal would name a permission that is not missing.
        return {**headers, "Impersonate-User": self._account.user}
