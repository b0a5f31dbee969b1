"""Finds what a person means by KIND/NAME, as kubectl would."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from trimtab.errors import ConfigError, unknown
from trimtab.inspection.connections import Connections
from trimtab.kube.kinds import Key, Kind
from trimtab.kube.kubeconfig import default_namespace
from trimtab.store.status import ControllerState

_EVERY_KIND = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList"


class Target(NamedTuple):
    kind: Kind
    key: Key

    def __str__(self) -> str:
        return f"{self.kind.name} {str(self.key).removeprefix('/')}"

    def controllers(self, connections: Connections) -> dict[str, ControllerState]:
        """Those that reconcile objects of this kind."""
        return {
            name: state
            for name, state in sorted(connections.fleet.controllers.items())
            if state.about.primary.resource == self.kind.resource
        }


def split_words(first: str, second: str | None) -> tuple[str, str]:
    parts = first.split("/") if second is None else [first, second]
    if len(parts) != 2 or not all(parts) or "/" in "".join(parts):
        raise ConfigError("name it as KIND/NAME or KIND NAME, with -n for its namespace")
    return parts[0].lower(), parts[1]


def find_target(connections: Connections, word: str, name: str, namespace: str | None) -> Target:
    ours = [state.about.primary for state in connections.fleet.controllers.values()]
    if not (ours or connections.api_server.ok):
        raise ConfigError("; ".join(connections.broken_layers()))
    known = (
        list(_served(connections)) if connections.api_server.ok else [(kind, []) for kind in ours]
    )
    matches = [kind for kind, short_names in known if word in spellings(kind, short_names)]
    if not matches:
        choices = sorted({kind.name.lower() for kind, _ in known})
        problem = unknown("kind", word, choices).partition("; choose")[0]
        raise ConfigError("; ".join([f"{word}: {problem}", *connections.broken_layers()]))
    reconciled = {kind.resource for kind in ours}
    kind = min(matches, key=lambda each: each.resource not in reconciled)
    return Target(kind, Key((namespace or default_namespace()) if kind.namespaced else "", name))


def _served(connections: Connections) -> Iterator[tuple[Kind, list[str]]]:
    for path in ("/api", "/apis"):
        for group in connections.api.request("GET", path, accept=_EVERY_KIND).get("items", []):
            for version in group["versions"]:
                for each in version.get("resources", []):
                    where = group["metadata"].get("name", ""), version["version"]
                    names = each.get("responseKind", {}).get("kind", ""), each["resource"]
                    kind = Kind(*where, *names, each["scope"] == "Namespaced")
                    yield kind, each.get("shortNames", [])


def spellings(kind: Kind, short_names: Sequence[str]) -> set[str]:
    endings = "", f".{kind.group}", f".{kind.version}.{kind.group}"
    return {
        name + end for name in (kind.name.lower(), kind.plural, *short_names) for end in endings
    }
