"""The controller's settings, and the CodeFlare operator's ConfigMap translated into them."""

from collections.abc import Iterator, Mapping
from typing import Annotated, ClassVar, Literal
from urllib.parse import urlsplit

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError
from pydantic.alias_generators import to_camel

from trimtab import JSON, ConfigMapSettings, Duration, Fault, Invalid, Key, merged

OCM_TOKEN_KEY = "token"
_UNLIMITED_QPS = 1e6


def _safe_for_tokens(url: str) -> str:
    parts = urlsplit(url)
    is_local = parts.scheme == "http" and parts.hostname in ("127.0.0.1", "::1", "localhost")
    if not (is_local or (parts.scheme == "https" and parts.hostname)):
        raise ValueError("must be an https URL, since it is sent a token")
    return url.rstrip("/")


Seconds = Annotated[float, Field(ge=0, le=2**31)]
Url = Annotated[str, AfterValidator(_safe_for_tokens)]
Strategy = Annotated[
    Literal["reuse", "duplicate"], BeforeValidator(lambda name: str(name).lower() or "reuse")
]


class _Part(BaseModel):
    """Spelt as upstream spells it, in our file too."""

    model_config = ConfigDict(alias_generator=to_camel, extra="forbid", frozen=True)


class Queueing(_Part):
    dynamic_priority: bool = False
    preemption: bool = False
    quota_enabled: bool = False
    backoff_time: Seconds = 20
    head_of_line_holding_time: Seconds = 0


class SecretRef(_Part):
    name: str = Field(min_length=1)
    namespace: str = ""


class InstaScale(_Part):
    enabled: bool = False
    max_scaleout_allowed: int = Field(default=5, ge=0)
    machine_sets_strategy: Strategy = "reuse"
    machine_namespace: str = ""
    poll_every: Duration = 30
    ocm_secret_ref: SecretRef | None = None
    ocm_url: Url = Field(default="https://api.openshift.com/api/clusters_mgmt/v1", alias="ocmURL")
    ocm_token_url: Url = Field(
        default="https://sso.redhat.com/auth/realms/redhat-external/protocol/openid-connect/token",
        alias="ocmTokenURL",
    )


class CodeFlareSettings(ConfigMapSettings):
    config_map: str = "codeflare-operator-config"
    qps: float | None = Field(default=50, gt=0)
    mcad: Queueing = Queueing()
    instascale: InstaScale = InstaScale()
    guard: bool = True
    item_resources: list[str] = Field(default_factory=lambda: ["*.*"])
    """What a deployment's workers may create for a wrapper, as kubectl names resources."""

    # Without listeners, since several roles may share a host.
    first_document: ClassVar[JSON] = {
        "clientConnection": {"qps": 50, "burst": 100},
        "leaderElection": {"leaderElect": False},
        "mcad": {
            "dynamicPriority": False,
            "preemption": False,
            "quotaEnabled": False,
            "backoffTime": 20,
            "headOfLineHoldingTime": 0,
        },
        "instascale": {"enabled": False, "maxScaleoutAllowed": 5},
    }

    @property
    def ocm_secret(self) -> Key | None:
        ref = self.instascale.ocm_secret_ref
        return Key(ref.namespace or self.home, ref.name) if ref else None

    def required_secrets(self) -> Iterator[tuple[Key, str]]:
        if self.instascale.enabled and self.ocm_secret:
            yield self.ocm_secret, OCM_TOKEN_KEY


class _ClientConnection(_Part):
    qps: float | None = Field(default=None, allow_inf_nan=False)
    burst: int | None = Field(default=None, ge=0)


class _Metrics(_Part):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    bind_address: str | None = None


class _Health(_Metrics):
    liveness_endpoint_name: str | None = None
    readiness_endpoint_name: str | None = None


_Period = Annotated[
    Duration | None, BeforeValidator(lambda given: None if given in (0, "0", "0s") else given)
]


class _LeaderElection(_Part):
    leader_elect: bool = False
    resource_lock: Literal["leases", "configmapsleases", "endpointsleases", ""] = ""
    resource_name: str = ""
    resource_namespace: str = ""
    lease_duration: _Period = None
    renew_deadline: _Period = None
    retry_period: _Period = None


class _Document(_Part):
    leader_election: _LeaderElection = _LeaderElection()
    client_connection: _ClientConnection = _ClientConnection()
    metrics: _Metrics = _Metrics()
    health: _Health = _Health()
    mcad: Queueing = Queueing()
    instascale: InstaScale = InstaScale()


def translate(document: JSON | None, variables: Mapping[str, str]) -> JSON:
    if document is None:
        return {"controllers": {"codeflare": {"config_map_namespace": variables["NAMESPACE"]}}}
    known = _known_to(_Document, document)
    try:
        file = _Document.model_validate(known)
    except ValidationError as error:
        raise Invalid.of(error, _Document) from None
    # As in Go, zero means the default and a negative rate means no limit.
    client = file.client_connection
    section = {
        "qps": _UNLIMITED_QPS if (client.qps or 0) < 0 else client.qps or None,
        "burst": client.burst or None,
        "leader_election": _election(file.leader_election),
        "mcad": known.get("mcad"),
        "instascale": known.get("instascale"),
    }
    health = {
        "address": file.health.bind_address or None,
        "liveness_path": file.health.liveness_endpoint_name or None,
        "readiness_path": file.health.readiness_endpoint_name or None,
    }
    metrics = {"address": file.metrics.bind_address or None}
    return merged({}, {"controllers": {"codeflare": section}, "health": health, "metrics": metrics})


def _election(theirs: _LeaderElection) -> JSON | None:
    if not theirs.leader_elect:
        return None
    if not theirs.resource_name:
        raise Invalid([Fault("leaderElection.resourceName", "is required with leaderElect")])
    periods = theirs.model_dump(include={"lease_duration", "renew_deadline", "retry_period"})
    namespace = theirs.resource_namespace or None
    return periods | {"names": [theirs.resource_name], "namespace": namespace}


def _known_to(model: type[BaseModel], given: JSON) -> JSON:
    """Upstream ignores the keys that it does not know."""
    known = {}
    for field in model.model_fields.values():
        if (value := given.get(field.alias or "")) is not None:
            is_part = isinstance(field.default, _Part) and isinstance(value, dict)
            known[str(field.alias)] = _known_to(type(field.default), value) if is_part else value
    return known
