"""Other projects' kinds that Ray's objects use."""

from trimtab import NotFound, Reader, View


class Route(View, group="route.openshift.io", version="v1"):
    pass


def has_routes(reader: Reader) -> bool:
    try:
        reader.kind(Route.kind.api_version, Route.kind.name)
    except NotFound:
        return False
    return True
