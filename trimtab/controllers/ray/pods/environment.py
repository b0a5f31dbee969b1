"""The environment of a Ray container."""

from trimtab import as_json
from trimtab.controllers.ray import keys
from trimtab.controllers.ray.models.cluster import Group, HeadGroup, RayCluster
from trimtab.controllers.ray.pods import gcs_storage, tls
from trimtab.controllers.ray.pods.containers import add_missing, from_fields, plain
from trimtab.controllers.ray.ports import gcs_port
from trimtab.controllers.ray.settings import RaySettings
from trimtab.kinds import Container, EnvVar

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


def head_address(host: str) -> list[EnvVar]:
    return plain({"FQ_RAY_IP": host, "RAY_IP": host.partition(".")[0]})


def storage_namespace(cluster: RayCluster) -> str:
    options = cluster.spec.gcs_fault_tolerance_options
    chosen = options.external_storage_namespace if options else None
    return chosen or cluster.annotations.get(keys.STORAGE_NAMESPACE, cluster.uid)


def add_environment(
    container: Container,
    cluster: RayCluster,
    group: Group,
    host: str,
    start: str,
    auth_variables: list[EnvVar],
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
    variables = container.setdefault("env", [])
    add_missing(variables, _for_fault_tolerance(cluster, is_head))
    add_missing(variables, auth_variables + tls.variables(cluster.spec))
    add_missing(variables, as_json(settings.default_env))
    variables.extend(_for_autoscaler(cluster) if is_head else head_address(host))
    variables.extend(from_fields(CLUSTER_FIELDS | _NODE_FIELDS))
    variables.extend(plain({"KUBERAY_GEN_RAY_START_CMD": start}))
    add_missing(variables, plain(defaults))
    variables.extend(plain({"RAY_USAGE_STATS_EXTRA_TAGS": tags} if is_head else {}))
    add_missing(variables, plain({"RAY_DASHBOARD_ENABLE_K8S_DISK_USAGE": "1"}))


def _for_autoscaler(cluster: RayCluster) -> list[EnvVar]:
    if cluster.spec.autoscaled and (version := cluster.spec.autoscaler_options.version):
        return plain({AUTOSCALER_V2: "true" if version == "v2" else "false"})
    return []


def _for_fault_tolerance(cluster: RayCluster, is_head: bool) -> list[EnvVar]:
    if not cluster.fault_tolerant:
        return []
    if not is_head:
        return plain({"RAY_gcs_rpc_server_reconnect_timeout_s": "600"})
    if not cluster.uses_redis:
        return plain(gcs_storage.VARIABLES)
    variables = plain({"RAY_external_storage_namespace": storage_namespace(cluster)})
    options, params = cluster.spec.gcs_fault_tolerance_options, cluster.spec.head.ray_start_params
    if options is None:
        password = params.get("redis-password")
        return variables + plain({} if password is None else {"REDIS_PASSWORD": password})
    login = {"REDIS_USERNAME": options.redis_username, "REDIS_PASSWORD": options.redis_password}
    return [
        *variables,
        *plain({"RAY_REDIS_ADDRESS": options.redis_address or ""}),
        *(EnvVar(name=name) | as_json(given) for name, given in login.items() if given),
    ]
