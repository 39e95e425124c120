"""What one span or log record says, under whichever convention it was written."""

import json
from collections.abc import Callable, Iterable
from enum import Enum, auto
from itertools import chain
from typing import Any

from attrs import Factory, define

from turnkeel.bridges.formats.providers.blocks import are_blocks, has_failed, result_text
from turnkeel.bridges.formats.providers.bodies import system_message
from turnkeel.bridges.formats.providers.fields import (
    Object,
    as_object,
    as_text,
    at,
    each,
    each_at,
    fields_of,
    first,
    make_call,
    name_in,
    under,
    unquoted,
    word_in,
)
from turnkeel.bridges.formats.providers.messages import is_message, items_of, one_reply, read_message
from turnkeel.bridges.formats.providers.tools import definitions_in
from turnkeel.bridges.formats.readers.common.format import Format
from turnkeel.bridges.formats.readers.common.written import loosely
from turnkeel.bridges.formats.readers.spans import conventions as names
from turnkeel.bridges.formats.readers.spans.otlp import (
    any_value,
    attributes_of,
    exported,
    identity,
    is_export,
    is_span,
    nanoseconds,
    span_attributes,
    span_failed,
)
from turnkeel.bridges.formats.readers.spans.payloads import choice, definition_in, document, flattened, indexed
from turnkeel.runtime.errors import InputError
from turnkeel.runtime.turn.conversation import Call, Item, Role


class SpanKind(Enum):
    MODEL = auto()
    AGENT = auto()
    """An agent, a workflow or a loop. Its messages usually repeat those of the model spans within it."""
    TOOL = auto()
    OTHER = auto()


_ROLES = {f"gen_ai.{role}.message": role for role in ("system", "developer", "user", "assistant", "tool")}
_CHOICE = "gen_ai.choice"
_STARTS = ("start_time", "startTimeUnixNano", "start_time_unix_nano", "startTime", "timeUnixNano", "timestamp")
_ENDS = ("end_time", "endTimeUnixNano", "end_time_unix_nano", "endTime")


@define(eq=False)
class Span:
    trace: str
    id: str
    parent: str
    start: int
    end: int
    kind: SpanKind = SpanKind.OTHER
    logged: bool = False
    """This is a log record: one more event of the span with the same id."""
    file: str = ""
    conversation: str = ""
    response: str = ""
    failed: bool = False
    inputs: list[Item] = Factory(list)
    outputs: list[Item] = Factory(list)
    definitions: list[Any] = Factory(list)
    exchanged: tuple[Any, Any] = (None, None)
    """What an agent's function took and gave, not yet read. It is wanted only where no model span tells more."""
    call: Call | None = None
    result: str | None = None
    problem: InputError | None = None
    """Why its content cannot be read. That matters only if no other span stands in for it."""


def _decoded(value: Any) -> Any:
    """MLflow writes every value as JSON, so that plain text stands in quotes. Others do so for some."""
    if isinstance(value, str) and value.startswith('"') and value.endswith('"'):
        try:
            return json.loads(value)
        except ValueError:
            return value
    return value


def _value(attributes: Object, keys: tuple[str, ...]) -> Any:
    return _decoded(first(attributes, *keys))


def _kind(attributes: Object, name: str) -> SpanKind | None:
    words = [str(_decoded(word)) for key in names.KINDS if key in attributes and (word := word_in(attributes, key))]
    for word in words:
        if word in names.TOOLS:
            # ADK adds one span that only sums up parallel calls.
            return SpanKind.OTHER if "(merged" in name + name_in(attributes, "gen_ai.tool.name") else SpanKind.TOOL
        if word in names.OTHERS:
            return SpanKind.OTHER
        if word in names.MODELS or word.endswith(names.MODEL_ENDINGS):
            return SpanKind.MODEL
        if word.startswith(("invoke_", "ai.")):
            return SpanKind.AGENT
    if "gen_ai.tool.name" in attributes and "gen_ai.operation.name" not in attributes:
        return _kind({**attributes, "gen_ai.operation.name": "execute_tool"}, name)
    return SpanKind.AGENT if words or name.startswith("invoke_agent") else None


def _events(source: Object, attributes: Object) -> list[tuple[str, Object]]:
    """The name and fields of each event, whether on the span, in its ``events`` attribute, or the record itself."""

    def named(entry: Any) -> tuple[str, Object]:
        event = as_object(entry)
        fields = at(event, "attributes", attributes_of) if "attributes" in event else event
        for body in (unquoted(fields.get("gen_ai.event.content")), unquoted(any_value(event.get("body")))):
            fields = {**fields, **body} if isinstance(body, dict) else fields
        name = name_in(fields, "event.name") or name_in(event, "eventName", "event_name", "name")
        return name or f"gen_ai.{word_in(fields, 'role')}.message", fields

    events = each_at(source, "span_events" if "span_events" in source else "events", named)
    inline = unquoted(first(attributes, "events", "all_messages_events"))
    if isinstance(inline, list) and all(isinstance(event, dict) for event in inline):
        events += each(inline, named)
    return [*events, named(source)] if _is_log(source) else events


