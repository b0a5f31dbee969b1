"""The pod of one role in a distributed task: the task's own pod, with what the role changes."""

import base64
from collections.abc import Callable
from dataclasses import dataclass

from flyteidl2.core.tasks_pb2 import ExtendedResources, K8sPod, Resources, TaskTemplate
from pydantic import ValidationError

from trimtab import JSON, Invalid, Model, merged
from trimtab.controllers.flyte import keys
from trimtab.controllers.flyte.arguments import Inputs
from trimtab.controllers.flyte.attempt import Attempt
from trimtab.controllers.flyte.encoding import as_json
from trimtab.controllers.flyte.errors import BadTask
from trimtab.controllers.flyte.pods.layers import layered
from trimtab.controllers.flyte.pods.manifest import pod_for
from trimtab.controllers.flyte.pods.targets import target_of

MAX_REPLICAS = 100_000
_SIDES = ("requests", "limits")
_RESOURCES = {
    Resources.CPU: "cpu",
    Resources.MEMORY: "memory",
    Resources.GPU: "gpu",
    Resources.EPHEMERAL_STORAGE: "ephemeral-storage",
}
_REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"


class _Named(Model):
    name: str


class _Container(_Named):
    ports: list[JSON] | None = None
    lifecycle: JSON | None = None


class _PodSpec(Model):
    """The fields that plugins add to, beyond those that every task's pod is checked for."""

    containers: list[_Container] | None = None
    init_containers: list[_Container] | None = None
    image_pull_secrets: list[_Named] | None = None


@dataclass(frozen=True)
class Role:
    container: str
    """The name that the operator expects of the task's container."""
    image: str = ""
    resources: Resources | None = None
    """Each that it names replaces the task's."""
    only_own_resources: bool = False
    """If it names any, it gets none of the task's."""
    extended_resources: ExtendedResources | None = None
    overlay: K8sPod | None = None
    is_interruptible: bool = True
    """Whether it is, if the task is."""


@dataclass(frozen=True)
class Pods:
    """Makes the pods of one attempt. It is pure if `inputs` and `give_secrets` are."""

    attempt: Attempt
    base: JSON
    inputs: Inputs
    give_secrets: Callable[[JSON], None]

    def of(self, role: Role) -> JSON:
        """Its metadata and spec. The task's container is the first."""
        pod, primary = pod_for(_attempt_of(role, self.attempt), self.base, self.inputs)
        containers = pod["spec"]["containers"]
        containers.sort(key=lambda each: each["name"] != primary)
        containers[0]["name"] = role.container
        if role.overlay and "affinity" in role.overlay.pod_spec:
            pod["spec"] = _confined(pod["spec"], self.attempt.settings.plugins.k8s.default_affinity)
        self.give_secrets(pod)
        return pod


def amounts_of(resources: Resources) -> dict[str, dict[str, str]]:
    return {
        side: {
            _RESOURCES[e.name]: e.value for e in getattr(resources, side) if e.name in _RESOURCES
        }
        for side in _SIDES
    }


def replica_count(count: int, field: str, least: int = 0) -> int:
    if not least <= count <= MAX_REPLICAS:
        raise BadTask(f"custom: {field} must be from {least} to {MAX_REPLICAS}")
    return count


def _attempt_of(role: Role, attempt: Attempt) -> Attempt:
    """The changes go into the template, so that defaults and placement follow from them."""
    spec, primary = target_of(attempt)
    _checked(spec, "k8s_pod.pod_spec")
    container = next(each for each in spec["containers"] if each["name"] == primary)
    if role.image:
        container["image"] = role.image
    if role.resources and (role.resources.requests or role.resources.limits):
        kept = {} if role.only_own_resources else container.get("resources", {})
        container["resources"] = _replaced(kept, amounts_of(role.resources))

    template = TaskTemplate()
    template.CopyFrom(attempt.template)
    if template.container.HasField("data_config"):
        template.k8s_pod.data_config.CopyFrom(attempt.template.container.data_config)
    if role.overlay:
        spec = _overlaid(spec, primary, role.container, role.overlay)
        template.k8s_pod.metadata.MergeFrom(role.overlay.metadata)
    template.k8s_pod.pod_spec.Clear()
    template.k8s_pod.pod_spec.update(spec)
    template.config[keys.PRIMARY_CONTAINER] = primary
    for field, value in role.extended_resources.ListFields() if role.extended_resources else ():
        getattr(template.extended_resources, field.name).CopyFrom(value)
    return with_template(attempt, template, is_interruptible=role.is_interruptible)


def with_template(
    attempt: Attempt, template: TaskTemplate, *, is_interruptible: bool = True
) -> Attempt:
    spec = attempt.action.spec
    changes = {
        "task_template": base64.b64encode(template.SerializeToString()).decode(),
        "interruptible": is_interruptible and spec.interruptible,
    }
    action = attempt.action.model_copy(update={"spec": spec.model_copy(update=changes)})
    return Attempt(action, attempt.settings, attempt.number)


def _replaced(resources: JSON, amounts: dict[str, dict[str, str]]) -> JSON:
    named = {name for side in amounts.values() for name in side}
    return resources | {
        side: {k: v for k, v in resources.get(side, {}).items() if k not in named} | amounts[side]
        for side in _SIDES
    }


def _checked(spec: JSON, where: str) -> JSON:
    try:
        _PodSpec.model_validate(spec)
    except ValidationError as error:
        raise BadTask(f"{where}: {Invalid.of(error, _PodSpec)}") from None
    return spec


def _overlaid(spec: JSON, primary: str, role_name: str, overlay: K8sPod) -> JSON:
    above = _checked(as_json(overlay.pod_spec), f"custom: the pod of {role_name}")
    result: JSON = layered(spec, above)
    for field in ("containers", "initContainers"):
        by_name = {each["name"]: each for each in spec.get(field, [])}
        for container in above.get(field) or []:
            name = container["name"]
            is_primary = name in (role_name, overlay.primary_container_name or "primary")
            if field == "containers" and is_primary and name not in by_name:
                name = primary
            if name not in by_name and not container.get("image"):
                problem = f"container {name} needs an image, or else the name {role_name}"
                raise BadTask(f"custom: the pod of {role_name}: {problem}")
            by_name[name] = layered(by_name.get(name), container | {"name": name})
        result[field] = list(by_name.values())
    return result


def _confined(spec: JSON, default_affinity: JSON | None) -> JSON:
    """A role's own affinity narrows the platform's, and does not replace it."""

    def terms(affinity: JSON | None) -> list[JSON]:
        required = (affinity or {}).get("nodeAffinity", {}).get(_REQUIRED, {})
        return required.get("nodeSelectorTerms") or [{}]

    if terms(default_affinity) == [{}]:
        return spec
    both = [layered(a, b) for a in terms(spec.get("affinity")) for b in terms(default_affinity)]
    return merged(spec, {"affinity": {"nodeAffinity": {_REQUIRED: {"nodeSelectorTerms": both}}}})
