"""The parts of a cluster's spec that are behind feature gates."""

from typing import Literal

from pydantic import Field

from trimtab import Model, kinds
from trimtab.controllers.ray.models.lenient import Lenient
from trimtab.controllers.ray.models.templates import Resources, Variable


class Requirement(Model):
    key: str
    operator: str
    values: list[str] = Field(default_factory=list)


class Selector(Model):
    match_labels: dict[str, str] = Field(default_factory=dict)
    match_expressions: list[Requirement] = Field(default_factory=list)


class AddressBlock(Model):
    cidr: str
    but: list[str] = Field(default_factory=list, alias="except")


class Peer(Model):
    pod_selector: Selector | None = None
    namespace_selector: Selector | None = None
    ip_block: AddressBlock | None = None


class Port(Model):
    protocol: Literal["TCP", "UDP", "SCTP"] = "TCP"
    port: int | str | None = None
    end_port: int | None = None


class TrafficRule(Model):
    """No built-in part: a running cluster overlooks a typo in those, and here that admits all."""

    ports: list[Port] = Field(default_factory=list)


class IngressRule(TrafficRule):
    sources: list[Peer] = Field(default_factory=list, alias="from")


class EgressRule(TrafficRule):
    to: list[Peer] = Field(default_factory=list)


class NetworkRules(Model):
    ingress_rules: list[IngressRule] = Field(default_factory=list)
    egress_rules: list[EgressRule] = Field(default_factory=list)


class GroupNetworkRules(NetworkRules):
    group_name: str


class NetworkOptions(Lenient):
    mode: Literal["DenyAll", "DenyAllIngress", "DenyAllEgress"] = "DenyAll"
    head: NetworkRules = Field(default_factory=NetworkRules)
    worker: NetworkRules = Field(default_factory=NetworkRules)
    worker_groups: list[GroupNetworkRules] = Field(default_factory=list)
    """Each takes the place of `worker` for its group."""

    @property
    def closes_ingress(self) -> bool:
        return self.mode != "DenyAllEgress"

    @property
    def closes_egress(self) -> bool:
        return self.mode != "DenyAllIngress"


class TLSOptions(Lenient):
    enabled: bool = False


class EmbeddedStorage(Lenient):
    claim_name: str | None = None
    """A claim of the user's own, in place of one that is made from the next three fields."""
    size: kinds.Quantity | None = None
    storage_class_name: str | None = None
    access_modes: list[str] = Field(default_factory=list)
    sub_path: str | None = None
    deletion_policy: Literal["DeleteWithCluster", "Retain"] = "DeleteWithCluster"


class CollectorOptions(Model):
    image: str | None = None
    image_pull_policy: str | None = None
    resources: Resources | None = None
    env: list[Variable] = Field(default_factory=list)


class HistoryOptions(Lenient):
    collector_options: CollectorOptions | None = None
