"""Other projects' kinds that Ray's objects use."""

from trimtab import NotFound, Reader, View


class Route(View, group="route.openshift.io", version="v1"):
    pass


class Issuer(View, group="cert-manager.io", version="v1"):
    pass


class Certificate(View, group="cert-manager.io", version="v1"):
    pass


def is_served(kind: type[View], reader: Reader) -> bool:
    try:
        reader.kind(kind.kind.api_version, kind.kind.name)
    except NotFound:
        return False
    return True
