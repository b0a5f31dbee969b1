"""Machines from OCM: a machine pool for each type, or a node pool under a hosted control plane."""

import re
from collections import Counter
from http import HTTPStatus
from urllib.parse import quote

from trimtab import JSON, Context
from trimtab.controllers.codeflare.instascale.ocm import Ocm, OcmError
from trimtab.controllers.codeflare.instascale.requests import MachineOwner, Machines, digest
from trimtab.controllers.codeflare.kinds import ClusterVersion
from trimtab.controllers.codeflare.templates import dig, text_at

_DIGITS = 4
_LONGEST_ID = {"MachinePool": 30, "NodePool": 15}


class Pools:
    def __init__(self, ctx: Context) -> None:
        self._ctx, self._ocm = ctx, Ocm(ctx)
        cluster = f"/clusters/{quote(self._cluster_id(), safe='')}"
        is_hosted = dig(self._ocm.call("GET", cluster), "hypershift", "enabled") is True
        self._kind = "NodePool" if is_hosted else "MachinePool"
        self._path = f"{cluster}/{'node' if is_hosted else 'machine'}_pools"
        self._pools = {text_at(pool, "id"): pool for pool in self._ocm.items(self._path)}

    def offers(self, instance_type: str) -> bool:
        """OCM says so when it is asked for one."""
        return True

    def held_by(self, owner: MachineOwner) -> Machines:
        held: Counter[str] = Counter()
        for pool in self._of(owner):
            held[_type_of(pool)] += pool.get("replicas") or 0
        return held

    def resize(self, owner: MachineOwner, wanted: Machines) -> None:
        missing = dict(wanted)
        for pool in self._of(owner):
            count = missing.pop(_type_of(pool), 0)
            if not count:
                self._delete(pool)
            elif count != pool.get("replicas"):
                self._change("PATCH", f"/{pool['id']}", {"kind": self._kind, "replicas": count})
                pool["replicas"] = count
        for instance_type, count in missing.items():
            pool = self._new_pool(owner, instance_type, count)
            self._change("POST", "", pool)
            self._pools[pool["id"]] = pool

    def label_nodes(self, owner: MachineOwner) -> None:
        """A pool labels its own."""

    def _cluster_id(self) -> str:
        version = self._ctx.get(ClusterVersion, "version")
        if not (version and re.fullmatch(r"[\w-]+", version.cluster_id)):
            raise OcmError("OCM needs spec.clusterID of the ClusterVersion named version")
        search = f"external_id = '{version.cluster_id}'"
        found = self._ocm.call("GET", "/clusters", search=search, size=1, page=1).get("items")
        if not (isinstance(found, list) and found and text_at(found[0], "id")):
            raise OcmError(f"OCM knows no cluster with {search}")
        return text_at(found[0], "id")

    def _of(self, owner: MachineOwner) -> list[JSON]:
        """By the id too: a wrapper can be named so that its label is one that another pool has."""
        ours = re.compile(rf"{self._stem(owner)}-[0-9a-f]{{{_DIGITS}}}")
        return [
            pool
            for id, pool in self._pools.items()
            if dig(pool, "labels", owner.mark) == owner.mark and ours.fullmatch(id)
        ]

    def _stem(self, owner: MachineOwner) -> str:
        lead = "" if owner.name[0].isalpha() else "p"  # OCM's ids start with a letter.
        return (lead + owner.name.replace(".", "-"))[: _LONGEST_ID[self._kind] - _DIGITS - 1]

    def _new_pool(self, owner: MachineOwner, instance_type: str, count: int) -> JSON:
        machine = {"instance_type": instance_type}
        return {
            "kind": self._kind,
            "id": f"{self._stem(owner)}-{digest(owner.uid + instance_type, _DIGITS)}",
            "replicas": count,
            "labels": owner.node_labels,
            **({"aws_node_pool": machine} if self._kind == "NodePool" else machine),
        }

    def _delete(self, pool: JSON) -> None:
        try:
            self._change("DELETE", f"/{pool['id']}")
        except OcmError as error:
            if error.status != HTTPStatus.NOT_FOUND:
                raise
        del self._pools[pool["id"]]

    def _change(self, method: str, below: str, body: JSON | None = None) -> None:
        if self._ctx.may(f"{method} {self._path}{below} in OCM"):
            self._ocm.call(method, self._path + below, body)


def _type_of(pool: JSON) -> str:
    return text_at(pool, "instance_type") or text_at(pool, "aws_node_pool", "instance_type")
