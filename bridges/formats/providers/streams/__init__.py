"""A streamed reply, put back together as the body that it amounts to, with every field that it carried.

The proxy gives an assembly each event as it comes, and the readers give it a logged stream at once.
"""

from typing import Any

from turnkeel.bridges.formats.providers.events import UnreadableBody
from turnkeel.bridges.formats.providers.fields import Object, as_object, each, name_in
from turnkeel.bridges.formats.providers.streams.anthropic import EVENTS, MessageAssembly
from turnkeel.bridges.formats.providers.streams.chat import ChatAssembly
from turnkeel.bridges.formats.providers.streams.responses import ResponseAssembly
from turnkeel.runtime.errors import InputError


def _is_chunk(event: Object) -> bool:
    choices = event.get("choices")
    if not isinstance(choices, list):
        return False
    if not choices:
        return event.get("object") in ("chat.completion.chunk", "")
    return isinstance(choices[0], dict) and "delta" in choices[0] and not choices[0].get("message")


def is_event(source: Any) -> bool:
    kind = name_in(source, "type")
    return kind in EVENTS or kind.startswith("response.") or (isinstance(source, dict) and _is_chunk(source))


def begins_another(events: list[Object], event: Object) -> bool:
    """Whether ``event``, logged after ``events``, belongs to the next reply."""
    if event.get("type") in ("message_start", "response.created"):
        return any(earlier.get("type") != "ping" for earlier in events)
    earlier, later = name_in(events[-1], "id"), name_in(event, "id")
    return _is_chunk(event) and bool(earlier and later) and earlier != later


def _assembly_for(event: Object) -> ChatAssembly | MessageAssembly | ResponseAssembly:
    if _is_chunk(event):
        return ChatAssembly()
    return MessageAssembly() if name_in(event, "type") in EVENTS else ResponseAssembly()


def whole_response(sources: list[Any]) -> Object:
    """The body of a logged stream. A call that the log breaks off in keeps the arguments that it had so far.

    Raises:
        InputError: if the events can be put together in more than one way.
    """
    events = each(sources, as_object)
    assembly = _assembly_for(events[0])
    try:
        for event in events:
            assembly.add(event)
        return assembly.body()
    except UnreadableBody as error:
        raise InputError("", f"this stream cannot be read: {error}; log each event as it was sent") from None
