"""A task's RayJob. Pure."""

import base64
import json
import shlex
from collections.abc import Mapping

from flyteidl2.plugins.ray_pb2 import AutoscalerOptions, HeadGroupSpec, RayJob, WorkerGroupSpec

from trimtab import JSON, merged
from trimtab.controllers.flyte import keys
from trimtab.controllers.flyte.attempt import Attempt
from trimtab.controllers.flyte.errors import BadTask
from trimtab.controllers.flyte.plugins.roles import Pods, Role, amounts_of, replica_count
from trimtab.controllers.flyte.pods.containers import from_field, literally, with_variables
from trimtab.controllers.flyte.settings.operators import Ray, RayNode

HEAD, WORKER = "ray-head", "ray-worker"
MAX_WORKER_GROUPS = 100
_FIRST_WITH_TOKENS = "2.52.0"
"""KubeRay wants a version beside a token, and a task names none. An older Ray ignores the token."""
_PORTS = {"redis": 6379, "head": 10001, "dashboard": 8265}
_STATE_FOLDER, _STATE_VOLUME = "/tmp/ray", "system-ray-state"
_OWN_AMOUNTS = {
    "CPU_REQUEST": "requests.cpu",
    "CPU_LIMITS": "limits.cpu",
    "MEMORY_REQUESTS": "requests.memory",
    "MEMORY_LIMITS": "limits.memory",
}
_SUBMITTER_RESOURCES = {
    "requests": {"cpu": "500m", "memory": "200Mi"},
    "limits": {"cpu": "1", "memory": "1Gi"},
}
_MODES = {
    AutoscalerOptions.UPSCALING_MODE_DEFAULT: "Default",
    AutoscalerOptions.UPSCALING_MODE_AGGRESSIVE: "Aggressive",
    AutoscalerOptions.UPSCALING_MODE_CONSERVATIVE: "Conservative",
}


def manifest(pods: Pods, settings: Ray) -> JSON:
    asked = pods.attempt.custom_as(RayJob)
    wishes, own = asked.ray_cluster, pods.of(Role(HEAD))
    if len(wishes.worker_group_spec) > MAX_WORKER_GROUPS:
        raise BadTask(f"custom.ray_cluster: it may have {MAX_WORKER_GROUPS} worker groups")
    words = own["spec"]["containers"][0].get("args")
    if not words:
        raise BadTask("container.args: a Ray task needs them, as its job's entrypoint")

    head = _head_group(wishes.head_group_spec, pods, settings)
    cluster = {
        "headGroupSpec": head,
        "workerGroupSpecs": [_worker_group(e, pods, settings) for e in wishes.worker_group_spec],
        "enableInTreeAutoscaling": wishes.enable_autoscaling,
    }
    if settings.token_auth and not _chooses_its_auth(head["template"]["spec"]["containers"][0]):
        cluster |= {"authOptions": {"mode": "token"}, "rayVersion": _FIRST_WITH_TOKENS}
    if wishes.HasField("autoscaler_options"):
        cluster["autoscalerOptions"] = _autoscaler(wishes.autoscaler_options)
    ending = asked if asked.shutdown_after_job_finishes else settings
    spec = {
        "rayClusterSpec": cluster,
        "entrypoint": shlex.join(words),
        "submissionMode": settings.submission_mode,
        "shutdownAfterJobFinishes": ending.shutdown_after_job_finishes,
    }
    if ending.shutdown_after_job_finishes:
        spec["ttlSecondsAfterFinished"] = ending.ttl_seconds_after_finished
    if runtime_env := _runtime_env(asked):
        spec["runtimeEnvYAML"] = runtime_env
    if settings.submission_mode == "K8sJobMode":
        spec["submitterPodTemplate"] = _submitter(pods.attempt, head["template"]["spec"])
    return {"metadata": own["metadata"], "spec": spec}


def _chooses_its_auth(container: JSON) -> bool:
    return any(each["name"].startswith("RAY_AUTH_") for each in container["env"])


def _head_group(group: HeadGroupSpec, pods: Pods, settings: Ray) -> JSON:
    pod = _node(HEAD, group, pods, settings)
    if settings.logs_sidecar:
        _add_logs_sidecar(pod["spec"], settings.logs_sidecar)
    dashboard = {
        "include-dashboard": str(settings.include_dashboard).lower(),
        "dashboard-host": settings.dashboard_host,
    }
    parameters = _start_parameters(group.ray_start_params, settings.defaults.head_node, settings)
    return {
        "template": pod,
        "rayStartParams": dashboard | parameters,
        "serviceType": settings.service_type,
        "enableIngress": settings.enable_ingress,
    }


