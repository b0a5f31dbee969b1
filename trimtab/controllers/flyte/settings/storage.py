"""The section `storage`."""

from pathlib import Path
from typing import Annotated, Literal, NamedTuple, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from trimtab.controllers.flyte.settings.section import DurationOrZero, Section
from trimtab.controllers.flyte.settings.stow import Folder, Kind, Stow, StowConfig

Scheme = Literal["s3", "gs", "abfs", "abfss", "file"]

_KINDS: dict[str, Kind] = {
    "s3": "s3",
    "gs": "google",
    "abfs": "azure",
    "abfss": "azure",
    "file": "local",
}
_SCHEMES: dict[Kind, str] = {"s3": "s3", "google": "gs", "azure": "abfs", "local": "file"}
_TWINS = {"abfs": "abfss", "abfss": "abfs"}
_NONE_IS_EMPTY = BeforeValidator(lambda given: {} if given is None else given)


class Store(NamedTuple):
    kind: Kind
    config: StowConfig
    where: str
    """Its key in the settings."""
    only_bucket: str = ""


class Limits(Section):
    max_download_mbs: int = Field(default=2, ge=0, alias="maxDownloadMBs")


class HttpClient(Section):
    """Zero leaves each as it is by default."""

    headers: Annotated[dict[str, list[str] | str], _NONE_IS_EMPTY] = Field(default_factory=dict)
    timeout: DurationOrZero = 0
    idle_conn_timeout: DurationOrZero = 0
    max_idle_conns: int = Field(default=0, ge=0)
    max_idle_conns_per_host: int = Field(default=0, ge=0)
    max_conns_per_host: int = Field(default=0, ge=0)


class Redis(Section):
    """Only as Flyte prints it when it is not in use."""

    unused = frozenset({"username", "password", "db"})

    addr: str = ""

    @field_validator("addr")
    @classmethod
    def _unsupported(cls, address: str) -> str:
        if address:
            raise ValueError("Redis is not supported as a store")
        return address


class Storage(Section):
    unused = frozenset({"cache", "signedUrl"})

    type: Literal["stow", "s3", "minio", "local"] = "stow"
    stow: Stow = Stow()
    container: str = ""
    enable_multicontainer: bool = Field(default=False, alias="enable-multicontainer")
    schemes: Annotated[dict[Scheme, Annotated[Stow, _NONE_IS_EMPTY]], _NONE_IS_EMPTY] = Field(
        default_factory=dict
    )
    redis: Redis = Redis()
    limits: Limits = Limits()
    default_http_client: HttpClient = HttpClient()
    root: Folder | None = None
    """The folder within which `file://` URIs lie. Every worker needs it at this path."""
    host_path: bool = False
    """Whether to mount the root in each task's pod, from its node."""

    @model_validator(mode="before")
    @classmethod
    def _connection_is_stow(cls, given: object) -> object:
        """It is the older way to configure S3."""
        if not isinstance(given, dict):
            return given
        keys = {str(key).lower(): key for key in given}
        if "connection" not in keys:
            return given
        rest = {key: value for key, value in given.items() if key != keys["connection"]}
        if not (connection := given[keys["connection"]]):
            return rest
        if rest.pop(keys.get("stow"), None):
            raise ValueError("give either connection or stow")
        return rest | {"stow": {"kind": "s3", "config": connection}}

    @model_validator(mode="after")
    def _stores_are_whole(self) -> Self:
        if (main := self._main) and _SCHEMES[main.kind] in self.schemes:
            raise ValueError(f"schemes.{_SCHEMES[main.kind]}: stow configures that scheme already")
        for scheme, store in self._stores.items():
            store.config.check_for(store.kind, store.where.removeprefix("storage."))
            if (scheme == "file") != (store.kind == "local"):
                raise ValueError(f"schemes.{scheme}.kind: local and file:// go only together")
        return self

    def store_for(self, scheme: str) -> Store | None:
        stores = self._stores
        return stores.get(scheme) or stores.get(_TWINS.get(scheme, ""))

    @property
    def file_root(self) -> Path | None:
        return self.root or self.schemes.get("file", self.stow).config.path

    @property
    def mounted_root(self) -> str:
        return str(self.file_root) if self.host_path and self.file_root else ""

    @property
    def _stores(self) -> dict[str, Store]:
        stores: dict[str, Store] = {
            scheme: Store(each.kind or _KINDS[scheme], each.config, f"storage.schemes.{scheme}")
            for scheme, each in self.schemes.items()
        }
        return stores | ({_SCHEMES[main.kind]: main} if (main := self._main) else {})

    @property
    def _main(self) -> Store | None:
        kind, config = self.stow.kind, self.stow.config
        if not kind and (self.type == "local" or (self.type == "stow" and config.path)):
            kind = "local"
        if not (kind or self.type != "stow" or self.container or config.model_fields_set):
            return None
        only_bucket = "" if self.enable_multicontainer else self.container
        return Store(kind or "s3", config, "storage.stow", only_bucket)
