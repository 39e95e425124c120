"""Labels that name no field or argument. The flow check guesses at a slip in one, and may guess wrongly."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import TypeVar

from turnkeel.actors.clarify.flow.labels import divide, is_near
from turnkeel.actors.clarify.tools import table_name
from turnkeel.actors.messages import Arguments, Declared, Proposed, Returned, Status, Tool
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
        self._described: set[str] = set()
        self._arguments: defaultdict[str, set[str]] = defaultdict(set)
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
            names, where = self._unseen.pop((table, key), []), "a field of no result"
            if key == "targets":
                where = "an argument of no call"
                # Where no schema says, one that is not passed beside others that are may just be optional.
                is_sure = table in self._described or len(names) == len(getattr(self._settings.tools[table], key))
                names = [it for it in names if is_sure or any(is_near(it, each) for each in self._arguments[table])]
            for name in names:
                yield f"{name!r} in `{key}` of [tools.{table}] is {where} that was seen; check its spelling"

    def _declared(self, tools: Iterable[Tool]) -> None:
        for tool in tools:
            # Not for a glob's table, whose other tools may have the argument.
            if tool.parameters and (names := self._unseen.get((tool.name, "targets"))):
                self._described.add(tool.name)
                names[:] = [name for name in names if name not in tool.parameters]
                if not names:
                    del self._unseen[tool.name, "targets"]

    def _call(self, tool: str, arguments: Arguments) -> None:
        if (table := table_name(self._settings, tool) or "", "targets") in self._unseen:
            self._arguments[table].update(islice(arguments, _PATIENCE))
            self._try(table, "targets", lambda name: any(key for key, _ in divide(arguments, (name,))[1]))

    def _result(self, tool: str, text: str) -> None:
        table = table_name(self._settings, tool) or ""
        keys = [key for key in ("untrusted", "private") if (table, key) in self._unseen]
        if keys and len(text) > len("null"):
            letters = squeezed(text)
            for key in keys:
                self._try(table, key, lambda name: squeezed(name.rpartition(".")[2]) in letters)

    def _try(self, table: str, key: str, is_there: Callable[[str], bool]) -> None:
        """A label of which no name fits guards nothing, which cannot wait."""
        if names := self._unseen.get(label := (table, key)):
            names[:] = [name for name in names if not is_there(name)]
            fits_nothing = len(names) == len(getattr(self._settings.tools[table], key))
            self._tries[label] += _PATIENCE if fits_nothing else 1
            if not names:
                del self._unseen[label], self._tries[label]
