"""Records that hold a message list, a request, a response, or a request with its response."""

from typing import Any

from attrs import Factory, frozen

from turnkeel.bridges.formats.providers.blocks import UNSPOKEN, kind_of
from turnkeel.bridges.formats.providers.bodies import is_failure, is_response, reply_message, request_items
from turnkeel.bridges.formats.providers.events import events_in, is_event_stream
from turnkeel.bridges.formats.providers.fields import (
    Object,
    as_object,
    at,
    fields_of,
    first,
    name_in,
    scalars,
    unquoted,
    word_in,
)
from turnkeel.bridges.formats.providers.messages import has_only_plain_fields, is_message, items_of
from turnkeel.bridges.formats.providers.pydantic_ai import is_pydantic_ai
from turnkeel.bridges.formats.providers.streams import is_event, whole_response
from turnkeel.bridges.formats.providers.tools import definitions_in, read_hints, read_tools
from turnkeel.bridges.formats.readers.common.format import Format
from turnkeel.runtime.errors import InputError
from turnkeel.runtime.turn.conversation import Conversation, Item, Role

_SESSION = ("conversation_id", "conversationId", "session_id", "sessionId", "thread_id", "threadId", "chat_id")
_LOGGED = ("request", "request_body", "requestBody", "req")
_REQUEST = (*_LOGGED, "body", "params", "kwargs", "input", "inputs")
_ANSWER = ("response", "response_body", "responseBody", "res", "resp", "completion")
_OUTPUT = ("output", "outputs")
_RESPONSE = (*_ANSWER, *_OUTPUT, "result", "body")
_NOT_LABELS = frozenset(
    ("messages", "traj", "system", "instructions", "output_text", "input", "prompt", *_LOGGED, *_ANSWER)
)
_NOT_HISTORY = frozenset((*_RESPONSE, "system", "instructions", "choices", "candidates", "content", "parts"))
_WORDS = frozenset(("content", "parts", "text", "message", "kwargs", "data"))
_MAX_ENVELOPES = 3


@frozen(kw_only=True)
class Exchange:
    """A request, a response, or both. The reply to a failed request is empty."""

    request: list[Item] | None
    reply: list[Item] | None
    name: str
    session: str
    pair: str
    """An id that a request and its response share, when they are logged apart."""
    response_id: str
    previous: str
    """The response whose history the provider holds, so that the request does not resend it."""
    definitions: list[Any] = Factory(list)
    labels: Object = Factory(dict)


def session_of(source: Any) -> str:
    record = fields_of(source)
    headers = {key.lower(): value for key, value in fields_of(record.get("headers")).items()}
    return (
        name_in(headers, "x-turnkeel-session")
        or name_in(record, *_SESSION)
        or name_in(record.get("metadata"), *_SESSION)
    )


def own_id(record: Object) -> str:
    name = name_in(record, "id") or session_of(record) or name_in(record, "uuid", "custom_id", "run_id", "trace_id")
    if name:
        return name
    task, trial = name_in(record, "task_id", "instance_id"), name_in(record, "trial")
    return task and f"task-{task}" + (trial and f"/trial-{trial}")


def labels_of(record: Object) -> Object:
    return {key: value for key, value in scalars(record).items() if key not in _NOT_LABELS}


def is_table(messages: list[Any]) -> bool:
    """Whether these messages name several conversations. A pydantic-ai history that was forked does, and is one."""
    return len({session_of(message) for message in messages if not is_pydantic_ai(fields_of(message))} - {""}) > 1


def _has_messages(key: str, value: Any) -> bool:
    """Under an unusual key, a role alone is not enough: a list of participants has roles too."""
    if key in _NOT_HISTORY or not isinstance(value, list):
        return False
    messages = (member for member in value if is_message(member) and not is_response(member))
    spoken = (message for message in messages if kind_of(message) not in UNSPOKEN)
    found = any(key == "input" or not _WORDS.isdisjoint(fields_of(message)) for message in spoken)
    return found and not is_table(value)


