"""Amounts such as `500m` and `2Gi`."""

import re
from decimal import ROUND_UP, Decimal

_QUANTITY = re.compile(
    r"(?P<number>[+-]?(?:\d{1,40}(?:\.\d{0,40})?|\.\d{1,40})(?:[eE][+-]?\d{1,3})?)"
    r"(?P<suffix>[KMGTPE]i|[numkMGTPE])?"
)
QUANTITY_PATTERN = r"^[+-]?([0-9]+([.][0-9]*)?|[.][0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$"
"""For a CRD."""
_DECIMAL = {
    suffix.strip(): Decimal(1000) ** power for power, suffix in enumerate("num kMGTPE", start=-3)
}
_BINARY = {f"{suffix}i": Decimal(1024) ** power for power, suffix in enumerate("KMGTPE", start=1)}
_MULTIPLIERS = _DECIMAL | _BINARY


def parse_quantity(value: object) -> Decimal | None:
    """The amount that a Kubernetes quantity stands for, if it is one."""
    match = _QUANTITY.fullmatch(str(value))
    return match and Decimal(match["number"]) * _MULTIPLIERS[match["suffix"] or ""]


def format_quantity(amount: Decimal | int, *, binary: bool = False) -> str:
    """With the largest suffix that leaves a whole number. `binary` prefers `Gi` to `G`."""
    nanos = int((Decimal(amount) * 10**9).to_integral_value(ROUND_UP))
    if not nanos:
        return "0"
    whole_bytes = binary and nanos % 10**9 == 0 and abs(nanos) >= 1024 * 10**9
    units = {"": Decimal(1)} | _BINARY if whole_bytes else _DECIMAL
    sizes = ((suffix, int(size * 10**9)) for suffix, size in reversed(units.items()))
    return next(f"{nanos // size}{suffix}" for suffix, size in sizes if nanos % size == 0)
