"""What must hold before controllers run here. Each check only reads, and says what to do."""

import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from trimtab.admission.registration import CONFIGURATION_KINDS
from trimtab.config.setup import Setup
from trimtab.engine.lease_identity import own_lease
from trimtab.engine.pauses import PAUSE_LIST
from trimtab.errors import ApiError, ConfigError
from trimtab.install.labels import name_of
from trimtab.install.layout import Component
from trimtab.install.permissions import Need, needs_of_controllers
from trimtab.kube.builtin import ConfigMap, Lease, Namespace, Secret
from trimtab.kube.client import Api
from trimtab.kube.discovery import Discovery
from trimtab.kube.kinds import Key
from trimtab.spec.permissions import Permission

REACH_SECONDS = 10
SHOWN_RIGHTS = 6
_REVIEWS = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews"


def require_cluster(api: Api) -> None:
    try:
        replace(api, deadline=time.monotonic() + REACH_SECONDS).request("GET", "/api")
    except ApiError as error:
        raise ConfigError(
            f"cannot use the cluster: {error}. Check that kubectl reaches it, or try "
            "`trimtab dev`, which starts a cluster of its own"
        ) from None


def require_crds(api: Api, setup: Setup) -> None:
    defined = {model.kind for each in setup.versions.values() for model in each.models}
    absent = set()
    for kind in {each.controller.primary.kind for each in setup.controllers.values()}:
        if kind.name not in Discovery(api).learn(kind.api_version):
            absent.add(kind)
    if absent:
        names = ", ".join(sorted(f"{each.resource} in {each.version}" for each in absent))
        remedy = "add --install-crds" if absent <= defined else "install the CRD first"
        raise ConfigError(f"the cluster does not serve {names}; {remedy}")


class _Right(NamedTuple):
    verb: str
    group: str
    resource: str
    name: str
    namespace: str

    def __str__(self) -> str:
        plural, slash, subresource = self.resource.partition("/")
        what = f"{plural}.{self.group}".rstrip(".") + slash + subresource
        where = f"in {self.namespace}" if self.namespace else "cluster-wide"
        return " ".join(filter(None, (self.verb, what, self.name, where)))


def require_rights(api: Api, setup: Setup, *, serves_hooks: bool) -> None:
    """All at once: a controller may take a refusal for final, and fail an object."""
    roles = ["watch", "worker", *(["webhook"] if serves_hooks else [])]
    needs = list(_for_own_objects(api, setup, serves_hooks=serves_hooks))
    for role in roles:
        needs += needs_of_controllers(
            setup, Component(role, role, 1, [*setup.controllers.values()])
        )
    rights = dict.fromkeys(
        _Right(verb, permission.group, permission.resource, name, namespace)
        for namespace, permission in needs
        # Only some clusters ask for that one.
        if not permission.resource.endswith("/finalizers")
        for verb in permission.verbs
        for name in permission.names or [""]
    )
    with ThreadPoolExecutor(8) as pool:
        allowed = pool.map(lambda right: _is_allowed(api, right), rights)
        lacking = [right for right, has in zip(rights, allowed, strict=True) if not has]
    if lacking:
        more = f", and {len(lacking) - SHOWN_RIGHTS} more" if lacking[SHOWN_RIGHTS:] else ""
        raise ConfigError(
            f"you may not {', '.join(map(str, lacking[:SHOWN_RIGHTS]))}{more}. Ask for those "
            "rights, or narrow `namespace` and the controller's `namespaces` in --config"
        )


def _for_own_objects(api: Api, setup: Setup, *, serves_hooks: bool) -> Iterator[Need]:
    """With no manifests applied, the roles create these themselves."""
    config, home = setup.config, setup.config.namespace
    yield Need("", Permission(Namespace, "get", names=["kube-system"]))
    with suppress(ApiError):  # Its users are seldom allowed to look.
        if not api.get(Namespace.kind, Key("", home)):
            yield Need("", Permission(Namespace, "create"))
    yield Need(home, Permission(Secret, "get", "create"))
    yield Need(home, Permission(ConfigMap, "create"))
    yield Need(home, Permission(ConfigMap, "get", "patch", names=[name_of(config, PAUSE_LIST)]))
    leases = [own_lease(home, config.installation, each.name).name for each in setup.roots]
    yield Need(home, Permission(Lease, "get", "create", "update", names=leases))
    if serves_hooks:
        yield Need(home, Permission(Secret, "patch", names=[config.webhook.secret]))
        for kind in CONFIGURATION_KINDS:
            yield Need("", Permission(kind.resource, "get", "create", "patch", "delete"))


def _is_allowed(api: Api, right: _Right) -> bool:
    resource, _, subresource = right.resource.partition("/")
    asked = right._asdict() | {"resource": resource, "subresource": subresource}
    reply = api.request("POST", _REVIEWS, {"spec": {"resourceAttributes": asked}})
    return bool(reply["status"]["allowed"])
