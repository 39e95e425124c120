"""A streamed response that was logged event by event, put back together as the body that it amounts to."""

from typing import Any

from turnkeel.bridges.wire.fields import Object, as_object, as_text, at, each, each_at, name_in

_ANTHROPIC = frozenset(
    (
        "message_start",
        "content_block_start",
        "content_block_delta",
        "content_block_stop",
        "message_delta",
        "message_stop",
        "ping",
    )
)
_FINAL = ("response.completed", "response.incomplete", "response.failed")


def _is_chunk(event: Object) -> bool:
    choices = event.get("choices")
    if not isinstance(choices, list):
        return False
    if not choices:
        return event.get("object") in ("chat.completion.chunk", "")
    return isinstance(choices[0], dict) and "delta" in choices[0] and not choices[0].get("message")


def is_event(source: Any) -> bool:
    kind = name_in(source, "type")
    return kind in _ANTHROPIC or kind.startswith("response.") or (isinstance(source, dict) and _is_chunk(source))


def begins_another(events: list[Object], event: Object) -> bool:
    if event.get("type") in ("message_start", "response.created"):
        return any(earlier.get("type") != "ping" for earlier in events)
    earlier, later = name_in(events[-1], "id"), name_in(event, "id")
    return _is_chunk(event) and bool(earlier and later) and earlier != later


def _optional(value: Any) -> Object:
    return {} if value is None else as_object(value)


class _Chat:
    def __init__(self) -> None:
        self._texts: dict[str, list[str]] = {}
        self._calls: list[Object] = []
        self._slots: dict[tuple[str, str], Object] = {}

    def _call(self, choice: str, source: Any) -> None:
        part = as_object(source)
        function = at(part, "function", _optional)
        slot, ref, name = (choice, name_in(part, "index")), name_in(part, "id"), name_in(function, "name")
        call = self._slots.get(slot)
        # Some servers give every call the same index, or none, so a new id or a second name also starts a call.
        if call is None or (ref != call["id"] if ref and call["id"] else name and call["name"] and call["arguments"]):
            call = next((known for known in self._calls if ref and not name and known["id"] == ref), None)
        if call is None:
            call = {"id": ref, "name": "", "arguments": ""}
            self._calls.append(call)
        self._slots[slot] = call
        call["name"] = call["name"] or name
        call["arguments"] += as_text(function.get("arguments"))

    def _choice(self, source: Any) -> None:
        choice = as_object(source)
        index, delta = name_in(choice, "index"), at(choice, "delta", _optional)
        self._texts.setdefault(index, []).append(as_text(delta.get("content")) + as_text(delta.get("refusal")))
        each_at(delta, "tool_calls", lambda part: self._call(index, part))
        if delta.get("function_call"):
            self._call(index, {"function": delta["function_call"]})

    def message(self, events: list[Object]) -> Object:
        each(events, lambda event: each_at(event, "choices", self._choice))
        texts = ["".join(pieces) for pieces in self._texts.values()]
        return {"role": "assistant", "content": texts, "tool_calls": self._calls}


def _anthropic(events: list[Object]) -> Object:
    blocks: dict[str, Object] = {}
    pieces: dict[tuple[str, str], list[str]] = {}

    def take(event: Object) -> None:
        index = name_in(event, "index")
        if event.get("type") == "content_block_start":
            blocks[index] = at(event, "content_block", as_object).copy()
        elif event.get("type") == "content_block_delta":
            delta = at(event, "delta", as_object)
            for key, field in (("text", "text"), ("partial_json", "input")):
                if delta.get(key):
                    pieces.setdefault((index, field), []).append(as_text(delta[key]))

    each(events, take)
    for (index, field), texts in pieces.items():
        blocks.setdefault(index, {"type": "text" if field == "text" else "tool_use"})[field] = "".join(texts)
    return {"role": "assistant", "content": list(blocks.values())}


def _responses(events: list[Object]) -> Object:
    body: Object = {}
    items: dict[str, Any] = {}
    for event in events:
        body = at(event, "response", _optional) or body
        if event.get("type") in _FINAL and body.get("output"):
            return body
        index = name_in(event, "output_index")
        item = items.get(index)
        if event.get("type") in ("response.output_item.added", "response.output_item.done"):
            items[index] = at(event, "item", as_object).copy()
        elif item is not None and event.get("type") == "response.function_call_arguments.delta":
            item["arguments"] = as_text(item.get("arguments")) + as_text(event.get("delta"))
        elif item is not None and event.get("type") == "response.output_text.delta":
            item["content"] = name_in(item, "content") + as_text(event.get("delta"))
    return {**body, "object": "response", "output": list(items.values())}


def whole_response(sources: list[Any]) -> Object:
    events = each(sources, as_object)
    if _is_chunk(events[0]):
        return {"id": events[-1].get("id"), "choices": [{"message": _Chat().message(events)}]}
    return _anthropic(events) if name_in(events[0], "type") in _ANTHROPIC else _responses(events)
