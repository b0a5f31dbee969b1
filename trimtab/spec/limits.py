"""Limits on calls to other systems: what an author declares, and what settings make of it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from trimtab.errors import ConfigError, Invalid, unknown
from trimtab.kube.names import is_dns_label

_EXAMPLE = 'as in Limit("vendor", qps=10, burst=1, concurrency=5)'


class LimitSettings(BaseModel):
    """Under `limits` in a controller's settings. A key that is left out stays as declared."""

    model_config = ConfigDict(extra="forbid", frozen=True, hide_input_in_errors=True)

    qps: Annotated[float, Field(ge=1e-6, le=1e6)] | None = None
    burst: Annotated[int, Field(ge=1, le=1_000_000)] | None = None
    concurrency: Annotated[int, Field(ge=1, le=1_000_000)] | None = None


@dataclass(frozen=True)
class Limit:
    """What another system allows the whole fleet. List it in a controller's `limits`.

    Args:
        name: A DNS label. Controllers that declare the same name share one limit.
        qps: Calls that may start in a second, on average.
        burst: Calls that may start at once after a quiet time.
        concurrency: Calls that may be under way at once.
    """

    name: str
    qps: float | None = field(default=None, kw_only=True)
    burst: int = field(default=1, kw_only=True)
    concurrency: int | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        if not (isinstance(self.name, str) and is_dns_label(self.name)):
            problem = "name it with lower-case letters, digits and hyphens"
        elif not (problem := self._problem()):
            return
        raise ConfigError(f"limit {self.name!r}: {problem}, {_EXAMPLE}")

    def _problem(self) -> str:
        values = {"qps": self.qps, "burst": self.burst, "concurrency": self.concurrency}
        try:
            LimitSettings.model_validate(values, strict=True)
        except ValidationError as error:
            return str(Invalid.of(error, LimitSettings))
        if self.qps is None and self.concurrency is None:
            return "give it `qps`, `concurrency` or both"
        if self.burst is None or (self.qps is None and self.burst != 1):
            return "`burst` is a number of calls, and needs `qps`"
        return ""


def limits_of(
    controller: str, declared: Iterable[Limit], wishes: Mapping[str, LimitSettings]
) -> dict[str, Limit]:
    """By name, as the settings have changed them."""
    listed = list(declared)
    limits = {each.name: each for each in listed}
    for each in listed:
        if each != limits[each.name]:
            raise ConfigError(f"controller {controller}: two limits are named {each.name}")
    for name, wish in wishes.items():
        where = f"controllers.{controller}.limits.{name}"
        if name not in limits:
            raise ConfigError(f"{where}: {unknown('limit', name, list(limits))}")
        try:
            limits[name] = replace(limits[name], **wish.model_dump(exclude_none=True))
        except ConfigError:
            raise ConfigError(f"{where}.burst: set qps too, since the limit has none") from None
    return limits


def check_agreement(by_controller: Mapping[str, Mapping[str, Limit]]) -> None:
    first: dict[str, tuple[str, Limit]] = {}
    for controller, limits in by_controller.items():
        for name, limit in limits.items():
            other, theirs = first.setdefault(name, (controller, limit))
            if theirs != limit:
                raise ConfigError(
                    f"controllers {other} and {controller} share the limit {name}, as {theirs} and "
                    f"{limit}; give both the same values in code and settings, or rename one"
                )


def undeclared(controller: str, limit: object) -> ConfigError:
    if not isinstance(limit, Limit):
        return ConfigError(f"controller {controller}: ctx.limit takes a Limit, {_EXAMPLE}")
    return ConfigError(
        f"controller {controller}: it uses the limit {limit.name} without declaring it; "
        "add it to Controller(..., limits=[...])"
    )
