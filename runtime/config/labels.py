"""Labels that name no field or argument. A misspelt one would otherwise leave the real field trusted, in silence."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from turnkeel.actors.clarify.tools import table_name
from turnkeel.actors.messages import Declared, Proposed, Returned, Status, Tool
from turnkeel.actors.settings import Settings
from turnkeel.actors.text.encodings import squeezed
from turnkeel.runtime.turn.conversation import Conversation, Role

T = TypeVar("T")

_MAX_TOOLS = 2_000
_PATIENCE = 50
"""Calls or results of a tool, after which a live keel says what none of them had."""


class LabelWatch:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._unseen = {
            (name, key): list(label)
            for name, table in settings.tools.items()
            for key in ("untrusted", "private", "targets")
            if isinstance(label := getattr(table, key), tuple) and label
        }
        self._tries: Counter[tuple[str, str]] = Counter()
        self._settled: set[str] = set()
        """The tools that have no label left to look for."""

    def concerns(self, message: object) -> bool:
        """A quick test, since every live message passes here."""
        if not self._unseen or (tool := getattr(message, "tool", "")) in self._settled:
            return False
        waiting = {table for table, _ in list(self._unseen)}
        if tool and len(self._settled) < _MAX_TOOLS and table_name(self._settings, tool) not in waiting:
            self._settled.add(tool)
        return True

    def hear(self, message: object) -> list[str]:
        """The warnings that are due after a live message."""
        if type(message) is Proposed:
            self._call(message.tool, message.arguments)
        elif type(message) is Returned and message.status is Status.OK:
            self._result(message.tool, message.text)
        elif type(message) is Declared:
            self._declared(message.tools)
        return list(self.warnings(_PATIENCE))

    def read(self, conversation: T) -> T:
        """Take in a recorded conversation on its way past. Anything else passes unread."""
        if self._unseen and isinstance(conversation, Conversation):
            self._read(conversation)
        return conversation

    def _read(self, conversation: Conversation) -> None:
        self._declared(conversation.tools)
        tools: dict[str, str] = {}
        for item in conversation.items:
            for call in item.calls:
                tools[call.ref] = call.tool
                self._call(call.tool, call.arguments)
            if item.role is Role.TOOL and not item.failed:
                self._result(item.tool or tools.get(item.ref, ""), item.text)

    def warnings(self, tries: int = 1) -> Iterator[str]:
        """Of the labels that so many calls or results have lacked. Each is given once."""
        for table, key in [label for label, count in self._tries.items() if count >= tries]:
            del self._tries[table, key]
            where = "an argument of no call" if key == "targets" else "a field of no result"
            for name in self._unseen.pop((table, key), ()):
                yield f"{name!r} in `{key}` of [tools.{table}] is {where} that was seen; check its spelling"

    def _declared(self, tools: Iterable[Tool]) -> None:
        for tool in tools:
            if tool.parameters is not None:
                # A glob's other tools may have the argument.
                self._call(tool.name, tool.parameters, _PATIENCE if tool.name in self._settings.tools else 1)

    def _call(self, tool: str, arguments: Iterable[str], tries: int = 1) -> None:
        self._try(tool, "targets", set(arguments).__contains__, tries)

    def _result(self, tool: str, text: str) -> None:
        for key in ("untrusted", "private") if len(text) > len("null") else ():
            self._try(tool, key, lambda name: squeezed(name.rpartition(".")[2]) in squeezed(text), 1)

    def _try(self, tool: str, key: str, is_there: Callable[[str], bool], tries: int) -> None:
        if names := self._unseen.get(label := (table_name(self._settings, tool) or "", key)):
            names[:] = [name for name in names if not is_there(name)]
            self._tries[label] += tries
            if not names:
                del self._unseen[label], self._tries[label]
