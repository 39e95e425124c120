"""GitHub Copilot CLI's ``events.jsonl``."""

import re
from typing import Any

from turnkeel.bridges.formats.providers.blocks import tool_call
from turnkeel.bridges.formats.providers.fields import Object, as_object, at, each_at, fields_of, first, name_in
from turnkeel.bridges.formats.readers.common.format import Log
from turnkeel.runtime.turn.conversation import Call, Role

_EVENTS = ("session.start", "session.resume", "user.message", "assistant.message", "tool.execution_start")
_EXIT = re.compile(r"exit code [1-9]\d*>\s*\Z")


def _call(source: Any) -> Call:
    request = as_object(source)
    arguments = request.get("arguments")
    # A patch is given as free text.
    is_text = isinstance(arguments, str) and (request.get("type") == "custom" or arguments.startswith("*** Begin"))
    return tool_call({**request, "arguments": {"input": arguments}} if is_text else request)


class CopilotLog(Log):
    HOST = "copilot"

    def __init__(self) -> None:
        super().__init__()
        self._requested: set[str] = set()
        self._users_own: set[str] = set()
        self._last_prompt = ("", "")

    @staticmethod
    def matches(entry: Object) -> bool:
        return entry.get("type") in _EVENTS and isinstance(entry.get("data"), dict)

    def continues_with(self, entry: Object) -> bool:
        return "." in name_in(entry, "type") and "data" in entry

    def ends_before(self, entry: Object) -> bool:
        return entry.get("type") == "session.start" and bool(self.messages)

    def add(self, entry: Object) -> None:
        at(entry, "data", lambda data: self._add(name_in(entry, "type"), fields_of(data), "agentId" in entry))

    def _add(self, kind: str, data: Object, of_subagent: bool) -> None:
        ref = name_in(data, "toolCallId")
        if kind in ("session.start", "session.resume", "session.context_changed"):
            self.id = self.id or name_in(data, "sessionId")
            self.directory = name_in(data.get("context", data), "cwd") or self.directory
        elif kind == "user.message":
            injected = of_subagent or name_in(data, "source") not in ("", "user") or data.get("isAutopilotContinuation")
            self._prompt(kind, Role.SYSTEM if injected else Role.USER, name_in(data, "content"))
        elif kind == "hook.start" and data.get("hookType") == "userPromptSubmitted":
            self._prompt(kind, Role.SYSTEM if of_subagent else Role.USER, name_in(data.get("input"), "prompt"))
        elif kind in ("system.message", "session.compaction_complete"):
            self.say(Role.SYSTEM, name_in(data, "content", "summaryContent"))
        elif kind == "assistant.message":
            calls = each_at(data, "toolRequests", _call)
            self._requested.update(call.ref for call in calls)
            self._last_prompt = ("", "")
            self.say(Role.ASSISTANT, data.get("content"), calls)
        elif kind == "tool.user_requested":
            self._users_own.add(ref)
        elif kind == "tool.execution_start" and ref not in self._requested and ref not in self._users_own:
            self.say(Role.ASSISTANT, None, [_call(data)])
        elif kind == "tool.execution_complete":
            self._complete(ref, data)

    def _prompt(self, kind: str, role: Role, text: str) -> None:
        """A prompt is in its own event, in that of a hook, or in both. Its own knows best who wrote it."""
        earlier, said = self._last_prompt
        if text and said == text and earlier != kind:
            if kind == "user.message" and role is Role.SYSTEM:
                next(each for each in reversed(self.messages) if each.texts == [text]).role = role
            self._last_prompt = ("", "")
        else:
            self._last_prompt = (kind, text)
            self.say(role, text)

    def _complete(self, ref: str, data: Object) -> None:
        outcome = first(data, "result", "error")
        text = name_in(outcome, "content", "message") or outcome
        if ref in self._users_own or data.get("isUserRequested"):
            self.show(text)
        else:
            exited = isinstance(text, str) and _EXIT.search(text[-80:]) is not None
            self.answer(ref, text, failed=data.get("success") is False or exited)

    def evidence(self, entry: Object) -> Any:
        """Hooks and permission requests repeat a call in their own terms."""
        repeats = name_in(entry, "type").startswith(("hook.", "permission.", "session."))
        return None if repeats or name_in(entry.get("data"), "toolCallId") in self._users_own else entry
