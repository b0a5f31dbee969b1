"""A container's variables and resources."""

import math
import os
from collections.abc import Iterable, Mapping

from trimtab import JSON, parse_quantity
from trimtab.controllers.flyte.attempt import Attempt
from trimtab.controllers.flyte.errors import BadTask, Unreachable
from trimtab.controllers.flyte.settings.pods import K8s
from trimtab.kinds import EnvVar

_MAX_GROWTH_STEPS = 100


def primary_of(spec: JSON, name: str) -> JSON:
    container: JSON = next(each for each in spec["containers"] if each["name"] == name)
    return container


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
    defaults = _default_variables(attempt.settings.plugins.k8s)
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


def _default_variables(k8s: K8s) -> dict[str, str]:
    sources = k8s.default_env_vars_from_env
    if absent := sorted(set(sources.values()) - os.environ.keys()):
        raise Unreachable(f"default-env-vars-from-env: the workers have no variable {absent[0]}")
    return k8s.default_env_vars | {name: os.environ[source] for name, source in sources.items()}


def counting(resources: JSON, device: str) -> JSON:
    """A task says `gpu` for whatever device it asks for."""
    return resources | {
        side: {device if name == "gpu" else name: amount for name, amount in amounts.items()}
        for side, amounts in resources.items()
        if side in ("requests", "limits")
    }


def completed(resources: JSON, defaults: Mapping[str, str], devices: set[str]) -> JSON:
    """A missing request or limit is taken from the other, and no request passes its limit."""
    requests, limits = (_amounts(resources, side) for side in ("requests", "limits"))
    for name in ("cpu", "memory", "ephemeral-storage", *sorted(devices)):
        if request := requests.get(name) or limits.get(name) or defaults.get(name):
            limits.setdefault(name, request)
            requests[name] = min(request, limits[name], key=_number)
    requests |= {name: limits[name] for name in limits.keys() & devices}  # None is overcommitted.
    return resources | {"requests": requests, "limits": limits}


def after_oom_kills(resources: JSON, kills: int, k8s: K8s) -> JSON:
    """Memory grows with each kill, up to the limit. What is above that already stays as it is."""
    factor = k8s.oom_memory_factor ** min(kills, _MAX_GROWTH_STEPS)

    def grown(amount: str) -> str:
        wanted = min(_number(amount) * factor, _number(k8s.oom_memory_limit))
        return f"{math.floor(wanted / 1024)}Ki" if wanted > _number(amount) else amount

    return resources | {
        side: resources[side] | {"memory": grown(resources[side]["memory"])}
        for side in ("requests", "limits")
        if "memory" in resources[side]
    }


def _amounts(resources: JSON, side: str) -> dict[str, str]:
    given = resources.get(side, {})
    for name, amount in given.items():
        if parse_quantity(amount) is None:
            raise BadTask(f"resources.{side}.{name}: must be a quantity such as 500m or 1Gi")
    return {name: str(amount) for name, amount in given.items() if parse_quantity(amount)}


def _number(quantity: object) -> float:
    return float(parse_quantity(quantity) or 0)
