"""KubeRay's `Configuration` file, flags and variables, translated into Trimtab's settings."""

from collections.abc import Mapping
from typing import Literal

from pydantic import Field
from pydantic.alias_generators import to_camel

from trimtab import JSON, Fault, Invalid, go, is_dns_label
from trimtab.controllers.ray.models.templates import Container, Variable
from trimtab.controllers.ray.settings import Gate, SchedulerName

FLAGS = (
    "metrics-addr",
    "enable-leader-election",
    "leader-election-namespace",
    "reconcile-concurrency",
    "watch-namespace",
    "log-stdout-encoder",
    "enable-batch-scheduler",
    "batch-scheduler",
    "forced-cluster-upgrade",
    "use-kubernetes-proxy",
    "enable-metrics",
    "qps",
    "burst",
)
"""Those that the file has too, and silences."""
_SWITCHES = {
    "ENABLE_INIT_CONTAINER_INJECTION": "inject_init_container",
    "ENABLE_PROBES_INJECTION": "inject_probes",
    "ENABLE_GCS_FT_REDIS_CLEANUP": "clean_up_redis",
    "ENABLE_RAY_HEAD_CLUSTER_IP_SERVICE": "head_cluster_ip",
    "ENABLE_LOGIN_SHELL": "login_shell",
    "ENABLE_DETERMINISTIC_HEAD_POD_NAME": "fixed_head_name",
    "ENABLE_RANDOM_POD_DELETE": "delete_surplus_under_autoscaler",
    "ENABLE_ZERO_DOWNTIME": "zero_downtime",
    "ENABLE_WEBHOOKS": "refuse_bad_names",
    "USE_INGRESS_ON_OPENSHIFT": "ingress_on_openshift",
    "DELETE_RAYJOB_CR_AFTER_JOB_FINISHES": "delete_finished_jobs",
}
_SECONDS = {
    "RAYCLUSTER_DEFAULT_REQUEUE_SECONDS_ENV": "poll_clusters",
    "RAYJOB_STATUS_CHECK_TIMEOUT_SECONDS": "job_status_timeout",
    "RAYJOB_DEPLOYMENT_STATUS_TRANSITION_GRACE_PERIOD_SECONDS": "job_grace_period",
}
VARIABLES = ("CLUSTER_DOMAIN", *_SWITCHES, *_SECONDS)

_GATES = go.FeatureGates(
    supported=list(Gate),
    unsupported={
        "KubernetesWAS": "it needs scheduling.k8s.io/v1alpha2, which Kubernetes 1.34 lacks"
    },
)


class _Options(go.ClientConnection):
    """What both the file and the flags can say."""

    metrics_addr: str | None = None
    enable_leader_election: bool | None = None
    leader_election_namespace: str | None = None
    reconcile_concurrency: int | None = Field(default=None, ge=0)
    watch_namespace: str | None = None
    log_stdout_encoder: Literal["json", "console", ""] = ""
    enable_batch_scheduler: bool = False
    batch_scheduler: SchedulerName = ""
    forced_cluster_upgrade: bool | None = None
    use_kubernetes_proxy: bool | None = None
    enable_metrics: bool | None = None


class _Configuration(_Options):
    api_version: Literal["config.ray.io/v1alpha1"]
    kind: Literal["Configuration"]
    probe_addr: str | None = None
    log_file: str | None = None
    log_file_encoder: Literal["json", "console", ""] = ""
    delete_ray_job_after_job_finishes: bool | None = None
    head_sidecar_containers: list[Container] | None = None
    worker_sidecar_containers: list[Container] | None = None
    default_container_envs: list[Variable] | None = None
    default_pod_labels: dict[str, str] | None = None
    default_pod_annotations: dict[str, str] | None = None


def translate(document: JSON | None, flags: Mapping[str, str]) -> JSON:
    fleet, ours = _from_flags(flags) if document is None else _from_file(document)
    return go.given(**fleet) | {"controllers": {"ray": go.given(**ours)}}


def _from_file(document: JSON) -> tuple[JSON, JSON]:
    file = _Configuration.read(document)
    fleet, ours = _from_options(file)
    return fleet | {
        "health": _address(file.probe_addr),
        "log_file": file.log_file,
        "log_file_format": file.log_file_encoder,
    }, ours | {
        "delete_finished_jobs": file.delete_ray_job_after_job_finishes,
        "head_sidecars": document.get("headSidecarContainers"),
        "worker_sidecars": document.get("workerSidecarContainers"),
        "default_env": document.get("defaultContainerEnvs"),
        "default_labels": file.default_pod_labels,
        "default_annotations": file.default_pod_annotations,
    }


def _from_flags(given: Mapping[str, str]) -> tuple[JSON, JSON]:
    flag_of = {to_camel(flag.replace("-", "_")): flag for flag in FLAGS}
    try:
        values = {key: given[flag] for key, flag in flag_of.items() if flag in given}
        fleet, ours = _from_options(_Options.read(values))
    except Invalid as invalid:
        raise Invalid(Fault(f"--{flag_of[f.field]}", f.problem) for f in invalid.faults) from None
    ours["feature_gates"] = _GATES.check(given.get("feature-gates", "")) or None
    ours["cluster_domain"] = given.get("CLUSTER_DOMAIN")
    for name in given.keys() & _SWITCHES.keys():
        ours[_SWITCHES[name]] = go.boolean(given[name], name)
    for name in given.keys() & _SECONDS.keys():
        if not (given[name].isdecimal() and given[name].strip("0")):
            raise Invalid([Fault(name, "must be a positive number of seconds")])
        ours[_SECONDS[name]] = given[name]
    return fleet, ours


def _from_options(options: _Options) -> tuple[JSON, JSON]:
    if options.enable_batch_scheduler and options.batch_scheduler:
        raise Invalid([Fault("batchScheduler", "cannot be set beside enableBatchScheduler")])
    namespaces = [n.strip() for n in (options.watch_namespace or "").split(",") if n.strip()]
    if not all(map(is_dns_label, namespaces)):
        raise Invalid([Fault("watchNamespace", "must be names of namespaces, with commas between")])
    fleet = {"metrics": _address(options.metrics_addr), "log_format": options.log_stdout_encoder}
    election = go.given(
        enabled=options.enable_leader_election, namespace=options.leader_election_namespace
    )
    return fleet, {
        "leader_election": election or None,
        "concurrency": options.reconcile_concurrency or None,
        "namespaces": namespaces or None,
        "batch_scheduler": "volcano" if options.enable_batch_scheduler else options.batch_scheduler,
        "forced_upgrade": options.forced_cluster_upgrade,
        "use_kubernetes_proxy": options.use_kubernetes_proxy,
        "metrics": options.enable_metrics,
        **options.limits(),
    }


def _address(address: str | None) -> JSON | None:
    return {"address": address} if address else None
