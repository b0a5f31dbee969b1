"""The AppWrapper resource. Our CRD is generated from these models."""

from typing import Annotated

from pydantic import Field

from trimtab import JSON, Column, Model, Resource
from trimtab.controllers.codeflare.times import as_seconds
from trimtab.go import Int32

GROUP = "workload.codeflare.dev"
FINAL_STATES = ("Completed", "Failed", "Deleted")

Time = Annotated[str, Field(json_schema_extra={"format": "date-time"})]
Quantities = dict[str, int | str]


class PodResources(Model):
    replicas: int
    requests: Quantities
    limits: Quantities = Field(default_factory=dict)


class Item(Model):
    template: JSON = Field(default_factory=dict, alias="generictemplate")
    """A whole namespaced object."""
    pod_resources: list[PodResources] = Field(default_factory=list, alias="custompodresources")
    """What the item's pods need. Without it, that is read from the template."""
    completion_status: str | None = Field(default=None, alias="completionstatus")
    """Condition types, separated by commas, of which any marks the item as done."""
    # Accepted, to no effect.
    replicas: Int32 | None = None
    minavailable: Int32 | None = None
    allocated: Int32 | None = None
    priority: Int32 | None = None
    priorityslope: float | None = None


class Items(Model):
    items: list[Item] = Field(default_factory=list, alias="GenericItems")


class Requeuing(Model):
    time_in_seconds: int = 300
    initial_time_in_seconds: int | None = None
    growth_type: str = "exponential"
    """`exponential`, `linear` or `none`."""
    max_time_in_seconds: int = 0
    max_num_requeuings: int = 0
    num_requeuings: int = 0


class DispatchDuration(Model):
    limit: int | None = None
    """Seconds from the first dispatch until the wrapper fails."""
    expected: int | None = None
    overrun: bool | None = None


class Scheduling(Model):
    min_available: int | None = None
    """The wrapper is requeued unless this many pods are Running or Succeeded."""
    requeuing: Requeuing = Field(default_factory=Requeuing)
    dispatch_duration: DispatchDuration = Field(default_factory=DispatchDuration)
    node_selector: dict[str, str] = Field(default_factory=dict)


class Spec(Model):
    resources: Items
    priority: Int32 | None = None
    """Higher goes first."""
    priority_slope: float | None = Field(default=None, alias="priorityslope")
    """Priority gained per second of waiting, under `dynamicPriority`."""
    scheduling: Scheduling = Field(default_factory=Scheduling, alias="schedulingSpec")
    # Accepted, to no effect.
    selector: JSON | None = None
    service: JSON | None = None


class Record(Model):
    """One entry of the history in `status.conditions`."""

    type: str
    status: str
    reason: str | None = None
    message: str | None = None
    last_update_micro_time: Time | None = None
    last_transition_micro_time: Time | None = None

    @property
    def began(self) -> float:
        return as_seconds(self.last_transition_micro_time) or 0

    @property
    def updated(self) -> float:
        return as_seconds(self.last_update_micro_time) or 0


class UnschedulablePod(Model):
    podname: str | None = None
    conditions: list[JSON] = Field(default_factory=list)


class Status(Model, open=True):
    """Zero, false and empty values are left out."""

    state: str | None = None
    step: str | None = Field(default=None, alias="queuejobstate")
    admitted: bool | None = Field(default=None, alias="canrun")
    priority: float | None = Field(default=None, alias="systempriority")
    first_seen: Time | None = Field(default=None, alias="controllerfirsttimestamp")
    first_dispatched: Time | None = Field(default=None, alias="controllerfirstdispatchtimestamp")
    conditions: list[Record] = Field(default_factory=list)
    pending: Int32 | None = None
    running: Int32 | None = None
    succeeded: Int32 | None = Field(default=None, alias="Succeeded")
    failed: Int32 | None = None
    total_cpu: Int32 | None = Field(default=None, alias="totalcpu")
    total_memory: Int32 | None = Field(default=None, alias="totalmemory")
    total_gpu: Int32 | None = Field(default=None, alias="totalgpu")
    unschedulable: list[UnschedulablePod] | None = Field(default=None, alias="pendingpodconditions")
    requeuings: int | None = Field(default=None, alias="numberOfRequeueings")
    requeuing_seconds: int | None = Field(default=None, alias="requeueingTimeInSeconds")

    def latest(self, type: str | None) -> Record | None:
        records = (each for each in self.conditions if each.type == type)
        return max(records, key=lambda each: each.updated, default=None)


class AppWrapper(Resource, group=GROUP, version="v1beta1"):
    """Objects that wait in a queue, and are created together once there is room for them."""

    columns = (
        Column("State", ".status.state"),
        Column("Step", ".status.queuejobstate"),
        Column("Priority", ".spec.priority", "integer"),
        Column("Running", ".status.running", "integer"),
        Column("Age", ".metadata.creationTimestamp", "date"),
    )

    spec: Spec
    status: Status = Field(default_factory=Status)

    @property
    def items(self) -> list[Item]:
        return self.spec.resources.items

    @property
    def ended(self) -> bool:
        return self.status.state in FINAL_STATES

    @property
    def admitted(self) -> bool:
        return bool(self.status.admitted) and not self.ended

    @property
    def waiting(self) -> bool:
        return not (self.status.admitted or self.ended or self.terminating)


class SchedulingSpec(Resource, group=GROUP, version="v1beta1"):
    """Accepted, and never read."""

    spec: Scheduling | None = None
