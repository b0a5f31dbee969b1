"""The three resources that count, as whole numbers."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from trimtab import Fault, Invalid, format_quantity, parse_quantity

CPU, MEMORY, GPU = RESOURCES = ("cpu", "memory", "nvidia.com/gpu")
LARGEST = 2**63 - 1


@dataclass(frozen=True, slots=True)
class Amount:
    millicores: int = 0
    bytes: int = 0
    gpus: int = 0

    def __iter__(self) -> Iterator[int]:
        return iter((self.millicores, self.bytes, self.gpus))

    def __add__(self, other: "Amount") -> "Amount":
        return Amount(
            self.millicores + other.millicores, self.bytes + other.bytes, self.gpus + other.gpus
        )

    def __sub__(self, other: "Amount") -> "Amount":
        return Amount(
            self.millicores - other.millicores, self.bytes - other.bytes, self.gpus - other.gpus
        )

    def __mul__(self, times: int) -> "Amount":
        return Amount(*(each * times for each in self))

    def or_zero(self) -> "Amount":
        return Amount(*(max(each, 0) for each in self))

    def fits(self, available: "Amount") -> bool:
        """A resource that is not asked for cannot be short, even where it is overdrawn."""
        return all(asked <= max(free, 0) for asked, free in zip(self, available, strict=True))

    def beyond(self, available: "Amount") -> str:
        """Each resource that does not fit, in words."""
        return ", ".join(
            f"{name} (needs {_shown(name, asked)}, {_shown(name, free)} free)"
            for name, asked, free in zip(RESOURCES, self, available.or_zero(), strict=True)
            if asked > free
        )


def total(amounts: Iterable[Amount]) -> Amount:
    return sum(amounts, Amount())


def amount_in(quantities: object, field: str = "") -> Amount:
    """Of a map such as a container's `requests`. Raises `Invalid`."""
    if not isinstance(quantities, dict | None):
        raise Invalid([Fault(field, "must map resources to quantities")])
    given = quantities or {}
    return Amount(*(units(name, given.get(name), f"{field}.{name}") for name in RESOURCES))


def units(resource: str, quantity: object, field: str) -> int:
    value = parse_quantity(quantity) if quantity else 0
    if value is None or not 0 <= value <= LARGEST:
        raise Invalid([Fault(field, "must be a quantity from 0 to 8Ei, such as 500m or 2Gi")])
    return math.ceil(value * 1000 if resource == CPU else value)


def _shown(resource: str, count: int) -> str:
    if resource == CPU:
        return f"{count}m" if count % 1000 else str(count // 1000)
    return min(format_quantity(count, binary=True), format_quantity(count), key=len)
