"""Eno's resources. Our CRDs are generated from these models."""

from datetime import datetime
from typing import Annotated

from pydantic import Field

from trimtab import JSON, Column, Key, Model, Resource, Rule, kinds
from trimtab.controllers.eno.portable import keys
from trimtab.go import Int64


class InputType(Model):
    group: str | None = None
    version: str | None = None
    kind: str
    name: str | None = None
    """Binds the input for each Composition that has no binding of its own."""
    namespace: str | None = None

    @property
    def api_version(self) -> str:
        return f"{self.group or ''}/{self.version or ''}".lstrip("/")


class Ref(Model):
    key: str
    resource: InputType
    defer: bool = Field(default_factory=bool)
    """Changes are rolled out one Composition at a time, with the cooldown between them."""
    optional: bool = False


class PodOverrides(Model):
    labels: dict[str, str] = Field(default_factory=dict)
    annotations: dict[str, str] = Field(default_factory=dict)
    resources: kinds.ResourceRequirements = Field(default_factory=kinds.ResourceRequirements)
    affinity: kinds.Affinity = Field(default_factory=kinds.Affinity)


class SynthesizerSpec(Model):
    image: str = Field(default_factory=str)
    command: list[str] = ["synthesize"]  # noqa: RUF012
    refs: list[Ref] = Field(default_factory=list)
    """The inputs."""
    pod_overrides: PodOverrides = Field(default_factory=PodOverrides)
    exec_timeout: str = "10s"
    """Unused."""
    pod_timeout: str = "2m"
    """Unused: the controller's pod timeout applies."""


class SynthesizerStatus(Model):
    pass


_TIMEOUTS_FIT = Rule(
    "duration(self.execTimeout) <= duration(self.podTimeout)",
    "execTimeout cannot exceed podTimeout",
)


class Synthesizer(Resource, group=keys.GROUP, version="v1", namespaced=False):
    """A program that turns inputs into resources."""

    columns = (Column("Image", ".spec.image"),)

    spec: Annotated[SynthesizerSpec, _TIMEOUTS_FIT] = Field(default_factory=SynthesizerSpec)
    status: SynthesizerStatus | None = None


class Reference(Model):
    name: str = Field(default_factory=str)
    namespace: str | None = None
    """Never defaulted."""

    @property
    def key(self) -> Key:
        return Key(self.namespace or "", self.name)


class BoundObject(Reference):
    name: str


class Binding(Model):
    key: str
    resource: BoundObject


class Variable(Model):
    name: Annotated[str, Field(max_length=100)]
    value: str | None = None


class SynthesizerChoice(Model):
    name: str = Field(default_factory=str)
    label_selector: JSON | None = None
    """Accepted, and unused."""


Chosen = Annotated[
    SynthesizerChoice, Rule("has(self.name) || has(self.labelSelector)", "name a Synthesizer")
]


class CompositionSpec(Model):
    synthesizer: Chosen = Field(default_factory=SynthesizerChoice)
    bindings: list[Binding] = Field(default_factory=list)
    synthesis_env: list[Variable] = Field(default_factory=list, max_length=500)
    depends_on: list[Reference] = Field(default_factory=list, max_length=50)
    """Compositions that must be ready before this one is synthesized, and that outlive it."""


class InputRevision(Model):
    key: str = Field(default_factory=str)
    resource_version: str = Field(default_factory=str)
    revision: int | None = None
    synthesizer_generation: Int64 | None = None
    composition_generation: Int64 | None = None
    ignore_side_effects: bool | None = None


class SliceReference(Model):
    name: str = Field(default_factory=str)


class Result(Model):
    message: str = Field(default_factory=str)
    severity: str = Field(default_factory=str)
    tags: dict[str, str] | None = None


class Synthesis(Model):
    uuid: str = Field(default_factory=str)
    observed_composition_generation: Int64 | None = None
    observed_synthesizer_generation: Int64 | None = None
    attempts: int | None = None
    deferred: bool | None = None
    resource_slices: list[SliceReference] = Field(default_factory=list)
    results: list[Result] = Field(default_factory=list)
    input_revisions: list[InputRevision] = Field(default_factory=list)
    initialized: datetime | None = None
    synthesized: datetime | None = None
    reconciled: datetime | None = None
    ready: datetime | None = None
    canceled: datetime | None = None

    @property
    def error(self) -> str | None:
        return next((each.message for each in self.results if each.severity == "error"), None)

    @property
    def slice_names(self) -> list[str]:
        return [each.name for each in self.resource_slices]


