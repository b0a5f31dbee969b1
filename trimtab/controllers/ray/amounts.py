"""Sums of CPU, memory and accelerators."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal

from trimtab import format_quantity, parse_quantity
from trimtab.controllers.ray.models.cluster import ClusterSpec
from trimtab.controllers.ray.models.templates import PodSpec

TPU = "google.com/tpu"
_MIG = re.compile(r"nvidia\.com/mig-\d+g\.\d+gb$")


@dataclass(frozen=True)
class Amount:
    value: Decimal = Decimal(0)
    binary: bool = False

    @classmethod
    def of(cls, quantity: object) -> "Amount":
        return cls(parse_quantity(quantity) or Decimal(0), str(quantity).endswith("i"))

    def __add__(self, other: "Amount") -> "Amount":
        """The first amount that is not zero chooses the notation, as in Kubernetes."""
        return Amount(self.value + other.value, self.binary if self.value else other.binary)

    def __mul__(self, times: int) -> "Amount":
        return Amount(self.value * times, self.binary)

    def __str__(self) -> str:
        return format_quantity(self.value, binary=self.binary)

    @property
    def rounded_up(self) -> int:
        return math.ceil(self.value)


def is_gpu(resource: str) -> bool:
    return resource.endswith("gpu") or bool(_MIG.search(resource))


def total(pods: Iterable[tuple[PodSpec, int]]) -> dict[str, Amount]:
    """Over so many of each pod: its containers' requests, or else their limits."""
    sums: dict[str, Amount] = {}
    for pod, count in pods:
        for container in pod.containers:
            for name, asked in (container.resources.limits | container.resources.requests).items():
                sums[name] = sums.get(name, Amount()) + Amount.of(asked) * count
    return sums


def pods_of(spec: ClusterSpec, *, at_minimum: bool = False) -> list[tuple[PodSpec, int]]:
    return [(spec.head.template.spec, 1)] + [
        (group.template.spec, (group.min_replicas if at_minimum else group.replicas) * group.hosts)
        for group in spec.active_groups
    ]
