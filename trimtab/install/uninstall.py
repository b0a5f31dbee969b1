"""Take an installation out of a cluster. CRDs, workloads and the namespace stay."""

import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import NamedTuple

import yaml

from trimtab.admission.registration import CONFIGURATION_KINDS, is_registered_by
from trimtab.config.schema import Config
from trimtab.engine.lease_identity import holder_stem, own_lease
from trimtab.engine.pauses import PAUSE_LIST
from trimtab.errors import ApiError, ConfigError, NotFound, TrimtabError
from trimtab.inspection.hand_back import await_releases
from trimtab.install.conversions import converted_by, describe_retirement, retire_conversions
from trimtab.install.labels import MANAGED_BY, MANAGER, managed_selector, name_of
from trimtab.kube import builtin
from trimtab.kube.builtin import (
    ClusterRoleBinding,
    ConfigMap,
    CustomResourceDefinition,
    Deployment,
    Lease,
    RoleBinding,
    Secret,
    Service,
    ServiceAccount,
)
from trimtab.kube.client import Api
from trimtab.kube.codec import JSON
from trimtab.kube.kinds import Key, Kind
from trimtab.spec.installation import Home

POLL_SECONDS = 0.2
_FORBIDDEN = 403
_AT_HOME = (Service, builtin.NetworkPolicy, builtin.PodDisruptionBudget, ConfigMap, Secret)
ACCESS_MODELS = (RoleBinding, builtin.Role, ClusterRoleBinding, builtin.ClusterRole)


class Part(NamedTuple):
    kind: Kind
    key: Key

    def __str__(self) -> str:
        where = f" in {self.key.namespace}" if self.key.namespace else ""
        return f"{self.kind.name.lower()}/{self.key.name}{where}"


class Installed(NamedTuple):
    """In the order in which to remove them."""

    converted: Sequence[JSON]
    """CRDs, which stay, but must stop asking our webhook server."""
    webhooks: Sequence[Part]
    """Without their server they would refuse every request that they cover."""
    roles: Sequence[Part]
    leases: Sequence[Lease]
    rest: Sequence[Part]
    """Workers need Redis and their permissions until their last reconcile has ended."""

    @property
    def parts(self) -> list[Part]:
        return [*self.webhooks, *self.roles, *self.rest]

    def preview(self) -> Iterator[str]:
        yield from (describe_retirement(each, "would serve") for each in self.converted)
        yield from (f"{part} would be deleted" for part in self.parts)
        yield from (f"{Part(Lease.kind, each.key)} would be given back" for each in self.leases)


class _Search:
    """Notes each refusal and goes on, so that all are reported together."""

    def __init__(self, api: Api) -> None:
        self._api = api
        self.refused: set[str] = set()

    def list(self, kind: Kind, namespace: str = "", selector: str = "") -> Sequence[JSON]:
        with self._noting("list", kind):
            return self._api.list(kind, namespace, selector)
        return []

    def converted(self, config: Config) -> Sequence[JSON]:
        with self._noting("list", CustomResourceDefinition.kind):
            return converted_by(self._api, config)
        return []

    def may_delete(self, part: Part) -> None:
        with self._noting("delete", part.kind), suppress(NotFound):
            self._api.delete(part.kind, part.key, {"dryRun": ["All"]})

    def may_retire(self, crds: Sequence[JSON]) -> None:
        with self._noting("patch", CustomResourceDefinition.kind):
            list(retire_conversions(self._api, crds, dry_run=True))

    @contextmanager
    def _noting(self, verb: str, kind: Kind) -> Iterator[None]:
        try:
            yield
        except ApiError as error:
            if error.status != _FORBIDDEN:
                raise
            self.refused.add(f"{verb} {kind.resource}")


