"""The Agent Trajectory Interchange Format."""

from typing import Any

from attrs import evolve, frozen

from turnkeel.bridges.formats.providers.blocks import Message, has_failed, read_content, result_text, tool_call
from turnkeel.bridges.formats.providers.fields import Object, as_object, at, each_at, name_in, scalars, word_in
from turnkeel.bridges.formats.providers.messages import items_of
from turnkeel.bridges.formats.providers.tools import read_hints, read_tools
from turnkeel.bridges.formats.readers.common.format import Format
from turnkeel.runtime.errors import InputError
from turnkeel.runtime.turn.conversation import Conversation, Item, Role, delegated

_SOURCES = {"system": Role.SYSTEM, "user": Role.USER, "agent": Role.ASSISTANT, "assistant": Role.ASSISTANT}


@frozen
class Trajectory:
    conversation: Conversation
    fresh: tuple[Item, ...]
    """The items that are not copies of an earlier trajectory's."""
    continued: bool
    """Another trajectory takes up where this one ends."""
    names: tuple[str, str]


def is_trajectory(source: Object) -> bool:
    steps = source.get("steps")
    if word_in(source, "schema_version").startswith("atif"):
        return True
    return isinstance(steps, list) and any(
        isinstance(step, dict) and {"source", "step_id"} <= step.keys() for step in steps
    )


def _subagent(reference: Any, embedded: list[Trajectory]) -> list[Item]:
    """Takes the trajectory out of ``embedded``. One that lies in another file is read with that file."""
    for position, key in enumerate(("trajectory_id", "session_id")):
        if name := name_in(reference, key):
            for index, child in enumerate(embedded):
                if child.names[position] == name:
                    return delegated(embedded.pop(index).fresh)
            break
    return []


def _observation(source: Any, message: Message, embedded: list[Trajectory]) -> list[Item]:
    if source is None:
        return []
    if isinstance(source, dict) and "results" in source:
        results = each_at(source, "results", as_object)
    else:
        results = [{"content": source}] if source else []
    named = {name_in(result, "source_call_id") for result in results}
    unanswered = [call for call in message.calls if not call.ref or call.ref not in named]
    items: list[Item] = []
    for result in results:
        for child in each_at(result, "subagent_trajectory_ref", lambda reference: _subagent(reference, embedded)):
            items += child
        ref = name_in(result, "source_call_id")
        call = next((call for call in message.calls if call.ref == ref), None) if ref else None
        if not ref and unanswered:
            call = unanswered.pop(0)
        text = result_text(result.get("content"))
        extra = result.get("extra")
        failed = has_failed(result) or (isinstance(extra, dict) and has_failed(extra))
        if call:
            items.append(Item(role=Role.TOOL, text=text, ref=call.ref, tool=call.tool, failed=failed))
        elif ref or text:
            # With no ref at all, this would be taken for the answer to some earlier call.
            items.append(Item(role=Role.TOOL, text=text, ref=ref or "observation", failed=failed))
    return items


def _step(source: Any, embedded: list[Trajectory]) -> tuple[list[Item], bool]:
    step = as_object(source)
    role = _SOURCES.get(word_in(step, "source"))
    if role is None:
        raise InputError(".source", f"{name_in(step, 'source')[:40]!r} is not a source; use system, user or agent")
    message = Message(role)
    at(step, "message", lambda content: read_content(message, content))
    message.calls += each_at(step, "tool_calls", tool_call)
    if (message.calls or message.hosted) and role is not Role.ASSISTANT:
        raise InputError(".source", f"a {role} step cannot call tools; give it the source agent")
    observed = at(step, "observation", lambda observation: _observation(observation, message, embedded))
    return items_of([message]) + observed, step.get("is_copied_context") is True


def read_trajectory(source: Any) -> Trajectory:
    """Embedded subagents' steps stand where they were called, or at the end if no step refers to them."""
    record = as_object(source)
    if record.get("steps") is None:
        raise InputError("", 'this ATIF trajectory has no "steps"; export it again')
    embedded = each_at(record, "subagent_trajectories", read_trajectory)
    hints = {tool: hint for child in embedded for tool, hint in child.conversation.hints.items()}
    agent = record.get("agent")
    definitions = agent.get("tool_definitions") if isinstance(agent, dict) else None
    hints |= read_hints(definitions)
    steps = each_at(record, "steps", lambda step: _step(step, embedded))
    steps += [(delegated(child.fresh), False) for child in embedded]
    conversation = Conversation(
        id=name_in(record, "session_id", "trajectory_id", "id"),
        items=tuple(item for items, _ in steps for item in items),
        hints=hints,
        tools=(*(tool for child in embedded for tool in child.conversation.tools), *read_tools(definitions)),
        labels=scalars(record),
    )
    return Trajectory(
        conversation,
        fresh=tuple(item for items, copied in steps if not copied for item in items),
        continued=bool(record.get("continued_trajectory_ref")),
        names=(name_in(record, "trajectory_id"), name_in(record, "session_id")),
    )


def continue_with(earlier: Trajectory, later: Trajectory) -> Trajectory:
    before = earlier.conversation
    whole = evolve(before, items=before.items + later.fresh, hints=before.hints | later.conversation.hints)
    return evolve(earlier, conversation=whole, fresh=earlier.fresh + later.fresh, continued=later.continued)


FORMAT = Format(matches=is_trajectory, read=read_trajectory)
