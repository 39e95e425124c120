"""Exporters for a process that turnkeel runs itself, chosen by OpenTelemetry's own environment variables."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from opentelemetry.exporter.otlp.proto.http.metric_exporter import OTLPMetricExporter
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.metrics.export import ConsoleMetricExporter, PeriodicExportingMetricReader
from opentelemetry.sdk.resources import SERVICE_NAME, OTELResourceDetector, Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor, ConsoleSpanExporter

from turnkeel.bridges.keel import Keel
from turnkeel.bridges.review.otel import instrument
from turnkeel.runtime.errors import InputError


def _setting(name: str, default: str) -> str:
    return os.environ.get(name, "").strip().lower() or default


def _exporters(signal: str) -> list[str]:
    """Raises: InputError: for one that we cannot make."""
    variable = f"OTEL_{signal}_EXPORTER"
    names = _setting(variable, "otlp").replace(",", " ").split()
    if not set(names) <= {"otlp", "console", "none"}:
        raise InputError(variable, "write otlp, console or none")
    protocol = _setting(
        f"OTEL_EXPORTER_OTLP_{signal}_PROTOCOL", _setting("OTEL_EXPORTER_OTLP_PROTOCOL", "http/protobuf")
    )
    if "otlp" in names and protocol != "http/protobuf":
        raise InputError("OTEL_EXPORTER_OTLP_PROTOCOL", "only http/protobuf is spoken; use the collector's HTTP port")
    return [name for name in names if name != "none"]


@contextmanager
def exporting(keel: Keel) -> Iterator[None]:
    """Export what ``keel`` sees, to the last on leaving. The console is standard error, since MCP has the other.

    Raises:
        InputError: if the environment asks for what cannot be had.
    """
    for_spans, for_metrics = _exporters("TRACES"), _exporters("METRICS")
    resource = Resource.create({SERVICE_NAME: "turnkeel"}).merge(OTELResourceDetector().detect())
    tracers = TracerProvider(resource=resource)
    for name in for_spans:
        spans = OTLPSpanExporter() if name == "otlp" else ConsoleSpanExporter(out=sys.stderr)
        tracers.add_span_processor(BatchSpanProcessor(spans))
    readers = [
        PeriodicExportingMetricReader(OTLPMetricExporter() if name == "otlp" else ConsoleMetricExporter(out=sys.stderr))
        for name in for_metrics
    ]
    meters = MeterProvider(readers, resource)
    instrument(keel, tracer_provider=tracers, meter_provider=meters)
    try:
        yield
    finally:
        tracers.shutdown()
        meters.shutdown()
