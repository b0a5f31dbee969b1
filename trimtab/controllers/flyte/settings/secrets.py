"""The sections `webhook` and `secrets`."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from trimtab import JSON
from trimtab.controllers.flyte.settings.section import Section

_LOWER_CASE = BeforeValidator(lambda name: str(name).lower())
Manager = Annotated[Literal["global", "embedded", "k8s"], _LOWER_CASE]
_SMALL = {"cpu": "100m", "memory": "100Mi"}


class K8sConfig(Section):
    unused = frozenset({"kubeClientConfig"})

    namespace: str = "flyte"


class InitContainer(Section):
    image: str = "public.ecr.aws/docker/library/busybox:latest"
    container_name: str = "init-embedded-secret"
    resources: JSON = Field(default={"requests": _SMALL, "limits": _SMALL})


class Embedded(Section):
    unused = frozenset({"awsConfig", "gcpConfig", "azureConfig", "imagePullSecrets"})

    type: Annotated[Literal["k8s"], _LOWER_CASE] = "k8s"
    k8s_config: K8sConfig = Field(default=K8sConfig(), alias="k8sConfig")
    file_mount_init_container: InitContainer = InitContainer()


class Webhook(Section):
    unused = frozenset(
        {"metrics-prefix", "certDir", "localCert", "servicePort", "cacheInvalidationPort"}
        | {"webhookTimeout", "kubeClientConfig", "imageBuilderConfig", "vaultSecretManager"}
        | {"awsSecretManager", "gcpSecretManager", "azureSecretManager"}
    )

    secret_manager_type: Manager = "embedded"
    secret_manager_types: list[Manager] = Field(default_factory=list)
    secret_env_var_prefix: str = "_UNION_"
    embedded_secret_manager_config: Embedded = Embedded()

    @property
    def managers(self) -> list[Manager]:
        return ["global", *(self.secret_manager_types or [self.secret_manager_type])]


class GlobalSecrets(Section):
    folder: Path = Field(default=Path("/etc/secrets"), alias="secrets-prefix")
    env_prefix: str = Field(default="FLYTE_SECRET_", min_length=1, alias="env-prefix")
