"""What one span or log record says, under each generation of the OpenTelemetry GenAI conventions.

Messages have stood in ``gen_ai.prompt``, then in indexed attributes, then in events, and now in
``gen_ai.input.messages``. OpenInference's indexed attributes and Google ADK's bodies are read too.
"""

from enum import Enum, auto
from itertools import chain
from typing import Any

from attrs import Factory, define

from turnkeel.bridges.readers.otlp import any_value, attributes_of, identity, nanoseconds, span_failed
from turnkeel.bridges.wire.blocks import Message, are_blocks, result_text
from turnkeel.bridges.wire.bodies import is_response, reply_message, request_items, system_message
from turnkeel.bridges.wire.fields import (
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
    parse_json,
    under,
    unquoted,
    word_in,
)
from turnkeel.bridges.wire.messages import is_message, items_of, one_reply, read_list, read_message
from turnkeel.bridges.wire.tools import read_hints
from turnkeel.runtime.errors import InputError
from turnkeel.runtime.turn.transcript import Call, Item, Role


class Kind(Enum):
    MODEL = auto()
    AGENT = auto()
    """An agent, a workflow or a loop. Its messages usually repeat those of the model spans within it."""
    TOOL = auto()
    OTHER = auto()


_MODELS = ("chat", "text_completion", "generate_content", "completion", "llm", "call_llm", "responses", "response")
_OTHERS = ("embeddings", "embedding", "create_agent", "retrieval", "retriever", "rerank", "reranker")
_INPUTS = ("gen_ai.input.messages", "pydantic_ai.all_messages", "gen_ai.prompt", "gcp.vertex.agent.llm_request")
_OUTPUTS = ("gen_ai.output.messages", "gen_ai.completion", "gcp.vertex.agent.llm_response")
_ARGUMENTS = (
    "gen_ai.tool.call.arguments",
    "gen_ai.tool.arguments",
    "gen_ai.tool.input",
    "tool_arguments",
    "gcp.vertex.agent.tool_call_args",
    "traceloop.entity.input",
    "input.value",
)
_RESULTS = (
    "gen_ai.tool.call.result",
    "gen_ai.tool.result",
    "gen_ai.tool.output",
    "tool_response",
    "gcp.vertex.agent.tool_response",
    "traceloop.entity.output",
    "output.value",
)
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
    kind: Kind = Kind.OTHER
    logged: bool = False
    """This is a log record: one more event of the span with the same id."""
    file: str = ""
    conversation: str = ""
    response: str = ""
    failed: bool = False
    inputs: list[Item] = Factory(list)
    outputs: list[Item] = Factory(list)
    hints: dict[str, bool] = Factory(dict)
    call: Call | None = None
    result: str | None = None
    problem: InputError | None = None
    """Why its content cannot be read. That matters only if no other span stands in for it."""


def _kind(attributes: Object, name: str) -> Kind | None:
    operation = word_in(
        attributes, "gen_ai.operation.name", "llm.request.type", "openinference.span.kind", "traceloop.span.kind"
    )
    if operation in ("execute_tool", "tool") or (not operation and "gen_ai.tool.name" in attributes):
        # ADK adds one span that only sums up parallel calls.
        return Kind.OTHER if name_in(attributes, "gen_ai.tool.name") == "(merged tools)" else Kind.TOOL
    if operation in _OTHERS:
        return Kind.OTHER
    if operation in _MODELS:
        return Kind.MODEL
    return Kind.AGENT if operation or name.startswith("invoke_agent") else None


def _listed(tree: Any) -> Any:
    if not isinstance(tree, _Branch):
        return tree
    if tree and all(key.isdecimal() and len(key) < 10 for key in tree):
        return [_listed(tree[key]) for key in sorted(tree, key=int)]
    return {key: _listed(value) for key, value in tree.items()}


class _Branch(Object):
    """An object rebuilt from dotted keys, as against one that was an attribute's value."""


def _indexed(attributes: Object, prefixes: tuple[str, ...]) -> list[Any]:
    """The messages that attributes such as ``gen_ai.prompt.0.role`` spell out."""
    for prefix in prefixes:
        root = _Branch()
        for key, value in attributes.items():
            if key.startswith(prefix) and key[len(prefix) :].partition(".")[0].isdecimal():
                steps = key[len(prefix) :].split(".", 12)
                steps = [step for step in steps if step not in ("message", "message_content", "tool_call")]
                node = root
                for step in steps[:-1]:
                    if not isinstance(node.get(step), _Branch):
                        node[step] = _Branch()
                    node = node[step]
                node[steps[-1]] = value
        if isinstance(messages := _listed(root), list):
            return messages
    return []


def _flattened(fields: Any, role: str) -> list[Message]:
    """A message whose blocks had to become JSON text to fit in an attribute, and which may not name its role."""
    fields = as_object(fields)
    content = first(fields, "content", "contents", "parts")
    parsed = unquoted(content)
    if isinstance(parsed, dict) and "parts" in parsed:
        parsed = parsed["parts"]
    message = {
        **fields,
        "role": name_in(fields, "role") or role,
        "content": parsed if are_blocks(parsed) else content,
        "tool_call_id": first(fields, "tool_call_id", "id"),
    }
    return read_message(message)


def _choice(fields: Object) -> list[Message]:
    message = fields.get("message")
    parsed = unquoted(message)
    if isinstance(parsed, dict) and not parsed.keys().isdisjoint(("role", "content", "tool_calls", "parts")):
        return _flattened({**fields, "message": None, **parsed}, "assistant")
    return _flattened({"content": message or None, **fields, "message": None}, "assistant")


