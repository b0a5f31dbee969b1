"""A task's pod: its own template, over the settings, over a PodTemplate."""

from trimtab import JSON
from trimtab.controllers.flyte.arguments import Inputs, rendered
from trimtab.controllers.flyte.attempt import Attempt
from trimtab.controllers.flyte.pods import accelerators
from trimtab.controllers.flyte.pods.containers import (
    after_oom_kills,
    completed,
    counting,
    primary_of,
    variables_of,
    with_variables,
)
from trimtab.controllers.flyte.pods.copilot import add_copilot
from trimtab.controllers.flyte.pods.layers import layered, over_template
from trimtab.controllers.flyte.pods.placement import constrained, with_default_placement
from trimtab.controllers.flyte.pods.targets import target_of
from trimtab.controllers.flyte.state import State

_LISTS = ("containers", "initContainers")
_STORE_VOLUME = "flyte-storage-root"


def pod_for(attempt: Attempt, base: JSON, inputs: Inputs) -> tuple[JSON, str]:
    """Its metadata and spec, and the name of its primary container."""
    k8s, interruptible = attempt.settings.plugins.k8s, bool(attempt.action.spec.interruptible)
    spec, primary = target_of(attempt)
    for field in _LISTS:
        spec[field] = [_prepared(each, attempt, inputs) for each in spec.get(field, [])]
    # A resource that the task names is settled before a template's amounts can mix with it.
    main = primary_of(spec, primary)
    main["resources"] = completed(main.get("resources", {}), {}, k8s.device_resources)
    add_copilot(spec, primary, attempt)
    spec = with_default_placement(_with_defaults(spec, attempt), k8s, interruptible)
    spec = accelerators.over_class_template(spec, attempt, primary)
    spec = over_template(base.get("spec", {}), spec, primary)
    _finish_containers(spec, primary, attempt)
    spec = accelerators.on_its_device(constrained(spec, k8s, interruptible), attempt)
    return {"metadata": _metadata(attempt, base.get("metadata", {})), "spec": spec}, primary


def _prepared(container: JSON, attempt: Attempt, inputs: Inputs) -> JSON:
    k8s, storage = attempt.settings.plugins.k8s, attempt.settings.storage
    defaults = {
        "terminationMessagePolicy": "FallbackToLogsOnError",
        "imagePullPolicy": k8s.image_pull_policy,
        "securityContext": k8s.default_security_context,
    }
    sources = [
        *({"configMapRef": {"name": n, "optional": True}} for n in k8s.default_env_from_configmaps),
        *({"secretRef": {"name": n, "optional": True}} for n in k8s.default_env_from_secrets),
    ]
    additions: JSON = {"env": variables_of(attempt), "envFrom": sources}
    if storage.mounted_root:
        additions["volumeMounts"] = [{"name": _STORE_VOLUME, "mountPath": storage.mounted_root}]
    words = {
        field: rendered(container.get(field, []), attempt, inputs) for field in ("command", "args")
    }
    if resources := container.get("resources"):
        device = accelerators.device_class_of(attempt).resource_name
        container = container | {"resources": counting(resources, device)}
    return _given(defaults) | _given(layered(container | words, additions))


def _finish_containers(spec: JSON, primary: str, attempt: Attempt) -> None:
    k8s, main = attempt.settings.plugins.k8s, primary_of(spec, primary)
    defaults = {"cpu": k8s.default_cpus, "memory": k8s.default_memory}
    resources = completed(main["resources"], defaults, k8s.device_resources)
    main["resources"] = after_oom_kills(resources, State.of(attempt.action.status).oom_kills, k8s)
    if (wishes := attempt.template.extended_resources).HasField("shared_memory"):
        accelerators.add_shared_memory(spec, primary, wishes.shared_memory)
    for container in (each for field in _LISTS for each in spec[field]):
        container["env"] = with_variables(container["env"])


def _with_defaults(spec: JSON, attempt: Attempt) -> JSON:
    k8s, root = attempt.settings.plugins.k8s, attempt.settings.storage.mounted_root
    defaults = {
        "restartPolicy": "Never",
        "enableServiceLinks": False,
        "serviceAccountName": attempt.service_account,
        "schedulerName": k8s.scheduler_name,
        "securityContext": k8s.default_pod_security_context,
        "dnsConfig": k8s.default_pod_dns_config,
    }
    if root:
        spec = layered(spec, {"volumes": [{"name": _STORE_VOLUME, "hostPath": {"path": root}}]})
    return _given(defaults) | _given(spec) | _given({"hostNetwork": k8s.enable_host_networking_pod})


def _metadata(attempt: Attempt, base: JSON) -> JSON:
    k8s, template = attempt.settings.plugins.k8s, attempt.template
    task, pod = template.metadata.metadata, template.k8s_pod.metadata
    labels = {**k8s.default_labels, **base.get("labels", {}), **task.labels, **pod.labels}
    notes = {**k8s.default_annotations, **base.get("annotations", {}), **task.annotations}
    return {
        "labels": labels | accelerators.partition_labels(attempt) | attempt.labels,
        "annotations": {**notes, **pod.annotations, **attempt.annotations},
    }


def _given(fields: JSON) -> JSON:
    return {name: value for name, value in fields.items() if value not in (None, "", [])}
