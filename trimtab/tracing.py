"""OpenTelemetry spans. Until `start_tracing`, they do nothing and OpenTelemetry is not imported."""

from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple

from trimtab.errors import ConfigError

if TYPE_CHECKING:
    from opentelemetry import trace

Attributes = Mapping[str, str | int]
SpanKind = Literal["INTERNAL", "PRODUCER", "CONSUMER", "CLIENT"]


class Span(NamedTuple):
    traceparent: str = ""
    """The W3C header, by which another process can go on with this trace."""
    recorded: "trace.Span | None" = None

    def conclude(self, attributes: Attributes, *, failure: str = "") -> None:
        if self.recorded:
            from opentelemetry.trace import StatusCode

            self.recorded.set_attributes(attributes)
            if failure:
                self.recorded.set_status(StatusCode.ERROR, failure)


_tracer: "trace.Tracer | None" = None
_OFF = nullcontext(Span())


def start_tracing(
    endpoint: str, sample: float, service: str, protocol: str = "http", file: Path | None = None
) -> None:
    global _tracer
    if not (endpoint or file) or _tracer:
        return
    try:
        from opentelemetry.sdk.resources import Resource
        from opentelemetry.sdk.trace import TracerProvider
        from opentelemetry.sdk.trace.export import BatchSpanProcessor
        from opentelemetry.sdk.trace.sampling import ParentBasedTraceIdRatio

        from trimtab.span_exporters import exporters
    except ImportError:
        setting = "tracing.endpoint" if endpoint else "tracing.file"
        raise ConfigError(f"{setting}: install Trimtab with its extra `tracing`") from None
    from opentelemetry import trace

    provider = TracerProvider(
        ParentBasedTraceIdRatio(sample), Resource.create({"service.name": service})
    )
    for exporter in exporters(endpoint, protocol, file):
        provider.add_span_processor(BatchSpanProcessor(exporter))
    trace.set_tracer_provider(provider)  # So that a controller's own spans join ours.
    _tracer = provider.get_tracer("trimtab")


def is_tracing() -> bool:
    return _tracer is not None


def span(
    name: str, kind: SpanKind, attributes: Attributes, *, parent: str = "", began: float = 0
) -> AbstractContextManager[Span]:
    """A child of `parent`, or else of the current span. `began` backdates it, in Unix time."""
    return _recorded(_tracer, name, kind, attributes, parent, began) if _tracer else _OFF


def inner_span(name: str, kind: SpanKind, attributes: Attributes) -> AbstractContextManager[Span]:
    """A span that is only worth having as part of a larger trace."""
    if _tracer is None:
        return _OFF
    from opentelemetry import trace

    return span(name, kind, attributes) if trace.get_current_span().is_recording() else _OFF


@contextmanager
def _recorded(
    tracer: "trace.Tracer",
    name: str,
    kind: SpanKind,
    attributes: Attributes,
    parent: str,
    began: float,
) -> Iterator[Span]:
    from opentelemetry import trace
    from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

    headers = TraceContextTextMapPropagator()
    with tracer.start_as_current_span(
        name,
        headers.extract({"traceparent": parent}) if parent else None,
        trace.SpanKind[kind],
        attributes,
        start_time=int(began * 1e9) or None,
        # The text of an exception may quote an object.
        record_exception=False,
        set_status_on_exception=False,
    ) as recorded:
        carrier: dict[str, str] = {}
        headers.inject(carrier)
        yield Span(carrier.get("traceparent", ""), recorded)
