"""Which connector serves a task, and the clients that reach it."""

from collections.abc import Iterator

from connectrpc.errors import ConnectError
from connectrpc.protocol import ProtocolType
from flyteidl2.connector.connector_pb2 import ListConnectorsRequest
from flyteidl2.connector.service_connect import (
    AsyncConnectorServiceClientSync,
    ConnectorMetadataServiceClientSync,
)
from pyqwest import HTTPVersion

from trimtab import JSON, Context
from trimtab.controllers.flyte.errors import Unreachable
from trimtab.controllers.flyte.rpc import client_options, described, is_outage
from trimtab.controllers.flyte.settings.connectors import (
    DEFAULT_CONNECTOR,
    ConnectorService,
    Endpoint,
)
from trimtab.controllers.flyte.task import Task


class Connector:
    def __init__(self, name: str, endpoint: Endpoint) -> None:
        self.name, self.endpoint = name, endpoint
        options: JSON = client_options(HTTPVersion.HTTP2) | {"protocol": ProtocolType.GRPC}
        self.jobs = AsyncConnectorServiceClientSync(endpoint.url, **options)
        self._catalogue = ConnectorMetadataServiceClientSync(endpoint.url, **options)

    def milliseconds_for(self, method: str) -> int:
        return max(round(self.endpoint.seconds_for(method) * 1000), 1)

    def categories(self) -> list[str]:
        """Each as `type/version`. Raises `Unreachable`."""
        try:
            reply = self._catalogue.list_connectors(
                ListConnectorsRequest(), timeout_ms=self.milliseconds_for("ListConnectors")
            )
        except ConnectError as error:
            self.raise_if_down(error)
            return []
        served = (each for one in reply.connectors for each in one.supported_task_categories)
        return [f"{each.name}/{each.version}" for each in served]

    def raise_if_down(self, error: ConnectError) -> None:
        if is_outage(error):
            raise Unreachable(f"connector {self.name}: {described(error)}") from None


class Routes:
    def __init__(self, settings: ConnectorService) -> None:
        self._settings = settings
        self.by_name = {name: Connector(name, each) for name, each in settings.endpoints.items()}

    def connector_for(self, task: Task) -> Connector | None:
        """Raises `Unreachable` if the one that serves the task may be among those that are down."""
        type, version = task.template.type, task.template.task_type_version
        assigned = self._settings.connector_for_task_types.get(type) if version == 0 else None
        outage = None
        for connector in self._within_scope(task, assigned):
            try:
                if connector.name == assigned:
                    return connector
                if f"{type}/{version}" in self._categories(connector, task.ctx):
                    return connector
            except Unreachable as error:
                outage = error
        if outage:
            raise outage
        return self.by_name.get(DEFAULT_CONNECTOR)

    def _within_scope(self, task: Task, assigned: str | None) -> Iterator[Connector]:
        """The narrowest scope first. Within one, the assigned connector, and the default last."""
        id = task.template.id
        latest_first = list(self.by_name.values())[::-1]
        ranked = sorted(latest_first, key=lambda each: each.name != assigned)
        for scope in dict.fromkeys([(id.project, id.domain), ("", id.domain), ("", "")]):
            yield from (c for c in ranked if (c.endpoint.project, c.endpoint.domain) == scope)

    def _categories(self, connector: Connector, ctx: Context) -> list[str]:
        """An outage is shared too, or every task would wait for the same timeout."""
        name = f"connector:{connector.name}"
        known = ctx.shared(name)
        if known is None:
            try:
                known = {"categories": connector.categories()}
            except Unreachable as error:
                known = {"outage": str(error)}
            ctx.share(name, known, seconds=self._settings.poll_interval)
        if "outage" in known:
            raise Unreachable(known["outage"])
        return list(known["categories"])
