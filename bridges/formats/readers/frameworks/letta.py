"""The messages that Letta's API lists, which may come newest first."""

from turnkeel.bridges.formats.providers.blocks import has_failed, tool_call
from turnkeel.bridges.formats.providers.fields import Object, as_object, at, each_at, name_in
from turnkeel.bridges.formats.readers.common.format import Log
from turnkeel.runtime.turn.conversation import Conversation, Role

_ROLES = {"system_message": Role.SYSTEM, "user_message": Role.USER, "assistant_message": Role.ASSISTANT}
_CALLS = ("tool_call_message", "approval_request_message")
_OTHERS = ("tool_return_message", "reasoning_message", "hidden_reasoning_message", "approval_response_message")


class LettaLog(Log):
    def __init__(self) -> None:
        super().__init__()
        self._order: list[int] = []
        self._refs: set[str] = set()

    @staticmethod
    def matches(entry: Object) -> bool:
        return name_in(entry, "message_type") in (*_ROLES, *_CALLS, *_OTHERS) and "role" not in entry

    def add(self, entry: Object) -> None:
        kind = name_in(entry, "message_type")
        if kind in _ROLES:
            self.say(_ROLES[kind], entry.get("content", entry.get("message")))
        elif kind in _CALLS:
            calls = each_at(entry, "tool_calls", tool_call) or [at(entry, "tool_call", tool_call)]
            self.say(Role.ASSISTANT, None, [call for call in calls if call.ref not in self._refs])
            self._refs.update(call.ref for call in calls if call.ref)
        elif kind == "tool_return_message":
            for result in each_at(entry, "tool_returns", as_object) or [entry]:
                self.answer(name_in(result, "tool_call_id"), result.get("tool_return"), failed=has_failed(result))
        position = entry.get("seq_id")
        self._order += [position if type(position) is int else 0] * (len(self.messages) - len(self._order))

    def conversation(self) -> Conversation:
        ordered = sorted(zip(self._order, self.messages, strict=False), key=lambda pair: pair[0])
        self.messages = [message for _, message in ordered]
        return super().conversation()
