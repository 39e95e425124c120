"""The UI messages of Vercel's AI SDK. One message holds every step of a turn, and each call holds its result."""

from typing import Any

from turnkeel.bridges.formats.providers.blocks import Message, kind_of, read_block, read_content, result_text
from turnkeel.bridges.formats.providers.fields import (
    Object,
    as_object,
    at,
    each_at,
    fields_of,
    first,
    make_call,
    name_in,
    word_in,
)
from turnkeel.runtime.turn.conversation import Item, Role

_ENDED = {"result": False, "output-available": False, "output-error": True, "output-denied": True}
"""The states of a call that has a result, and whether that is a failure."""


def _is_tool_part(part: Any) -> bool:
    return isinstance(part, dict) and ("toolInvocation" in part or ("toolCallId" in part and "state" in part))


def _parts_key(source: Object) -> str:
    for key in ("parts", "content", "toolInvocations"):
        if isinstance(parts := source.get(key), list) and any(map(_is_tool_part, parts)):
            return key
    return ""


def _add_call(step: Message, part: Object) -> None:
    fields = at(part, "toolInvocation", as_object) if "toolInvocation" in part else part
    tool = name_in(fields, "toolName") or name_in(part, "type").removeprefix("tool-")
    arguments = first(fields, "input", "args", "rawInput")
    state = word_in(fields, "state")
    call = make_call(name_in(fields, "toolCallId"), tool, {} if arguments is None and state in _ENDED else arguments)
    step.calls.append(call)
    if state in _ENDED:
        text = result_text(first(fields, "output", "result", "errorText"))
        step.results.append(Item(role=Role.TOOL, text=text, ref=call.ref, tool=call.tool, failed=_ENDED[state]))


def read_ui_message(source: Object) -> list[Message]:
    """One message for each step, or none if this is no UI message with calls.

    What is said after a result is a step of its own, even where none is marked.
    """
    # Mastra keeps the message one level down.
    source = fields_of(source.get("content")) or source
    if not (key := _parts_key(source)):
        return []
    steps = [Message(Role.ASSISTANT)]

    def take(part: Any) -> None:
        kind = kind_of(part)
        if kind == "step_start" or (kind == "text" and steps[-1].results):
            steps.append(Message(Role.ASSISTANT))
        if _is_tool_part(part):
            _add_call(steps[-1], part)
        else:
            read_block(steps[-1], part)

    each_at(source, key, take)
    if key == "toolInvocations":
        steps.append(Message(Role.ASSISTANT))
        at(source, "content", lambda content: read_content(steps[-1], content))
    return [step for step in steps if any(step.texts) or step.calls or step.results]
