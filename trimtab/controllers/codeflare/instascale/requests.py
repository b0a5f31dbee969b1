"""The machines that a wrapper asks for, and the marks by which they are known. All pure."""

import hashlib
from collections import Counter
from collections.abc import Mapping
from typing import Protocol

from pydantic import BaseModel

from trimtab.controllers.codeflare import keys
from trimtab.controllers.codeflare.models import AppWrapper

MAX_LABEL = 63

Machines = Mapping[str, int]
"""How many, by instance type."""


def request_of(wrapper: AppWrapper) -> Machines:
    """The n-th entry of `custompodresources`, across all items, is of the n-th type."""
    types = wrapper.labels.get(keys.INSTANCE_TYPES, "").split("_")
    entries = (entry for item in wrapper.items for entry in item.pod_resources)
    request: Counter[str] = Counter()
    for instance_type, entry in zip(types, entries, strict=False):
        if instance_type and entry.replicas > 0:
            request[instance_type] += entry.replicas
    return request


def digest(text: str, digits: int) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:digits]


def shortened(text: str) -> str:
    """To the length of a label."""
    if len(text) <= MAX_LABEL:
        return text
    return f"{text[: MAX_LABEL - 9].rstrip('-.')}-{digest(text, 8)}"


class MachineOwner(BaseModel, frozen=True):
    """A wrapper, as the holder of machines. It may be gone."""

    namespace: str
    name: str
    uid: str

    @classmethod
    def of(cls, wrapper: AppWrapper) -> "MachineOwner":
        return cls(namespace=wrapper.namespace, name=wrapper.name, uid=wrapper.uid)

    @property
    def mark(self) -> str:
        return shortened(f"{self.name}-{self.namespace}")

    @property
    def node_labels(self) -> dict[str, str]:
        """The second is what the node affinity of the CodeFlare SDK selects."""
        return {self.mark: self.mark, self.name: self.name}


class Provider(Protocol):
    """A source of machines, as one pass found it."""

    def offers(self, instance_type: str) -> bool: ...

    def held_by(self, owner: MachineOwner) -> Machines: ...

    def resize(self, owner: MachineOwner, wanted: Machines) -> None:
        """Make the owner hold exactly these. It is safe to repeat."""

    def label_nodes(self, owner: MachineOwner) -> None: ...
