"""The environment of a Ray container."""

from trimtab import JSON
from trimtab.controllers.ray import keys
from trimtab.controllers.ray.models.cluster import Group, HeadGroup, RayCluster
from trimtab.controllers.ray.pods.containers import add_missing, extend, from_fields, plain
from trimtab.controllers.ray.pods.start import gcs_port
from trimtab.controllers.ray.settings import RaySettings

AUTOSCALER_V2 = "RAY_enable_autoscaler_v2"
CLUSTER_FIELDS = {
    "RAY_CLUSTER_NAME": f"metadata.labels['{keys.CLUSTER}']",
    "RAY_CLUSTER_NAMESPACE": "metadata.namespace",
}
_NODE_FIELDS = {
    "RAY_CLOUD_INSTANCE_ID": "metadata.name",
    "RAY_NODE_TYPE_NAME": f"metadata.labels['{keys.GROUP}']",
}
# With these, Serve notices a dead head sooner.
_FOR_SERVE = {
    "RAY_timeout_ms_task_wait_for_death_info": "0",
    "RAY_gcs_server_request_timeout_seconds": "5",
    "RAY_SERVE_KV_TIMEOUT_S": "5",
}


def head_address(host: str) -> list[JSON]:
    return plain({"FQ_RAY_IP": host, "RAY_IP": host.partition(".")[0]})


def storage_namespace(cluster: RayCluster) -> str:
    options = cluster.spec.gcs_fault_tolerance_options
    chosen = options.external_storage_namespace if options else None
    return chosen or cluster.annotations.get(keys.STORAGE_NAMESPACE, cluster.uid)


def add_environment(
    container: JSON,
    cluster: RayCluster,
    group: Group,
    host: str,
    start: str,
    login: list[JSON],
    settings: RaySettings,
) -> None:
    """Ours go last and so win, except for the defaults, which yield to the user's."""
    is_head, port = isinstance(group, HeadGroup), gcs_port(cluster.spec)
    defaults = {
        "RAY_PORT": port,
        **(_FOR_SERVE if cluster.origin_kind == "RayService" else {}),
        "RAY_ADDRESS": f"{'127.0.0.1' if is_head else host}:{port}",
        "RAY_USAGE_STATS_KUBERAY_IN_USE": "1",
    }
    tags = f"kuberay_version={keys.VERSION};kuberay_crd={cluster.origin_kind}"
    add_missing(container, "env", _for_fault_tolerance(cluster, is_head))
    add_missing(container, "env", login)
    add_missing(container, "env", (each.to_json() for each in settings.default_env))
    extend(container, "env", _for_autoscaler(cluster) if is_head else head_address(host))
    extend(container, "env", from_fields(CLUSTER_FIELDS | _NODE_FIELDS))
    extend(container, "env", plain({"KUBERAY_GEN_RAY_START_CMD": start}))
    add_missing(container, "env", plain(defaults))
    extend(container, "env", plain({"RAY_USAGE_STATS_EXTRA_TAGS": tags} if is_head else {}))
    add_missing(container, "env", plain({"RAY_DASHBOARD_ENABLE_K8S_DISK_USAGE": "1"}))


def _for_autoscaler(cluster: RayCluster) -> list[JSON]:
    if cluster.spec.autoscaled and (version := cluster.spec.autoscaler_options.version):
        return plain({AUTOSCALER_V2: "true" if version == "v2" else "false"})
    return []


def _for_fault_tolerance(cluster: RayCluster, is_head: bool) -> list[JSON]:
    if not cluster.fault_tolerant:
        return []
    if not is_head:
        return plain({"RAY_gcs_rpc_server_reconnect_timeout_s": "600"})
    variables = plain({"RAY_external_storage_namespace": storage_namespace(cluster)})
    options, params = cluster.spec.gcs_fault_tolerance_options, cluster.spec.head.ray_start_params
    if options is None:
        password = params.get("redis-password")
        return variables + plain({} if password is None else {"REDIS_PASSWORD": password})
    login = {"REDIS_USERNAME": options.redis_username, "REDIS_PASSWORD": options.redis_password}
    return [
        *variables,
        *plain({"RAY_REDIS_ADDRESS": options.redis_address or ""}),
        *({"name": name} | given.to_json() for name, given in login.items() if given),
    ]
