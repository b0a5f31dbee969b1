"""Go operators' conventions for types, files and flags, for a controller that replaces one."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Annotated, Literal, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    GetJsonSchemaHandler,
    TypeAdapter,
    ValidationError,
)
from pydantic.alias_generators import to_camel
from pydantic_core import CoreSchema

from trimtab.errors import Fault, Invalid
from trimtab.kube.codec import JSON
from trimtab.kube.crd import INNER_DEFAULTS
from trimtab.kube.models import Model
from trimtab.spec.settings import Duration

__all__ = [
    "ClientConnection",
    "Container",
    "FeatureGates",
    "Health",
    "Int32",
    "Int64",
    "LeaderElectionConfiguration",
    "Struct",
    "boolean",
    "given",
]

Int32 = Annotated[int, Field(json_schema_extra={"format": "int32"})]
"""For a field of a model, which the CRD then holds to the bounds of Go's `int32`."""
Int64 = Annotated[int, Field(json_schema_extra={"format": "int64"})]
"""For a field of a model, which the CRD then holds to the bounds of Go's `int64`."""

_UNLIMITED_QPS = 1e6
_CONTAINER_DEFAULTS = {
    "ports.*.protocol": "TCP",
    "env.*.valueFrom.fileKeyRef.optional": False,
    **{f"{probe}Probe.grpc.service": "" for probe in ("liveness", "readiness", "startup")},
}
_Period = Annotated[
    Duration | None, BeforeValidator(lambda value: None if value in (0, "0", "0s") else value)
]


def given(**settings: object) -> JSON:
    """Without those that are `None` or empty text, so that their defaults apply."""
    return {name: value for name, value in settings.items() if value not in (None, "")}


def boolean(text: str, field: str) -> bool:
    """The value of a flag or variable. Raises `Invalid`, naming `field`."""
    try:
        return TypeAdapter(bool).validate_python(text.strip())
    except ValidationError:
        raise Invalid([Fault(field, "must be true or false")]) from None


class Struct(BaseModel):
    """Part of a config file. Keys are in camelCase, and unknown ones are refused."""

    model_config = ConfigDict(
        alias_generator=to_camel, extra="forbid", frozen=True, coerce_numbers_to_str=True
    )

    @classmethod
    def read(cls, document: Mapping[str, object]) -> Self:
        """Raises `Invalid`, naming each field that is wrong."""
        try:
            return cls.model_validate(document)
        except ValidationError as error:
            raise Invalid.of(error, cls) from None


class ClientConnection(Struct):
    """The `clientConnection` section of an operator's file."""

    qps: float | None = Field(default=None, allow_inf_nan=False)
    burst: int | None = Field(default=None, ge=0)

    def limits(self) -> JSON:
        """For a controller's settings. Zero means the default, and a negative rate no limit."""
        qps = _UNLIMITED_QPS if self.qps and self.qps < 0 else self.qps
        return given(qps=qps or None, burst=self.burst or None)


class Health(Struct):
    """Operators differ in their key for the address, so a subclass adds it."""

    liveness_endpoint_name: str | None = None
    readiness_endpoint_name: str | None = None

    def served_at(self, address: str | None) -> JSON:
        """For the fleet's `health`."""
        live, ready = self.liveness_endpoint_name, self.readiness_endpoint_name
        return given(address=address, liveness_path=live, readiness_path=ready)


class LeaderElectionConfiguration(Struct):
    """The `leaderElection` section of an operator's file."""

    leader_elect: bool | None = None
    lease_duration: _Period = None
    renew_deadline: _Period = None
    retry_period: _Period = None
    resource_lock: Literal["leases", "configmapsleases", "endpointsleases", ""] | None = None
    resource_name: str | None = None
    resource_namespace: str | None = None

    def election(self) -> JSON:
        """For a controller's `leader_election`. A period of zero means the default."""
        return given(
            enabled=self.leader_elect,
            names=[self.resource_name] if self.resource_name else None,
            namespace=self.resource_namespace,
            lease_duration=self.lease_duration,
            renew_deadline=self.renew_deadline,
            retry_period=self.retry_period,
        )


class Container(Model, open=True):
    """A container in a template, to which the CRD gives the defaults that Go's CRDs give.

    Kueue copies containers into a CRD that has them, and stops a job that differs from its copy.
    """

    @classmethod
    def __get_pydantic_json_schema__(cls, core: CoreSchema, handler: GetJsonSchemaHandler) -> JSON:
        schema = super().__get_pydantic_json_schema__(core, handler)
        handler.resolve_ref_schema(schema)[INNER_DEFAULTS] = _CONTAINER_DEFAULTS
        return schema


@dataclass(frozen=True, kw_only=True)
class FeatureGates:
    """The operator's gates, by what its replacement makes of them."""

    supported: Collection[str] = ()
    always_on: Collection[str] = ()
    ignored: Collection[str] = ()
    unsupported: Collection[str] = ()
    """As a mapping, it gives the reason for each."""

    def check(
        self, gates: str | Mapping[str, bool], field: str = "--feature-gates"
    ) -> dict[str, bool]:
        """Takes `A=true,B=false` or a mapping, and returns those of them that are `supported`.

        Raises `Invalid` for all that cannot be honoured.
        """
        if isinstance(gates, str):
            pairs = [each.partition("=") for each in gates.split(",") if each.strip()]
            gates = {name.strip(): boolean(on, f"{field}: {name.strip()}") for name, _, on in pairs}
        if problems := list(self._problems(gates)):
            raise Invalid(Fault(field, each) for each in problems)
        return {name: on for name, on in gates.items() if name in self.supported}

    def _problems(self, gates: Mapping[str, bool]) -> Iterator[str]:
        for name, on in gates.items():
            if name not in (*self.supported, *self.always_on, *self.ignored, *self.unsupported):
                yield f"unknown gate {name}"
            elif name in self.always_on and not on:
                yield f"{name} is locked to true, and cannot be turned off"
            elif name in self.unsupported and on:
                why = f": {self.unsupported[name]}" if isinstance(self.unsupported, Mapping) else ""
                yield f"the alpha gate {name} is not supported by Trimtab{why}"
