"""Of a pod and a Service, the fields that we read. All others pass through."""

from pydantic import Field

from trimtab import JSON, Model, go, kinds

Quantity = int | str


class Metadata(Model, like=kinds.ObjectMeta):
    name: str | None = None
    labels: dict[str, str] = Field(default_factory=dict)
    annotations: dict[str, str] = Field(default_factory=dict)


class Variable(Model, like=kinds.EnvVar):
    name: str
    value: str | None = None


class Reference(Model, open=True):
    name: str | None = None


class EnvironmentSource(Model, open=True):
    """No field of `Container`: a malformed one would make the whole object unreadable."""

    prefix: str | None = None
    config_map_ref: Reference | None = None
    secret_ref: Reference | None = None


class ContainerPort(Model, open=True):
    name: str | None = None
    container_port: int


class Mount(Model, like=kinds.VolumeMount):
    name: str
    mount_path: str


class Volume(Model, open=True):
    name: str


class Resources(Model, like=kinds.ResourceRequirements):
    requests: dict[str, Quantity] = Field(default_factory=dict)
    limits: dict[str, Quantity] = Field(default_factory=dict)


class Container(go.Container):
    name: str
    image: str | None = None
    image_pull_policy: str | None = None
    command: list[str] = Field(default_factory=list)
    args: list[str] = Field(default_factory=list)
    env: list[Variable] = Field(default_factory=list)
    ports: list[ContainerPort] = Field(default_factory=list)
    resources: Resources = Field(default_factory=Resources)
    volume_mounts: list[Mount] = Field(default_factory=list)
    security_context: JSON | None = None

    def port(self, name: str, default: int) -> int:
        return next((each.container_port for each in self.ports if each.name == name), default)

    def variable(self, name: str) -> Variable | None:
        return next((each for each in self.env if each.name == name), None)


class PodSpec(Model, like=kinds.PodSpec):
    containers: list[Container] = Field(default_factory=list)
    init_containers: list[Container] = Field(default_factory=list)
    volumes: list[Volume] = Field(default_factory=list)
    restart_policy: str | None = None
    service_account_name: str | None = None


class PodTemplate(Model):
    metadata: Metadata = Field(default_factory=Metadata)
    spec: PodSpec = Field(default_factory=PodSpec)


class ServicePort(Model, open=True):
    name: str | None = None
    port: int


class ServiceSpec(Model, open=True):
    type: str | None = None
    ports: list[ServicePort] = Field(default_factory=list)


class ServiceTemplate(Model, like=kinds.Service):
    metadata: Metadata = Field(default_factory=Metadata)
    spec: ServiceSpec = Field(default_factory=ServiceSpec)