def _document(value: Any, role: Role) -> list[Item]:
    """An attribute that holds a list of messages, a whole body, or plain text."""
    if isinstance(value, str) and value.lstrip().startswith(("[{", "[\n", "[ {")):
        value = parse_json(value)
    parsed = unquoted(value)
    if parsed in (None, "", [], {}):
        return []
    if isinstance(parsed, list):
        entries = [unquoted(entry) for entry in parsed]
        if any(map(is_message, entries)) and not (role is Role.ASSISTANT and are_blocks(entries)):
            return items_of(read_list(entries))
        return items_of(_flattened({"content": parsed}, role))
    if is_message(parsed):
        return items_of(read_message(parsed))
    fields = fields_of(parsed)
    if role is Role.ASSISTANT and (is_response(fields) or is_message(fields.get("content"))):
        return items_of([reply_message(fields if is_response(fields) else fields["content"])])
    if role is Role.USER and not fields.keys().isdisjoint(("messages", "contents")):
        return request_items({**fields_of(fields.get("config")), **fields})
    return [Item(role=role, text=as_text(value))]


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
    for key in keys:
        if items := at(attributes, key, lambda value: _document(value, role)):
            return items
    indexed = {prefixes[0].rstrip("."): _indexed(attributes, prefixes)}
    listed = each_at(indexed, prefixes[0].rstrip("."), lambda fields: _flattened(fields, role))
    return items_of(chain.from_iterable(listed))


def _messages(attributes: Object, events: list[tuple[str, Object]]) -> tuple[list[Item], list[Item]]:
    try:
        inputs = _side(attributes, _INPUTS, ("gen_ai.prompt.", "llm.input_messages."), Role.USER)
        outputs = _side(attributes, _OUTPUTS, ("gen_ai.completion.", "llm.output_messages."), Role.ASSISTANT)
    except InputError as error:
        raise under("attributes", error) from None
    inputs = inputs or items_of(
        message for name, fields in events if name in _ROLES for message in _flattened(fields, _ROLES[name])
    )
    outputs = outputs or items_of(message for name, fields in events if name == _CHOICE for message in _choice(fields))
    if not any(item.role is Role.SYSTEM for item in inputs):
        instructions = attributes.get("gen_ai.system_instructions")
        parsed = unquoted(instructions)
        inputs = items_of(system_message(parsed if isinstance(parsed, list) else instructions)) + inputs
    return inputs, outputs


def _read_tool(span: Span, name: str, attributes: Object, events: list[tuple[str, Object]]) -> None:
    by_name = dict(events)
    arguments, result = first(attributes, *_ARGUMENTS), first(attributes, *_RESULTS)
    if arguments is None:
        arguments = by_name.get("gen_ai.tool.message", {}).get("content")
    if result is None:
        result = unquoted(by_name.get(_CHOICE, {}).get("message"))
    if (arguments is None or result is None) and first(attributes, _INPUTS[0], _OUTPUTS[0]):
        told = list(chain(*_messages(attributes, [])))
        if arguments is None:
            arguments = next((call.arguments for item in told for call in item.calls if not call.malformed), None)
        if result is None:
            result = next((item.text for item in told if item.role is Role.TOOL and item.text), None)
    ref = name_in(attributes, "gen_ai.tool.call.id", "gen_ai.tool.call_id", "tool.id", "tool_call.id")
    tool = name_in(attributes, "gen_ai.tool.name", "tool.name", "traceloop.entity.name")
    span.call = make_call(ref, tool or name.removeprefix("execute_tool "), {} if arguments is None else arguments)
    if arguments is None and result is None:
        span.call = Call(ref=ref, tool=span.call.tool, arguments={}, malformed="the span does not record them")
    span.result = None if result is None else result_text(result)


def _read_content(span: Span, source: Object, attributes: Object) -> None:
    name = name_in(source, "name")
    kind = _kind(attributes, name)
    span.kind = kind or Kind.OTHER
    if kind is Kind.OTHER:
        return
    events = _events(source, attributes)
    for _, fields in events:
        attributes = {key: value for key, value in fields.items() if key.startswith("gen_ai.")} | attributes
    if kind is Kind.TOOL:
        _read_tool(span, name, attributes, events)
        return
    inputs, outputs = _messages(attributes, events)
    if kind is None and (inputs or outputs or "gen_ai.request.model" in attributes):
        span.kind = Kind.MODEL
    span.inputs, span.outputs = inputs, one_reply(outputs) if span.kind is Kind.MODEL else outputs
    span.hints = read_hints(attributes.get("gen_ai.tool.definitions"))


def read_span(source: Object) -> Span:
    attributes = at(as_object(source), "attributes", attributes_of)
    start = nanoseconds(source, *_STARTS, "observedTimeUnixNano", "observed_timestamp")
    span = Span(*identity(source), start=start, end=max(start, nanoseconds(source, *_ENDS)), logged=_is_log(source))
    span.conversation = name_in(attributes, "gen_ai.conversation.id", "session.id", "gen_ai.thread.id")
    span.response = name_in(attributes, "gen_ai.response.id")
    span.failed = (
        span_failed(source) or "error.type" in attributes or word_in(attributes, "gen_ai.tool.status") == "error"
    )
    try:
        _read_content(span, source, attributes)
    except InputError as error:
        span.problem = error
        span.kind = Kind.MODEL if span.kind is Kind.OTHER else span.kind
    return span
