"""The sections `webhook` and `secrets`."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from trimtab import JSON
from trimtab.controllers.flyte.settings.extras import require_extra
from trimtab.controllers.flyte.settings.section import Section, Texts, Url

_LOWER_CASE = BeforeValidator(lambda name: str(name).lower())
Manager = Annotated[
    Literal["global", "embedded", "k8s", "aws", "gcp", "azure", "vault"], _LOWER_CASE
]
_SMALL = {"cpu": "100m", "memory": "100Mi"}
_LARGER = {"cpu": "200m", "memory": "500Mi"}


class K8sConfig(Section):
    unused = frozenset({"kubeClientConfig"})

    namespace: str = "flyte"


class AwsConfig(Section):
    region: str = Field(default="", pattern=r"^[a-z0-9-]*$")
    endpoint: Url | None = None


class GcpConfig(Section):
    project: str = Field(default="", pattern=r"^[a-z0-9.:-]*$")
    endpoint: Url = "https://secretmanager.googleapis.com"


class AzureConfig(Section):
    vault_uri: Annotated[Url | None, BeforeValidator(lambda uri: uri or None)] = Field(
        default=None, alias="vaultURI"
    )


class InitContainer(Section):
    image: str = "public.ecr.aws/docker/library/busybox:latest"
    container_name: str = "init-embedded-secret"
    resources: JSON = Field(default={"requests": _SMALL, "limits": _SMALL})


class ImagePullSecrets(Section):
    enabled: bool = False


class Embedded(Section):
    type: Annotated[Literal["k8s", "aws", "gcp", "azure"], _LOWER_CASE] = "k8s"
    k8s_config: K8sConfig = Field(default=K8sConfig(), alias="k8sConfig")
    aws_config: AwsConfig = AwsConfig()
    gcp_config: GcpConfig = GcpConfig()
    azure_config: AzureConfig = AzureConfig()
    file_mount_init_container: InitContainer = InitContainer()
    image_pull_secrets: ImagePullSecrets = ImagePullSecrets()


class Sidecar(Section):
    sidecar_image: str
    resources: JSON = Field(default={"requests": _LARGER, "limits": _LARGER})


class AwsSidecar(Sidecar):
    sidecar_image: str = "docker.io/amazon/aws-secrets-manager-secret-sidecar:v0.1.4"


class GcpSidecar(Sidecar):
    sidecar_image: str = "gcr.io/google.com/cloudsdktool/cloud-sdk:alpine"


class AzureSidecar(Sidecar):
    sidecar_image: str = "mcr.microsoft.com/azure-cli:cbl-mariner2.0"
    vault_uris: list[Url] = Field(default_factory=list, alias="vaultURIs")
    """The only ones that a task may name, unless it is empty."""


class Vault(Section):
    role: str = "flyte"
    kv_version: Annotated[Literal["1", "2"], BeforeValidator(str)] = "2"
    annotations: Annotated[Texts, BeforeValidator(lambda given: given or {})] = Field(
        default_factory=dict
    )


class Webhook(Section):
    unused = frozenset(
        {"metrics-prefix", "certDir", "localCert", "servicePort", "cacheInvalidationPort"}
        | {"webhookTimeout", "kubeClientConfig", "imageBuilderConfig"}
    )

    secret_manager_type: Manager = "embedded"
    secret_manager_types: Annotated[list[Manager], BeforeValidator(lambda given: given or [])] = (
        Field(default_factory=list)
    )
    secret_env_var_prefix: str = "_UNION_"
    embedded_secret_manager_config: Embedded = Embedded()
    aws_secret_manager: AwsSidecar = AwsSidecar()
    gcp_secret_manager: GcpSidecar = GcpSidecar()
    azure_secret_manager: AzureSidecar = AzureSidecar()
    vault_secret_manager: Vault = Vault()

    @property
    def managers(self) -> list[Manager]:
        return ["global", *(self.secret_manager_types or [self.secret_manager_type])]

    @model_validator(mode="after")
    def _cloud_can_be_asked(self) -> Self:
        config, where = self.embedded_secret_manager_config, "embeddedSecretManagerConfig"
        if "embedded" not in self.managers or config.type == "k8s":
            return self
        if config.type == "gcp" and not config.gcp_config.project:
            raise ValueError(f"{where}.gcpConfig.project must be set")
        if config.type == "azure" and not config.azure_config.vault_uri:
            raise ValueError(f"{where}.azureConfig.vaultURI must be set")
        require_extra(f"flyte-{config.type}", f"{where}.type")
        return self


class GlobalSecrets(Section):
    folder: Path = Field(default=Path("/etc/secrets"), alias="secrets-prefix")
    env_prefix: str = Field(default="FLYTE_SECRET_", min_length=1, alias="env-prefix")
