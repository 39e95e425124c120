"""A pydantic-ai history, in which a tool's extra content, enqueued text and summaries are user prompt parts too."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import filterfalse
from typing import Any

from pydantic_ai import ModelMessage, ModelRequest, RunContext, ToolReturnPart, UserPromptPart

from turnkeel.bridges.agents.adapters.pydantic_ai.interruptions import is_news, is_stand_in
from turnkeel.bridges.formats.providers.blocks import attachment
from turnkeel.bridges.formats.providers.objects import read_messages
from turnkeel.runtime.turn.conversation import Item, Role


def prompts_in(history: Sequence[ModelMessage]) -> list[Any]:
    """The content of each prompt that opened a run."""
    requests = [history[index] for index in _openings(history) if not _has_results(history[index])]
    return [part.content for request in requests for part in request.parts if isinstance(part, UserPromptPart)]


def read_history(ctx: RunContext[Any], given: Sequence[Any]) -> Iterator[Item]:
    """The run's messages. The user's are its own prompt, and the ``given`` ones, which it began with."""
    openings, instructions = _openings(ctx.messages), None
    for index, message in enumerate(ctx.messages):
        if not isinstance(message, ModelRequest):
            yield from read_messages([message])
            continue
        if message.instructions not in (None, instructions):
            instructions = message.instructions
            yield Item(role=Role.SYSTEM, text=instructions or "")
        own = _users_parts(ctx, message, given) if index in openings else []
        for part in filterfalse(is_news, message.parts):
            # The model never sees a result's metadata, which may be any object at all.
            seen = replace(part, metadata=None) if isinstance(part, ToolReturnPart) else part
            for item in read_messages([ModelRequest([seen])]):
                recast = item.role is Role.USER and not any(part is each for each in own)
                yield attachment(item.text) if recast else item


def _openings(history: Sequence[ModelMessage]) -> set[int]:
    runs = [message.run_id for message in history]
    return {index for index, run in enumerate(runs) if run is None or not index or run != runs[index - 1]}


def _has_results(message: ModelMessage) -> bool:
    """Of a tool, which may have added content of its own in the user's role."""
    return any(isinstance(part, ToolReturnPart) and not is_stand_in(part) for part in message.parts)


def _users_parts(ctx: RunContext[Any], request: ModelRequest, given: Sequence[Any]) -> list[UserPromptPart]:
    prompts = [part for part in request.parts if isinstance(part, UserPromptPart)]
    # A prompt that comes with the answers to a pause follows the tools' results.
    if request.run_id in (ctx.run_id, None) and (latest := [part for part in prompts if part.content == ctx.prompt]):
        return latest[-1:]
    return [] if _has_results(request) else [part for part in prompts if part.content in given]
