"""Where spans go. It needs the extra `tracing`."""

import os
from collections.abc import Iterator, Sequence
from importlib.metadata import distributions
from pathlib import Path

from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import ReadableSpan
from opentelemetry.sdk.trace.export import ConsoleSpanExporter, SpanExporter, SpanExportResult

from trimtab.errors import ConfigError

_PATIENCE_SECONDS = 3


def exporters(endpoint: str, protocol: str, file: Path | None) -> Iterator[SpanExporter]:
    if endpoint and protocol == "grpc":
        if not any(distributions(name="opentelemetry-exporter-otlp-proto-grpc")):
            raise ConfigError("tracing.protocol: install Trimtab with its extra `tracing-grpc`")
        yield _GrpcExporter(endpoint)
    elif endpoint:
        yield OTLPSpanExporter(f"{endpoint.rstrip('/')}/v1/traces", timeout=_PATIENCE_SECONDS)
    if file:
        try:
            # Processes share the file, so each span is one line, appended by one write.
            out = file.open("a", encoding="utf-8")
        except OSError as error:
            raise ConfigError(f"tracing.file: {file}: {error.strerror}") from None
        yield ConsoleSpanExporter(out=out, formatter=lambda span: f"{span.to_json(None)}\n")


class _GrpcExporter(SpanExporter):
    """gRPC does not survive a fork, so it starts only in a process that has spans to send."""

    def __init__(self, endpoint: str) -> None:
        self._endpoint = endpoint
        self._by_process: dict[int, SpanExporter] = {}

    def export(self, spans: Sequence[ReadableSpan]) -> SpanExportResult:
        from opentelemetry.exporter.otlp.proto.grpc import trace_exporter as grpc

        if (process := os.getpid()) not in self._by_process:
            exporter = grpc.OTLPSpanExporter(self._endpoint, timeout=_PATIENCE_SECONDS)
            self._by_process[process] = exporter
        return self._by_process[process].export(spans)

    def shutdown(self) -> None:
        if exporter := self._by_process.get(os.getpid()):
            exporter.shutdown()
