"""Replies as the three APIs write them. None of this is shared with the proxy, so the two check each other."""

import itertools
import json
from typing import NamedTuple

_ids = itertools.count(1)
THOUGHT = "The bill must be paid."
CONTAINER = {"id": "container_1", "expires_at": "2030-01-01T00:00:00Z"}


class Call(NamedTuple):
    tool: str
    arguments: dict | str
    ref: str = ""

    @property
    def text(self):
        return self.arguments if isinstance(self.arguments, str) else json.dumps(self.arguments)


class Say(NamedTuple):
    """``indexes`` is how a stream numbers its calls: plain, repeated, missing or interleaved.

    With a ``signature``, the model thinks first, and signs that in its API's way.
    """

    text: str = ""
    calls: tuple = ()
    indexes: str = "plain"
    signature: str = ""
    id: str = "msg_1"

    def named(self):
        return self._replace(calls=[Call(c[0], c[1], (c[2:] and c[2]) or f"call_{next(_ids)}") for c in self.calls])


def sse(event, named=False):
    return (f"event: {event['type']}\n" if named else "").encode() + b"data: %s\n\n" % json.dumps(event).encode()


def _halves(text):
    return [text[: len(text) // 2], text[len(text) // 2 :]]


def _ordered(per_call, indexes):
    """Each call's events one after another, or else taking turns."""
    if indexes != "interleaved":
        return [event for events in per_call for event in events]
    return [event for step in itertools.zip_longest(*per_call) for event in step if event]


def _index(key, place, first, indexes):
    return {} if indexes == "missing" else {key: first if indexes == "repeated" else first + place}


def _signed(say, place):
    return {"extra_content": {"google": {"thought_signature": say.signature}}} if say.signature and not place else {}


def chat_body(say):
    message = {"role": "assistant", "content": say.text or None}
    if say.signature:
        message["reasoning_content"] = THOUGHT
    if say.calls:
        message["tool_calls"] = [
            {"id": call.ref, "type": "function", "function": {"name": call.tool, "arguments": call.text}}
            | _signed(say, place)
            for place, call in enumerate(say.calls)
        ]
    choice = {"index": 0, "message": message, "finish_reason": "tool_calls" if say.calls else "stop"}
    usage = {"prompt_tokens": 7, "completion_tokens": 3, "total_tokens": 10}
    head = {"id": "chatcmpl-1", "object": "chat.completion", "created": 1, "model": "m"}
    return json.dumps({**head, "choices": [choice], "usage": usage, "x_new": [1.50]}, indent=1).encode()


def chat_chunk(delta, finish=None, index=0, **more):
    choices = [{"index": index, "delta": delta, "finish_reason": finish}]
    head = {"id": "chatcmpl-1", "object": "chat.completion.chunk", "created": 1, "model": "m"}
    return sse({**head, "choices": choices, **more})


def chat_frames(say):
    per_call = []
    for place, call in enumerate(say.calls):
        index = _index("index", place, 0, say.indexes)
        first = {**index, "id": call.ref, "type": "function", "function": {"name": call.tool, "arguments": ""}}
        per_call.append(
            [first | _signed(say, place), *({**index, "function": {"arguments": half}} for half in _halves(call.text))]
        )
    return [
        chat_chunk({"role": "assistant", "content": ""}),
        *(chat_chunk({"reasoning_content": half}) for half in _halves(THOUGHT) if say.signature),
        *(chat_chunk({"content": half}) for half in _halves(say.text) if half),
        *(chat_chunk({"tool_calls": [piece]}) for piece in _ordered(per_call, say.indexes)),
        chat_chunk({}, "tool_calls" if say.calls else "stop"),
        chat_chunk({}, choices=[], usage={"prompt_tokens": 7, "completion_tokens": 3, "total_tokens": 10}),
        b"data: [DONE]\n\n",
    ]


def _message(say, content, stop):
    head = {"id": say.id, "type": "message", "role": "assistant", "model": "m", "stop_sequence": None}
    return {**head, "content": content, "stop_reason": stop, "usage": {"input_tokens": 7, "output_tokens": 3}}


def _contained(say):
    return {"container": CONTAINER} if say.signature else {}


def messages_body(say, stop=None):
    content = [{"type": "thinking", "thinking": THOUGHT, "signature": say.signature}] if say.signature else []
    content += [{"type": "text", "text": say.text}] if say.text else []
    content += [{"type": "tool_use", "id": c.ref, "name": c.tool, "input": f"<{n}>"} for n, c in enumerate(say.calls)]
    message = _message(say, content, stop or ("tool_use" if say.calls else "end_turn"))
    text = json.dumps({**message, **_contained(say), "x_new": 1}, indent=1)
    for place, call in enumerate(say.calls):
        text = text.replace(f'"<{place}>"', call.text if _is_json(call.text) else json.dumps(call.text))
    return text.encode()


def _is_json(text):
    try:
        json.loads(text)
    except ValueError:
        return False
    return True


def _block(index, start, deltas):
    return [
        {"type": "content_block_start", **index, "content_block": start},
        *({"type": "content_block_delta", **index, "delta": delta} for delta in deltas),
        {"type": "content_block_stop", **index},
    ]


def messages_frames(say, stop=None):
    events = [{"type": "message_start", "message": _message(say, [], None)}, {"type": "ping"}]
    first = int(bool(say.signature))
    if say.signature:
        deltas = [{"type": "thinking_delta", "thinking": half} for half in _halves(THOUGHT)]
        deltas.append({"type": "signature_delta", "signature": say.signature})
        events += _block({"index": 0}, {"type": "thinking", "thinking": "", "signature": ""}, deltas)
    if say.text:
        deltas = [{"type": "text_delta", "text": half} for half in _halves(say.text)]
        events += _block({"index": first}, {"type": "text", "text": ""}, deltas)
    per_call = [
        _block(
            _index("index", place, first + bool(say.text), say.indexes),
            {"type": "tool_use", "id": call.ref, "name": call.tool, "input": {}},
            [{"type": "input_json_delta", "partial_json": half} for half in _halves(call.text)],
        )
        for place, call in enumerate(say.calls)
    ]
    delta = {"stop_reason": stop or ("tool_use" if say.calls else "end_turn"), "stop_sequence": None}
    delta |= _contained(say)
    events += _ordered(per_call, say.indexes)
    events += [{"type": "message_delta", "delta": delta, "usage": {"output_tokens": 3}}, {"type": "message_stop"}]
    return [sse(event, named=True) for event in events]


def response_of(say, items=()):
    output = []
    if say.signature:
        output.append(
            {"id": f"rs_{next(_ids)}", "type": "reasoning", "summary": [], "encrypted_content": say.signature}
        )
    if say.text:
        content = [{"type": "output_text", "text": say.text, "annotations": []}]
        message = {"type": "message", "role": "assistant", "status": "completed", "content": content}
        output.append({"id": f"msg_{next(_ids)}", **message})
    for call in say.calls:
        named = {"call_id": call.ref, "name": call.tool, "arguments": call.text, "status": "completed"}
        output.append({"id": f"fc_{next(_ids)}", "type": "function_call", **named})
    head = {"id": f"resp_{next(_ids)}", "object": "response", "created_at": 1, "model": "m", "status": "completed"}
    return {**head, "output": [*output, *items], "parallel_tool_calls": True, "tool_choice": "auto", "tools": []}


def responses_frames(response, indexes="plain", final=None):
    """``final`` is a different response for the last event."""
    events, per_call = (
        [{"type": "response.created", "response": {**response, "status": "in_progress", "output": []}}],
        [],
    )
    for place, item in enumerate(response["output"]):
        if item["type"] == "message":
            at, part = {"output_index": place, "item_id": item["id"], "content_index": 0}, item["content"][0]
            events += [
                {"type": "response.output_item.added", "output_index": place, "item": {**item, "content": []}},
                {"type": "response.content_part.added", **at, "part": {**part, "text": ""}},
                *({"type": "response.output_text.delta", **at, "delta": half} for half in _halves(part["text"])),
                {"type": "response.content_part.done", **at, "part": part},
                {"type": "response.output_item.done", "output_index": place, "item": item},
            ]
            continue
        if item["type"] == "reasoning":
            stages = ("added", "done")
            events += [{"type": f"response.output_item.{at}", "output_index": place, "item": item} for at in stages]
            continue
        at = _index("output_index", len(per_call), place - len(per_call), indexes)
        begun, middle = item, []
        if item["type"] == "function_call":
            begun, kind = {**item, "arguments": "", "status": "in_progress"}, "response.function_call_arguments"
            middle = [{"type": f"{kind}.delta", "delta": half} for half in _halves(item["arguments"])]
            middle.append({"type": f"{kind}.done", "arguments": item["arguments"]})
        per_call.append(
            [
                {"type": "response.output_item.added", **at, "item": begun},
                *({**event, **at, "item_id": item["id"]} for event in middle),
                {"type": "response.output_item.done", **at, "item": item},
            ]
        )
    events += [*_ordered(per_call, indexes), {"type": "response.completed", "response": final or response}]
    return [sse({**event, "sequence_number": number}, named=True) for number, event in enumerate(events)]
