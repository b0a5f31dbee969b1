"""The sections `executor` and `otel`."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import (
    AfterValidator,
    Field,
    ValidationInfo,
    ValidatorFunctionWrapHandler,
    field_validator,
)

from trimtab import JSON, Duration
from trimtab.controllers.flyte.settings.extras import require_extra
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


class OtlpGrpc(Section):
    endpoint: Url = "http://localhost:4317"


class File(Section):
    filename: Path = Path("/tmp/trace.txt")


class Sampler(Section):
    parent_sampler: Literal["always", "traceid"] = "always"
    trace_id_ratio: float = Field(default=0.01, ge=0, le=1)


class Otel(Section):
    unused = frozenset({"jaeger"})

    type: Literal["noop", "otlphttp", "otlpgrpc", "file"] = "noop"
    otlphttp: OtlpHttp = OtlpHttp()
    otlpgrpc: OtlpGrpc = OtlpGrpc()
    file: File = File()
    sampler: Sampler = Sampler()
    interval: Duration = 60
    """Between exports of the instruments."""

    @field_validator("type", mode="before")
    @classmethod
    def _has_an_exporter(cls, type: object) -> object:
        if type == "jaeger":
            raise ValueError("Jaeger's own protocol is retired; send to its OTLP port by otlpgrpc")
        if type == "otlpgrpc":
            require_extra("tracing-grpc", "otlpgrpc")
        return type

    @property
    def is_on(self) -> bool:
        return self.type != "noop"

    @property
    def collector(self) -> str:
        if self.type == "otlpgrpc":
            return self.otlpgrpc.endpoint
        return self.otlphttp.endpoint.removesuffix("/v1/traces")

    @property
    def as_tracing(self) -> JSON:
        """The same in the keys of Trimtab's own section `tracing`."""
        share = self.sampler.trace_id_ratio if self.sampler.parent_sampler == "traceid" else 1
        if self.type == "file":
            return {"file": str(self.file.filename), "sample": share}
        protocol = self.type.removeprefix("otlp")
        return {"endpoint": self.collector, "protocol": protocol, "sample": share}
