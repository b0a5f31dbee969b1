"""What a pod's spec points at: its own fields and resources, ConfigMaps and Secrets."""

import base64
import json
import math
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from decimal import Decimal

from trimtab.errors import TrimtabError
from trimtab.kube.builtin import ConfigMap, Node, Pod
from trimtab.kube.codec import JSON
from trimtab.kube.kinds import Key, Kind
from trimtab.kube.quantities import parse_quantity
from trimtab.sandbox.pods.addresses import NODE
from trimtab.sandbox.pods.settings import containers_of

_ONE_ENTRY = re.compile(r"metadata\.(labels|annotations)\['(.*)'\]")


class CannotRun(TrimtabError):
    """Says why, in words for the pod's status, and never with a Secret's data."""


@dataclass(frozen=True)
class References:
    pod: Pod
    address: str
    get: Callable[[Kind, Key], JSON | None]

    def data(self, kind: Kind, name: str, source: JSON, *, binary: bool) -> Mapping[str, bytes]:
        """A ConfigMap's or Secret's entries. `source` says whether it may be missing."""
        body = self.get(kind, Key(self.pod.namespace, name))
        if body is None and not source.get("optional"):
            raise CannotRun(f'{kind.name.lower()} "{name}" not found')
        data = (body or {}).get("data") or {}
        if kind != ConfigMap.kind:
            return {key: base64.b64decode(value or "") for key, value in data.items()}
        encoded = ((body or {}).get("binaryData") or {}) if binary else {}
        decoded = {key: base64.b64decode(value or "") for key, value in encoded.items()}
        return {key: value.encode() for key, value in data.items()} | decoded

    def downward(self, source: JSON, container: str = "") -> str:
        if "fieldRef" in source:
            return self._field(source["fieldRef"]["fieldPath"])
        selector = source["resourceFieldRef"]
        return self._resource(selector, selector.get("containerName") or container)

    def _field(self, path: str) -> str:
        pod = self.pod
        if entry := _ONE_ENTRY.fullmatch(path):
            return (pod.labels if entry[1] == "labels" else pod.annotations).get(entry[2], "")
        fields: dict[str, str] = {
            "metadata.name": pod.name,
            "metadata.namespace": pod.namespace,
            "metadata.uid": pod.uid,
            "metadata.labels": _listed(pod.labels),
            "metadata.annotations": _listed(pod.annotations),
            "spec.nodeName": pod.node_name,
            "spec.serviceAccountName": pod.spec.get("serviceAccountName", ""),
            **dict.fromkeys(("status.podIP", "status.podIPs"), self.address),
            **dict.fromkeys(("status.hostIP", "status.hostIPs"), NODE),
        }
        if path not in fields:
            raise CannotRun(f"unsupported fieldPath: {path}")
        return fields[path]

    def _resource(self, selector: JSON, container: str) -> str:
        spec = next((each for each in containers_of(self.pod) if each["name"] == container), None)
        if spec is None:
            raise CannotRun(f'resourceFieldRef: container "{container}" not found')
        bound, _, resource = selector["resource"].partition(".")
        amount = parse_quantity(spec.get("resources", {}).get(bound, {}).get(resource))
        if not amount and bound == "limits":
            node = Node.from_json(self.get(Node.kind, Key("", self.pod.node_name)) or {})
            amount = parse_quantity(node.status.get("allocatable", {}).get(resource))
        divisor = parse_quantity(selector.get("divisor")) or Decimal(1)
        return str(math.ceil((amount or 0) / divisor))


def _listed(entries: Mapping[str, str]) -> str:
    return "\n".join(f"{k}={json.dumps(entries[k], ensure_ascii=False)}" for k in sorted(entries))
