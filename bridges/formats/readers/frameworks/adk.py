"""The events of a Google ADK session, and the cases of its evaluation sets."""

from typing import Any

from turnkeel.bridges.formats.providers.blocks import tool_call, tool_result
from turnkeel.bridges.formats.providers.fields import Object, as_object, at, each_at, fields_of, first, name_in
from turnkeel.bridges.formats.readers.common.format import Format, Log, PartialConversation
from turnkeel.runtime.turn.conversation import Conversation, Role


def _add_event(draft: PartialConversation, source: Any) -> None:
    """Results come in the user's role, and so does what other agents said. Only the author tells them apart."""
    event = as_object(source)
    content = fields_of(event.get("content"))
    if event.get("author") == "user":
        role = Role.USER
    else:
        role = Role.SYSTEM if content.get("role") == "user" else Role.ASSISTANT
    parts = each_at(content, "parts", fields_of)
    answers = all(first(part, "function_response", "functionResponse") for part in parts)
    if not event.get("partial"):
        at(event, "content", lambda _: draft.say(Role.TOOL if answers else role, parts))


class AdkLog(Log):
    @staticmethod
    def matches(entry: Object) -> bool:
        marked = not entry.keys().isdisjoint(("invocation_id", "invocationId", "actions"))
        authored = isinstance(entry.get("author"), str) and "messages" not in entry
        return authored and (marked or "parts" in fields_of(entry.get("content")))

    def add(self, entry: Object) -> None:
        _add_event(self, entry)

    def evidence(self, entry: Object) -> Any:
        return None if entry.get("partial") else {"content": entry.get("content")}


def _add_invocation(draft: PartialConversation, source: Any) -> None:
    invocation = as_object(source)
    between = fields_of(first(invocation, "intermediate_data", "intermediateData"))
    draft.say(Role.USER, fields_of(first(invocation, "user_content", "userContent")).get("parts"))
    for key in ("invocation_events", "invocationEvents"):
        each_at(between, key, lambda event: _add_event(draft, event))
    for key in ("tool_uses", "toolUses"):
        draft.say(Role.ASSISTANT, None, each_at(between, key, tool_call))
    for key in ("tool_responses", "toolResponses"):
        for result in each_at(between, key, lambda response: tool_result(as_object(response))):
            draft.answer(result.ref, result.text, failed=result.failed, tool=result.tool)
    draft.say(Role.ASSISTANT, fields_of(first(invocation, "final_response", "finalResponse")).get("parts"))


def _read_case(record: Object) -> Conversation:
    draft = PartialConversation()
    draft.id = name_in(record, "eval_id", "evalId")
    each_at(record, "conversation", lambda invocation: _add_invocation(draft, invocation))
    return draft.conversation()


EVAL_CASE = Format(
    matches=lambda record: bool(name_in(record, "eval_id", "evalId")) and isinstance(record.get("conversation"), list),
    read=_read_case,
)
