"""The section `plugins.connector-service`."""

from typing import Self

from pydantic import Field, model_validator

from trimtab import Duration
from trimtab.controllers.flyte.settings.logs import Logs
from trimtab.controllers.flyte.settings.section import DurationOrZero, Section, Texts

DEFAULT_CONNECTOR = "defaultConnector"
_LONGEST_CALL_SECONDS = 60


class Endpoint(Section):
    unused = frozenset({"defaultServiceConfig"})

    endpoint: str = ""
    insecure: bool = False
    default_timeout: DurationOrZero = 10
    timeouts: dict[str, DurationOrZero] = Field(default_factory=dict)
    project: str = ""
    domain: str = ""

    @property
    def url(self) -> str:
        address = self.endpoint.removeprefix("dns:///")
        return (
            address if "://" in address else f"{'http' if self.insecure else 'https'}://{address}"
        )

    def seconds_for(self, method: str) -> float:
        """Zero is no limit in Flyte, but a reconcile has a deadline."""
        return self.timeouts.get(method, self.default_timeout) or _LONGEST_CALL_SECONDS


class DefaultEndpoint(Endpoint):
    insecure: bool = True


class Caching(Section):
    unused = frozenset({"size", "workers"})

    resync_interval: Duration = 30
    max_system_failures: int = Field(default=5, ge=0)


class WebApi(Section):
    unused = frozenset({"resourceQuotas", "readRateLimiter", "writeRateLimiter", "resourceMeta"})

    caching: Caching = Caching()


class ConnectorService(Section):
    unused = frozenset({"resourceConstraints"})

    default_connector: DefaultEndpoint = DefaultEndpoint()
    connectors: dict[str, Endpoint] = Field(default_factory=dict)
    connector_apps: dict[str, Endpoint] = Field(default_factory=dict)
    connector_for_task_types: Texts = Field(default_factory=dict)
    supported_task_types: list[str] = Field(default_factory=list)
    poll_interval: Duration = 10
    web_api: WebApi = WebApi()
    logs: Logs = Logs()
    """For the jobs of `connector_apps`."""

    @property
    def endpoints(self) -> dict[str, Endpoint]:
        named = {
            DEFAULT_CONNECTOR: self.default_connector,
            **self.connectors,
            **self.connector_apps,
        }
        return {name: each for name, each in named.items() if each.endpoint}

    @model_validator(mode="after")
    def _routes_lead_somewhere(self) -> Self:
        for type, name in self.connector_for_task_types.items():
            if name not in self.endpoints:
                raise ValueError(f"connectorForTaskTypes.{type}: no connector is named {name}")
        return self
