"""The JobSet operator's `Configuration` file and flags, translated into Trimtab's settings."""

from collections.abc import Mapping
from typing import Annotated, Literal

from pydantic import AfterValidator, Field, model_validator

from trimtab import JSON, Fault, Invalid, LeaderElection, Settings, go, is_dns_subdomain
from trimtab.controllers.jobset import keys
from trimtab.controllers.jobset.gates import Gate, Gates

FILE_KEYS = ("leaderElection", "clientConnection", "internalCertManagement", "featureGates")
"""By these a file that lacks its `kind` is still known to be the operator's."""
FLAGS = ("metrics-bind-address", "leader-elect", "kube-api-qps", "kube-api-burst", "feature-gates")

_GATES = go.FeatureGates(supported=list(Gate), always_on=["TLSOptions"])
_DEFAULT_CERT_DIR = "/tmp/k8s-webhook-server/serving-certs"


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
    feature_gates: dict[Gate, bool] = Field(default_factory=dict)

    @property
    def gates(self) -> Gates:
        return frozenset(gate for gate, is_on in self.feature_gates.items() if is_on)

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


class _Metrics(go.Struct):
    bind_address: str | None = None
    cert_dir: str | None = None


class _Health(go.Health):
    health_probe_bind_address: str | None = None


class _Webhook(go.Struct):
    port: int | None = None
    host: str | None = None
    cert_dir: str | None = None


class _CertManagement(go.Struct):
    enable: bool = True
    webhook_service_name: str | None = None
    webhook_secret_name: str | None = None


class _Tls(go.Struct):
    min_version: Literal["VersionTLS12", "VersionTLS13", ""] = ""
    cipher_suites: list[str] | None = None


class _Configuration(go.Struct):
    api_version: Literal["config.jobset.x-k8s.io/v1alpha1"]
    kind: Literal["Configuration"]
    metrics: _Metrics = _Metrics()
    health: _Health = _Health()
    webhook: _Webhook = _Webhook()
    leader_election: go.LeaderElectionConfiguration = go.LeaderElectionConfiguration()
    client_connection: go.ClientConnection = go.ClientConnection()
    internal_cert_management: _CertManagement = _CertManagement()
    tls: _Tls = _Tls()
    feature_gates: dict[str, bool] = Field(default_factory=dict)


def translate(document: JSON | None, flags: Mapping[str, str]) -> JSON:
    return _from_flags(flags) if document is None else _from_file(_Configuration.read(document))


def _from_file(file: _Configuration) -> JSON:
    gates = _GATES.check(file.feature_gates, "featureGates")
    certificates = file.internal_cert_management
    return {
        **_section(file.client_connection, file.leader_election.election(), gates),
        "metrics": _metrics(file.metrics.bind_address) | go.given(cert_dir=file.metrics.cert_dir),
        "health": file.health.served_at(file.health.health_probe_bind_address),
        "webhook": go.given(
            host=file.webhook.host,
            port=file.webhook.port,
            service=certificates.webhook_service_name,
            secret=certificates.webhook_secret_name,
            cert_dir=None if certificates.enable else file.webhook.cert_dir or _DEFAULT_CERT_DIR,
        ),
        "tls": go.given(min_version=file.tls.min_version, cipher_suites=file.tls.cipher_suites),
    }


def _from_flags(flags: Mapping[str, str]) -> JSON:
    elect = go.boolean(flags["leader-elect"], "--leader-elect") if "leader-elect" in flags else None
    gates = _GATES.check(flags.get("feature-gates", ""))
    limits = {name: flags.get(f"kube-api-{name}") for name in ("qps", "burst")}
    try:
        client = go.ClientConnection.read(limits)
    except Invalid as error:
        raise Invalid(Fault(f"--kube-api-{f.field}", f.problem) for f in error.faults) from None
    metrics = _metrics(flags.get("metrics-bind-address"))
    return {**_section(client, go.given(enabled=elect), gates), "metrics": metrics}


def _section(client: go.ClientConnection, election: JSON, gates: JSON) -> JSON:
    section = client.limits() | {"leader_election": election, "feature_gates": gates}
    return {"controllers": {"jobset": section}}


def _metrics(address: str | None) -> JSON:
    return {"address": address, "secure": True} if address else {}
