"""Codex's rollout files, and the events that ``codex exec --json`` prints."""

import re
from typing import Any

from attrs import evolve

from turnkeel.bridges.formats.providers.blocks import Message, has_failed, is_call, is_result, kind_of
from turnkeel.bridges.formats.providers.fields import (
    Object,
    as_object,
    at,
    fields_of,
    first,
    make_call,
    name_in,
    unquoted,
)
from turnkeel.bridges.formats.providers.messages import read_message
from turnkeel.bridges.formats.readers.common.format import Log, is_failing_exit
from turnkeel.runtime.turn.conversation import Conversation, Item, Role

_ENTRIES = ("session_meta", "response_item", "event_msg", "turn_context", "compacted")
_HEADER = frozenset(("id", "timestamp", "instructions", "git", "cwd", "model"))
_SEARCHES = ("web_search", "tool_search")
_ECHOES = {"user_message": Role.USER, "agent_message": Role.ASSISTANT}
_EXIT = re.compile(r"^(?:Exit code:|Process exited with code) (\d{1,3})$", re.M)
_REFUSALS = (
    "apply_patch verification failed",
    "exec command rejected",
    "patch rejected",
    "aborted",
    "failed to",
    "failed in",
)
_OUTPUTS = ("<user_shell_command>", "<subagent_notification>")


def _with_outcome(result: Item) -> Item:
    """The exit code is in a JSON envelope, or in a heading above the output."""
    envelope = fields_of(unquoted(result.text))
    code = first(fields_of(envelope.get("metadata")) | envelope, "exit_code", "exitCode")
    if heading := _EXIT.search(result.text[:400].partition("Output:")[0]):
        code = int(heading[1])
    failed = is_failing_exit(code) or envelope.get("success") is False or result.text.startswith(_REFUSALS)
    output = envelope.get("output") if "metadata" in envelope else None
    return evolve(result, text=output if isinstance(output, str) else result.text, failed=result.failed or failed)


class RolloutLog(Log):
    """``response_item`` entries are what the model saw and said. ``event_msg`` entries repeat them for the screen."""

    HOST = "codex"

    def __init__(self) -> None:
        super().__init__()
        self._echoes: list[Message] = []
        self._ancestors: set[str] = set()

    @staticmethod
    def matches(entry: Object) -> bool:
        if entry.get("type") in _ENTRIES:
            return isinstance(entry.get("payload"), dict)
        # The first versions wrote this header, and then bare items.
        is_header = {"id", "timestamp", "instructions"} <= entry.keys() <= _HEADER
        return is_header or entry.get("record_type") == "state"

    def continues_with(self, entry: Object) -> bool:
        return self.matches(entry) or (isinstance(entry.get("type"), str) and "sessionId" not in entry)

    def ends_before(self, entry: Object) -> bool:
        """A fork repeats the header of the session that it came from."""
        named = name_in(entry.get("payload"), "id") if entry.get("type") == "session_meta" else ""
        return bool(self.messages) and named not in ("", self.id, *self._ancestors)

    def add(self, entry: Object) -> None:
        kind, payload = entry.get("type"), fields_of(entry.get("payload"))
        if kind in ("session_meta", "turn_context"):
            self.directory = name_in(payload, "cwd") or self.directory
        if kind == "session_meta" or "instructions" in entry:
            self._open(payload or entry)
        elif kind == "compacted":
            self.say(Role.SYSTEM, name_in(payload, "message"))
        elif kind == "event_msg" and (role := _ECHOES.get(name_in(payload, "type"))):
            self.say(role, name_in(payload, "message"))
            self._echoes += self.messages[-1:] if name_in(payload, "message") else ()
        elif kind == "response_item":
            at(entry, "payload", self._add_item)
        elif "payload" not in entry:
            self._add_item(entry)

    def _open(self, header: Object) -> None:
        self._ancestors.add(name_in(header, "forked_from_id"))
        if not self.id:
            self.id = name_in(header, "id")
            self.delegated |= "subagent" in fields_of(header.get("source")) or header.get("source") == "subagent"
            self.say(Role.SYSTEM, name_in(header.get("base_instructions"), "text") or name_in(header, "instructions"))

    def _add_item(self, source: Any) -> None:
        item = as_object(source)
        kind = kind_of(item)
        if kind.startswith(_SEARCHES) or not ("role" in item or is_call(kind) or is_result(kind)):
            return
        if kind == "custom_tool_call" and isinstance(unquoted(item.get("input")), dict):
            item = {**item, "arguments": item["input"]}
        for message in read_message(item):
            message.results = [_with_outcome(result) for result in message.results]
            if message.role is Role.USER and "".join(message.texts).lstrip().startswith(_OUTPUTS):
                self.show("\n".join(message.texts))
            else:
                self.keep(message)

    def evidence(self, entry: Object) -> Any:
        """Events tell of what ran inside a call too, and a compaction lists calls from before this file."""
        return None if entry.get("type") in ("event_msg", "compacted") else entry

    def conversation(self) -> Conversation:
        """Events stand in for messages only where a file has no items of that role."""
        echoes = set(map(id, self._echoes))
        spoken = {message.role for message in self.messages if id(message) not in echoes and any(message.texts)}
        self.messages = [each for each in self.messages if id(each) not in echoes or each.role not in spoken]
        return super().conversation()


class ExecLog(Log):
    HOST = "codex"

    def __init__(self) -> None:
        super().__init__()
        self._begun: set[str] = set()

    @staticmethod
    def matches(entry: Object) -> bool:
        kind = name_in(entry, "type")
        return kind == "thread.started" or (kind in ("item.started", "item.completed") and "item" in entry)

    def ends_before(self, entry: Object) -> bool:
        return bool(self.messages) and name_in(entry, "thread_id") not in ("", self.id)

    def add(self, entry: Object) -> None:
        self.id = self.id or name_in(entry, "thread_id")
        item, ended = fields_of(entry.get("item")), entry.get("type") == "item.completed"
        kind, ref = name_in(item, "type", "item_type"), name_in(item, "id")
        if kind in ("agent_message", "assistant_message") and ended:
            self.say(Role.ASSISTANT, name_in(item, "text"))
        if kind == "command_execution":
            call = make_call(ref, "shell_command", {"command": item.get("command")})
        elif kind == "file_change":
            call = make_call(ref, "apply_patch", {"changes": item.get("changes")})
        elif kind == "mcp_tool_call":
            call = make_call(
                ref, f"mcp__{name_in(item, 'server')}__{name_in(item, 'tool')}", item.get("arguments") or {}
            )
        else:
            return
        if ref not in self._begun:
            self._begun.add(ref)
            self.say(Role.ASSISTANT, None, [call])
        if ended:
            self._begun.discard(ref)
            failed = has_failed(item) or item.get("status") == "declined" or is_failing_exit(item.get("exit_code"))
            self.answer(ref, first(item, "aggregated_output", "result", "error"), failed=failed)