def find_installed(api: Api, config: Config) -> Installed:
    """Changes nothing. Raises `ConfigError` unless all of it could be deleted."""
    search, home = _Search(api), config.namespace
    ours = managed_selector(config)

    def labelled(kind: Kind, namespace: str = "") -> list[Part]:
        return [Part(kind, Key.of(body)) for body in search.list(kind, namespace, ours)]

    deployments = labelled(Deployment.kind)
    for elsewhere in {each.key.namespace for each in deployments} - {home}:
        raise ConfigError(
            f"installation {config.installation} runs in {elsewhere}, not in {home}; "
            "give the fleet's --config"
        )
    redis = [each for each in deployments if each.key.name == name_of(config, "redis")]
    at_home = [part for each in (*_AT_HOME, ServiceAccount) for part in labelled(each.kind, home)]
    access = [part for each in ACCESS_MODELS for part in labelled(each.kind)]
    unlabelled = [
        part
        for part in _made_by_roles(config, hosted=bool(deployments or access))
        if part.key in map(Key.of, search.list(part.kind, home))
    ]
    us = holder_stem(home, config.installation, "")
    leases = [Lease.from_json(each) for each in search.list(Lease.kind)]
    prefix = str(own_lease(home, config.installation, ""))
    own_leases = [Part(Lease.kind, each.key) for each in leases if str(each.key).startswith(prefix)]
    found = Installed(
        converted=search.converted(config),
        webhooks=[
            Part(kind, Key.of(body))
            for kind in CONFIGURATION_KINDS
            for body in search.list(kind, selector=f"{MANAGED_BY}={MANAGER}")
            if is_registered_by(config.installation, body)
        ],
        roles=[each for each in deployments if each not in redis],
        leases=[each for each in leases if each.holder.startswith(us)],
        rest=list(dict.fromkeys([*redis, *at_home, *unlabelled, *own_leases, *access])),
    )
    search.may_retire(found.converted)
    for part in found.parts:
        search.may_delete(part)
    if search.refused:
        raise ConfigError(f"nothing was removed: you may not {', '.join(sorted(search.refused))}")
    return found


def _made_by_roles(config: Config, *, hosted: bool) -> Iterator[Part]:
    """These have no labels unless a manifest made them first."""
    # Roles that run elsewhere may still be running, and would start writing without it.
    if hosted:
        yield Part(ConfigMap.kind, Home(config.namespace, config.installation).key(PAUSE_LIST))
    for part in ("seal", "approval"):
        yield Part(Secret.kind, Key(config.namespace, name_of(config, part)))
    # Under another name it may be shared, with another installation or with the operator.
    if config.webhook.secret.startswith(name_of(config, "")) and not config.webhook.cert_dir:
        yield Part(Secret.kind, Key(config.namespace, config.webhook.secret))


def deployed_controllers(api: Api, config: Config) -> list[str]:
    """None are known of roles that run outside the cluster."""
    files = api.get(ConfigMap.kind, Key(config.namespace, name_of(config, "config"))) or {}
    with suppress(KeyError, TypeError, yaml.YAMLError):
        return sorted(yaml.safe_load(files["data"]["config.yaml"])["controllers"])
    return []


def remove(api: Api, found: Installed, patience: float) -> Iterator[str]:
    """Safe to run again after a failure."""
    yield from retire_conversions(api, found.converted)
    yield from delete(api, found.webhooks)
    yield from stop(api, found.roles, patience)
    await_releases(lambda: api, found.leases)
    yield from (f"{Part(Lease.kind, each.key)} given back" for each in found.leases)
    yield from delete(api, found.rest)


def stop(api: Api, deployments: Sequence[Part], patience: float) -> Iterator[str]:
    """Delete them, and wait until their pods are gone."""
    yield from delete(api, deployments, {"propagationPolicy": "Foreground"})
    deadline = time.monotonic() + patience
    while stopping := [each for each in deployments if api.get(*each)]:
        if time.monotonic() > deadline:
            raise TrimtabError(f"{stopping[0]} still has pods; run this again when they are gone")
        time.sleep(POLL_SECONDS)


def delete(api: Api, parts: Iterable[Part], options: JSON | None = None) -> Iterator[str]:
    for part in parts:
        with suppress(NotFound):
            api.delete(part.kind, part.key, options)
        yield f"{part} deleted"
