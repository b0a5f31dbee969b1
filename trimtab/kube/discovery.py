"""Find where a manifest's kind is served."""

import re
import time
from weakref import WeakKeyDictionary

from trimtab.errors import ApiError, NotFound
from trimtab.kube.builtin import CustomResourceDefinition
from trimtab.kube.client import Api
from trimtab.kube.kinds import Key, Kind
from trimtab.kube.transport import Transport

TRUSTED_SECONDS = 60
"""A CRD can be deleted, and come back with another plural or scope."""
SERVED_SECONDS = 30

_API_VERSION = re.compile(r"(?:[a-z0-9][-a-z0-9.]{0,252}/)?[a-z0-9][-a-z0-9]{0,62}")
_known: WeakKeyDictionary[Transport, dict[tuple[str, str], tuple[Kind, float]]] = (
    WeakKeyDictionary()
)


class Discovery:
    """The process remembers answers for a minute, and asks the server again on a miss."""

    def __init__(self, api: Api) -> None:
        self._api = api
        self._known = _known.setdefault(api.transport, {})

    def kind(self, api_version: str, name: str) -> Kind:
        kind, stale_at = self._known.get((api_version, name), (None, 0))
        if time.monotonic() > stale_at:
            kind = self.learn(api_version).get(name)
        if kind is None:
            raise NotFound(f"the cluster serves no {name} in {api_version}", 404)
        return kind

    def learn(self, api_version: str) -> dict[str, Kind]:
        """What the server lists now, by name."""
        if not _API_VERSION.fullmatch(api_version):
            return {}
        group, _, version = api_version.rpartition("/")
        try:
            listing = self._api.request("GET", f"/{'apis' if group else 'api'}/{api_version}")
        except NotFound:
            return {}
        kinds = {
            each["kind"]: Kind(group, version, each["kind"], each["name"], each["namespaced"])
            for each in listing.get("resources") or []
            if "/" not in each["name"]
        }
        stale_at = time.monotonic() + TRUSTED_SECONDS
        self._known |= {(api_version, name): (kind, stale_at) for name, kind in kinds.items()}
        return kinds


def await_served(api: Api, crd_name: str) -> None:
    """Until clients can find this CRD's kind, which is a moment after it is established."""
    deadline = time.monotonic() + SERVED_SECONDS
    while not _is_served(api, crd_name):
        if time.monotonic() > deadline:
            raise ApiError(f"CRD {crd_name} was not served within {SERVED_SECONDS} s")
        time.sleep(0.05)


def _is_served(api: Api, crd_name: str) -> bool:
    crd = api.get(CustomResourceDefinition.kind, Key("", crd_name)) or {}
    conditions = crd.get("status", {}).get("conditions") or []
    if not any(each["type"] == "Established" and each["status"] == "True" for each in conditions):
        return False
    spec = crd["spec"]
    return all(
        spec["names"]["kind"] in Discovery(api).learn(f"{spec['group']}/{version['name']}")
        for version in spec["versions"]
        if version["served"]
    )
