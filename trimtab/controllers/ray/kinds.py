"""Other people's kinds that Ray's objects use."""

from trimtab import JSON, At, NotFound, Reader, View

_RBAC = "rbac.authorization.k8s.io"


class Role(View, group=_RBAC, version="v1"):
    pass


class RoleBinding(View, group=_RBAC, version="v1"):
    pass


class Ingress(View, group="networking.k8s.io", version="v1"):
    pass


class Route(View, group="route.openshift.io", version="v1"):
    pass


class PodGroup(View, group="scheduling.volcano.sh", version="v1beta1"):
    pass


class EndpointSlice(View, group="discovery.k8s.io", version="v1"):
    endpoints = At[list[JSON]]("endpoints", [])


def has_routes(reader: Reader) -> bool:
    try:
        reader.kind(Route.kind.api_version, Route.kind.name)
    except NotFound:
        return False
    return True