def _is_log(source: Object) -> bool:
    return not source.keys().isdisjoint(("body", "eventName", "event_name"))


def _side(attributes: Object, keys: tuple[str, ...], prefixes: tuple[str, ...], role: Role) -> list[Item]:
    """Instrumentation may write two conventions at once, so this takes the first form that it finds."""
    try:
        for key in keys:
            if key in attributes and (items := at(attributes, key, lambda value: document(_decoded(value), role))):
                return items
        if not prefixes:
            return []
        name = prefixes[0].rstrip(".")
        listed = each_at({name: indexed(attributes, prefixes)}, name, lambda fields: flattened(fields, role))
    except InputError as error:
        raise under("attributes", error) from None
    return items_of(chain.from_iterable(listed))


def _inputs(attributes: Object, events: list[tuple[str, Object]]) -> list[Item]:
    return _side(attributes, names.INPUTS, names.INDEXED_INPUTS, Role.USER) or items_of(
        message for name, fields in events if name in _ROLES for message in flattened(fields, _ROLES[name])
    )


def _outputs(attributes: Object, events: list[tuple[str, Object]]) -> list[Item]:
    text, calls = first(attributes, *names.REPLY_TEXT), first(attributes, *names.REPLY_CALLS)
    if text or calls:
        return items_of(read_message({"role": "assistant", "content": as_text(text), "tool_calls": calls}))
    outputs = _side(attributes, names.OUTPUTS, names.INDEXED_OUTPUTS, Role.ASSISTANT) or items_of(
        message for name, fields in events if name == _CHOICE for message in choice(fields)
    )
    if attributes.get(names.LEGACY_CALL) and not any(item.calls for item in outputs):
        outputs += items_of(read_message({"role": "assistant", "function_call": attributes[names.LEGACY_CALL]}))
    return outputs


def _fuller(named: Callable[[], list[Item]], raw: Callable[[], list[Item]]) -> list[Item]:
    """A span may hold its messages under a convention and also raw. Either may be cut short, or lack the calls."""
    readings, errors = [], []
    for read in (named, raw):
        try:
            readings.append(read())
        except InputError as error:
            errors.append(error)
    best = max(readings, key=lambda items: (sum(len(item.calls) for item in items), bool(items)), default=[])
    if errors and not any(item.role is not Role.SYSTEM for item in best):
        raise errors[0]
    return best


def _definitions(attributes: Object) -> list[Any]:
    listed = unquoted(first(attributes, *names.DEFINITIONS))
    if isinstance(listed, list):
        return listed
    if listed := indexed(attributes, ("llm.tools.", "llm.request.functions.")):
        return [fields_of(fields_of(entry).get("tool")).get("json_schema", entry) for entry in listed]
    request = unquoted(first(attributes, "gcp.vertex.agent.llm_request", *names.ANY_INPUT))
    return (
        list(filter(None, map(definition_in, request))) if type(request) is list else definitions_in(fields_of(request))
    )


def _function_arguments(value: Any) -> Any:
    """The model's arguments, out of what a traced function took."""
    given = loosely(value)
    if not isinstance(given, dict):
        return value if str(value).lstrip().startswith("{") else {"input": given}
    if given.get("type") == "tool_call" or (given.keys() == {"input"} and isinstance(loosely(given["input"]), dict)):
        return loosely(first(given, "args", "input"))
    if "input_str" in given:
        return given.get("inputs") or _function_arguments(given["input_str"])
    if isinstance(given.get("kwargs"), dict) and given.keys() <= {"args", "kwargs", "sanitize_inputs_outputs"}:
        return given["kwargs"] | ({"args": given["args"]} if given.get("args") else {})
    return given


