"""Whole pods."""

from collections.abc import Mapping

from trimtab import JSON, Pod, as_json
from trimtab.controllers.ray import auth, keys, names
from trimtab.controllers.ray.hashes import containers_hash, spec_hash
from trimtab.controllers.ray.models.cluster import Group, HeadGroup, RayCluster, WorkerGroup
from trimtab.controllers.ray.networking import head_host
from trimtab.controllers.ray.pods import collector, gcs_storage, injected, tls
from trimtab.controllers.ray.pods.containers import add_missing, bash, mount, mount_empty_dir
from trimtab.controllers.ray.pods.environment import (
    add_environment,
    head_address,
    storage_namespace,
)
from trimtab.controllers.ray.pods.probes import probes
from trimtab.controllers.ray.pods.start import script, start_command
from trimtab.controllers.ray.ports import METRICS_PORT
from trimtab.controllers.ray.scheduling import Gang, scheduler_of
from trimtab.controllers.ray.settings import Gate, RaySettings
from trimtab.kinds import (
    Container,
    ContainerPort,
    EmptyDirVolumeSource,
    EnvVar,
    PodSpec,
    PodTemplateSpec,
    Volume,
    VolumeMount,
)

_METRICS: ContainerPort = {"name": "metrics", "containerPort": METRICS_PORT}
_TOKEN_FOLDER = "/var/run/secrets/ray.io/serviceaccount"


def head_pod(
    cluster: RayCluster, settings: RaySettings, auth_variables: list[EnvVar] | None = None
) -> Pod:
    """Without `auth_variables`, it gets those that follow from the spec."""
    metadata, spec = head_template(cluster, settings, _or_default(auth_variables, cluster))
    name = names.pod_name(cluster.name, keys.HEAD)
    metadata |= {"name": name} if settings.fixed_head_name else {"generateName": f"{name}-"}
    metadata["annotations"] |= recreate_stamp(cluster)
    return _finished(cluster, metadata, spec, settings)


def worker_pod(
    cluster: RayCluster,
    group: WorkerGroup,
    place: Mapping[str, str],
    settings: RaySettings,
    auth_variables: list[EnvVar] | None = None,
) -> Pod:
    """`place` holds the labels that say which replica and host it is."""
    metadata = _metadata(cluster, group, keys.WORKER, group.group_name, settings)
    prefix = names.pod_name(f"{cluster.name}-{group.group_name}", keys.WORKER)
    metadata["generateName"] = f"{prefix}-"
    metadata["labels"] |= place
    auth_variables = _or_default(auth_variables, cluster)
    spec = _spec(cluster, group, auth_variables, settings)
    _add_sidecars(spec, cluster, group, auth_variables, settings)
    return _finished(cluster, metadata, spec, settings)


def head_template(
    cluster: RayCluster, settings: RaySettings, auth_variables: list[EnvVar]
) -> tuple[JSON, PodSpec]:
    head = cluster.spec.head
    metadata = _metadata(cluster, head, keys.HEAD, keys.HEAD_GROUP, settings)
    metadata["annotations"][keys.FAULT_TOLERANT] = str(cluster.fault_tolerant).lower()
    if cluster.uses_redis:
        metadata["annotations"][keys.STORAGE_NAMESPACE] = storage_namespace(cluster)
    spec = _spec(cluster, head, auth_variables, settings)
    ray, *sidecars = spec["containers"]
    for submitter in (each for each in sidecars if each["name"] == keys.SUBMITTER):
        shared = [each for each in ray["env"] if each["name"].startswith(auth.PREFIX)]
        add_missing(submitter.setdefault("env", []), shared)
    if cluster.spec.autoscaled:
        spec["serviceAccountName"] = autoscaler_account(cluster)
        autoscaler = injected.autoscaler(cluster, auth_variables, settings)
        spec["containers"].append(autoscaler)
        _add_credentials(spec, autoscaler, cluster)
        for container in (ray, autoscaler):
            mount_empty_dir(spec, container, "ray-logs", "/tmp/ray", {})
    _add_sidecars(spec, cluster, head, auth_variables, settings)
    return metadata, spec


def autoscaler_account(cluster: RayCluster) -> str:
    return cluster.spec.head.template.spec.service_account_name or names.short(cluster.name)


def recreate_stamp(cluster: RayCluster) -> dict[str, str]:
    return {keys.RECREATE_HASH: spec_hash(cluster.spec), keys.STAMPED_BY: keys.VERSION}


def _or_default(auth_variables: list[EnvVar] | None, cluster: RayCluster) -> list[EnvVar]:
    return auth.variables(cluster) if auth_variables is None else auth_variables


