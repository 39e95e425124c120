"""AutoGen's AgentChat messages and model contexts, and what ``save_state()`` makes of a team."""

from typing import Any

from turnkeel.bridges.formats.providers.blocks import tool_call, tool_result
from turnkeel.bridges.formats.providers.fields import Object, as_object, as_text, each_at, fields_of, name_in
from turnkeel.bridges.formats.readers.common.format import Format, Log
from turnkeel.runtime.turn.conversation import Conversation, Role

_CALLS = ("ToolCallRequestEvent", "ToolCallMessage", "AssistantMessage")
_RESULTS = ("ToolCallExecutionEvent", "ToolCallResultMessage", "FunctionExecutionResultMessage")
_SPOKEN = ("TextMessage", "MultiModalMessage", "StructuredMessage", "HandoffMessage", "StopMessage", "UserMessage")
_PEOPLE = ("user", "user_proxy", "userproxy", "userproxyagent", "human")


class MessageLog(Log):
    """A ``ToolCallSummaryMessage`` only repeats results, and is not read as the agent's words."""

    @staticmethod
    def matches(entry: Object) -> bool:
        if "content" not in entry or "role" in entry:
            return False
        kind = entry.get("type")
        named = "source" in entry and ("models_usage" in entry or kind in _SPOKEN or kind in _CALLS)
        return named or kind in _RESULTS

    def continues_with(self, entry: Object) -> bool:
        return self.matches(entry) or entry.get("type") == "SystemMessage"

    def add(self, entry: Object) -> None:
        content = entry.get("content")
        opening = fields_of(content[0]) if isinstance(content, list) and content else {}
        kind = name_in(entry, "type").partition("[")[0] or "TextMessage"
        if "call_id" in opening:
            for result in each_at(entry, "content", lambda each: tool_result(as_object(each))):
                self.answer(result.ref, result.text, failed=result.failed, tool=result.tool)
        elif "arguments" in opening:
            self.say(Role.ASSISTANT, entry.get("thought"), each_at(entry, "content", tool_call))
        elif kind in ("SystemMessage", "AssistantMessage", *_SPOKEN):
            texts = (
                [part for part in content if isinstance(part, str)] if isinstance(content, list) else as_text(content)
            )
            self.say(_role(kind, name_in(entry, "source")), texts)


def _role(kind: str, source: str) -> Role:
    """An agent's context has what other agents said as user messages."""
    if source.lower() in _PEOPLE and kind != "AssistantMessage":
        return Role.USER
    return Role.SYSTEM if kind in ("SystemMessage", "UserMessage") else Role.ASSISTANT


def _lists(state: Any, key: str) -> list[list[Any]]:
    """Each list under ``key``, at any depth, since a team may be an agent of another."""
    fields = fields_of(state)
    found = [fields[key]] if isinstance(fields.get(key), list) and fields[key] else []
    return found + [each for value in fields.values() for each in _lists(value, key)]


def _read_state(record: Object) -> Conversation:
    """The team's thread, and then the calls that only an agent's own context holds."""
    log = MessageLog()
    log.id = name_in(record, "team_id")
    threads, contexts = _lists(record, "message_thread"), _lists(record, "messages")
    for entry in (entry for thread in threads or contexts[:1] for entry in thread):
        log.add(as_object(entry))
    known = {call.ref for message in log.messages for call in message.calls}
    for entry in (as_object(entry) for context in contexts for entry in context):
        parts = entry["content"] if isinstance(entry.get("content"), list) else []
        if {name_in(part, "call_id", "id") for part in parts} - known - {""}:
            log.add(entry)
    return log.conversation()


TEAM_STATE = Format(matches=lambda record: isinstance(record.get("agent_states"), dict), read=_read_state)
