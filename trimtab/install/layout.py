"""Which Deployments an installation has."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from trimtab.config.setup import Setup
from trimtab.engine.enabled import Enabled
from trimtab.errors import ConfigError, unknown

REDIS_IMAGE = "redis:8"


@dataclass(frozen=True)
class Layout:
    """A count of `None` leaves the replicas to an autoscaler."""

    image: str
    load: Sequence[str] = ()
    workers: int | None = 2
    pools: Mapping[str, int | None] = field(default_factory=dict)
    """The controllers that have workers of their own, and how many."""
    redis_image: str = REDIS_IMAGE
    redis_secret: str = ""
    """Describes the user's own Redis, in place of ours."""
    redis_ca: bool = False
    """Whether that Secret holds an authority to trust."""


@dataclass(frozen=True)
class Component:
    """One Deployment of a role, with a service account of the same name."""

    name: str
    role: str
    replicas: int | None
    controllers: Sequence[Enabled]

    @property
    def families(self) -> list[Enabled]:
        return [each for each in self.controllers if each.name == each.family]

    @property
    def uses_api(self) -> bool:
        return self.role in ("watch", "worker", "webhook")

    @property
    def uses_redis(self) -> bool:
        return self.role != "webhook"

    @property
    def serves_metrics(self) -> bool:
        return self.role in ("watch", "webhook")


def components(setup: Setup, layout: Layout) -> list[Component]:
    everyone, families = list(setup.controllers.values()), [each.name for each in setup.families]
    for name in sorted(layout.pools.keys() - set(families)):
        raise ConfigError(f"--worker-pool {name}: {unknown('controller', name, families)}")

    found = [Component("watch", "watch", 2, everyone)]
    if shared := [each for each in everyone if each.family not in layout.pools]:
        found.append(Component("worker", "worker", layout.workers, shared))
    for name, replicas in sorted(layout.pools.items()):
        own = [each for each in everyone if each.family == name]
        found.append(Component(f"worker-{name}", "worker", replicas, own))
    if any(each.controller.hooks for each in everyone):
        found.append(Component("webhook", "webhook", 2, everyone))
    return [*found, *(Component(role, role, 1, everyone) for role in ("beat", "flower"))]