def history_key(record: Object) -> str:
    """The key of the record's own message list, if it has just one."""
    for key in ("messages", "traj"):
        if record.get(key) and isinstance(record[key], list):
            return key
    own_parts = ("tool_responses", "blocks", "contents", "items") if "role" in record else ()
    lists = [key for key, value in record.items() if key not in own_parts and _has_messages(key, value)]
    if len(lists) == 1:
        return lists[0]
    return next((key for key in ("messages", "traj") if key in record), "")


def _is_request(value: Any) -> bool:
    """A Responses request may have only a string for its input, or none."""
    if not isinstance(value, dict):
        return False
    if (
        history_key(value)
        or ("contents" in value and "model" in value)
        or ("model" in value and isinstance(value.get("input"), str))
    ):
        return True
    return "model" in value and "previous_response_id" in value and not is_response(value)


def _is_reply(value: Any) -> bool:
    if isinstance(value, list):
        return any(is_event(member) or is_message(member) for member in value)
    return is_response(value) or is_failure(value) or word_in(value, "role", "type") in ("assistant", "ai")


def _body(value: Any) -> Any:
    """What stands inside an HTTP log entry, perhaps as JSON text or as the text of a stream."""
    for _ in range(_MAX_ENVELOPES):
        if isinstance(value, str) and is_event_stream(value):
            return events_in(value)
        value = unquoted(value)
        if not isinstance(value, dict) or _is_request(value) or _is_reply(value):
            break
        if (
            inner := first(value, "body", "json", "data", "payload", "message", "inputBodyJson", "outputBodyJson")
        ) is None:
            break
        value = inner
    return value


def _request_key(record: Object) -> str:
    for key in _REQUEST:
        if isinstance(record.get(key), (dict, str)) and _is_request(_body_at(record, key)):
            return key
    for key in _LOGGED:
        # This is meant for a request, so it must be read or refused. Other text there is a label, or an HTTP line.
        value = record.get(key)
        if isinstance(value, (dict, list)) or (isinstance(value, str) and value.startswith("{")):
            return key if "model" in fields_of(value) or _response_key(record) else ""
    return ""


def _body_at(record: Object, key: str) -> Any:
    try:
        return _body(record[key])
    except InputError:
        # A stream that is broken is still a response, and reading it names the fault.
        return {"object": "response"}


def _response_key(record: Object) -> str:
    for key in _RESPONSE:
        if key in record and (_is_reply(body := _body_at(record, key)) or (key in _OUTPUT and _holds_dialogue(body))):
            return key
    return ""


def is_exchange(record: Object) -> bool:
    if _is_request(record) or is_response(record) or _request_key(record):
        return True
    key = _response_key(record)
    return bool(key) and not _holds_dialogue(_body_at(record, key))


def _holds_dialogue(value: Any) -> bool:
    """Whether this is more than one model response, as the output of a whole agent run is."""
    if isinstance(value, dict):
        return bool(history_key(value)) and not is_response(value) and not is_message(value)
    speakers = ("user", "human", "tool", "function_call_output")
    return isinstance(value, list) and any(word_in(member, "role", "type") in speakers for member in value)


def _reply(value: Any) -> tuple[list[Item], Object]:
    body = _body(value)
    if isinstance(body, list) and body and is_event(body[0]):
        body = whole_response(body)
    if _holds_dialogue(body):
        return request_items(body), {}
    fields = fields_of(body)
    if fields.get("error") and not any(map(fields.get, ("output", "choices", "content"))):
        return [], {}
    if isinstance(value, str) and not _is_reply(body):
        body = value
    return items_of([reply_message(body)]), fields


def _failed(record: Object) -> bool:
    statuses = (name_in(source, "status_code", "status") for source in (record, record.get("response")))
    return bool(record.get("error")) or any(len(status) == 3 and status[0] in "45" for status in statuses)


