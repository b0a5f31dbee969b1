"""The JobSet operator's `Configuration` file and flags, translated into Trimtab's settings."""

from collections.abc import Iterator, Mapping
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, model_validator
from pydantic.alias_generators import to_camel

from trimtab import JSON, Duration, Fault, Invalid, LeaderElection, Settings, is_dns_subdomain
from trimtab.controllers.jobset import keys

FLAGS = ("metrics-bind-address", "leader-elect", "kube-api-qps", "kube-api-burst", "feature-gates")

_ALPHA_GATES = ("InPlaceRestart", "RestartJob", "ElasticJobSet")
_LOCKED_GATE = "TLSOptions"
_DEFAULT_CERT_DIR = "/tmp/k8s-webhook-server/serving-certs"
_UNLIMITED_QPS = 1e6
_GO_BOOLEANS = {"true": True, "t": True, "1": True, "false": False, "f": False, "0": False}


def _controller_name(text: str) -> str:
    domain, _, path = text.partition("/")
    if not (is_dns_subdomain(domain) and path):
        raise ValueError("must be a domain and a path, such as example.com/trimtab")
    return text


class JobSetSettings(Settings):
    qps: float | None = Field(default=500, gt=0)
    burst: int = Field(default=500, ge=1)
    leader_election: LeaderElection = LeaderElection(
        names=["6d4f6a47.jobset.x-k8s.io"], usual_namespaces=["jobset-system"]
    )
    managed_by: Annotated[str, AfterValidator(_controller_name)] = keys.CONTROLLER
    """With a name of your own, only JobSets that ask for it are run, beside the operator."""

    @property
    def is_trial(self) -> bool:
        """The operator goes on admitting every JobSet and pod, and placing every pod."""
        return self.managed_by != keys.CONTROLLER

    @model_validator(mode="before")
    @classmethod
    def _leave_admission_to_the_operator(cls, given: object) -> object:
        if isinstance(given, dict) and given.get("managed_by") not in (None, keys.CONTROLLER):
            return {"register_webhooks": False} | given
        return given

    def manages(self, managed_by: str | None) -> bool:
        return self.managed_by == (keys.CONTROLLER if managed_by is None else managed_by)

    def election(self) -> LeaderElection | None:
        return None if self.is_trial else super().election()


class _Part(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, extra="forbid", coerce_numbers_to_str=True)


class _Metrics(_Part):
    bind_address: str | None = None
    cert_dir: str | None = None


class _Health(_Part):
    health_probe_bind_address: str | None = None
    liveness_endpoint_name: str | None = None
    readiness_endpoint_name: str | None = None


class _Webhook(_Part):
    port: int | None = None
    host: str | None = None
    cert_dir: str | None = None


class _LeaderElection(_Part):
    leader_elect: bool | None = None
    lease_duration: Duration | None = None
    renew_deadline: Duration | None = None
    retry_period: Duration | None = None
    resource_lock: Literal["leases", "configmapsleases", "endpointsleases", ""] | None = None
    resource_name: str | None = None
    resource_namespace: str | None = None


class _ClientConnection(_Part):
    qps: float | None = Field(default=None, allow_inf_nan=False)
    burst: int | None = Field(default=None, ge=0)


class _CertManagement(_Part):
    enable: bool = True
    webhook_service_name: str | None = None
    webhook_secret_name: str | None = None


class _Tls(_Part):
    min_version: Literal["VersionTLS12", "VersionTLS13", ""] = ""
    cipher_suites: list[str] | None = None


class _Configuration(_Part):
    api_version: Literal["config.jobset.x-k8s.io/v1alpha1"]
    kind: Literal["Configuration"]
    metrics: _Metrics = _Metrics()
    health: _Health = _Health()
    webhook: _Webhook = _Webhook()
    leader_election: _LeaderElection = _LeaderElection()
    client_connection: _ClientConnection = _ClientConnection()
    internal_cert_management: _CertManagement = _CertManagement()
    tls: _Tls = _Tls()
    feature_gates: dict[str, bool] = Field(default_factory=dict)


