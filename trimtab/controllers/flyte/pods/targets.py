"""The pod as the task's template gives it, before any setting."""

from typing import Any

from flyteidl2.core.tasks_pb2 import Container, Resources, TaskTemplate
from pydantic import Field, ValidationError

from trimtab import JSON, Invalid, Model, is_dns_label
from trimtab.controllers.flyte import keys
from trimtab.controllers.flyte.attempt import Attempt
from trimtab.controllers.flyte.encoding import as_json, shortened
from trimtab.controllers.flyte.errors import BadTask

_RESOURCES = {
    Resources.CPU: "cpu",
    Resources.MEMORY: "memory",
    Resources.GPU: "gpu",
    Resources.EPHEMERAL_STORAGE: "ephemeral-storage",
}


class _Named(Model):
    name: str


class _Resources(Model):
    requests: JSON | None = None
    limits: JSON | None = None


class _Container(_Named):
    command: list[str] | None = None
    args: list[str] | None = None
    env: list[_Named] | None = None
    env_from: list[JSON] | None = None
    volume_mounts: list[JSON] | None = None
    resources: _Resources | None = None


class _Term(Model):
    match_expressions: list[JSON] | None = None


class _Terms(Model):
    node_selector_terms: list[_Term] | None = None


class _NodeAffinity(Model):
    required_during_scheduling_ignored_during_execution: _Terms | None = None


class _Affinity(Model):
    node_affinity: _NodeAffinity | None = None


class _PodSpec(Model):
    """The fields that we add to. The API server checks the rest."""

    containers: list[_Container] = Field(min_length=1)
    init_containers: list[_Container] | None = None
    volumes: list[JSON] | None = None
    tolerations: list[JSON] | None = None
    node_selector: dict[str, str] | None = None
    affinity: _Affinity | None = None


def target_of(attempt: Attempt) -> tuple[JSON, str]:
    """The pod's spec, and the name of its primary container."""
    template = attempt.template
    if template.HasField("container"):
        name = attempt.name if is_dns_label(attempt.name) else shortened(attempt.name, 0)[:4]
        return {"containers": [_container(template.container, name)]}, name
    if template.HasField("k8s_pod"):
        return _given_pod(template)
    raise BadTask("the task's template has neither a container nor a k8s_pod")


def _container(given: Container, name: str) -> JSON:
    sides = {"requests": given.resources.requests, "limits": given.resources.limits}
    return {
        "name": name,
        "image": given.image,
        "command": list(given.command),
        "args": list(given.args),
        "env": [{"name": each.key, "value": each.value} for each in given.env],
        "ports": [{"containerPort": each.container_port} for each in given.ports],
        "resources": {
            side: {_RESOURCES[each.name]: each.value for each in entries if each.name in _RESOURCES}
            for side, entries in sides.items()
        },
    }


def _given_pod(template: TaskTemplate) -> tuple[JSON, str]:
    try:
        spec = _PodSpec.model_validate(_whole(as_json(template.k8s_pod.pod_spec))).to_json()
    except ValidationError as error:
        raise BadTask(f"k8s_pod.pod_spec: {Invalid.of(error, _PodSpec)}") from None
    primary = template.config.get(keys.PRIMARY_CONTAINER) or template.k8s_pod.primary_container_name
    if all(each["name"] != primary for each in spec["containers"]):
        raise BadTask(f"config.{keys.PRIMARY_CONTAINER}: must name one of the pod's containers")
    return spec, primary


def _whole(value: Any) -> Any:
    """In a Struct every number is a float, and the API server takes no `80.0` for a port."""
    if isinstance(value, dict):
        return {key: _whole(item) for key, item in value.items() if item is not None}
    if isinstance(value, list):
        return [_whole(item) for item in value]
    return (
        int(value) if isinstance(value, float) and abs(value) < 2**63 and not value % 1 else value
    )
