"""A connector on the real SDK's servicers. It runs in the SDK's environment: doubler.py ADDRESS"""

import asyncio
import sys
import time
from dataclasses import dataclass

import grpc
from flyte.connectors import AsyncConnector, ConnectorRegistry, Resource, ResourceMeta
from flyte.connectors._server import AsyncConnectorService, ConnectorMetadataService
from flyteidl2.connector import service_pb2_grpc as stubs
from flyteidl2.core.execution_pb2 import TaskExecution


@dataclass
class Job(ResourceMeta):
    x: int
    done_at: float


class Doubler(AsyncConnector):
    name = "Doubler"
    task_type_name = "double"
    metadata_type = Job

    async def create(self, task_template, inputs, **_):
        print("create", inputs["x"], flush=True)
        return Job(inputs["x"], time.time() + 3)

    async def get(self, resource_meta, **_):
        if time.time() < resource_meta.done_at:
            return Resource(TaskExecution.RUNNING)
        return Resource(TaskExecution.SUCCEEDED, outputs={"o0": resource_meta.x * 2})

    async def delete(self, resource_meta, **_):
        print("delete", resource_meta.x, flush=True)


async def serve(address):
    ConnectorRegistry.register(Doubler())
    server = grpc.aio.server()
    stubs.add_AsyncConnectorServiceServicer_to_server(AsyncConnectorService(), server)
    stubs.add_ConnectorMetadataServiceServicer_to_server(ConnectorMetadataService(), server)
    server.add_insecure_port(address)
    await server.start()
    await server.wait_for_termination()


asyncio.run(serve(sys.argv[1]))
