"""One store, in the keys of `stow`, the library through which Flyte reaches them."""

import json
import os
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Literal

from pydantic import (
    AfterValidator,
    ConfigDict,
    Field,
    SecretStr,
    field_serializer,
    field_validator,
    model_validator,
)

from trimtab.controllers.flyte.settings.section import Section

Kind = Literal["s3", "google", "azure", "local"]

_KEYS: dict[Kind, set[str]] = {
    "s3": {"region", "endpoint", "disable_ssl", "disable_force_path_style", "v2_signing"}
    | {"auth_type", "access_key_id", "secret_key", "secret_key_path", "token"},
    "google": {"json", "project_id", "scopes", "endpoint"},
    "azure": {"account", "key", "domain_suffix", "upload_concurrency", "endpoint"},
    "local": {"path"},
}
_OTHER_SPELLINGS = {
    "accesskey": "access_key_id",
    "authtype": "auth_type",
    "disablessl": "disable_ssl",
    "secretkey": "secret_key",
    "base_url": "domain_suffix",
    "configdomainsuffix": "domain_suffix",
    "configuploadconcurrency": "upload_concurrency",
}
"""From Flyte's chart, its test data, and the older section `storage.connection`."""


def _folder(path: Path) -> Path:
    normal = Path(os.path.normpath(path))
    if not normal.is_absolute() or not normal.name:
        raise ValueError("must be an absolute path, and not / itself")
    return normal


Folder = Annotated[Path, AfterValidator(_folder)]


class StowConfig(Section):
    model_config = ConfigDict(alias_generator=str)

    endpoint: str = ""

    region: str = ""
    disable_ssl: bool = False
    disable_force_path_style: bool = False
    v2_signing: bool = False
    auth_type: Literal["iam", "accesskey", ""] = ""
    access_key_id: str = ""
    secret_key: SecretStr = SecretStr("")
    secret_key_path: str = ""
    token: SecretStr = SecretStr("")

    service_account_key: SecretStr = Field(default=SecretStr(""), alias="json")
    project_id: str = ""
    scopes: str = ""

    account: str = Field(default="", pattern=r"^[a-z0-9]*$")
    key: SecretStr = SecretStr("")
    domain_suffix: Annotated[str, AfterValidator(lambda s: s or "core.windows.net")] = (
        "core.windows.net"
    )
    upload_concurrency: int = Field(default=4, ge=1)

    path: Folder | None = None

    @model_validator(mode="before")
    @classmethod
    def _in_any_spelling(cls, given: object) -> object:
        if not isinstance(given, dict):
            return given
        return {
            _OTHER_SPELLINGS.get(str(key).lower().replace("-", ""), key): value
            for key, value in given.items()
            if value is not None
        }

    @field_validator("service_account_key")
    @classmethod
    def _is_of_a_service_account(cls, key: SecretStr) -> SecretStr:
        with suppress(ValueError, KeyError, TypeError):
            if not key or json.loads(key.get_secret_value())["type"] == "service_account":
                return key
        raise ValueError("must be empty, or the JSON key of a service account")

    @field_serializer("secret_key", "token", "service_account_key", "key")
    def _empty_is_no_secret(self, value: SecretStr) -> SecretStr | Literal[""]:
        """Flyte's chart writes `json: ""`, which must not keep the settings out of manifests."""
        return value or ""

    @property
    def endpoint_url(self) -> str:
        if not self.endpoint or "://" in self.endpoint:
            return self.endpoint.rstrip("/")
        return f"{'http' if self.disable_ssl else 'https'}://{self.endpoint}"

    def check_for(self, kind: Kind, where: str) -> None:
        """Raises `ValueError`."""
        fields = type(self).model_fields
        given = {str(fields[name].alias) for name, value in self if value != fields[name].default}
        for key in sorted(given - _KEYS[kind] - {"path"}):
            raise ValueError(f"{where}.config.{key} is no key of the kind {kind}")
        if kind == "azure" and not self.account:
            raise ValueError(f"{where}.config.account must name the storage account")


class Stow(Section):
    kind: Kind | Literal[""] = ""
    config: StowConfig = StowConfig()
