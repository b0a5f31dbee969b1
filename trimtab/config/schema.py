"""The fleet's own settings: the top level of the config file."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    SecretStr,
    ValidationInfo,
    field_validator,
    model_validator,
)
from pydantic_settings import BaseSettings, SettingsConfigDict

from trimtab.config.redis_url import Sentinels, parse_redis_url
from trimtab.config.tls import openssl_cipher
from trimtab.spec.settings import DnsLabel, Duration

_ADDRESS = re.compile(r"(?:\[(?P<v6>[0-9A-Fa-f:.]+)\]|(?P<host>[\w.-]*)):(?P<port>\d{1,5})")


def host_and_port(address: str) -> tuple[str, int]:
    match = _ADDRESS.fullmatch(address)
    if not match or int(match["port"]) > 65535:
        raise ValueError("must be HOST:PORT or :PORT")
    return match["v6"] or match["host"], int(match["port"])


def _address_or_off(address: str) -> str:
    if address in ("", "0"):
        return ""
    host_and_port(address)
    return address


Address = Annotated[str, AfterValidator(_address_or_off)]
"""Where to listen. Empty, or `0` as Go operators write it, means nowhere."""
UrlPath = Annotated[str, AfterValidator(lambda path: "/" + path.removeprefix("/"))]
LogLevel = Literal["debug", "info", "warning", "error", "critical"]
LogFormat = Literal["console", "json"]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)


class Health(Section):
    address: Address = ""
    liveness_path: UrlPath = "/healthz"
    readiness_path: UrlPath = "/readyz"
    stalled_after: Duration = 120


class Metrics(Section):
    address: Address = ""
    secure: bool = False
    cert_dir: Path | None = None


class Tracing(Section):
    endpoint: str = ""
    protocol: Literal["http", "grpc"] = "http"
    file: Path | None = None
    sample: float = Field(default=1, ge=0, le=1)

    @field_validator("endpoint")
    @classmethod
    def _http(cls, url: str) -> str:
        with suppress(ValueError):
            parts = urlsplit(url)
            if not url or (
                parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
            ):
                return url
        raise ValueError("must be a collector's URL, such as http://collector:4318")


class Webhook(Section):
    host: str = ""
    port: int = Field(default=9443, ge=1, le=65535)
    url: str = ""
    service: DnsLabel = "trimtab-webhook"
    secret: DnsLabel = "trimtab-webhook-certificate"
    cert_dir: Path | None = None
    certificate_lifetime: Duration = 365 * 24 * 3600

    @field_validator("url")
    @classmethod
    def _https(cls, url: str) -> str:
        if url and not (url.startswith("https://") and urlsplit(url).hostname):
            raise ValueError("must be https://HOST:PORT")
        return url.rstrip("/")


class Tls(Section):
    min_version: Literal["VersionTLS12", "VersionTLS13"] = "VersionTLS12"
    cipher_suites: list[str] = Field(default_factory=list)

    @field_validator("cipher_suites")
    @classmethod
    def _known(cls, suites: list[str]) -> list[str]:
        for suite in suites:
            openssl_cipher(suite)
        return suites

    @model_validator(mode="after")
    def _suites_only_below_tls13(self) -> Self:
        if self.cipher_suites and self.min_version == "VersionTLS13":
            raise ValueError("cipher suites cannot be chosen with VersionTLS13")
        return self


class Flower(Section):
    address: Address = "127.0.0.1:5555"
    password: SecretStr | None = None


class Config(BaseSettings):
    """docs/configuration.md says what each key does."""

    model_config = SettingsConfigDict(
        env_prefix="TRIMTAB_", env_nested_delimiter="__", env_ignore_empty=True, frozen=True
    )

    redis_url: SecretStr = SecretStr("redis://127.0.0.1:6379/0")
    redis_password: SecretStr | None = None
    redis_ca_file: Path | None = None
    sentinel_password: SecretStr | None = None
    installation: DnsLabel = "trimtab"
    namespace: DnsLabel = "trimtab-system"

    concurrency: int = Field(default=100, ge=1)
    threads: int = Field(default=16, ge=1)
    qps: float = Field(default=1000, gt=0, allow_inf_nan=False)
    burst: int = Field(default=1000, ge=1)
    lease: Annotated[Duration, Field(ge=1)] = 5
    max_backoff: Duration = 300
    watch_timeout: Annotated[Duration, Field(ge=1)] = 60

    watchdog_every: Duration = 10
    collect_every: Duration = 300
    resync_every: Duration = 3600
    stuck_after: Duration = 600

    log_level: LogLevel = "info"
    log_format: LogFormat = "console"
    log_time: Literal["epoch", "millis", "nanos", "iso8601", "rfc3339", "rfc3339nano"] = (
        "rfc3339nano"
    )
    log_stack_level: LogLevel = "critical"
    log_file: Annotated[Path | None, BeforeValidator(lambda path: path or None)] = None
    log_file_format: LogFormat = "json"

    health: Health = Health()
    metrics: Metrics = Metrics()
    tracing: Tracing = Tracing()
    webhook: Webhook = Webhook()
    tls: Tls = Tls()
    flower: Flower = Flower()

    @field_validator("redis_url")
    @classmethod
    def _redis_url(cls, url: SecretStr) -> SecretStr:
        parse_redis_url(url.get_secret_value())
        return url

    @field_validator("redis_ca_file")
    @classmethod
    def _only_with_tls(cls, path: Path | None, info: ValidationInfo) -> Path | None:
        url = info.data.get("redis_url")
        if path and url and not url.get_secret_value().startswith("rediss:"):
            raise ValueError("needs a redis_url that starts with rediss://")
        return path

    @property
    def sentinels(self) -> Sentinels | None:
        sentinels = parse_redis_url(self.redis_url.get_secret_value())
        if sentinels and self.redis_password and not sentinels.password:
            return sentinels._replace(password=self.redis_password.get_secret_value())
        return sentinels
