"""The controller's settings, and the CodeFlare operator's ConfigMap translated into them."""

from collections.abc import Iterator, Mapping
from typing import Annotated, ClassVar, Literal
from urllib.parse import urlsplit

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field

from trimtab import JSON, ConfigMapSettings, Duration, Fault, Invalid, Key, go

OCM_TOKEN_KEY = "token"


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


class Queueing(go.Struct):
    dynamic_priority: bool = False
    preemption: bool = False
    quota_enabled: bool = False
    backoff_time: Seconds = 20
    head_of_line_holding_time: Seconds = 0


class SecretRef(go.Struct):
    name: str = Field(min_length=1)
    namespace: str = ""


class InstaScale(go.Struct):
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


class _Metrics(go.Struct):
    bind_address: str | None = None


class _Health(go.Health):
    bind_address: str | None = None


class _Document(go.Struct):
    leader_election: go.LeaderElectionConfiguration = go.LeaderElectionConfiguration()
    client_connection: go.ClientConnection = go.ClientConnection()
    metrics: _Metrics = _Metrics()
    health: _Health = _Health()
    mcad: Queueing = Queueing()
    instascale: InstaScale = InstaScale()


def translate(document: JSON | None, variables: Mapping[str, str]) -> JSON:
    if document is None:
        return {"controllers": {"codeflare": {"config_map_namespace": variables["NAMESPACE"]}}}
    known = _known_to(_Document, document)
    file = _Document.read(known)
    section = file.client_connection.limits() | go.given(
        leader_election=_election(file.leader_election),
        mcad=known.get("mcad"),
        instascale=known.get("instascale"),
    )
    return {
        "controllers": {"codeflare": section},
        "health": file.health.served_at(file.health.bind_address),
        "metrics": go.given(address=file.metrics.bind_address),
    }


def _election(theirs: go.LeaderElectionConfiguration) -> JSON | None:
    if not theirs.leader_elect:
        return None
    if not theirs.resource_name:
        raise Invalid([Fault("leaderElection.resourceName", "is required with leaderElect")])
    return theirs.election()


def _known_to(model: type[BaseModel], given: JSON) -> JSON:
    """Upstream ignores the keys that it does not know."""
    known = {}
    for field in model.model_fields.values():
        if (value := given.get(field.alias or "")) is not None:
            is_part = isinstance(field.default, go.Struct) and isinstance(value, dict)
            known[str(field.alias)] = _known_to(type(field.default), value) if is_part else value
    return known
