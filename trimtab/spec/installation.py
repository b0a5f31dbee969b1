"""Where an installation keeps its own objects."""

from typing import NamedTuple

from trimtab.kube.builtin import NetworkPolicyPeer
from trimtab.kube.kinds import Key


class Home(NamedTuple):
    """Whoever may write there is an administrator, so what is found there can be believed."""

    namespace: str = "trimtab-system"
    installation: str = "trimtab"

    def key(self, part: str) -> Key:
        return Key(self.namespace, f"{self.installation}-{part}")

    def workers(self, controller: str) -> NetworkPolicyPeer:
        """The shared ones, and the controller's own pool. Only `install` knows which it has."""
        app, pools = "app.kubernetes.io", ["worker", f"worker-{controller}"]
        return {
            "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": self.namespace}},
            "podSelector": {
                "matchLabels": {f"{app}/name": "trimtab", f"{app}/instance": self.installation},
                "matchExpressions": [
                    {"key": f"{app}/component", "operator": "In", "values": pools}
                ],
            },
        }
