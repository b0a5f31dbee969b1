"""The sidecar that sends a node's logs and events to the history server's store."""

from collections.abc import Iterator, Sequence

from trimtab import Fault, as_json
from trimtab.controllers.ray import keys
from trimtab.controllers.ray.models.cluster import ClusterSpec, Group, HeadGroup, RayCluster
from trimtab.controllers.ray.models.options import CollectorOptions
from trimtab.controllers.ray.pods.containers import add_missing, from_fields, plain, share_logs
from trimtab.controllers.ray.ports import DASHBOARD_PORT, port_in
from trimtab.kinds import Container, EnvVar, PodSpec, ResourceRequirements

_NAME, _PORT = "ray-history-collector", 8084
_EVENT_TYPES = ",".join(
    f"{each}_EVENT"
    for each in (
        *("TASK_DEFINITION", "TASK_LIFECYCLE", "ACTOR_TASK_DEFINITION", "TASK_PROFILE"),
        *("DRIVER_JOB_DEFINITION", "DRIVER_JOB_LIFECYCLE", "ACTOR_DEFINITION", "ACTOR_LIFECYCLE"),
        *("NODE_DEFINITION", "NODE_LIFECYCLE"),
    )
)
_AGENT = "RAY_DASHBOARD_AGGREGATOR_AGENT"
_FOR_RAY = {
    "RAY_enable_ray_event": "true",
    "RAY_enable_core_worker_ray_event_to_aggregator": "true",
    f"{_AGENT}_EVENTS_EXPORT_ADDR": f"http://localhost:{_PORT}/v1/events",
    f"{_AGENT}_EXPOSABLE_EVENT_TYPES": _EVENT_TYPES,
    f"{_AGENT}_PUBLISHER_HTTP_ENDPOINT_EXPOSABLE_EVENT_TYPES": _EVENT_TYPES,
}
_GENERATED = (
    *("POD_IP", "RAY_CLUSTER_NAME", "RAY_CLUSTER_NAMESPACE", "RAY_ROLE", "EVENTS_PORT"),
    *("FQ_RAY_IP", "OWNER_KIND", "OWNER_NAME"),
)
_BACKEND = "STORAGE_BACKEND"
_AZURE_KEY, _AZURE_URL = "AZURE_STORAGE_CONNECTION_STRING", "AZURE_STORAGE_ACCOUNT_URL"
_AZURE_NEEDS = {
    "connection_string": [_AZURE_KEY],
    "workload_identity": [_AZURE_URL],
    "default": [_AZURE_URL],
}


def sidecar(cluster: RayCluster, options: CollectorOptions, group: Group, host: str) -> Container:
    is_head = isinstance(group, HeadGroup)
    facts = {
        "RAY_CLUSTER_NAME": cluster.name,
        "RAY_CLUSTER_NAMESPACE": cluster.namespace,
        "RAY_ROLE": "Head" if is_head else "Worker",
        "EVENTS_PORT": str(_PORT),
        "FQ_RAY_IP": host,
        "OWNER_KIND": cluster.labels.get(keys.ORIGIN_KIND, ""),
        "OWNER_NAME": cluster.labels.get(keys.ORIGIN_NAME, ""),
    }
    if is_head and all(each.name != "RAY_DASHBOARD_ADDRESS" for each in options.env):
        port = port_in(group.ray_start_params, "dashboard-port", DASHBOARD_PORT)
        facts["RAY_DASHBOARD_ADDRESS"] = f"http://localhost:{port}"
    theirs: list[EnvVar] = as_json(options.env)
    usual: ResourceRequirements = {
        "requests": {"cpu": "50m", "memory": "64Mi"},
        "limits": {"cpu": "200m", "memory": "256Mi"},
    }
    return {
        "name": _NAME,
        "image": options.image or "",
        "imagePullPolicy": options.image_pull_policy or "IfNotPresent",
        "resources": usual if options.resources is None else as_json(options.resources),
        "env": [
            *from_fields({"POD_IP": "status.podIP"}),
            *plain({name: value for name, value in facts.items() if value}),
            *theirs,
        ],
    }


def connect(pod: PodSpec) -> None:
    """Have Ray feed the pod's collector, which may also come from a template or the settings."""
    ray, *others = pod["containers"]
    for collector in (each for each in others if each["name"] == _NAME):
        share_logs(pod, collector)
        add_missing(ray["env"], plain(_FOR_RAY))


def faults(spec: ClusterSpec, path: str) -> Iterator[Fault]:
    if spec.history_server_options is None:
        return
    options, at = spec.collector, f"{path}.historyServerOptions.collectorOptions"
    if options is None:
        yield Fault(at, "is required")
        return
    if not options.image:
        yield Fault(f"{at}.image", "is required")
    yield from (Fault(f"{at}.env", problem) for problem in _environment_problems(options))
    for place, group in spec.groups_at(path):
        if any(each.name == _NAME for each in group.template.spec.containers):
            yield Fault(f"{place}.template.spec.containers", f"{_NAME} is the collector's name")


def _environment_problems(options: CollectorOptions) -> Iterator[str]:
    literal = {each.name: each.value or "" for each in options.env}
    given = {each.name for each in options.env if each.value or "valueFrom" in each.to_json()}
    yield from (f"{name} is generated, and cannot be set" for name in _GENERATED if name in literal)
    if not (backend := literal.get(_BACKEND, "")):
        yield f"needs {_BACKEND}, with a literal value"
    for choices in _needs_of(backend, literal.get("AZURE_STORAGE_AUTH_MODE", "")):
        if given.isdisjoint(choices):
            yield f"needs {' or '.join(choices)}, because {_BACKEND} is {backend}"


def _needs_of(backend: str, azure_mode: str) -> Sequence[Sequence[str]]:
    """One variable of each list."""
    needs = {
        "GCS": [["GCS_BUCKET"]],
        "S3": [["S3_REGION"]],
        "ALIYUNOSS": [["OSS_BUCKET"], ["OSS_ENDPOINT"], ["OSS_REGION"]],
        "AZUREBLOB": [_AZURE_NEEDS.get(azure_mode.strip().lower(), [_AZURE_KEY, _AZURE_URL])],
    }
    return needs.get(backend.upper(), [])
