"""Some of an object's fields, named by their dotted paths."""

from collections.abc import Iterable
from typing import Any

from trimtab.kube.codec import JSON

_METADATA = (
    "name",
    "namespace",
    "uid",
    "resourceVersion",
    "generation",
    "creationTimestamp",
    "deletionTimestamp",
    "labels",
    "ownerReferences",
    "finalizers",
)
_ALWAYS = ("apiVersion", "kind", *(f"metadata.{name}" for name in _METADATA))

_Tree = dict[str, "_Tree | None"]
"""None keeps all that is under a name."""


class Projection:
    """A path goes on into each item of a list, as `spec.containers.name` does."""

    def __init__(self, paths: Iterable[str]) -> None:
        self.paths = sorted(set(paths))
        self._tree: _Tree = {}
        # Longest first, so that a field replaces its own parts.
        for path in sorted([*_ALWAYS, *self.paths], key=len, reverse=True):
            *steps, last = path.split(".")
            tree = self._tree
            for step in steps:
                tree[step] = tree = tree.get(step) or {}
            tree[last] = None

    def of(self, body: JSON) -> JSON:
        """It never has `managedFields`, by which a whole object is told from it."""
        projected: JSON = _kept(body, self._tree)
        if "managedFields" in (metadata := projected["metadata"]):
            projected["metadata"] = {k: v for k, v in metadata.items() if k != "managedFields"}
        return projected


def _kept(value: Any, tree: _Tree) -> Any:
    if isinstance(value, list):
        return [_kept(each, tree) for each in value]
    if not isinstance(value, dict):
        return value
    return {
        name: value[name] if below is None else _kept(value[name], below)
        for name, below in tree.items()
        if name in value
    }
