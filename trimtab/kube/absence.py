"""Tells an API server's 404 from that of a gateway with nothing behind it."""

from http import HTTPStatus

from trimtab.errors import ApiError, NotFound
from trimtab.kube.client import Api, BareNotFound, Forward, Request
from trimtab.kube.codec import JSON


def confirming_absence(api: Api, request: Request, forward: Forward) -> JSON:
    """A server sends a bare 404 only for what it does not serve, which its discovery shows."""
    try:
        return forward()
    except BareNotFound:
        try:
            if not _is_served(api, request.path):
                raise
        except (LookupError, TypeError):
            pass
        raise _impostor(api) from None


def _is_served(api: Api, path: str) -> bool:
    _, root, *steps = path.split("/")
    length = {"api": 1, "apis": 2}.get(root)
    if length is None or "proxy" in steps[length + 1 :]:
        return False
    api_version, rest = "/".join(steps[:length]), steps[length:]
    listing = _discover(api, f"/{root}")
    if root == "api":
        versions = listing["versions"]
    else:
        versions = [v["groupVersion"] for group in listing["groups"] for v in group["versions"]]
    if api_version not in versions or not rest:
        return api_version in versions
    plural, *below = rest[2:] if rest[0] == "namespaces" and rest[2:] else rest
    resources = _discover(api, f"/{root}/{api_version}")["resources"]
    return "/".join([plural, *below[1:2]]) in (each["name"] for each in resources)


def _discover(api: Api, path: str) -> JSON:
    try:
        return api.request("GET", path)
    except NotFound:
        raise _impostor(api) from None


def _impostor(api: Api) -> ApiError:
    message = f"a 404 from {api.transport.host} is not its API server's"
    return ApiError(message, HTTPStatus.BAD_GATEWAY)
