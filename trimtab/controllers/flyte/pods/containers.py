"""A container's variables and resources."""

from collections.abc import Iterable, Mapping

from trimtab import JSON, parse_quantity
from trimtab.controllers.flyte.attempt import Attempt
from trimtab.controllers.flyte.errors import BadTask
from trimtab.kinds import EnvVar


def from_field(name: str, path: str) -> EnvVar:
    return {"name": name, "valueFrom": {"fieldRef": {"fieldPath": path}}}


def literally(values: Mapping[str, str]) -> list[EnvVar]:
    return [{"name": name, "value": value} for name, value in values.items()]


def with_variables(*lists: Iterable[EnvVar]) -> list[EnvVar]:
    """Of namesakes the last wins, as it would in a container. A JobSet's schema allows only one."""
    return list({each["name"]: each for variables in lists for each in variables}.values())


def variables_of(attempt: Attempt) -> list[EnvVar]:
    spec, id = attempt.action.spec, attempt.template.id
    run = {"ID": spec.run_name, "PROJECT": spec.project, "DOMAIN": spec.domain}
    task = {"PROJECT": id.project, "DOMAIN": id.domain, "NAME": id.name, "VERSION": id.version}
    defaults = attempt.settings.plugins.k8s.default_env_vars
    return [
        *literally({f"FLYTE_INTERNAL_EXECUTION_{part}": text for part, text in run.items()}),
        from_field("_F_PN", "metadata.name"),
        *literally({"FLYTE_ATTEMPT_NUMBER": str(attempt.number - 1)}),
        *literally({f"FLYTE_INTERNAL_TASK_{part}": text for part, text in task.items()}),
        *literally({f"FLYTE_INTERNAL_{part}": text for part, text in task.items()}),
        *literally(attempt.variables),
        *literally(
            {name: text for name, text in defaults.items() if name not in attempt.variables}
        ),
    ]


def completed(resources: JSON, defaults: Mapping[str, str], gpu: str) -> JSON:
    """A missing request or limit is taken from the other, and no request passes its limit."""
    requests, limits = (_amounts(resources, side, gpu) for side in ("requests", "limits"))
    for name in ("cpu", "memory", "ephemeral-storage", gpu):
        if request := requests.get(name) or limits.get(name) or defaults.get(name):
            limits.setdefault(name, request)
            requests[name] = min(request, limits[name], key=lambda each: parse_quantity(each) or 0)
    if gpu in limits:
        requests[gpu] = limits[gpu]  # Kubernetes overcommits no device.
    return resources | {"requests": requests, "limits": limits}


def _amounts(resources: JSON, side: str, gpu: str) -> dict[str, str]:
    given = resources.get(side, {})
    for name, amount in given.items():
        if parse_quantity(amount) is None:
            raise BadTask(f"resources.{side}.{name}: must be a quantity such as 500m or 1Gi")
    return {gpu if k == "gpu" else k: str(v) for k, v in given.items() if parse_quantity(v)}
