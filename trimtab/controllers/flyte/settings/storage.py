"""The section `storage`."""

import os
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, ConfigDict, Field, SecretStr

from trimtab.controllers.flyte.settings.section import Section


def _folder(path: Path) -> Path:
    normal = Path(os.path.normpath(path))
    if not normal.is_absolute() or not normal.name:
        raise ValueError("must be an absolute path, and not / itself")
    return normal


Folder = Annotated[Path, AfterValidator(_folder)]


class StowConfig(Section):
    model_config = ConfigDict(alias_generator=str)
    unused = frozenset({"v2_signing", "disable_force_path_style"})

    region: str = ""
    endpoint: str = ""
    disable_ssl: bool = False
    auth_type: Literal["iam", "accesskey", ""] = ""
    access_key_id: str = ""
    secret_key: SecretStr = SecretStr("")
    path: Folder | None = None

    @property
    def endpoint_url(self) -> str:
        if not self.endpoint or "://" in self.endpoint:
            return self.endpoint
        return f"{'http' if self.disable_ssl else 'https'}://{self.endpoint}"


class Stow(Section):
    kind: Literal["s3", "local", ""] = ""
    config: StowConfig = StowConfig()


class Limits(Section):
    max_download_mbs: int = Field(default=2, ge=0, alias="maxDownloadMBs")


class Storage(Section):
    unused = frozenset(
        {"container", "enable-multicontainer", "cache", "defaultHttpClient", "signedUrl"}
    )

    type: Literal["stow", "s3", "minio", "local"] = "stow"
    stow: Stow = Stow()
    limits: Limits = Limits()
    root: Folder | None = None
    """The folder within which `file://` URIs lie. Every worker needs it at this path."""
    host_path: bool = False
    """Whether to mount the root in each task's pod, from its node."""

    @property
    def file_root(self) -> Path | None:
        return self.root or self.stow.config.path

    @property
    def mounted_root(self) -> str:
        return str(self.file_root) if self.host_path and self.file_root else ""

    @property
    def has_s3(self) -> bool:
        return self.stow.kind == "s3" or self.type in ("s3", "minio")
