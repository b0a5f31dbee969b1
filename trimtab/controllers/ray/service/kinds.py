"""The Gateway API's kinds. They are never watched, since most clusters do not serve them."""

from trimtab import View


class Gateway(View, group="gateway.networking.k8s.io", version="v1"):
    pass


class HTTPRoute(View, group="gateway.networking.k8s.io", version="v1"):
    pass
