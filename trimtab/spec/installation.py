"""Where an installation keeps its own objects."""

from typing import NamedTuple

from trimtab.kube.kinds import Key


class Home(NamedTuple):
    """Whoever may write there is an administrator, so what is found there can be believed."""

    namespace: str = "trimtab-system"
    installation: str = "trimtab"

    def key(self, part: str) -> Key:
        return Key(self.namespace, f"{self.installation}-{part}")
