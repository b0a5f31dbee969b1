"""No batch scheduler runs here, so a test binds the pods in its place."""

from contextlib import suppress

from tests.ray.driver import name_of
from trimtab import ApiError, Pod, merged
from trimtab.sandbox.node import DEFAULT_NODE
from trimtab.testing import eventually

OPTED_IN = {"ray.io/gang-scheduling-enabled": "true"}


def labelled(manifest, labels):
    return merged(manifest, {"metadata": {"labels": labels}})


def bind_waiting(cluster):
    """Returns the pods that had no node."""
    waiting = [name_of(pod) for pod in cluster.list(Pod) if "nodeName" not in pod["spec"]]
    for name in waiting:
        binding = {"apiVersion": "v1", "kind": "Binding", "metadata": {"name": name}}
        path = Pod.kind.path(cluster.namespace, name, "binding")
        with suppress(ApiError):
            cluster.api.request("POST", path, binding | {"target": {"name": DEFAULT_NODE}})
    return waiting


def bind(cluster, count):
    """Until the namespace has so many pods, and each has a node."""
    eventually(lambda: len(cluster.list(Pod)) == count and not bind_waiting(cluster))
