"""The envelopes that spans and log records come in: OTLP JSON, and the flat forms that SDKs and stores write."""

from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

from turnkeel.bridges.formats.providers.fields import (
    Object,
    as_object,
    at,
    each,
    each_at,
    first,
    name_in,
    unquoted,
    word_in,
)
from turnkeel.runtime.errors import InputError

_RESOURCES = ("resourceSpans", "resource_spans", "resourceLogs", "resource_logs", "batches")
_SCOPES = ("scopeSpans", "scope_spans", "instrumentationLibrarySpans", "scopeLogs", "scope_logs")
_TREES = ("llm", "tool", "openinference", "session", "gen_ai")
_WHOLE = (".value", ".json_schema", ".arguments", ".result", ".parameters")
_KINDS = ("llm", "tool", "chain", "agent")
_RECORDS = ("spans", "logRecords", "log_records")


def is_export(source: Object) -> bool:
    return any(key in source for key in _RESOURCES[:-1]) or (
        isinstance(batches := source.get("batches"), list)
        and any(isinstance(batch, dict) and not batch.keys().isdisjoint(_SCOPES) for batch in batches)
    )


def _children(source: Object, keys: tuple[str, ...], path: str) -> Iterator[tuple[str, Object]]:
    for key in keys:
        for index, child in enumerate(each_at(source, key, as_object)):
            yield f"{path}.{key}[{index}]", child


def exported(source: Object) -> Iterator[tuple[str, Object]]:
    """Each span or log record of an OTLP export, with the path to it."""
    for outer, resource in _children(source, _RESOURCES, ""):
        for inner, scope in _children(resource, _SCOPES, outer):
            yield from _children(scope, _RECORDS, inner)


def identity(source: Object) -> tuple[str, str, str]:
    """The ids of the trace, the span and its parent."""
    context = first(source, "context", "spanContext")
    trace = name_in(source, "trace_id", "traceId", "context.trace_id") or name_in(context, "trace_id", "traceId")
    span = (
        name_in(source, "span_id", "spanId", "context.span_id")
        or name_in(context, "span_id", "spanId")
        or name_in(source, "id")
    )
    parent = name_in(source, "parent_span_id", "parentSpanId", "parent_id", "parentId") or name_in(
        first(source, "parent", "parentSpanContext"), "span_id", "spanId"
    )
    return trace.removeprefix("0x"), span.removeprefix("0x"), parent.removeprefix("0x")


def is_span(source: Object) -> bool:
    if "role" in source or "spans" in source:
        return False
    attributes = source.get("attributes")
    if isinstance(attributes, dict) and any(key.startswith("gen_ai.") for key in attributes):
        return True
    if source.keys().isdisjoint(("attributes", "name", "eventName", "event_name")):
        return False
    return all(identity(source)[:2]) and ("attributes" in source or source.keys().isdisjoint(("request", "input")))


def any_value(value: Any) -> Any:
    """OTLP wraps each value in an object that names its type. Any other value is returned as it is."""
    if not isinstance(value, dict) or len(value) != 1:
        return value
    ((key, inner),) = value.items()
    kind = key.replace("_", "").lower()
    if kind == "arrayvalue":
        return each_at(as_object(inner), "values", any_value)
    if kind == "kvlistvalue":
        return at(as_object(inner), "values", attributes_of)
    if kind == "intvalue" and isinstance(inner, str) and inner.removeprefix("-").isdecimal() and len(inner) < 30:
        return int(inner)
    return inner if kind in ("stringvalue", "boolvalue", "intvalue", "doublevalue", "bytesvalue") else value


def attributes_of(source: Any) -> Object:
    source = unquoted(source)
    if isinstance(source, dict):
        return source
    pairs = each(source, as_object)
    return {name_in(pair, "key"): any_value(pair.get("value") or None) for pair in pairs}


def _dotted(value: Any, key: str) -> Iterator[tuple[str, Any]]:
    """Phoenix keeps OpenInference's attributes as a tree, and lists as they are."""
    if isinstance(value, dict) and not key.endswith(_WHOLE):
        for name, inner in value.items():
            yield from _dotted(inner, f"{key}.{name}")
    elif isinstance(value, list) and key.startswith("llm.") and all(isinstance(inner, dict) for inner in value):
        for index, inner in enumerate(value):
            yield from _dotted(inner, f"{key}.{index}")
    elif value is not None:
        yield key, value


def _is_tree(key: str, value: Any) -> bool:
    if key in ("input", "output"):
        return isinstance(value, dict) and "value" in value and value.keys() <= {"value", "mime_type"}
    return isinstance(value, (dict, list)) and (key in _TREES or key.startswith("llm."))


def span_attributes(source: Object) -> Object:
    """With dotted keys, whether they stood so, as a tree, or as the columns of a table."""
    given = at(source, "attributes", attributes_of) | {
        key.removeprefix("attributes."): value
        for key, value in source.items()
        if key.startswith("attributes.") and value
    }
    attributes = {"openinference.span.kind": source["span_kind"]} if word_in(source, "span_kind") in _KINDS else {}
    for key, value in given.items():
        attributes.update(_dotted(value, key) if _is_tree(key, value) else [(key, value)])
    return attributes


def nanoseconds(source: Object, *keys: str) -> int:
    """A time that orders spans. Numbers keep their own unit, which is the same throughout an export."""
    value = first(source, *keys)
    try:
        if isinstance(value, list):
            seconds, fraction = value
            return int(seconds) * 10**9 + int(fraction)
        if isinstance(value, str) and not value.isdecimal():
            moment = datetime.fromisoformat(value)
            since = moment.replace(tzinfo=moment.tzinfo or UTC) - datetime.fromtimestamp(0, UTC)
            return (since.days * 86400 + since.seconds) * 10**9 + since.microseconds * 1000
        # Seconds are written with a fraction, except when that happens to be nought.
        in_seconds = isinstance(value, (int, float)) and value < 1e11 and (isinstance(value, float) or value > 1e9)
        return int(value * 10**9 if in_seconds else value or 0)
    except (ValueError, TypeError, OverflowError):
        key = next(key for key in keys if source.get(key) is not None)
        raise InputError(f".{key}", "this is not a time; give nanoseconds or an ISO 8601 date and time") from None


def span_failed(source: Object) -> bool:
    status = source.get("status")
    code = word_in(status, "code", "status_code") or word_in(source, "status_code", "status")
    return code == "2" or code.endswith("error")