def _read_tool(span: Span, name: str, attributes: Object, events: list[tuple[str, Object]]) -> None:
    by_name = dict(events)
    arguments, result = _value(attributes, names.ARGUMENTS), _value(attributes, (*names.RESULTS, *names.ANY_OUTPUT))
    ref = str(_value(attributes, names.TOOL_REF) or "")
    if arguments is None and (taken := _value(attributes, names.ANY_INPUT)) is not None:
        arguments = _function_arguments(taken)
    if arguments is None:
        arguments = by_name.get("gen_ai.tool.message", {}).get("content")
    if result is None:
        result = unquoted(by_name.get(_CHOICE, {}).get("message"))
    told: list[Item] = []
    if (arguments is None or result is None) and first(attributes, names.INPUTS[0], names.OUTPUTS[0]):
        told = _inputs(attributes, []) + _outputs(attributes, [])
    elif message := _tool_message(result):
        told, result = items_of(read_message(message)), None
    if arguments is None:
        arguments = next((call.arguments for item in told for call in item.calls if not call.malformed), None)
    if result is None and (answer := next((item for item in told if item.role is Role.TOOL and item.text), None)):
        result, ref, span.failed = answer.text, ref or answer.ref, span.failed or answer.failed
    tool = name_in(attributes, *names.TOOL_NAME) or name.removeprefix("execute_tool ")
    span.call = make_call(ref, tool, {} if arguments in (None, "") else loosely(arguments))
    if arguments is None and result is None:
        span.call = Call(ref=ref, tool=tool, arguments={}, malformed="the span does not record them")
    served = fields_of(unquoted(result))
    if are_blocks(served.get("content")):
        # An MCP server's result.
        result, span.failed = served["content"], span.failed or has_failed(served)
    span.result = None if result is None else result_text(result)


def _tool_message(result: Any) -> Object | None:
    """A LangChain tool returns its result as a message, which names the call."""
    fields = fields_of(unquoted(result))
    fields = fields_of(fields.get("output")) or fields
    inner = fields_of(first(fields, "kwargs", "data")) or fields
    return fields if "tool_call_id" in inner and is_message(fields) else None


def _prepares_request(attributes: Object) -> bool:
    """LlamaIndex has the method that builds a request traced as a model call, whose output is that request."""
    return fields_of(unquoted(_value(attributes, names.ANY_OUTPUT))).keys() >= {"messages", "tools"}


def _read_content(span: Span, source: Object, attributes: Object) -> None:
    name = name_in(source, "name")
    kind = _kind(attributes, name)
    span.kind = kind or SpanKind.OTHER
    if kind is SpanKind.OTHER:
        return
    events = _events(source, attributes)
    for _, fields in events:
        attributes = {key: value for key, value in fields.items() if key.startswith("gen_ai.")} | attributes
    if kind is SpanKind.TOOL:
        _read_tool(span, name, attributes, events)
        return
    if kind is SpanKind.MODEL and _prepares_request(attributes):
        span.kind = SpanKind.OTHER
        return
    if kind is SpanKind.MODEL:
        inputs = _fuller(lambda: _inputs(attributes, events), lambda: _side(attributes, names.ANY_INPUT, (), Role.USER))
        outputs = _fuller(
            lambda: _outputs(attributes, events), lambda: _side(attributes, names.ANY_OUTPUT, (), Role.ASSISTANT)
        )
    else:
        inputs, outputs = _inputs(attributes, events), _outputs(attributes, events)
        span.exchanged = (_value(attributes, names.ANY_INPUT), _value(attributes, names.ANY_OUTPUT))
    if not any(item.role is Role.SYSTEM for item in inputs):
        instructions = attributes.get("gen_ai.system_instructions")
        parsed = unquoted(instructions)
        inputs = items_of(system_message(parsed if isinstance(parsed, list) else instructions)) + inputs
    if kind is None and (inputs or outputs or "gen_ai.request.model" in attributes):
        span.kind = SpanKind.MODEL
    span.inputs, span.outputs = inputs, one_reply(outputs) if span.kind is SpanKind.MODEL else outputs
    span.definitions = _definitions(attributes) if span.kind is SpanKind.MODEL else []


def read_span(source: Object) -> Span:
    attributes = span_attributes(as_object(source))
    start = nanoseconds(source, *_STARTS, "observedTimeUnixNano", "observed_timestamp")
    span = Span(*identity(source), start=start, end=max(start, nanoseconds(source, *_ENDS)), logged=_is_log(source))
    span.conversation = str(_decoded(name_in(attributes, *names.CONVERSATION)))
    span.response = name_in(attributes, "gen_ai.response.id")
    span.failed = (
        span_failed(source) or "error.type" in attributes or word_in(attributes, "gen_ai.tool.status") == "error"
    )
    try:
        _read_content(span, source, attributes)
    except InputError as error:
        span.problem = error
        span.kind = SpanKind.MODEL if span.kind is SpanKind.OTHER else span.kind
    return span


def _evidence(source: Object) -> Any:
    """A tool span is read as a call, and what it holds is the tool's own data."""
    attributes = span_attributes(source)
    kind = _kind(attributes, name_in(source, "name"))
    return None if kind in (SpanKind.TOOL, SpanKind.OTHER) else {**source, "attributes": attributes}


def span_format(
    matches: Callable[[Object], bool], spans: Callable[[Object], Iterable[tuple[str, Object]]]
) -> Format[Span]:
    """A format whose records hold spans, or can be turned into them."""
    return Format(matches=matches, read=read_span, parts=spans, evidence=_evidence)


OTLP = span_format(is_export, exported)
FLAT = span_format(is_span, lambda record: [("", record)])
