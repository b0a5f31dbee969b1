"""Read and move the fields of JSON by dotted paths, such as `spec.replicas`."""

from typing import Any

from trimtab.kube.codec import JSON


def steps_of(path: str) -> list[str]:
    return path.removeprefix(".").split(".")


def value_at(body: JSON, path: str) -> Any:
    """`None` where it is absent."""
    value: Any = body
    for step in steps_of(path):
        value = value.get(step) if isinstance(value, dict) else None
    return value


def with_value(body: JSON, path: str, value: object) -> JSON:
    """A copy that shares the other parts. `None` removes the field."""
    step, _, rest = path.removeprefix(".").partition(".")
    if rest:
        inner = body.get(step)
        if value is None and not isinstance(inner, dict):
            return body
        value = with_value(inner if isinstance(inner, dict) else {}, rest, value)
    if value is None:
        return {name: each for name, each in body.items() if name != step}
    return body | {step: value}


def moved(body: JSON, source: str, target: str) -> JSON:
    """`body` with a field at another path: `moved(body, "spec.size", "spec.replicas")`.

    An absent field stays absent.
    """
    value = value_at(body, source)
    return body if value is None else with_value(with_value(body, source, None), target, value)
