"""Langfuse's traces and observations, as its API, its download button and its exports give them."""

from collections.abc import Iterator

from turnkeel.bridges.formats.providers.fields import (
    Object,
    as_object,
    each_at,
    fields_of,
    first,
    name_in,
    unquoted,
    word_in,
)
from turnkeel.bridges.formats.readers.spans.content import span_format
from turnkeel.bridges.formats.readers.spans.stores import flat_span
from turnkeel.runtime.errors import InputError

_TYPES = frozenset(
    ["span", "generation", "event", "agent", "tool", "chain", "retriever", "embedding", "evaluator", "guardrail"]
)


def _is_observation(record: Object) -> bool:
    if "parentObservationId" in record or "parent_observation_id" in record:
        return True
    timed = name_in(record, "traceId", "trace_id") and first(record, "startTime", "start_time")
    return bool(timed) and word_in(record, "type") in _TYPES and ("level" in record or record["type"].isupper())


def _lists_observations(record: Object) -> bool:
    listed = record.get("observations")
    return isinstance(listed, list) and bool(listed) and _is_observation(fields_of(listed[0]))


def _span(observation: Object, trace: Object) -> Object:
    if word_in(observation, "type") not in _TYPES:
        kind = name_in(observation, "type")[:40]
        raise InputError("", f"{kind!r} is not a type of observation; use one of Langfuse's, such as GENERATION")
    metadata = fields_of(unquoted(observation.get("metadata")))
    return flat_span(
        trace=name_in(observation, "traceId", "trace_id") or name_in(trace, "id"),
        span=name_in(observation, "id"),
        parent=name_in(observation, "parentObservationId", "parent_observation_id"),
        name=name_in(observation, "name"),
        times=(first(observation, "startTime", "start_time"), first(observation, "endTime", "end_time")),
        kind=word_in(observation, "type"),
        exchanged=(observation.get("input"), observation.get("output")),
        session=name_in(trace | observation, "sessionId", "session_id"),
        failed=word_in(observation, "level") == "error",
        attributes=fields_of(unquoted(metadata.get("attributes"))),
    )


def _spans(record: Object) -> Iterator[tuple[str, Object]]:
    if _is_observation(record):
        yield "", _span(record, {})
        return
    trace = fields_of(record.get("trace")) or record
    for index, observation in enumerate(each_at(record, "observations", as_object)):
        yield f".observations[{index}]", _span(observation, trace)


FORMAT = span_format(lambda record: _is_observation(record) or _lists_observations(record), _spans)
