"""What counts as an object's spec, for a controller to which only that matters."""

from collections.abc import Callable
from typing import Any

from trimtab.kube.codec import JSON
from trimtab.kube.objects import Object

_NO_SPEC = ("metadata", "status")


def spec_version(kind: type[Object], body: JSON) -> object:
    """JSON that changes with everything but the metadata and the status."""
    metadata = body["metadata"]
    if kind.kind.is_secret:  # Watchers do not see its data.
        return metadata["resourceVersion"]
    # Otherwise the generation is absent, or also counts changes of the status.
    if kind.has_status_subresource and "generation" in metadata:
        return metadata["generation"]
    return {name: value for name, value in body.items() if name not in _NO_SPEC}


def spec_and(changes: Callable[[Any], object] | None) -> Callable[[Object], object]:
    return lambda obj: [spec_version(type(obj), obj.to_json()), changes and changes(obj)]