def _worker_group(group: WorkerGroupSpec, pods: Pods, settings: Ray) -> JSON:
    replicas = replica_count(group.replicas, f"the replicas of group {group.group_name}")
    pod = _node(WORKER, group, pods, settings)
    ray = pod["spec"]["containers"][0]
    ray["env"] = with_variables(
        ray["env"],
        literally({"RAY_DISABLE_DOCKER_CPU_WARNING": "1", "TYPE": "worker"}),
        [from_field("MY_POD_NAME", "metadata.name")],
        (
            {"name": name, "valueFrom": {"resourceFieldRef": {"resource": amount}}}
            for name, amount in _OWN_AMOUNTS.items()
        ),
    )
    stop = {"preStop": {"exec": {"command": ["/bin/sh", "-c", "ray stop"]}}}
    ray["lifecycle"] = stop | ray.get("lifecycle", {})
    defaults = settings.defaults.worker_node
    return {
        "groupName": group.group_name,
        "replicas": replicas,
        "minReplicas": min(group.min_replicas, replicas),
        "maxReplicas": max(group.max_replicas, replicas),
        "rayStartParams": _start_parameters(group.ray_start_params, defaults, settings),
        "template": pod,
    }


def _node(name: str, group: HeadGroupSpec | WorkerGroupSpec, pods: Pods, settings: Ray) -> JSON:
    pod = pods.of(Role(name, overlay=group.k8s_pod, extended_resources=group.extended_resources))
    pod["spec"].setdefault("serviceAccountName", settings.service_account)
    ray = pod["spec"]["containers"][0]
    ray.pop("args", None)
    plain_logs = {"RAY_COLOR_PREFIX": "0", "RAY_DATA_DISABLE_PROGRESS_BARS": "1"}
    ray["env"] = with_variables(
        literally(plain_logs), ray["env"], [from_field("MY_POD_IP", "status.podIP")]
    )
    own = ray.get("ports", [])
    named = {each.get("name") for each in own}
    usual = [{"name": k, "containerPort": v} for k, v in _PORTS.items() if k not in named]
    unnamed = [{"containerPort": each["containerPort"]} for each in usual]
    ray["ports"] = [*(each for each in own if each not in unnamed), *usual]
    return pod


def _start_parameters(given: Mapping[str, str], node: RayNode, settings: Ray) -> dict[str, str]:
    usual = {"node-ip-address": node.ip_address or settings.node_ip_address}
    if not settings.enable_usage_stats:
        usual["disable-usage-stats"] = "true"
    return usual | dict(given or node.start_parameters)


def _add_logs_sidecar(spec: JSON, sidecar: JSON) -> None:
    mounts = spec["containers"][0].setdefault("volumeMounts", [])
    state = next((each for each in mounts if each.get("mountPath") == _STATE_FOLDER), None)
    if state is None:
        state = {"name": _STATE_VOLUME, "mountPath": _STATE_FOLDER}
        mounts.append(state)
        spec.setdefault("volumes", []).append({"name": _STATE_VOLUME, "emptyDir": {}})
    others = [e for e in sidecar.get("volumeMounts", []) if e.get("mountPath") != _STATE_FOLDER]
    spec["containers"].append(sidecar | {"volumeMounts": [*others, state | {"readOnly": True}]})


def _autoscaler(options: AutoscalerOptions) -> JSON:
    amounts = {side: each for side, each in amounts_of(options.resources).items() if each}
    given = {
        "idleTimeoutSeconds": max(options.idle_timeout_seconds, 0),
        "upscalingMode": _MODES.get(options.upscaling_mode),
        "image": options.image,
        "resources": amounts,
        "env": literally({each.key: each.value for each in options.env}),
    }
    return {field: value for field, value in given.items() if value}


def _runtime_env(asked: RayJob) -> str:
    if asked.runtime_env_yaml or not asked.runtime_env:
        return str(asked.runtime_env_yaml)
    try:
        return json.dumps(json.loads(base64.b64decode(asked.runtime_env)), ensure_ascii=False)
    except (ValueError, RecursionError):
        raise BadTask("custom.runtime_env: must be JSON, in base64") from None


def _submitter(attempt: Attempt, head: JSON) -> JSON:
    """It only talks to Ray, so it gets neither the task's secrets nor its special nodes."""
    k8s, ray = attempt.settings.plugins.k8s, head["containers"][0]
    container = {
        "name": "ray-job-submitter",
        "image": ray.get("image"),
        "imagePullPolicy": ray.get("imagePullPolicy"),
        "resources": _SUBMITTER_RESOURCES,
        "securityContext": k8s.default_security_context,
    }
    spec = {
        "containers": [merged({}, container)],
        "restartPolicy": "Never",
        "enableServiceLinks": False,
        "imagePullSecrets": head.get("imagePullSecrets"),
        "securityContext": k8s.default_pod_security_context,
        "tolerations": k8s.default_tolerations or None,
        "affinity": k8s.default_affinity,
    }
    metadata = {
        "labels": {**k8s.default_labels, **attempt.labels, keys.INJECT_SECRETS: None},
        "annotations": k8s.default_annotations | attempt.annotations,
    }
    return merged({}, {"metadata": metadata, "spec": spec})
