"""Reads a request to the API server as RBAC does: a verb on a resource. Pure."""

from typing import NamedTuple
from urllib.parse import unquote

from trimtab.kube.client import Request

_VERBS = {"GET": "get", "POST": "create", "PUT": "update", "PATCH": "patch", "DELETE": "delete"}


class Target(NamedTuple):
    verb: str
    group: str
    version: str
    namespace: str
    plural: str
    name: str
    subresource: str


def target_of(request: Request) -> Target | None:
    """None for discovery, and for other paths that name no resource."""
    _, root, *steps = map(unquote, request.path.split("/"))
    group = steps.pop(0) if root == "apis" and steps else ""
    if root not in ("api", "apis") or len(steps) < 2:
        return None
    version, namespace = steps.pop(0), ""
    if steps[0] == "namespaces" and steps[2:] not in ([], ["status"], ["finalize"]):
        _, namespace, *steps = steps
    plural, name, subresource, *_ = *steps, "", ""
    verb = _VERBS[request.method]
    if not name:
        verb = {"get": "list", "delete": "deletecollection"}.get(verb, verb)
    return Target(verb, group, version, namespace, plural, name, subresource)
