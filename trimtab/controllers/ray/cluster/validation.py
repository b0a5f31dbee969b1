"""What is wrong with a cluster's spec, wherever it is written. All pure."""

from collections import Counter
from collections.abc import Iterator, Mapping

from pydantic import TypeAdapter, ValidationError

from trimtab import (
    Fault,
    Resource,
    TerminalError,
    is_dns_label,
    is_dns_subdomain,
    is_label_key,
    is_label_value,
    parse_quantity,
)
from trimtab.controllers.ray import idleness, keys
from trimtab.controllers.ray.cluster import gated
from trimtab.controllers.ray.models.cluster import ClusterSpec, Group, RayCluster, WorkerGroup
from trimtab.controllers.ray.models.templates import EnvironmentSource, ServiceTemplate
from trimtab.controllers.ray.networking import serve_ports
from trimtab.controllers.ray.pods.environment import AUTOSCALER_V2
from trimtab.controllers.ray.pods.injected import AUTOSCALER_COMMAND_VARIABLE
from trimtab.controllers.ray.scheduling import scheduler_of
from trimtab.controllers.ray.settings import RaySettings
from trimtab.controllers.ray.validation import rejection

MAX_HOSTS = 2500
_RESOURCE_FLAGS = ("num-cpus", "num-gpus", "memory", "resources")
_SOURCES = TypeAdapter(list[EnvironmentSource])
_USE_OPTIONS = "set it in gcsFaultToleranceOptions alone"
_NEEDS_V2 = "needs version 2 of the autoscaler"


def rejection_of(cluster: RayCluster, settings: RaySettings) -> TerminalError | None:
    return rejection(cluster, _faults_of(cluster, settings))


def spec_faults(
    spec: ClusterSpec, annotations: Mapping[str, str], path: str, settings: RaySettings
) -> Iterator[Fault]:
    groups = dict(spec.groups_at(path))
    if empty := [at for at, group in groups.items() if not group.template.spec.containers]:
        yield from (Fault(f"{at}.template.spec.containers", "needs a container") for at in empty)
        return
    for at, group in groups.items():
        yield from _group_faults(group, at)
        yield from _autoscaled_group_faults(spec, group, at)
        if isinstance(group, WorkerGroup):
            yield from _size_faults(group, at)
    yield from duplicate_groups(spec, path)
    yield from _autoscaler_faults(spec, path)
    yield from _redis_faults(spec, annotations, path)
    yield from service_faults(spec.head.head_service, f"{path}.headGroupSpec.headService")
    yield from _auth_faults(spec, path)
    yield from gated.faults(spec, path, settings)


def embedded_faults(
    spec: ClusterSpec, holder: Resource, path: str, settings: RaySettings
) -> Iterator[Fault]:
    """For the cluster of a job or a service."""
    yield from scheduler_of(settings).faults(holder)
    yield from spec_faults(spec, holder.annotations, path, settings)
    yield from idleness.misplaced(holder)
    if spec.uses_kubernetes_tokens:
        problem = (
            f"cannot be set in a {holder.kind.name}: Trimtab never sends its own token to a pod"
        )
        yield Fault(f"{path}.authOptions.enableK8sTokenAuth", problem)
    if spec.upgrade_strategy.type:
        yield Fault(f"{path}.upgradeStrategy", f"cannot be set in a {holder.kind.name}")


def service_faults(given: ServiceTemplate | None, path: str) -> Iterator[Fault]:
    """The name becomes a part of addresses, and of commands."""
    if given and given.metadata.name and not is_dns_label(given.metadata.name):
        yield Fault(f"{path}.metadata.name", "must be the name of a Service")


def duplicate_groups(spec: ClusterSpec, path: str) -> Iterator[Fault]:
    for name, count in Counter(group.group_name for group in spec.worker_group_specs).items():
        if count > 1:
            yield Fault(f"{path}.workerGroupSpecs", f"{count} groups are named {name!r}")


def _faults_of(cluster: RayCluster, settings: RaySettings) -> Iterator[Fault]:
    spec = cluster.spec
    yield from scheduler_of(settings).faults(cluster)
    yield from spec_faults(spec, cluster.annotations, "spec", settings)
    if spec.upgrade_strategy.type and cluster.origin_kind != "RayCluster":
        yield Fault("spec.upgradeStrategy", f"cannot be set in a {cluster.origin_kind}'s cluster")
    has_head = spec.head.template.spec.containers
    if cluster.wants_serve_service and has_head and not serve_ports(spec, None):
        yield Fault("spec.headGroupSpec", f"{keys.WANTS_SERVE_SERVICE} needs a port named serve")


def _auth_faults(spec: ClusterSpec, path: str) -> Iterator[Fault]:
    options, at = spec.auth_options, f"{path}.authOptions"
    if options is None:
        return
    if options.secret_name and not is_dns_subdomain(options.secret_name):
        yield Fault(f"{at}.secretName", "must be the name of a Secret")
    if options.mode == "token" and not spec.ray_is_at_least(2, 52):
        yield Fault(f"{path}.rayVersion", "must be 2.52.0 or later for token authentication")
    if not options.enable_k8s_token_auth:
        return
    if options.mode != "token":
        yield Fault(f"{at}.mode", "must be token for enableK8sTokenAuth")
    if options.secret_name:
        yield Fault(f"{at}.secretName", "cannot be set beside enableK8sTokenAuth")
    if not spec.ray_is_at_least(2, 55):
        yield Fault(f"{path}.rayVersion", "must be 2.55.0 or later for enableK8sTokenAuth")


