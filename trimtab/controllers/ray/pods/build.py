"""Whole pods."""

from collections.abc import Mapping

from trimtab import JSON, Pod, as_json
from trimtab.controllers.ray import auth, keys, names
from trimtab.controllers.ray.hashes import containers_hash, spec_hash
from trimtab.controllers.ray.models.cluster import Group, HeadGroup, RayCluster, WorkerGroup
from trimtab.controllers.ray.networking import head_host
from trimtab.controllers.ray.pods import injected
from trimtab.controllers.ray.pods.containers import add_missing, bash, mount_empty_dir
from trimtab.controllers.ray.pods.environment import (
    add_environment,
    head_address,
    storage_namespace,
)
from trimtab.controllers.ray.pods.probes import probes
from trimtab.controllers.ray.pods.start import script, start_command
from trimtab.controllers.ray.ports import METRICS_PORT
from trimtab.controllers.ray.scheduling import Gang, scheduler_of
from trimtab.controllers.ray.settings import RaySettings
from trimtab.kinds import ContainerPort, EmptyDirVolumeSource, EnvVar, PodSpec, PodTemplateSpec

_METRICS: ContainerPort = {"name": "metrics", "containerPort": METRICS_PORT}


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
    spec = _spec(cluster, group, _or_default(auth_variables, cluster), settings)
    spec["containers"] += as_json(settings.worker_sidecars)
    return _finished(cluster, metadata, spec, settings)


def head_template(
    cluster: RayCluster, settings: RaySettings, auth_variables: list[EnvVar]
) -> tuple[JSON, PodSpec]:
    head = cluster.spec.head
    metadata = _metadata(cluster, head, keys.HEAD, keys.HEAD_GROUP, settings)
    metadata["annotations"][keys.FAULT_TOLERANT] = str(cluster.fault_tolerant).lower()
    if cluster.fault_tolerant:
        metadata["annotations"][keys.STORAGE_NAMESPACE] = storage_namespace(cluster)
    spec = _spec(cluster, head, auth_variables, settings)
    ray, *sidecars = spec["containers"]
    for submitter in (each for each in sidecars if each["name"] == keys.SUBMITTER):
        shared = [each for each in ray["env"] if each["name"].startswith(auth.PREFIX)]
        add_missing(submitter.setdefault("env", []), shared)
    if cluster.spec.autoscaled:
        spec["serviceAccountName"] = autoscaler_account(cluster)
        spec["containers"].append(injected.autoscaler(cluster, auth_variables, settings))
        for container in (spec["containers"][0], spec["containers"][-1]):
            mount_empty_dir(spec, container, "ray-logs", "/tmp/ray", {})
    spec["containers"] += as_json(settings.head_sidecars)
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
    if "plasma-directory" not in group.ray_start_params:
        size = (group.ray.resources.requests | group.ray.resources.limits).get("memory")
        options: EmptyDirVolumeSource = {"medium": "Memory"}
        if size:
            options["sizeLimit"] = size
        mount_empty_dir(spec, ray, "shared-mem", "/dev/shm", options)

    if settings.inject_init_container and not isinstance(group, HeadGroup):
        waiting = injected.wait_for_head(cluster, group, host, auth_variables, settings)
        spec.setdefault("initContainers", []).append(waiting)
    for container in spec.get("initContainers", []):
        container.setdefault("env", []).extend(head_address(host))
    if cluster.spec.autoscaled and cluster.spec.autoscaler_options.version == "v2":
        spec["restartPolicy"] = "Never"
    return spec


def _finished(cluster: RayCluster, metadata: JSON, spec: PodSpec, settings: RaySettings) -> Pod:
    if settings.forced_upgrade:
        metadata["annotations"][keys.CONTAINERS_DIGEST] = containers_hash(spec["containers"])
    pod: PodTemplateSpec = {"metadata": as_json(metadata), "spec": spec}
    gang, task = Gang(cluster, cluster.spec), metadata["labels"][keys.GROUP]
    return Pod(**scheduler_of(settings).enrolled(pod, gang, task))
