"""Kubernetes' own templates inside a JobSet. Only what we read is typed; the rest is kept as is."""

from typing import Annotated

from pydantic import Field

from trimtab import JSON, Model, go, kinds

Int32 = Annotated[go.Int32, Field(le=2**31 - 1)]


class TemplateMetadata(Model):
    name: str | None = None
    namespace: str | None = None
    labels: dict[str, str] = Field(default_factory=dict)
    annotations: dict[str, str] = Field(default_factory=dict)
    finalizers: list[str] = Field(default_factory=list)


class Named(Model, open=True):
    name: str


class Container(Named, go.Container):
    volume_mounts: list[Named] = Field(default_factory=list)


class PodSpec(Model, open=True):
    containers: list[Container] = Field(default_factory=list)
    init_containers: list[Container] = Field(default_factory=list)
    volumes: list[Named] = Field(default_factory=list)
    restart_policy: str | None = None
    subdomain: str | None = None
    node_selector: dict[str, str] = Field(default_factory=dict)
    tolerations: list[JSON] = Field(default_factory=list)
    scheduling_gates: list[JSON] = Field(default_factory=list)

    def mounts(self, volume: str) -> bool:
        containers = self.containers + self.init_containers
        return any(mount.name == volume for each in containers for mount in each.volume_mounts)


class PodTemplate(Model):
    metadata: TemplateMetadata = Field(default_factory=TemplateMetadata)
    spec: PodSpec = Field(default_factory=PodSpec)


class JobSpec(Model, like=kinds.JobSpec):
    parallelism: Int32 | None = None
    completions: Int32 | None = None
    completion_mode: str | None = None
    template: PodTemplate = Field(default_factory=PodTemplate)

    def other(self, field: str) -> object:
        """A field that is left untyped, so that a JobSet with a wrong value can still be read."""
        return (self.model_extra or {}).get(field)


class JobTemplate(Model):
    metadata: TemplateMetadata = Field(default_factory=TemplateMetadata)
    spec: JobSpec = Field(default_factory=JobSpec)


class ClaimTemplate(Model, like=kinds.PersistentVolumeClaim):
    metadata: TemplateMetadata = Field(default_factory=TemplateMetadata)
    spec: JSON = Field(default_factory=dict)

    @property
    def name(self) -> str:
        return self.metadata.name or ""
