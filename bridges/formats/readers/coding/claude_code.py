"""Claude Code's session files, and the stream that it and the Agent SDK print."""

from bisect import bisect_right
from itertools import accumulate
from typing import Any

from turnkeel.bridges.formats.providers.blocks import Message, attachment
from turnkeel.bridges.formats.providers.fields import Object, at, fields_of, name_in
from turnkeel.bridges.formats.providers.messages import read_message
from turnkeel.bridges.formats.readers.common.format import Log
from turnkeel.runtime.turn.conversation import Conversation, Role

_MARKS = frozenset(("parentUuid", "isSidechain", "leafUuid", "parent_tool_use_id"))
_SPEAKERS = ("user", "assistant")
_HOSTS_OWN = ("isMeta", "isCompactSummary", "isVisibleInTranscriptOnly", "isSynthetic", "sourceToolUseID")
_OUTPUTS = ("<bash-stdout>", "<bash-stderr>", "<local-command-stdout>", "<local-command-stderr>", "<task-notification>")
"""Output is set apart whole, since it could close its own tag and go on as if the user were speaking."""


def _session(entry: Object) -> str:
    return name_in(entry, "sessionId", "session_id")


def _is_typed(entry: Object) -> bool:
    """Whether the person at the keyboard wrote this."""
    origin = name_in(entry.get("origin"), "kind")
    return not any(map(entry.get, _HOSTS_OWN)) and origin in ("", "human")


class ClaudeCodeLog(Log):
    HOST = "claude-code"

    def __init__(self) -> None:
        super().__init__()
        self._sessions: set[str] = set()
        self._entries: set[str] = set()
        self._kept: set[tuple[Any, ...]] = set()
        self._threads: dict[str, list[tuple[str, Message]]] = {"": []}
        """The messages of the main agent and of each subagent that has an id, with their times."""

    @staticmethod
    def matches(entry: Object) -> bool:
        kind = entry.get("type")
        if not isinstance(kind, str) or "role" in entry or "messages" in entry:
            return False
        if kind in _SPEAKERS and isinstance(entry.get("message"), dict):
            return "uuid" in entry or "sessionId" in entry or not _MARKS.isdisjoint(entry)
        opens_stream = kind == "system" and entry.get("subtype") == "init"
        return opens_stream or kind == "file-history-snapshot" or not _MARKS.isdisjoint(entry)

    def continues_with(self, entry: Object) -> bool:
        return self.matches(entry) or ("type" in entry and _session(entry) in self._sessions)

    def ends_before(self, entry: Object) -> bool:
        """A session that was resumed changes its id in mid-file, and its entries still chain."""
        chained = name_in(entry, "parentUuid", "logicalParentUuid") in self._entries
        is_new = _session(entry) not in ("", *self._sessions)
        return bool(self._threads[""]) and is_new and not chained and not entry.get("isSidechain")

    def add(self, entry: Object) -> None:
        self._entries.update(filter(None, [name_in(entry, "uuid")]))
        if session := _session(entry):
            self._sessions.add(session)
            self.id = session if not (self.id and entry.get("isSidechain")) else self.id
        self.directory = name_in(entry, "cwd") or self.directory
        progress, attached = fields_of(entry.get("data")), fields_of(entry.get("attachment"))
        if entry.get("type") in _SPEAKERS and not isinstance(entry.get("message"), str):
            self._add_message(entry)
        elif entry.get("type") == "progress" and fields_of(progress.get("message")).get("type") in _SPEAKERS:
            # The parent's file repeats what a subagent does, and may be read without the subagent's own.
            self._add_message({**entry, **progress["message"], "isSidechain": True, "agentId": progress.get("agentId")})
        elif attached.get("type") == "queued_command" and attached.get("prompt"):
            # What was typed while the agent worked.
            typed = _is_typed(attached) and attached.get("commandMode") in (None, "prompt")
            self._add_message(
                {**entry, "isMeta": not typed, "message": {"role": "user", "content": attached["prompt"]}}
            )

    def _add_message(self, entry: Object) -> None:
        source = fields_of(entry.get("message"))
        if entry.get("isApiErrorMessage") or source.get("model") == "<synthetic>":
            return
        self.delegated |= bool(entry.get("parent_tool_use_id") or entry.get("isSidechain"))
        for message in at({"message": {"role": entry["type"], **source}}, "message", read_message):
            message.id = name_in(source, "id")
            if message.role is Role.USER:
                message.results += (attachment(text) for text in message.texts if text.startswith(_OUTPUTS))
                message.texts = [text for text in message.texts if not text.startswith(_OUTPUTS)]
                message.role = Role.USER if _is_typed(entry) else Role.SYSTEM
            self._drop_repeats(message, name_in(entry, "uuid"))
            self.keep(message)
        thread = self._threads.setdefault(name_in(entry, "agentId") if self.delegated else "", [])
        thread += ((name_in(entry, "timestamp"), message) for message in self.messages)
        self.messages, self.delegated = [], False

    def _drop_repeats(self, message: Message, entry: str) -> None:
        """An entry may be written twice, and a reply that is still streaming is written again as it grows."""

        def is_new(*key: Any) -> bool:
            known = key in self._kept
            self._kept.add(key)
            return not (known and key[0])

        message.texts = [text for text in message.texts if is_new(message.id or entry, hash(text))]
        message.calls = [call for call in message.calls if is_new(call.ref and (message.id or entry), call.ref)]
        message.results = [item for item in message.results if is_new(entry, item.ref, hash(item.text))]

    def conversation(self) -> Conversation:
        """A subagent's messages stay together, where the main agent was when it began."""
        main = self._threads[""]
        times = list(accumulate((time for time, _ in main), max))
        placed = [((index, 1), message) for index, (_, message) in enumerate(main)]
        for name, thread in self._threads.items():
            if name and thread:
                position = bisect_right(times, thread[0][0]) if thread[0][0] else len(main)
                placed += (((position, 0), message) for _, message in thread)
        self.messages = [message for _, message in sorted(placed, key=lambda pair: pair[0])]
        return super().conversation()
