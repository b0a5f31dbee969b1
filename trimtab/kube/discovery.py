"""Find where a manifest's kind is served."""

from trimtab.errors import NotFound
from trimtab.kube.client import Api
from trimtab.kube.kinds import Kind


class Discovery:
    """Remembers in memory, and asks the server again on a miss."""

    def __init__(self, api: Api) -> None:
        self._api = api
        self._known: dict[tuple[str, str], Kind] = {}

    def kind(self, api_version: str, name: str) -> Kind:
        if (api_version, name) not in self._known:
            self._learn(api_version)
        try:
            return self._known[api_version, name]
        except KeyError:
            raise NotFound(f"the cluster serves no {name} in {api_version}", 404) from None

    def _learn(self, api_version: str) -> None:
        group, _, version = api_version.rpartition("/")
        listing = self._api.request("GET", f"/{'apis' if group else 'api'}/{api_version}")
        for each in listing["resources"]:
            if "/" not in each["name"]:
                kind = Kind(group, version, each["kind"], each["name"], each["namespaced"])
                self._known[api_version, kind.name] = kind