def _metadata(
    cluster: RayCluster, group: Group, node_type: str, group_name: str, settings: RaySettings
) -> JSON:
    given = group.template.metadata
    labels = {
        **settings.default_labels,
        **keys.APP,
        **names.identity(cluster.name, node_type),
        keys.IS_RAY_NODE: "yes",
        **given.labels,
        **group.labels,
        keys.CLUSTER: cluster.name,
        keys.NODE_TYPE: node_type,
        keys.GROUP: group_name,
    }
    if cluster.origin_kind == "RayService":
        labels[keys.SERVE] = str(node_type == keys.WORKER).lower()
    annotations = settings.default_annotations | given.annotations
    if keys.is_on(cluster.annotations, keys.OWN_COMMAND):
        annotations[keys.OWN_COMMAND] = "true"
    finalizers = {name: value for name, value in given.to_json().items() if name == "finalizers"}
    return finalizers | {"labels": labels, "annotations": annotations}


def _spec(
    cluster: RayCluster, group: Group, auth_variables: list[EnvVar], settings: RaySettings
) -> PodSpec:
    spec: PodSpec = as_json(group.template.spec)
    ray, host = spec["containers"][0], head_host(cluster, settings)
    start = start_command(cluster.spec, group, host)
    marks = cluster.annotations, group.template.metadata.annotations
    untouched = any(keys.is_on(each, keys.OWN_COMMAND) for each in marks)
    if not untouched and (text := script(group.ray, start)):
        ray |= {"command": bash(settings), "args": [text]}
    add_environment(ray, cluster, group, host, start, auth_variables, settings)
    add_missing(ray.setdefault("ports", []), [_METRICS])
    if settings.inject_probes:
        alive, ready = probes(cluster, group)
        ray["livenessProbe"] = ray.get("livenessProbe") or alive
        ray["readinessProbe"] = ray.get("readinessProbe") or ready
    if isinstance(group, HeadGroup) and (storage := cluster.spec.embedded_storage):
        gcs_storage.add_volume(spec, ray, cluster, storage)
    _add_credentials(spec, ray, cluster)
    if cluster.spec.uses_tls:
        tls.add_certificate(spec, cluster, group)
    if "plasma-directory" not in group.ray_start_params:
        size = (group.ray.resources.requests | group.ray.resources.limits).get("memory")
        options: EmptyDirVolumeSource = {"medium": "Memory"}
        if size:
            options["sizeLimit"] = size
        mount_empty_dir(spec, ray, "shared-mem", "/dev/shm", options)

    if settings.inject_init_container and not isinstance(group, HeadGroup):
        waiting = injected.wait_for_head(cluster, group, host, auth_variables, settings)
        spec.setdefault("initContainers", []).append(waiting)
        _add_credentials(spec, waiting, cluster)
    for container in spec.get("initContainers", []):
        container.setdefault("env", []).extend(head_address(host))
    if cluster.spec.autoscaled and cluster.spec.autoscaler_options.version == "v2":
        spec["restartPolicy"] = "Never"
    return spec


def _add_credentials(spec: PodSpec, container: Container, cluster: RayCluster) -> None:
    """The files that a container needs in order to talk to the GCS."""
    _add_account_token(spec, container, cluster)
    if cluster.spec.uses_tls:
        tls.equip(container)


def _add_account_token(spec: PodSpec, container: Container, cluster: RayCluster) -> None:
    """That of the pod's own service account."""
    if cluster.spec.uses_kubernetes_tokens:
        volume: Volume = {
            "name": "ray-token",
            "projected": {"sources": [{"serviceAccountToken": {"path": "token"}}]},
        }
        at: VolumeMount = {"name": volume["name"], "mountPath": _TOKEN_FOLDER, "readOnly": True}
        mount(spec, container, volume, at)


def _add_sidecars(
    spec: PodSpec,
    cluster: RayCluster,
    group: Group,
    auth_variables: list[EnvVar],
    settings: RaySettings,
) -> None:
    if options := cluster.spec.collector:
        sidecar = collector.sidecar(cluster, options, group, head_host(cluster, settings))
        spec["containers"].append(sidecar)
        add_missing(sidecar["env"], auth_variables)
        _add_account_token(spec, sidecar, cluster)
    is_head = isinstance(group, HeadGroup)
    spec["containers"] += as_json(settings.head_sidecars if is_head else settings.worker_sidecars)
    if settings.has(Gate.HISTORY_SERVER):
        collector.connect(spec)


def _finished(cluster: RayCluster, metadata: JSON, spec: PodSpec, settings: RaySettings) -> Pod:
    if settings.forced_upgrade:
        metadata["annotations"][keys.CONTAINERS_DIGEST] = containers_hash(spec["containers"])
    pod: PodTemplateSpec = {"metadata": as_json(metadata), "spec": spec}
    gang, task = Gang(cluster, cluster.spec), metadata["labels"][keys.GROUP]
    return Pod(**scheduler_of(settings).enrolled(pod, gang, task))
