"""The controller's settings, and Eno's flags translated into them."""

from collections.abc import Mapping
from typing import Annotated, Self

from pydantic import AfterValidator, BeforeValidator, Field, ValidationError, model_validator

from trimtab import (
    JSON,
    ConfigError,
    Duration,
    Fault,
    Invalid,
    LeaderElection,
    RemoteCluster,
    Settings,
    is_dns_label,
    labels_match,
)
from trimtab.controllers.eno import bundle
from trimtab.controllers.eno.portable.grammar import compiled
from trimtab.controllers.eno.portable.literals import boolean


def _pairs(given: object) -> object:
    if not isinstance(given, str):
        return given
    pairs = [each.strip().partition("=") for each in given.split(",") if each.strip()]
    if not all(name and equals for name, equals, _ in pairs):
        raise ValueError("must be written as key=value,key=value")
    return {name: value for name, _, value in pairs}


def _zero_or_duration(given: object) -> object:
    return 1e-9 if given in (0, "0", "0s", "0m", "0ms") else given


def _names(given: object) -> object:
    if not isinstance(given, str):
        return given
    return [each.strip() for each in given.split(",") if each.strip()]


def _namespace(text: str) -> str:
    if text and not is_dns_label(text):
        raise ValueError("is not the name of a namespace")
    return text


def _selector(text: str) -> str:
    try:
        labels_match(text, {})
    except ConfigError as error:
        raise ValueError(str(error)) from None
    return text


def _filter(text: str) -> str:
    if text and compiled(text).return_type().name() not in ("BOOL", "DYN"):
        raise ValueError("must give a boolean")
    return text


def _field_paths(paths: list[str]) -> list[str]:
    for path in paths:
        if not all(path.split(".")):
            raise ValueError(f"{path!r} is not a path such as metadata.labels")
    return paths


Names = Annotated[list[str], BeforeValidator(_names)]
Pairs = Annotated[dict[str, str], BeforeValidator(_pairs)]
Pause = Annotated[Duration, BeforeValidator(_zero_or_duration)]
Words = Annotated[list[str], Field(min_length=1)]


class EnoSettings(Settings):
    leader_election: LeaderElection = LeaderElection(
        lease_duration=35, renew_deadline=30, retry_period=4
    )

    executor_image: str = ""
    synthesizer_pod_namespace: str = ""
    synthesizer_pod_service_account: str = ""
    create_service_account: bool = False
    """`trimtab install` makes that account, with the permissions that the executor needs."""
    synthesizer_pod_labels: Pairs = Field(default_factory=dict)
    synthesizer_pod_annotations: Pairs = Field(default_factory=dict)
    taint_toleration: str = ""
    node_affinity: str = ""
    installer_command: Words = Field(default=list(bundle.INSTALLER))
    executor_command: Words = bundle.command_in(bundle.MOUNT)

    concurrency_limit: int = Field(default=10, ge=1)
    rollout_cooldown: Pause = 60
    pod_timeout: Duration = 30
    container_creation_ttl: Duration = 3
    watchdog_threshold: Duration = 180

    input_qps: float | None = Field(default=None, ge=1)
    """Writes of input revisions per second, in the whole fleet."""

    readiness_poll_interval: Duration = 5
    min_reconcile_interval: Pause = 1
    default_reconcile_interval: Duration = 300

    remote: RemoteCluster | None = None
    """Where output is applied. Eno's own objects, inputs and pods stay in this cluster."""
    composition_namespace: Annotated[str, AfterValidator(_namespace)] = ""
    composition_label_selector: Annotated[str, AfterValidator(_selector)] = ""
    resource_filter: Annotated[str, AfterValidator(_filter)] = ""
    """These three narrow what is applied. Every Composition is still synthesized."""

    disable_ssa: bool = False
    fail_open: bool = False
    migrating_field_managers: Names = Field(default_factory=list)
    migrating_fields: Annotated[Names, AfterValidator(_field_paths)] = Field(default_factory=list)

    namespace_cleanup: bool | None = None
    """By default, unless the workers' rights have been narrowed."""
    ns_creation_grace_period: Pause = 1

    guard: bool = True
    """Check authors' rights. Without it, whoever may write a Composition is an administrator."""
    input_resources: list[str] = ["*.*"]  # noqa: RUF012
    """What may be read as an input, as kubectl names resources. Only RBAC is made from it."""
    output_resources: list[str] = ["*.*"]  # noqa: RUF012
    """What may be written as output."""

    @property
    def cleans_namespaces(self) -> bool:
        if self.namespace_cleanup is None:
            return "*.*" in self.output_resources and not self.namespaces
        return self.namespace_cleanup

    def lacks(self) -> str | None:
        if not self.executor_image:
            return "a value is required in --executor-image or EXECUTOR_IMAGE"
        if not self.synthesizer_pod_namespace:
            return "a value is required in --synthesizer-pod-namespace or POD_NAMESPACE"
        return None

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        namespace = self.synthesizer_pod_namespace
        if namespace and not is_dns_label(namespace):
            raise ValueError("synthesizer_pod_namespace is not the name of a namespace")
        if namespace and self.namespaces and namespace not in self.namespaces:
            raise ValueError("namespaces must include synthesizer_pod_namespace")
        if self.create_service_account and not self.synthesizer_pod_service_account:
            raise ValueError("create_service_account needs synthesizer_pod_service_account")
        # Its Leases have names such as `controller`, which any operator might use.
        if self.leader_election.is_on and not self.leader_election.namespace:
            raise ValueError("leader_election needs a namespace")
        if self.selector:
            raise ValueError(
                "selector is not supported: one fleet schedules all Compositions. "
                "composition_label_selector narrows what it applies"
            )
        if self.namespaces and self.composition_namespace not in ("", *self.namespaces):
            raise ValueError("namespaces must include composition_namespace")
        if self.migrating_field_managers and not self.migrating_fields:
            raise ValueError("--migrating-field-managers needs --migrating-fields")
        if self.migrating_field_managers and self.disable_ssa:
            raise ValueError("--migrating-field-managers has no effect with --disable-ssa")
        return self