def _response(record: Object, *, awaited: bool, logged: bool) -> tuple[list[Item] | None, Object]:
    """The reply, if the record has one, and the body that it came in."""
    if is_response(record):
        return _reply(record)
    if key := _response_key(record):
        return at(record, key, _reply)
    if logged and _failed(record):
        return [], {}
    # Beside a finished conversation, or under a vaguer key, bare text is more likely a label than a reply.
    keys = (*_ANSWER, *_OUTPUT) if logged or "input" in record else _ANSWER
    if awaited and (key := next((key for key in keys if record.get(key)), "")):
        return at(record, key, _reply)
    return None, {}


def _request(source: Any) -> tuple[list[Item], Object]:
    body = as_object(_body(source))
    return request_items(body, history_key(body)), body


def read_exchange(source: Object) -> Conversation | Exchange:
    """A record that may be one step of a longer conversation is an Exchange. A finished one is a Conversation."""
    record = as_object(source)
    request: list[Item] | None = None
    sent: Object = {}
    nested = "" if history_key(record) else _request_key(record)
    if nested:
        request, sent = at(record, nested, _request)
    elif _is_request(record):
        request, sent = _request(record)
    elif isinstance(prompt := first(record, "input", "prompt"), str):
        request, sent = [Item(role=Role.USER, text=prompt)], record
    logged = request is None or nested in _LOGGED or ("model" in sent and sent.keys().isdisjoint(("id", "traj")))
    awaited = not request or request[-1].role is not Role.ASSISTANT
    reply, response = _response(record, awaited=awaited, logged=logged)
    definitions = definitions_in(response) + definitions_in(sent)
    if request and reply and not _is_one_reply(reply):
        # The output of a whole run, which may or may not repeat its input.
        request, reply, logged = _merged(request, reply), None, False
    elif request and reply == request[-1:]:
        # The list was logged after the reply had been appended to it.
        request = request[:-1]
    if request is not None and reply is None and not (logged and (awaited or nested in _LOGGED)):
        hints, tools = read_hints(definitions), read_tools(definitions)
        return Conversation(id=own_id(record), items=tuple(request), hints=hints, tools=tools, labels=labels_of(record))
    stored = {"id": first(sent, "conversation") or response.get("conversation")}
    return Exchange(
        request=request,
        reply=reply,
        name=own_id(record),
        session=next(filter(None, map(session_of, (record, record.get(nested), sent))), "")
        or name_in(stored, "id")
        or name_in(stored["id"], "id"),
        pair=name_in(record, "request_id", "requestId", "custom_id")
        or ("" if is_response(record) else name_in(record, "id")),
        response_id=name_in(response, "id"),
        previous=name_in(sent, "previous_response_id") or name_in(response, "previous_response_id"),
        definitions=definitions,
        labels=labels_of(record),
    )


def _is_one_reply(items: list[Item]) -> bool:
    return items[0].role is Role.ASSISTANT and all(item.role is Role.TOOL for item in items[1:])


def _merged(request: list[Item], run: list[Item]) -> list[Item]:
    asked, told = ([item for item in items if item.role is not Role.SYSTEM] for items in (request, run))
    if told[: len(asked)] != asked:
        return request + run
    return [item for item in request if item.role is Role.SYSTEM and item not in run] + run


def _not_plain(record: Object) -> Object:
    """A plain list of messages has no field that is not read, and it is most of a log, so it is not searched."""
    rest = dict(record)
    key = next((key for key in ("messages", "traj") if record.get(key)), "")
    if key and has_only_plain_fields(record[key]):
        del rest[key]
    elif not key and isinstance(record.get("request"), dict):
        rest["request"] = _not_plain(record["request"])
    return rest


HISTORY = Format(matches=lambda record: bool(history_key(record)), read=read_exchange, evidence=_not_plain)
FORMAT = Format(matches=is_exchange, read=read_exchange, evidence=_not_plain)