def translate(document: JSON | None, flags: Mapping[str, str]) -> JSON:
    return _given(_from_flags(flags) if document is None else _from_file(document))


def _from_file(document: JSON) -> JSON:
    try:
        file = _Configuration.model_validate(document)
    except ValidationError as error:
        raise Invalid.of(error, _Configuration) from None
    if faults := list(_gate_faults(file.feature_gates, "featureGates")):
        raise Invalid(faults)
    certificates = file.internal_cert_management
    return {
        **_section(file.client_connection, file.leader_election),
        "metrics": _metrics(file.metrics.bind_address) | {"cert_dir": file.metrics.cert_dir},
        "health": {
            "address": file.health.health_probe_bind_address,
            "liveness_path": file.health.liveness_endpoint_name,
            "readiness_path": file.health.readiness_endpoint_name,
        },
        "webhook": {
            "host": file.webhook.host,
            "port": file.webhook.port,
            "service": certificates.webhook_service_name,
            "secret": certificates.webhook_secret_name,
            "cert_dir": None if certificates.enable else file.webhook.cert_dir or _DEFAULT_CERT_DIR,
        },
        "tls": {"min_version": file.tls.min_version, "cipher_suites": file.tls.cipher_suites},
    }


def _from_flags(flags: Mapping[str, str]) -> JSON:
    elect = _boolean(flags["leader-elect"], "--leader-elect") if "leader-elect" in flags else None
    election = _LeaderElection.model_validate({"leaderElect": elect})
    pairs = (each.partition("=") for each in flags.get("feature-gates", "").split(",") if each)
    gates = {name.strip(): _boolean(value, f"--feature-gates: {name}") for name, _, value in pairs}
    if faults := list(_gate_faults(gates, "--feature-gates")):
        raise Invalid(faults)
    try:
        limits = {name: flags.get(f"kube-api-{name}") for name in ("qps", "burst")}
        client = _ClientConnection.model_validate(limits)
    except ValidationError as error:
        faults = Invalid.of(error, _ClientConnection).faults
        raise Invalid(Fault(f"--kube-api-{each.field}", each.problem) for each in faults) from None
    return {**_section(client, election), "metrics": _metrics(flags.get("metrics-bind-address"))}


def _section(client: _ClientConnection, election: _LeaderElection) -> JSON:
    """As in Go, zero means the default and a negative rate means no limit."""
    qps = _UNLIMITED_QPS if client.qps and client.qps < 0 else client.qps
    lease = election.model_dump(include={"lease_duration", "renew_deadline", "retry_period"}) | {
        "enabled": election.leader_elect,
        "names": [election.resource_name] if election.resource_name else None,
        "namespace": election.resource_namespace,
    }
    section = {"qps": qps or None, "burst": client.burst or None, "leader_election": lease}
    return {"controllers": {"jobset": section}}


def _metrics(address: str | None) -> JSON:
    return {"address": address, "secure": True} if address else {}


def _gate_faults(gates: Mapping[str, bool], field: str) -> Iterator[Fault]:
    for name, on in gates.items():
        if name not in (*_ALPHA_GATES, _LOCKED_GATE):
            yield Fault(field, f"unknown gate {name}")
        elif name == _LOCKED_GATE and not on:
            yield Fault(field, f"{name} is locked to true")
        elif name in _ALPHA_GATES and on:
            yield Fault(field, f"the alpha gate {name} is not supported by Trimtab")


def _boolean(text: str, field: str) -> bool:
    try:
        return _GO_BOOLEANS[text.strip().lower()]
    except KeyError:
        raise Invalid([Fault(field, "must be true or false")]) from None


def _given(settings: Mapping[str, Any]) -> JSON:
    return {
        name: _given(value) if isinstance(value, dict) else value
        for name, value in settings.items()
        if value not in (None, "")
    }
