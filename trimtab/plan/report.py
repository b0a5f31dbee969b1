"""What a plan found. `trimtab plan -o json` prints this as it is."""

from collections import Counter
from typing import Literal

from pydantic import BaseModel, Field, computed_field

Verb = Literal["create", "update", "delete"]


class Subject(BaseModel, frozen=True):
    kind: str
    namespace: str = ""
    name: str

    def __str__(self) -> str:
        return f"{self.kind} {'/'.join(filter(None, (self.namespace, self.name)))}"


class Finding(BaseModel):
    controller: str
    reconciling: Subject


class Write(Finding):
    verb: Verb
    object: Subject
    diff: str
    """A unified diff of the fields that change, as YAML. Empty for a deletion."""
    context: str = ""
    """Names the cluster, if it is a remote one."""

    @property
    def target(self) -> str:
        return f"{self.object} in {self.context}" if self.context else str(self.object)


class Call(Finding):
    """A change outside Kubernetes."""

    action: str


class Trouble(Finding):
    reason: str
    message: str


class Denial(BaseModel, frozen=True):
    verb: str
    resource: str
    namespace: str


class Gap(BaseModel):
    """What an installed CRD lacks."""

    crd: str
    problem: str
    fields: list[str] = Field(default_factory=list)


class CrdUpdate(BaseModel):
    """Something to know before `install` updates a CRD."""

    crd: str
    outcome: Literal["refused", "allowed", "unchecked", "kept"]
    message: str
    field: str = ""
    objects: int = 0
    examples: list[str] = Field(default_factory=list)


class Plan(BaseModel):
    objects: int = 0
    paused: int = 0
    writes: list[Write] = Field(default_factory=list)
    calls: list[Call] = Field(default_factory=list)
    warnings: list[Trouble] = Field(default_factory=list)
    """The Warning Events that would be recorded."""
    unserved: list[Trouble] = Field(default_factory=list)
    """The objects that would be refused: one entry for each, with the first reason."""
    crds: list[Gap] = Field(default_factory=list)
    crd_updates: list[CrdUpdate] = Field(default_factory=list)
    errors: list[Trouble] = Field(default_factory=list)
    missing_permissions: list[Denial] = Field(default_factory=list)
    skipped_controllers: list[str] = Field(default_factory=list)

    @computed_field  # type: ignore[prop-decorator]
    @property
    def summary(self) -> dict[Verb, int]:
        counts = Counter(write.verb for write in self.writes)
        return {"create": counts["create"], "update": counts["update"], "delete": counts["delete"]}

    @property
    def is_complete(self) -> bool:
        return not (self.errors or self.missing_permissions)

    @property
    def refused_updates(self) -> list[CrdUpdate]:
        return [each for each in self.crd_updates if each.outcome == "refused"]

    @property
    def exit_status(self) -> int:
        """As that of `kubectl diff`."""
        if self.unserved or self.refused_updates or not self.is_complete:
            return 2
        return int(bool(self.writes or self.calls))
