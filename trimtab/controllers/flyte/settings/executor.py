"""The sections `executor` and `otel`."""

from typing import Annotated, Literal

from pydantic import (
    AfterValidator,
    Field,
    ValidationInfo,
    ValidatorFunctionWrapHandler,
    field_validator,
)

from trimtab import Duration
from trimtab.controllers.flyte.settings.section import DurationOrZero, Section, Url


class Gc(Section):
    interval: DurationOrZero = 30 * 60
    max_ttl: Duration = Field(default=60 * 60, alias="maxTTL")

    @field_validator("max_ttl", mode="wrap")
    @classmethod
    def _matters_only_when_enabled(
        cls, value: object, check: ValidatorFunctionWrapHandler, info: ValidationInfo
    ) -> object:
        return check(value) if info.data.get("interval") else 0


class Executor(Section):
    events_service_url: Url = Field(default="http://localhost:8090", alias="EventsServiceURL")
    cache_service_url: Url = Field(default="http://localhost:8094", alias="cacheServiceURL")
    cluster: str = ""
    default_k8s_service_account: str = Field(default="", alias="defaultK8sServiceAccount")
    max_system_failures: Annotated[int, Field(ge=0), AfterValidator(lambda n: n or 3)] = 3
    requeue_duration: Annotated[DurationOrZero, AfterValidator(lambda s: s or 10)] = 10
    gc: Gc = Gc()


class OtlpHttp(Section):
    endpoint: Url = "http://localhost:4318"


class Sampler(Section):
    parent_sampler: Literal["always", "traceid"] = "always"
    trace_id_ratio: float = Field(default=0.01, ge=0, le=1)


class Otel(Section):
    unused = frozenset({"file", "jaeger", "otlpgrpc"})

    type: Literal["noop", "otlphttp"] = "noop"
    otlphttp: OtlpHttp = OtlpHttp()
    sampler: Sampler = Sampler()
    interval: Duration = 60
    """Between exports of the instruments."""

    @property
    def collector(self) -> str:
        return self.otlphttp.endpoint.removesuffix("/v1/traces") if self.type != "noop" else ""
