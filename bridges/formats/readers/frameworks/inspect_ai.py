"""Inspect's evaluation logs. Each sample is a conversation."""

from collections.abc import Iterator
from itertools import takewhile
from typing import Any

from turnkeel.bridges.formats.providers.blocks import Message, tool_call, tool_result
from turnkeel.bridges.formats.providers.bodies import reply_message
from turnkeel.bridges.formats.providers.fields import Object, as_object, at, each_at, fields_of, name_in
from turnkeel.bridges.formats.providers.messages import read_list
from turnkeel.bridges.formats.readers.common.format import Format, PartialConversation
from turnkeel.runtime.errors import InputError
from turnkeel.runtime.turn.conversation import Conversation, Role

_ATTACHMENT = "attachment://"


def _resolved(value: Any, attachments: Object) -> Any:
    """A long text is kept once, and named wherever it stood."""
    if isinstance(value, str):
        return attachments.get(value.removeprefix(_ATTACHMENT), value) if value.startswith(_ATTACHMENT) else value
    if isinstance(value, list):
        return [_resolved(member, attachments) for member in value]
    return {key: _resolved(member, attachments) for key, member in value.items()} if type(value) is dict else value


def _flattened(events: Any) -> Iterator[Object]:
    """Earlier versions keep a subagent's events inside the event of the tool that ran it."""
    for event in map(fields_of, events if isinstance(events, list) else ()):
        yield event
        yield from _flattened(event.get("events"))


def _solving(sample: Object) -> list[Object]:
    """The events before scoring, in which a grader may make calls of its own."""
    events = _flattened(sample.get("events") or fields_of(sample.get("transcript")).get("events"))
    return list(takewhile(lambda event: event.get("type") not in ("scorer", "scorers"), events))


def _add_missing(draft: PartialConversation, events: list[Object], attachments: Object) -> None:
    """The messages lack a subagent's calls, and those that were compacted away. Each goes where it was made."""
    places = {call.ref: index + 1 for index, message in enumerate(draft.messages) for call in message.calls}
    position = next(
        (index for index, each in enumerate(draft.messages) if each.role is Role.ASSISTANT), len(draft.messages)
    )
    missing: dict[int, list[Message]] = {}
    added: set[str] = set()
    for event in events:
        if event.get("event") == "model" and fields_of(event.get("output")).get("choices"):
            calls = reply_message(_resolved(event["output"], attachments)).calls
        else:
            calls = [tool_call(_resolved(event, attachments))] if event.get("event") == "tool" else []
        position = max([position, *(places.get(call.ref, 0) for call in calls)])
        if new := [call for call in calls if call.ref not in places and call.ref not in added]:
            added.update(call.ref for call in new)
            missing.setdefault(position, []).append(Message(Role.ASSISTANT, calls=new))
        if event.get("event") == "tool" and name_in(event, "id") in added:
            result = tool_result(_resolved({**event, "events": None}, attachments))
            missing.setdefault(position, []).append(Message(Role.TOOL, results=[result]))
    for index in sorted(missing, reverse=True):
        draft.messages[index:index] = missing[index]


def _read_sample(sample: Object) -> Conversation:
    draft, events, attachments = PartialConversation(), _solving(sample), fields_of(sample.get("attachments"))
    draft.id = f"sample-{name_in(sample, 'id')}/epoch-{name_in(sample, 'epoch')}"
    draft.labels = {
        name: score["value"]
        for name, score in fields_of(sample.get("scores")).items()
        if isinstance(fields_of(score).get("value"), (str, int))
    }
    draft.keep(*at(sample, "messages", lambda messages: read_list(_resolved(messages, attachments))))
    _add_missing(draft, events, attachments)
    tools = {name_in(tool, "name"): tool for event in events for tool in each_at(event, "tools", fields_of)}
    draft.definitions = _resolved(list(tools.values()), attachments)
    return draft.conversation()


def _samples(log: Object) -> Iterator[tuple[str, Object]]:
    if not log.get("samples"):
        raise InputError("", "this Inspect log holds no samples; run the evaluation without --no-log-samples")
    for index, sample in enumerate(each_at(log, "samples", as_object)):
        yield f".samples[{index}]", sample


def _evidence(sample: Object) -> Object:
    return {"messages": sample.get("messages")}


SAMPLE = Format(
    matches=lambda record: "epoch" in record and "target" in record and "messages" in record,
    read=_read_sample,
    evidence=_evidence,
)
LOG = Format(
    matches=lambda record: "task" in fields_of(record.get("eval")) and ("plan" in record or "samples" in record),
    read=_read_sample,
    parts=_samples,
    evidence=_evidence,
)
