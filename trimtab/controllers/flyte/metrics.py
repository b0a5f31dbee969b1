"""The executor's instruments: fleet-wide at /metrics, and exported if `otel` says where."""

import collections
import os
import socket
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

import structlog
from opentelemetry.metrics import Meter, NoOpMeter

from trimtab import Context, Reader
from trimtab.controllers.flyte.controller import actions
from trimtab.controllers.flyte.models import TaskAction
from trimtab.controllers.flyte.settings import FlyteSettings
from trimtab.controllers.flyte.settings.executor import Otel

if TYPE_CHECKING:
    from opentelemetry.sdk.metrics.export import MetricExporter


def _exporter(otel: Otel) -> "MetricExporter":
    if otel.type == "otlpgrpc":
        from opentelemetry.exporter.otlp.proto.grpc import metric_exporter as grpc

        return grpc.OTLPMetricExporter(otel.collector, timeout=3)
    if otel.type == "file":
        from opentelemetry.sdk.metrics.export import ConsoleMetricExporter

        out = otel.file.filename.open("a", encoding="utf-8")
        return ConsoleMetricExporter(out, formatter=lambda data: f"{data.to_json(None)}\n")
    from opentelemetry.exporter.otlp.proto.http import metric_exporter as http

    return http.OTLPMetricExporter(f"{otel.collector}/v1/metrics", timeout=3)


def _meter(settings: FlyteSettings) -> Meter:
    from opentelemetry.sdk.metrics import MeterProvider
    from opentelemetry.sdk.metrics.export import PeriodicExportingMetricReader
    from opentelemetry.sdk.resources import Resource

    try:
        exporter = _exporter(settings.otel)
    except OSError as error:  # No task should fail for this.
        structlog.get_logger().error("otel.file.filename cannot be written", error=str(error))
        return NoOpMeter("executor")
    reader = PeriodicExportingMetricReader(exporter, settings.otel.interval * 1000)
    process = f"{socket.gethostname()}-{os.getpid()}"
    resource = Resource.create({"service.name": "executor", "service.instance.id": process})
    return MeterProvider([reader], resource).get_meter("taskaction-controller")


def _meter_for(ctx: Context) -> Meter:
    sends = ctx.settings(FlyteSettings).otel.is_on and ctx.may()
    return ctx.client(_meter) if sends else NoOpMeter("executor")


class CounterInstrument:
    def __init__(self, name: str, help: str, labels: Sequence[str]) -> None:
        self._scraped = actions.counter(f"{name.replace('.', '_')}_total", help, labels)
        self._name, self._help = name, help

    def add(self, ctx: Context, **labels: str) -> None:
        ctx.count(self._scraped, **labels)
        _meter_for(ctx).create_counter(self._name, description=self._help).add(1, labels)


class HistogramInstrument:
    def __init__(
        self, name: str, help: str, labels: Sequence[str], unit: str, buckets: Sequence[float]
    ) -> None:
        scraped_as = name.replace(".", "_") + ("_milliseconds" if unit == "ms" else "")
        self._scraped = actions.histogram(scraped_as, help, labels, buckets=buckets)
        self._identity, self._buckets = (name, unit, help), buckets

    def record(self, ctx: Context, value: float, **labels: str) -> None:
        ctx.observe(self._scraped, value, **labels)
        sent = _meter_for(ctx).create_histogram(
            *self._identity, explicit_bucket_boundaries_advisory=self._buckets
        )
        sent.record(value, labels)

    @contextmanager
    def timing(self, ctx: Context, **labels: str) -> Iterator[None]:
        began, failed = time.monotonic(), "true"
        try:
            yield
            failed = "false"
        finally:
            self.record(ctx, (time.monotonic() - began) * 1000, error=failed, **labels)


SIZE = HistogramInstrument(
    "taskaction.crd.size_bytes",
    "Size of a saved TaskAction",
    (),
    "By",
    [4**n for n in range(5, 11)],
)
API_DURATION = HistogramInstrument(
    "taskaction.k8s.duration",
    "Time taken by a write of a TaskAction",
    ("op", "error"),
    "ms",
    (5, 10, 25, 50, 100, 250, 500, 1000, 2500, 10_000),
)
SWEEP_DURATION = HistogramInstrument(
    "taskaction.gc.sweep.duration",
    "Time taken by a pass of garbage collection",
    ("error",),
    "ms",
    (100, 500, 1000, 5000, 10_000, 30_000, 60_000, 300_000),
)
DELETIONS = CounterInstrument(
    "taskaction.gc.deletions", "Deletions by garbage collection", ("outcome",)
)


@actions.gauge("taskaction_active", "TaskActions in each phase", ("phase",))
def count_by_phase(reader: Reader) -> list[tuple[Sequence[str], float]]:
    found = reader.list(TaskAction, reader.settings(FlyteSettings).selector, namespace="")
    counts = collections.Counter(action.status.plugin_phase or "Unknown" for action in found)
    return [((phase,), count) for phase, count in counts.items()]


@actions.sweep(every=lambda settings: settings.otel.interval if settings.otel.is_on else 0)
def send_counts(ctx: Context) -> None:
    gauge = _meter_for(ctx).create_gauge("taskaction.active")
    for (phase,), count in count_by_phase(ctx):
        gauge.set(count, {"phase": phase})
