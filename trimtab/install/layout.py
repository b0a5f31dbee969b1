"""Which Deployments an installation has."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from trimtab.config.setup import Setup
from trimtab.errors import ConfigError, unknown
from trimtab.spec.controller import ControllerSpec
from trimtab.spec.permissions import Permission
from trimtab.spec.remote import remotes_in

# In full: CRI-O refuses a name without a registry.
REDIS_IMAGE = "docker.io/library/redis:8"
STANDALONE = "standalone"
"""The single pod's Deployment, and the command that runs every role in it."""
API_ROLES = ("watch", "worker", "webhook")
_GRANT_MORE = {"bind", "escalate", "impersonate"}
_IDENTITIES = {"roles", "clusterroles", "serviceaccounts", "users", "groups"}


@dataclass(frozen=True)
class Layout:
    """A count of `None` leaves the replicas to an autoscaler."""

    image: str
    load: Sequence[str] = ()
    workers: int | None = 2
    pools: Mapping[str, int | None] = field(default_factory=dict)
    """The controllers that were asked to have workers of their own, and how many."""
    redis_image: str = REDIS_IMAGE
    redis_secret: str = ""
    """Describes the user's own Redis, in place of ours."""
    redis_ca: bool = False
    """Whether that Secret holds an authority to trust."""
    single_pod: bool = False

    @property
    def has_redis_deployment(self) -> bool:
        return not (self.redis_secret or self.single_pod)


@dataclass(frozen=True)
class Component:
    """One Deployment of a role, with a service account of the same name."""

    name: str
    role: str
    replicas: int | None
    controllers: Sequence[ControllerSpec]

    @property
    def roots(self) -> list[ControllerSpec]:
        return [each for each in self.controllers if each.name == each.root]

    def runs(self, role: str) -> bool:
        if self.role == STANDALONE:
            return role != "webhook" or needs_webhook_server(self.controllers)
        return role == self.role

    @property
    def uses_api(self) -> bool:
        return any(map(self.runs, API_ROLES))

    @property
    def uses_redis(self) -> bool:
        return self.role != "webhook"

    @property
    def serves_metrics(self) -> bool:
        return self.runs("watch") or self.runs("webhook")


def needs_webhook_server(controllers: Iterable[ControllerSpec]) -> bool:
    return any(each.hooks or each.controller.conversions for each in controllers)


def as_deployed(setup: Setup) -> Setup:
    """Any pod may reach a deployment's metrics, and they name objects, so they ask for a token."""
    metrics = setup.config.metrics
    if "secure" not in metrics.model_fields_set:
        metrics = metrics.model_copy(update={"secure": True})
    return replace(setup, config=setup.config.model_copy(update={"metrics": metrics}))


def may_do_anything(spec: ControllerSpec) -> bool:
    declared = spec.controller.permissions
    return any(map(_is_wide, declared(spec.settings) if callable(declared) else declared))


def _is_wide(permission: Permission) -> bool:
    verbs = set(permission.verbs)
    if "*" in verbs and permission.resource in _IDENTITIES:
        return True
    return "*" in permission.group + permission.resource or not verbs.isdisjoint(_GRANT_MORE)


def components(setup: Setup, layout: Layout) -> list[Component]:
    everyone, roots = list(setup.controllers.values()), [each.name for each in setup.roots]
    for name in sorted(layout.pools.keys() - set(roots)):
        raise ConfigError(f"--worker-pool {name}: {unknown('controller', name, roots)}")
    if layout.single_pod:
        return [Component(STANDALONE, STANDALONE, 1, everyone)]

    # One that is alone has the shared workers to itself.
    apart = (each for each in everyone if may_do_anything(each) or remotes_in(each.settings))
    wide = [each.root for each in apart if len(roots) > 1]
    pools = dict.fromkeys(wide, layout.workers) | dict(layout.pools)
    found = [Component("watch", "watch", 2, everyone)]
    if shared := [each for each in everyone if each.root not in pools]:
        found.append(Component("worker", "worker", layout.workers, shared))
    for name, replicas in sorted(pools.items()):
        own = [each for each in everyone if each.root == name]
        found.append(Component(f"worker-{name}", "worker", replicas, own))
    if needs_webhook_server(everyone):
        found.append(Component("webhook", "webhook", 2, everyone))
    return [*found, *(Component(role, role, 1, everyone) for role in ("beat", "flower"))]