class Simplified(Model):
    status: str | None = None
    error: str | None = None


class Blocker(Reference):
    reason: str | None = None


class DependencyStatus(Model):
    blocked: bool | None = None
    reason: str | None = None
    blocked_by: list[Blocker] = Field(default_factory=list)


class CompositionStatus(Model):
    simplified: Simplified | None = None
    in_flight_synthesis: Synthesis | None = None
    current_synthesis: Synthesis | None = None
    previous_synthesis: Synthesis | None = None
    input_revisions: list[InputRevision] = Field(default_factory=list)
    dependency_status: DependencyStatus | None = None


class Composition(Resource, group=keys.GROUP, version="v1"):
    """One use of a Synthesizer: its inputs, and the state of its output."""

    columns = (
        Column("Synthesizer", ".spec.synthesizer.name"),
        Column("Age", ".status.currentSynthesis.synthesized", "date"),
        Column("Status", ".status.simplified.status"),
        Column("Error", ".status.simplified.error"),
    )

    spec: CompositionSpec = Field(default_factory=CompositionSpec)
    status: CompositionStatus = Field(default_factory=CompositionStatus)

    @property
    def in_flight(self) -> Synthesis | None:
        return self.status.in_flight_synthesis

    @property
    def current(self) -> Synthesis | None:
        return self.status.current_synthesis

    @property
    def active(self) -> Synthesis | None:
        """The synthesis in flight, unless it was canceled."""
        return self.in_flight if self.in_flight and not self.in_flight.canceled else None

    @property
    def ignores_side_effects(self) -> bool:
        return self.annotations.get(keys.IGNORE_SIDE_EFFECTS) == "true"

    @property
    def is_managed(self) -> bool:
        return keys.FINALIZER in self.finalizers

    @property
    def symphonies(self) -> list[JSON]:
        """Its owner references to them."""
        owners = self.metadata.get("ownerReferences") or []
        return [each for each in owners if each["kind"] == "Symphony"]

    def with_status(self, **changes: object) -> "Composition":
        return self.model_copy(update={"status": self.status.model_copy(update=changes)})


class Manifest(Model):
    manifest: str = Field(default_factory=str)
    """A resource, as JSON text."""
    deleted: bool | None = None
    """A tombstone: the synthesizer has stopped writing this resource."""


class SliceSpec(Model):
    synthesis_uuid: str | None = Field(default=None, alias="synthesisUUID")
    resources: list[Manifest] = Field(default_factory=list)


class ResourceState(Model):
    reconciled: bool | None = None
    ready: datetime | None = None
    deleted: bool | None = None
    reconciliation_error: str | None = None


class SliceStatus(Model):
    resources: list[ResourceState] = Field(default_factory=list)
    """In the order of the spec's."""


class ResourceSlice(Resource, group=keys.GROUP, version="v1"):
    """Part of the output of one synthesis."""

    spec: SliceSpec = Field(default_factory=SliceSpec)
    status: SliceStatus = Field(default_factory=SliceStatus)


class Sibling(Model):
    synthesizer: str = Field(default_factory=str)


class Variation(Model):
    synthesizer: Chosen = Field(default_factory=SynthesizerChoice)
    labels: dict[str, str] = Field(default_factory=dict)
    annotations: dict[str, str] = Field(default_factory=dict)
    """Like labels, these are added to the Composition's. An empty value removes one."""
    bindings: list[Binding] = Field(default_factory=list)
    synthesis_env: list[Variable] = Field(default_factory=list, max_length=25)
    optional: bool = Field(default_factory=bool)
    """Leave it out of the Symphony's status."""
    depends_on: list[Sibling] = Field(default_factory=list, max_length=50)


class SymphonySpec(Model):
    bindings: list[Binding] = Field(default_factory=list)
    synthesis_env: list[Variable] = Field(default_factory=list, max_length=50)
    variations: list[Variation] = Field(default_factory=list)


class SymphonyStatus(Model):
    observed_generation: Int64 | None = None
    synthesized: datetime | None = None
    reconciled: datetime | None = None
    ready: datetime | None = None


class Symphony(Resource, group=keys.GROUP, version="v1"):
    """Several Compositions that share bindings."""

    spec: SymphonySpec = Field(default_factory=SymphonySpec)
    status: SymphonyStatus | None = None
