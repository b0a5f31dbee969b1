import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from trimtab.testing import eventually


class Collector(BaseHTTPRequestHandler):
    def do_POST(self):
        request = ExportTraceServiceRequest.FromString(
            self.rfile.read(int(self.headers["Content-Length"]))
        )
        if self.path == "/v1/traces":
            for resource in request.resource_spans:
                service = attributes(resource.resource)["service.name"]
                spans = (span for scope in resource.scope_spans for span in scope.spans)
                self.server.spans += [(service, span) for span in spans]
        self.send_response(200)
        self.end_headers()

    def log_message(self, *_):
        pass


def attributes(holder):
    return {a.key: a.value.string_value or a.value.int_value for a in holder.attributes}


@pytest.fixture
def collector(monkeypatch):
    monkeypatch.setenv("OTEL_BSP_SCHEDULE_DELAY", "100")
    with ThreadingHTTPServer(("127.0.0.1", 0), Collector) as server:
        server.spans = []
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield server
        server.shutdown()


def test_one_trace_runs_from_the_event_through_the_queue_to_each_request(
    collector, launch, explain
):
    endpoint = f"http://127.0.0.1:{collector.server_port}"
    rig = launch(roles=["watch", "worker"], tracing={"endpoint": endpoint})
    rig.create("a", children=1, report=True, value="hunter2")
    rig.create("b", fault="terminal")
    rig.await_run("a", count=2)
    rig.await_idle()

    def tree_of(name):
        trace = explain(rig, name)["reconciles"][-1]["trace_id"]
        spans = [each for each in collector.spans if each[1].trace_id.hex() == trace]

        def below(parent, depth):
            for service, span in sorted(spans, key=lambda each: each[1].start_time_unix_nano):
                if span.parent_span_id == parent:
                    failure = f" ! {span.status.message}" if span.status.message else ""
                    yield f"{'  ' * depth}{service}: {span.name}{failure}"
                    yield from below(span.span_id, depth + 1)

        return list(below(b"", 0))

    expected = [
        "trimtab-watch: watch Probe",
        "  trimtab-worker: queue",
        "    trimtab-worker: reconcile alpha",
        "      trimtab-worker: POST",
        "      trimtab-worker: PATCH",
        "      trimtab-worker: queue",
        "        trimtab-worker: reconcile alpha",
    ]
    eventually(lambda: tree_of("a") == expected)
    eventually(lambda: "    trimtab-worker: reconcile alpha ! AsAsked" in tree_of("b"))
    (patch,) = [attributes(span) for _, span in collector.spans if span.name == "PATCH"]
    assert patch["url.path"].endswith("/probes/a/status")
    assert patch["http.response.status_code"] == 200
    assert "hunter2" not in repr(collector.spans)
