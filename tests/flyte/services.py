"""Loopback servers that play Flyte's services and a connector, and that a test can take down."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import grpc
from flyteidl2.cacheservice.v2.cacheservice_connect import CacheServiceWSGIApplication
from flyteidl2.common.phase_pb2 import ActionPhase
from flyteidl2.connector import connector_pb2 as wire
from flyteidl2.connector import service_pb2_grpc as stubs
from flyteidl2.core.execution_pb2 import TaskExecution
from flyteidl2.workflow.events_proxy_service_connect import EventsProxyServiceWSGIApplication
from flyteidl2.workflow.events_proxy_service_pb2 import RecordResponse

from trimtab.controllers.flyte.dev_services import MemoryCache
from trimtab.sandbox.dev_services import wsgi_server
from trimtab.sandbox.ports import free_port


class Switchable:
    """While it is down, its port refuses connections."""

    def __init__(self):
        self.port = free_port()
        self.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()

    @contextmanager
    def down(self):
        self.stop()
        try:
            yield
        finally:
            self.start()


class Http(Switchable):
    def __init__(self, app):
        self._app = app
        super().__init__()
        self.url = f"http://127.0.0.1:{self.port}"

    def start(self):
        self._server = wsgi_server("127.0.0.1", self.port, self._app)
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()

    def stop(self):
        self._server.shutdown()
        self._server.server_close()


class Events(Http):
    def __init__(self):
        self.received = []
        self.on_event = None
        super().__init__(EventsProxyServiceWSGIApplication(self))

    def record(self, request, ctx):
        for event in request.events:
            if self.on_event:
                self.on_event(event)
            self.received.append(event)
        return RecordResponse()

    def of(self, name="a0"):
        return [each for each in self.received if each.id.name == name]

    def phases(self, name="a0"):
        """With runs of one phase as one."""
        names = [phase_of(each) for each in self.of(name)]
        return [each for each, before in zip(names, [None, *names], strict=False) if each != before]


def phase_of(event):
    return ActionPhase.Name(event.phase).removeprefix("ACTION_PHASE_")


class Cache(Http, MemoryCache):
    def __init__(self):
        MemoryCache.__init__(self)
        Http.__init__(self, CacheServiceWSGIApplication(self))


class Connector(
    Switchable, stubs.AsyncConnectorServiceServicer, stubs.ConnectorMetadataServiceServicer
):
    """Its jobs are in whatever state `job` holds."""

    def __init__(self, *types):
        self._types = types
        self.reset()
        super().__init__()
        self.endpoint = f"127.0.0.1:{self.port}"

    def reset(self):
        self.created, self.deleted, self.polls = [], [], 0
        self.job = wire.Resource(phase=TaskExecution.RUNNING)
        self.on_create = self.on_get = lambda context: None

    def start(self):
        self._server = grpc.server(ThreadPoolExecutor(8))
        stubs.add_AsyncConnectorServiceServicer_to_server(self, self._server)
        stubs.add_ConnectorMetadataServiceServicer_to_server(self, self._server)
        self._server.add_insecure_port(f"127.0.0.1:{self.port}")
        self._server.start()

    def stop(self):
        self._server.stop(grace=2).wait()

    def ListConnectors(self, request, context):
        categories = [wire.TaskCategory(name=each) for each in self._types]
        return wire.ListConnectorsResponse(connectors=[{"supported_task_categories": categories}])

    def CreateTask(self, request, context):
        self.created.append(request)
        self.on_create(context)
        return wire.CreateTaskResponse(resource_meta=request.output_prefix.encode())

    def GetTask(self, request, context):
        self.polls += 1
        self.on_get(context)
        return wire.GetTaskResponse(resource=self.job)

    def DeleteTask(self, request, context):
        self.deleted.append(request.resource_meta.decode())
        return wire.DeleteTaskResponse()
