"""Pauses must outlast Redis, so they are kept in Kubernetes."""

from trimtab.kube.builtin import ConfigMap
from trimtab.kube.client import Api
from trimtab.kube.kinds import Key

HANDED_BACK = " (handed back)"
"""Ends the entry of a paused controller that also keeps off its Lease."""


def pause_list(namespace: str, installation: str) -> Key:
    """The ConfigMap whose keys are the paused controllers. Each value says since when."""
    return Key(namespace, f"{installation}-paused")


def paused_controllers(api: Api, listed_in: Key) -> dict[str, str]:
    entries = (api.get(ConfigMap.kind, listed_in) or {}).get("data") or {}
    return {name: since for name, since in entries.items() if "." not in name}


def is_handed_back(entry: str) -> bool:
    return entry.endswith(HANDED_BACK)
