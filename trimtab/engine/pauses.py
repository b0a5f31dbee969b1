"""Pauses must outlast Redis, so they are kept in Kubernetes."""

from trimtab.kube.builtin import ConfigMap
from trimtab.kube.client import Api
from trimtab.kube.codec import JSON
from trimtab.kube.kinds import Key

PAUSED = "trimtab/paused"
"""An object is paused while this annotation is "true"."""
HANDED_BACK = " (handed back)"
"""Ends the entry of a paused controller that also keeps off its Lease."""


def is_paused(body: JSON) -> bool:
    return (body["metadata"].get("annotations") or {}).get(PAUSED) == "true"


def pause_list(namespace: str, installation: str) -> Key:
    """The ConfigMap whose keys are the paused controllers. Each value says since when."""
    return Key(namespace, f"{installation}-paused")


def paused_controllers(api: Api, listed_in: Key) -> dict[str, str]:
    return dict((api.get(ConfigMap.kind, listed_in) or {}).get("data") or {})


def is_handed_back(entry: str) -> bool:
    return entry.endswith(HANDED_BACK)


def holder_name(namespace: str, installation: str, controller: str) -> str:
    """What a Lease says while this installation holds it, whichever watcher renews it."""
    return f"trimtab_{namespace}_{installation}_{controller}"
