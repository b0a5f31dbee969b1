"""A fleet with another package's plugin and resource manager, and an OpenTelemetry collector."""

from datetime import timedelta

import pytest
from flyteidl2.core.execution_pb2 import TaskExecution
from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import ExportMetricsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from tests.flyte.conftest import GLOBAL_SECRET
from tests.flyte.driver import secret_in
from tests.flyte.manifests import literals, template
from tests.flyte.scenarios import INTERFACE, finished_long_ago
from tests.flyte.services import Http
from tests.test_docs import python_in
from trimtab import Pod
from trimtab.controllers.flyte import TaskAction
from trimtab.controllers.flyte.settings.extensions import installed_plugins
from trimtab.testing import eventually

pytestmark = pytest.mark.slow

QUOTA = """
from pathlib import Path
from trimtab.controllers.flyte import ResourceManager

TOKEN = Path(__file__).with_name("token")

class OneAtATime(ResourceManager):
    def acquire(self, task):
        if not TOKEN.exists():
            TOKEN.write_text(task.name)
        return TOKEN.read_text() == task.name

    def release(self, task):
        if TOKEN.exists() and TOKEN.read_text() == task.name:
            TOKEN.unlink()
"""


class Collector(Http):
    def __init__(self):
        self.instruments, self.urls = set(), set()
        super().__init__(self._receive)

    def _receive(self, environ, respond):
        body = environ["wsgi.input"].read(int(environ["CONTENT_LENGTH"]))
        if environ["PATH_INFO"] == "/v1/metrics":
            for resource in ExportMetricsServiceRequest.FromString(body).resource_metrics:
                self.instruments |= {m.name for s in resource.scope_metrics for m in s.metrics}
        else:
            for resource in ExportTraceServiceRequest.FromString(body).resource_spans:
                spans = (span for scope in resource.scope_spans for span in scope.spans)
                self.urls |= {a.value.string_value for span in spans for a in span.attributes}
        respond("200 OK", [])
        return []


@pytest.fixture(scope="module")
def collector():
    with Collector() as collector:
        yield collector


@pytest.fixture(scope="module")
def overrides(collector, tmp_path_factory):
    site = tmp_path_factory.mktemp("site")
    (site / "echo.py").write_text(python_in("docs/flyte.md"))
    (site / "quota.py").write_text(QUOTA)
    (info := site / "echo-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: echo\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[trimtab.flyte.plugins]\necho = echo:Echo\n")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(site))
        patch.setenv("TRIMTAB_TRACING__ENDPOINT", collector.url)
        patch.syspath_prepend(site)
        yield {
            "resource_manager": "quota:OneAtATime",
            "plugins": {"k8s": {"inject-finalizer": True}},
            "otel": {"type": "otlphttp", "otlphttp": {"endpoint": collector.url}, "interval": "1s"},
        }
    installed_plugins.cache_clear()


def test_the_docs_plugin_is_found_through_its_entry_point(run, cluster, services, store):
    run(template(type="echo", interface=INTERFACE), inputs=literals(o0=7)).await_success()
    written = store.read(services.events.of()[-1].outputs.output_uri)
    assert (written, cluster.list(Pod)) == (literals(o0=7).SerializeToString(), [])


def test_a_job_waits_for_the_resource_manager(run, services):
    first = run(template(type="batch"))
    first.await_reason("Executing")
    second = run(template(type="batch"), "a1")
    eventually(lambda: second.status["pluginPhase"] == "PhaseWaitingForResources")
    assert len(services.connector.created) == 1
    services.connector.job.phase = TaskExecution.SUCCEEDED
    second.await_success()


def test_an_injected_finalizer_holds_the_pod_until_its_action_goes(run, cluster):
    action = run(template())
    assert action.pod()["metadata"]["finalizers"] == ["flyte/flytek8s"]
    cluster.delete(TaskAction, action.name)
    eventually(lambda: not cluster.list(Pod))


def test_a_global_secret_comes_from_the_workers_variables(run, cluster):
    pod = run(template(security_context={"secrets": [{"group": "team", "key": "token"}]})).pod()
    assert secret_in(cluster, pod["spec"]["containers"][0], "_UNION_TEAM_TOKEN") == GLOBAL_SECRET


def test_the_collector_gets_every_instrument_and_a_span_for_each_call(
    run, fleet, cluster, collector
):
    run(template()).await_reason("Queued")
    finished_long_ago(cluster, "old", timedelta(hours=2))
    fleet.await_idle("flyte")
    fleet.start("beat")
    names = ("active", "crd.size_bytes", "k8s.duration", "gc.deletions", "gc.sweep.duration")
    eventually(lambda: collector.instruments >= {f"taskaction.{each}" for each in names}, 90)
    eventually(lambda: any(url.endswith("EventsProxyService/Record") for url in collector.urls))
