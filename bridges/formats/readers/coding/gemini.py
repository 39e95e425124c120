"""Gemini CLI's chats, as one document or line by line. A reply holds its calls, and each call its result."""

import hashlib
import re
from collections.abc import Iterator
from pathlib import PurePosixPath, PureWindowsPath
from typing import Any

from attrs import evolve

from turnkeel.bridges.formats.providers.blocks import (
    Message,
    attachment,
    has_failed,
    read_content,
    result_text,
    tool_call,
)
from turnkeel.bridges.formats.providers.fields import Object, as_object, at, each_at, fields_of, first, name_in
from turnkeel.bridges.formats.readers.common.format import Log
from turnkeel.runtime.turn.conversation import Conversation, Item, Role

_EXIT = re.compile(r"^Exit Code: ([1-9]\d*)$", re.M)


def _result(record: Object, ref: str) -> Iterator[Item]:
    parts = record.get("result")
    responses = [
        fields_of(fields_of(fields_of(part).get("functionResponse")).get("response"))
        for part in (parts if isinstance(parts, list) else [parts])
    ]
    texts = [result_text(first(each, "output", "error") or each) for each in responses if each]
    text = "\n".join(texts) if texts else result_text(parts or record.get("resultDisplay"))
    failed = has_failed(record) or any(each.get("error") for each in responses)
    if record.get("name") == "run_shell_command":
        failed = failed or bool(_EXIT.search(text[-400:]))
    if text or failed or record.get("status") == "success":
        yield Item(role=Role.TOOL, text=text, ref=ref, tool=name_in(record, "name"), failed=failed)


def _content(source: Object, key: str, role: Role) -> Message:
    message = Message(role)
    at(source, key, lambda content: read_content(message, content))
    return message


def _reply(source: Object) -> Message:
    message = _content(source, "content" if "content" in source else "parts", Role.ASSISTANT)
    if calls := each_at(source, "toolCalls", tool_call):
        refs = {call.ref for call in calls}
        message.calls = calls + [call for call in message.calls if call.ref and call.ref not in refs]
        for call, record in zip(calls, source["toolCalls"], strict=True):
            message.results += _result(record, call.ref)
    return message


def _prompt(source: Object) -> Message:
    """Where the content has files or a command's output spliced in, what was typed is kept beside it."""
    sent = _content(source, "content", Role.USER)
    typed = _content(source, "displayContent", Role.USER)
    if not any(typed.texts):
        return sent
    typed.results = sent.results + [attachment(text) for text in sent.texts if text and text not in typed.texts]
    return typed


class GeminiLog(Log):
    HOST = "gemini"

    def __init__(self) -> None:
        super().__init__()
        self._project = ""
        self._by_id: dict[object, Message] = {}

    @staticmethod
    def matches(entry: Object) -> bool:
        listed = entry["messages"] if "sessionId" in entry and isinstance(entry.get("messages"), list) else []
        is_header = "sessionId" in entry and "projectHash" in entry
        return is_header or any(fields_of(each).get("type") == "gemini" for each in (entry, *listed))

    def continues_with(self, entry: Object) -> bool:
        return self.matches(entry) or (entry.get("type") == "user" and "content" in entry)

    def ends_before(self, entry: Object) -> bool:
        return bool(self._by_id) and ("messages" in entry or name_in(entry, "sessionId") not in ("", self.id))

    def add(self, entry: Object) -> None:
        """``$rewindTo`` is not followed: what was rewound has still been done."""
        header = fields_of(entry.get("$set")) or entry
        self.id = self.id or name_in(header, "sessionId")
        self._project = self._project or name_in(header, "projectHash")
        self.delegated |= header.get("kind") == "subagent"
        each_at(header, "messages", self._add_message)
        self._add_message(entry)

    def _add_message(self, source: Any) -> None:
        """A message is written again, under its id, whenever it gains a call or a result."""
        record = as_object(source)
        if (kind := record.get("type")) in ("user", "gemini", "model"):
            message = _prompt(record) if kind == "user" else _reply(record)
            self._by_id[name_in(record, "id") or len(self._by_id)] = message

    def _root(self) -> str:
        """The file gives only the SHA-256 of the project's folder, so it is sought above the paths that calls name."""
        values = (value for each in self._by_id.values() for call in each.calls for value in call.arguments.values())
        for value in values:
            if isinstance(value, str) and len(value) < 1000:
                path = PurePosixPath(value) if value.startswith("/") else PureWindowsPath(value)
                for folder in (path, *path.parents) if path.is_absolute() else ():
                    if hashlib.sha256(str(folder).encode(errors="replace")).hexdigest() == self._project:
                        return str(folder)
        return ""

    def conversation(self) -> Conversation:
        self.directory = self._root()
        answered: set[str] = set()
        for message in self._by_id.values():
            if message.role is Role.ASSISTANT:
                answered = {result.ref for result in message.results}
                self.keep(message)
            else:
                # Later versions also record the results as the user's next message.
                self.keep(evolve(message, results=[each for each in message.results if each.ref not in answered]))
        return super().conversation()