_SETTINGS = (
    *("executor-image", "taint-toleration", "node-affinity", "qps", "burst", "input-qps"),
    *(f"synthesizer-pod-{each}" for each in ("namespace", "service-account")),
    *(f"synthesizer-pod-{each}" for each in ("labels", "annotations")),
    *("concurrency-limit", "rollout-cooldown", "pod-timeout", "container-creation-ttl"),
    *("watchdog-threshold", "readiness-poll-interval"),
    *("min-reconcile-interval", "default-reconcile-interval"),
    *("composition-namespace", "composition-label-selector", "resource-filter"),
    *("migrating-field-managers", "migrating-fields", "ns-creation-grace-period"),
)
_SWITCHES = ("disable-ssa", "fail-open", "namespace-cleanup")
_REMOTE = ("remote-kubeconfig", "remote-qps")
_LISTENERS = {"metrics-addr": "metrics", "health-probe-addr": "health"}
_IGNORED = (
    "timeout",
    "self-healing-grace-period",
    "status-log-frequency",
    "max-concurrent-reconciles",
)
_ELECTION = {
    "leader-election": "enabled",
    "leader-election-id": "names",
    "leader-election-namespace": "namespace",
    "leader-election-lease-duration": "lease_duration",
    "leader-election-lease-renew-deadline": "renew_deadline",
    "leader-election-lease-retry": "retry_period",
}
_LOCK = "leader-election-resource-lock"
FLAGS = (*_SETTINGS, *_SWITCHES, *_REMOTE, *_LISTENERS, *_ELECTION, _LOCK, *_IGNORED)
VARIABLES = {
    "EXECUTOR_IMAGE": "executor-image",
    "POD_NAMESPACE": "synthesizer-pod-namespace",
    "MIGRATING_FIELD_MANAGERS": "migrating-field-managers",
    "MIGRATING_FIELDS": "migrating-fields",
}


def translate(document: JSON | None, flags: Mapping[str, str]) -> JSON:
    if document is not None:
        raise Invalid([Fault("", "Eno has no config file of its own")])
    given = {flag: flags[name] for name, flag in VARIABLES.items() if name in flags}
    given |= {name: flags[name] for name in _SETTINGS if name in flags}
    given |= {name: flags[name] for name in _SWITCHES if flags.get(name)}
    section: JSON = {name.replace("-", "_"): value for name, value in given.items()}
    if flags.get("remote-kubeconfig"):
        section["remote"] = _remote(flags)
    if "leader-election" in flags:
        section["leader_election"] = _election(flags)
    try:
        EnoSettings.model_validate(section)
    except ValidationError as error:
        faults = Invalid.of(error, EnoSettings).faults
        raise Invalid(Fault(_flag(each.field), each.problem) for each in faults) from None
    listeners = {key: {"address": flags[name]} for name, key in _LISTENERS.items() if name in flags}
    return {"controllers": {"eno": section}, **listeners}


def _remote(flags: Mapping[str, str]) -> JSON:
    qps = flags.get("remote-qps", "")
    is_given = qps and not qps.startswith("-")  # A negative number asks for the default.
    return {"kubeconfig": flags["remote-kubeconfig"], **({"qps": qps} if is_given else {})}


def _election(flags: Mapping[str, str]) -> JSON:
    if boolean(flags["leader-election"]) is False:
        return {"enabled": False}
    if not (flags.get(_LOCK) or "leases").endswith("leases"):
        raise Invalid([Fault(f"--{_LOCK}", "only leases is supported by Trimtab")])
    if not flags.get("leader-election-id"):
        raise Invalid([Fault("--leader-election-id", "is required with --leader-election")])
    given = {key: flags[flag] for flag, key in _ELECTION.items() if flags.get(flag)}
    names = [name.strip() for name in given["names"].split(",")]
    return {"namespace": flags.get("POD_NAMESPACE"), **given, "names": names}


def _flag(setting: str) -> str:
    for flag, key in _ELECTION.items():
        if setting.startswith(f"leader_election.{key}"):
            return f"--{flag}"
    return setting and "--" + setting.replace("_", "-").replace(".", "-")