def _group_faults(group: Group, at: str) -> Iterator[Fault]:
    for flag in _RESOURCE_FLAGS:
        if group.resources and flag in group.ray_start_params:
            yield Fault(f"{at}.rayStartParams.{flag}", "cannot be set beside the group's resources")
    for name, quantity in group.resources.items():
        if parse_quantity(quantity) is None:
            yield Fault(f"{at}.resources.{name}", "must be a quantity, such as 2 or 4Gi")
    if not _is_list_of_sources(group.ray.to_json().get("envFrom") or []):
        yield Fault(f"{at}.template.spec.containers[0].envFrom", "must be a list of sources")
    if "labels" in group.ray_start_params:
        yield Fault(f"{at}.rayStartParams.labels", "set the group's labels instead")
    for key, value in group.labels.items():
        if not (is_label_key(key) and is_label_value(value)):
            yield Fault(f"{at}.labels.{key}", "must be a Kubernetes label")


def _is_list_of_sources(value: object) -> bool:
    try:
        _SOURCES.validate_python(value)
    except ValidationError:
        return False
    return True


def _size_faults(group: WorkerGroup, at: str) -> Iterator[Fault]:
    for field, bound in (("minReplicas", group.min_replicas), ("maxReplicas", group.max_replicas)):
        if bound < 0:
            yield Fault(f"{at}.{field}", "cannot be negative")
    if group.min_replicas > group.max_replicas:
        yield Fault(f"{at}.minReplicas", "cannot be more than maxReplicas")
    if group.num_of_hosts > MAX_HOSTS:
        yield Fault(f"{at}.numOfHosts", f"cannot be more than {MAX_HOSTS}")


def _autoscaled_group_faults(spec: ClusterSpec, group: Group, at: str) -> Iterator[Fault]:
    restarts = group.template.spec.restart_policy not in (None, "", "Never")
    if spec.autoscaled and spec.autoscaler_options.version == "v2" and restarts:
        yield Fault(f"{at}.template.spec.restartPolicy", "must be Never under autoscaler v2")
    if not isinstance(group, WorkerGroup):
        return
    is_v2 = spec.autoscaler_options.version == "v2" or _v2_by_variable(spec)
    if group.suspend and spec.autoscaled:
        yield Fault(f"{at}.suspend", "cannot be used with the autoscaler")
    if group.idle_timeout_seconds is not None:
        if group.idle_timeout_seconds < 0:
            yield Fault(f"{at}.idleTimeoutSeconds", "cannot be negative")
        elif not is_v2:
            yield Fault(f"{at}.idleTimeoutSeconds", _NEEDS_V2)
    if group.priority and not (is_v2 and spec.ray_is_at_least(2, 56)):
        yield Fault(f"{at}.priority", f"{_NEEDS_V2}, and Ray 2.56 or later")


def _autoscaler_faults(spec: ClusterSpec, path: str) -> Iterator[Fault]:
    options, at = spec.autoscaler_options, f"{path}.autoscalerOptions"
    if spec.autoscaled and options.version and spec.head.ray.variable(AUTOSCALER_V2):
        yield Fault(f"{at}.version", f"cannot be set beside the variable {AUTOSCALER_V2}")
    if not spec.autoscaled and _v2_by_variable(spec):
        yield Fault(f"{path}.enableInTreeAutoscaling", f"must be true for {AUTOSCALER_V2}")
    if (options.idle_timeout_seconds or 0) < 0:
        yield Fault(f"{at}.idleTimeoutSeconds", "cannot be negative")
    if any(each.name == AUTOSCALER_COMMAND_VARIABLE for each in options.env):
        yield Fault(f"{at}.env", f"{AUTOSCALER_COMMAND_VARIABLE} is generated, and cannot be set")


def _v2_by_variable(spec: ClusterSpec) -> bool:
    variable = spec.head.ray.variable(AUTOSCALER_V2)
    return variable is not None and (variable.value or "").lower() in ("1", "true")


def _redis_faults(spec: ClusterSpec, annotations: Mapping[str, str], path: str) -> Iterator[Fault]:
    options, head, at = spec.gcs_fault_tolerance_options, spec.head, f"{path}.headGroupSpec"
    flags, variables = ["redis-username"], ["REDIS_USERNAME"]
    if options is not None:
        flags.append("redis-password")
        variables += ["REDIS_PASSWORD", "RAY_REDIS_ADDRESS"]
        for name in (keys.FAULT_TOLERANT, keys.STORAGE_NAMESPACE):
            if annotations.get(name):
                yield Fault(f"metadata.annotations.{name}", _USE_OPTIONS)
        if options.storage is not None and options.backend != "rocksdb":
            yield Fault(f"{path}.gcsFaultToleranceOptions.storage", "is not for the redis backend")
    elif head.ray.variable("RAY_REDIS_ADDRESS") and not keys.is_on(
        annotations, keys.FAULT_TOLERANT
    ):
        yield Fault(f"{at}: RAY_REDIS_ADDRESS", "needs fault tolerance to be on")
    for flag in flags:
        if head.ray_start_params.get(flag):
            yield Fault(f"{at}.rayStartParams.{flag}", _USE_OPTIONS)
    for name in variables:
        if head.ray.variable(name):
            yield Fault(f"{at}: {name}", _USE_OPTIONS)
