"""A task's pod: its own template, over the settings, over a PodTemplate."""

from trimtab import JSON
from trimtab.controllers.flyte.arguments import Inputs, rendered
from trimtab.controllers.flyte.attempt import Attempt
from trimtab.controllers.flyte.pods.containers import completed, variables_of, with_variables
from trimtab.controllers.flyte.pods.layers import layered, over_template
from trimtab.controllers.flyte.pods.placement import placed
from trimtab.controllers.flyte.pods.targets import target_of

_LISTS = ("containers", "initContainers")
_STORE_VOLUME = "flyte-storage-root"


def pod_for(attempt: Attempt, base: JSON, inputs: Inputs) -> tuple[JSON, str]:
    """Its metadata and spec, and the name of its primary container."""
    k8s = attempt.settings.plugins.k8s
    spec, primary = target_of(attempt)
    for field in _LISTS:
        spec[field] = [_prepared(each, attempt, inputs) for each in spec.get(field, [])]
    # A resource that the task names is settled before a template's amounts can mix with it.
    _complete_resources(spec, primary, {}, k8s.gpu_resource_name)
    spec = placed(_with_defaults(spec, attempt), k8s, bool(attempt.action.spec.interruptible))
    spec = over_template(base.get("spec", {}), spec, primary)
    defaults = {"cpu": k8s.default_cpus, "memory": k8s.default_memory}
    _complete_resources(spec, primary, defaults, k8s.gpu_resource_name)
    for container in (each for field in _LISTS for each in spec[field]):
        container["env"] = with_variables(container["env"])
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
    return _given(defaults) | _given(layered(container | words, additions))


def _complete_resources(spec: JSON, primary: str, defaults: dict[str, str], gpu: str) -> None:
    for container in spec["containers"]:
        if container["name"] == primary:
            container["resources"] = completed(container.get("resources", {}), defaults, gpu)


def _with_defaults(spec: JSON, attempt: Attempt) -> JSON:
    k8s, root = attempt.settings.plugins.k8s, attempt.settings.storage.mounted_root
    defaults = {
        "restartPolicy": "Never",
        "enableServiceLinks": False,
        "serviceAccountName": attempt.service_account,
        "schedulerName": k8s.scheduler_name,
        "securityContext": k8s.default_pod_security_context,
        "dnsConfig": k8s.default_pod_dns_config,
        "hostNetwork": k8s.enable_host_networking_pod,
    }
    if root:
        spec = layered(spec, {"volumes": [{"name": _STORE_VOLUME, "hostPath": {"path": root}}]})
    return _given(defaults) | _given(spec)


def _metadata(attempt: Attempt, base: JSON) -> JSON:
    k8s, template = attempt.settings.plugins.k8s, attempt.template
    task, pod = template.metadata.metadata, template.k8s_pod.metadata
    labels = {**k8s.default_labels, **base.get("labels", {}), **task.labels, **pod.labels}
    notes = {**k8s.default_annotations, **base.get("annotations", {}), **task.annotations}
    return {
        "labels": labels | attempt.labels,
        "annotations": {**notes, **pod.annotations, **attempt.annotations},
    }


def _given(fields: JSON) -> JSON:
    return {name: value for name, value in fields.items() if value not in (None, "", [])}
