"""The two kinds of format: one whose records stand alone, and a log whose entries mean something only together."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from typing import Any, ClassVar, Generic, TypeVar

from attrs import evolve, frozen

from turnkeel.bridges.formats.providers.blocks import Message, attachment, read_content, result_text
from turnkeel.bridges.formats.providers.fields import Object
from turnkeel.bridges.formats.providers.messages import items_of
from turnkeel.bridges.formats.providers.tools import read_hints, read_tools
from turnkeel.runtime.turn.conversation import Call, Conversation, Item, Role

R_co = TypeVar("R_co", covariant=True)


@frozen
class Format(Generic[R_co]):
    matches: Callable[[Object], bool]
    read: Callable[[Object], R_co]
    parts: Callable[[Object], Iterable[tuple[str, Object]]] = lambda record: [("", record)]
    """What to give ``read``, each with the path to it. One part that is broken does not cost the others."""
    evidence: Callable[[Object], Any] = lambda part: part
    """Where in a part to look for calls that were not read. It leaves out only what is known to be no call."""


class PartialConversation:
    """A conversation in the making."""

    def __init__(self, host: str = "") -> None:
        self.host = host
        self.id = ""
        self.directory = ""
        self.delegated = False
        """The prompts are another agent's. They explain calls, and are not the user's own."""
        self.definitions: list[Any] = []
        self.labels: Object = {}
        self.messages: list[Message] = []

    def keep(self, *messages: Message) -> None:
        for message in messages:
            if self.directory:
                message.calls = [evolve(call, directory=self.directory) for call in message.calls]
            if self.delegated and message.role is Role.USER:
                message.role, message.delegated = Role.SYSTEM, True
            if any(message.texts) or message.calls or message.hosted or message.results:
                self.messages.append(message)

    def say(self, role: Role, content: Any, calls: Iterable[Call] = (), response: str = "") -> None:
        """Assistant messages in a row that name the same ``response`` are one turn."""
        message = Message(role, id=response)
        read_content(message, content)
        message.calls += calls
        self.keep(message)

    def answer(self, ref: str, content: Any, *, failed: bool = False, tool: str = "") -> None:
        result = Item(role=Role.TOOL, text=result_text(content), ref=ref, tool=tool, failed=failed)
        self.keep(Message(Role.TOOL, results=[result]))

    def show(self, content: Any) -> None:
        """Data that the model was shown, which answers no call."""
        if text := result_text(content):
            self.keep(Message(Role.TOOL, results=[attachment(text)]))

    def conversation(self) -> Conversation:
        return Conversation(
            id=self.id,
            items=tuple(items_of(self.messages)),
            hints=read_hints(self.definitions),
            tools=read_tools(self.definitions),
            host=self.host,
            labels=self.labels,
        )


class Log(PartialConversation, ABC):
    """One session, read entry by entry. It is also given the entries that no format knows, and may ignore them."""

    HOST: ClassVar[str] = ""

    def __init__(self) -> None:
        super().__init__(self.HOST)

    @staticmethod
    @abstractmethod
    def matches(entry: Object) -> bool:
        """Whether this entry is plainly of this format."""

    @abstractmethod
    def add(self, entry: Object) -> None: ...

    def continues_with(self, entry: Object) -> bool:
        """Whether this entry is of this format, given that those before it were."""
        return self.matches(entry)

    def ends_before(self, entry: Object) -> bool:
        """Whether this entry opens another session, as when files were joined."""
        return False

    def evidence(self, entry: Object) -> Any:
        """As for a ``Format``."""
        return entry


def is_failing_exit(code: Any) -> bool:
    """Hosts write a negative code, or none, for a command that is still running."""
    return type(code) is int and code > 0
