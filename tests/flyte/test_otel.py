"""The executor's section `otel`, with a gRPC collector and with a file."""

import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import grpc
import pytest
import yaml
from opentelemetry.proto.collector.metrics.v1 import metrics_service_pb2 as metrics
from opentelemetry.proto.collector.metrics.v1 import metrics_service_pb2_grpc as metrics_stubs
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2 as traces
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2_grpc as trace_stubs

from tests.flyte import manifests
from tests.flyte.services import Switchable
from trimtab import AlreadyExists, Invalid
from trimtab.controllers.flyte.settings import extras
from trimtab.controllers.flyte.settings.upstream import translate
from trimtab.kube.builtin import Namespace
from trimtab.testing import Cluster, Fleet, eventually


class Collector(Switchable):
    def __init__(self):
        self.names = set()
        super().__init__()
        self.otel = {"type": "otlpgrpc", "otlpgrpc": {"endpoint": f"http://127.0.0.1:{self.port}"}}

    def start(self):
        self._server = grpc.server(ThreadPoolExecutor(4))
        metrics_stubs.add_MetricsServiceServicer_to_server(self, self._server)
        trace_stubs.add_TraceServiceServicer_to_server(self, self._server)
        self._server.add_insecure_port(f"127.0.0.1:{self.port}")
        self._server.start()

    def stop(self):
        self._server.stop(grace=0).wait()

    def Export(self, request, context):
        if isinstance(request, traces.ExportTraceServiceRequest):
            scopes = (scope for each in request.resource_spans for scope in each.scope_spans)
            self.names |= {span.name for scope in scopes for span in scope.spans}
            return traces.ExportTraceServiceResponse()
        scopes = (scope for each in request.resource_metrics for scope in each.scope_metrics)
        self.names |= {metric.name for scope in scopes for metric in scope.metrics}
        return metrics.ExportMetricsServiceResponse()


def names_in(file):
    names = set()
    for line in file.read_text().split("\n")[:-1]:
        found = json.loads(line)
        scopes = (s for each in found.get("resource_metrics", []) for s in each["scope_metrics"])
        names |= {found.get("name"), *(m["name"] for scope in scopes for m in scope["metrics"])}
    return names


@pytest.mark.slow
@pytest.mark.parametrize(
    ("type", "pool"), [("grpc", "threads"), ("grpc", "prefork"), ("file", "threads")]
)
def test_spans_and_instruments_arrive(control_plane, services, tmp_path, type, pool):
    cluster, file = Cluster(control_plane.api, "flyte"), tmp_path / "otel.jsonl"
    with suppress(AlreadyExists):
        cluster.create(Namespace(metadata={"name": "flyte"}).to_json())
    with Collector() as collector:
        otel = collector.otel if type == "grpc" else {"type": type, "file": {"filename": str(file)}}
        theirs = {
            "executor": {"EventsServiceURL": services.events.url, "metricsBindAddress": "0"},
            "otel": otel | {"interval": "500ms"},
        }
        (tmp_path / "executor.yaml").write_text(yaml.safe_dump(theirs))
        config = {"controllers": {"flyte": {"config": str(tmp_path / "executor.yaml")}}}
        env = {"OTEL_BSP_SCHEDULE_DELAY": "100"}
        with Fleet(control_plane, tmp_path, controllers=["flyte"], config=config, env=env) as fleet:
            fleet.install()
            fleet.start("webhook", "watch")
            fleet.roles.await_ready(fleet.roles.start("worker", "--pool", pool))
            fleet.await_serving()
            invalid = manifests.action(None, f"{type}-{pool}")
            cluster.create(invalid)
            expected = {"watch TaskAction", "reconcile flyte", "taskaction.crd.size_bytes"}
            eventually(lambda: expected <= (collector.names if type == "grpc" else names_in(file)))
            assert "Traceback" not in fleet.log("worker") + fleet.log("watch")


def test_jaeger_and_a_missing_extra_are_refused_with_the_remedy(monkeypatch):
    monkeypatch.setattr(extras, "distributions", lambda name: [])
    for type, remedy in (("jaeger", "by otlpgrpc"), ("otlpgrpc", r"trimtab\[tracing-grpc\]")):
        with pytest.raises(Invalid, match=rf"otel\.type: .*{remedy}"):
            translate({"otel": {"type": type}}, {})
