"""Jaeger's JSON, and Zipkin's, which call attributes tags and count in microseconds."""

from collections.abc import Iterator
from typing import Any

from turnkeel.bridges.formats.providers.fields import Object, as_object, at, each_at, first, name_in
from turnkeel.bridges.formats.readers.spans.content import span_format
from turnkeel.bridges.formats.readers.spans.otlp import attributes_of


def _matches(record: Object) -> bool:
    return ("spanID" in record and "operationName" in record) or {"traceId", "id", "localEndpoint"} <= record.keys()


def _event(source: Any) -> Object:
    fields = at(as_object(source), "fields", attributes_of)
    return {"name": name_in(fields, "event"), "attributes": fields}


def _spans(record: Object) -> Iterator[tuple[str, Object]]:
    tags, parents = at(record, "tags", attributes_of), each_at(record, "references", as_object)
    start, duration = first(record, "startTime", "timestamp"), record.get("duration")
    yield (
        "",
        {
            "trace_id": name_in(record, "traceID", "traceId"),
            "span_id": name_in(record, "spanID", "id"),
            "parent_id": name_in(parents[0], "spanID") if parents else name_in(record, "parentSpanID", "parentId"),
            "name": name_in(record, "operationName", "name"),
            "start_time": start,
            "end_time": start + duration if type(start) is int and type(duration) is int else start,
            "status": "error" if tags.get("error") in (True, "true") else name_in(tags, "otel.status_code"),
            "attributes": tags,
            "events": each_at(record, "logs", _event),
        },
    )


FORMAT = span_format(_matches, _spans)
