"""A run that begins while a call is held: with a new prompt, which pydantic-ai would refuse, or after its answer."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeAlias

from pydantic_ai import (
    DeferredToolResults,
    ModelMessage,
    ModelResponse,
    RetryPromptPart,
    SystemPromptPart,
    ToolCallPart,
    ToolReturn,
    ToolReturnPart,
)

from turnkeel.bridges.agents.adapters.interrupted import NOTICE, CallStanding
from turnkeel.runtime.live.flows import Flow

Ask: TypeAlias = Callable[[ModelResponse, ToolCallPart], Flow[CallStanding | None]]
_OURS = "turnkeel_waits_for"
"""In the metadata of a result of ours: the request, if it was still open."""


def results_for_paused(history: Sequence[ModelMessage], ask: Ask) -> Flow[DeferredToolResults | None]:
    """A result for each call that ``history`` ends on. None if there is none, or if the host paused one itself."""
    answered: set[str] = set()
    for message in reversed(history):
        if isinstance(message, ModelResponse):
            break
        answered |= {part.tool_call_id for part in message.parts if isinstance(part, (ToolReturnPart, RetryPromptPart))}
    else:
        return None
    results = DeferredToolResults()
    for call in (call for call in message.tool_calls if call.tool_call_id not in answered):
        if (standing := (yield from ask(message, call))) is None or not standing.request:
            return None
        metadata = {_OURS: standing.request if standing.is_waiting else ""}
        results.calls[call.tool_call_id] = ToolReturn(standing.text, metadata=metadata)
    return results if results.calls else None


def news(history: Sequence[ModelMessage], ask: Ask) -> Flow[list[SystemPromptPart]]:
    """What has become of the calls that the model last heard to be waiting."""
    parts = []
    for response, call in _thought_waiting(history):
        if (standing := (yield from ask(response, call))) is not None and standing.is_news:
            parts.append(SystemPromptPart(standing.text))
    return parts


def is_stand_in(part: object) -> bool:
    return isinstance(part, ToolReturnPart) and isinstance(part.metadata, dict) and _OURS in part.metadata


def is_news(part: object) -> bool:
    return isinstance(part, SystemPromptPart) and part.content.startswith(NOTICE)


def _thought_waiting(history: Sequence[ModelMessage]) -> Iterator[tuple[ModelResponse, ToolCallPart]]:
    waiting: dict[str, tuple[ModelResponse, ToolCallPart]] = {}
    response = ModelResponse([])
    for message in history:
        if isinstance(message, ModelResponse):
            response = message
            continue
        for part in message.parts:
            if isinstance(part, ToolReturnPart) and is_stand_in(part) and (request := part.metadata[_OURS]):
                calls = (call for call in response.tool_calls if call.tool_call_id == part.tool_call_id)
                waiting.update((request, (response, call)) for call in calls)
            elif isinstance(part, SystemPromptPart) and is_news(part):
                waiting = {id: call for id, call in waiting.items() if id not in part.content}
    return iter(waiting.values())
