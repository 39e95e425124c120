"""What a session has seen of its conversation, so that resent history is not counted again."""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Mapping, Sequence

from turnkeel.actors.commands import Footprint
from turnkeel.actors.digest import digest
from turnkeel.actors.messages import (
    AgentSaid,
    Declared,
    Gap,
    Input,
    Instructed,
    Proposed,
    Returned,
    Status,
    Tool,
    UserSaid,
)
from turnkeel.runtime.turn.transcript import Item, Role


def mark_of(item: Item) -> str:
    """The role's initial and a digest of the content."""
    return item.role[0] + digest(item.text, item.ref, [(call.tool, call.arguments) for call in item.calls])


def bare_mark(item: Item) -> str:
    """A mark without the digest, for a conversation that is neither journaled nor sent again."""
    return item.role[0]


class History:
    """Derived from a session's inputs alone, so it comes back with the journal."""

    __slots__ = (
        "_answered",
        "_calls",
        "_in_turn",
        "_last_said",
        "_marks",
        "_open",
        "_positions",
        "_prompts",
        "footprint",
        "tools",
        "turn",
    )

    def __init__(self) -> None:
        self.turn = 0
        """Assistant messages so far. A call that no assistant message announced counts as one."""
        self.tools: dict[str, Tool] = {}
        self.footprint = Footprint()
        self._in_turn = False
        self._calls = 0
        self._marks: list[str] = []
        self._positions: dict[str, list[int]] = {}
        self._open: dict[str, tuple[str, str]] = {}
        self._answered: set[str] = set()
        self._prompts: set[str] = set()
        self._last_said = ""

    def note(self, message: Input, *, stopped: bool) -> None:
        """Take in a message that the cores have just been given."""
        if isinstance(message, Proposed):
            self.turn += not self._in_turn
            self._calls += 1
            if not stopped:
                self._open[message.call] = (message.ref, message.tool)
                if message.effects is not None:
                    self.footprint.note(message)
            elif message.ref:
                self._answered.add(message.ref)
        elif isinstance(message, AgentSaid):
            self.turn += 1
            self._in_turn = message.calls > 0
            self._place(message.mark)
        elif isinstance(message, Returned):
            self.footprint.note(message)
            ref, _ = self._open.pop(message.call, ("", ""))
            if ref and not message.mark:
                self._answered.add(ref)
            self._place(message.mark)
        elif isinstance(message, UserSaid):
            self._in_turn, self._last_said = False, message.mark
            self._place(message.mark)
        elif isinstance(message, Instructed):
            self._in_turn = False
            self._prompts.add(message.mark)
        elif isinstance(message, Declared):
            self.tools.update((tool.name, tool) for tool in message.tools)
        elif isinstance(message, Gap) and message.dropped:
            self._last_said = ""

    def _place(self, mark: str) -> None:
        if mark:
            self._positions.setdefault(mark, []).append(len(self._marks))
            self._marks.append(mark)

    def is_open(self, call: str) -> bool:
        """Whether ``call`` was allowed and has no result yet."""
        return call in self._open

    def unseen(self, items: Sequence[Item]) -> Sequence[Item]:
        """The items after the last one that lines up, in order, with what was seen.

        A trimmed or repeated history lines up whole, so it cannot revive a statement that was spent. An assistant
        message lines up by position too, since clients rewrite replies before they send them back. System messages
        come and go anywhere, so they line up with nothing.
        """
        position = first_new = 0
        in_step = True
        for index, item in enumerate(items):
            if position == len(self._marks):
                break
            if item.role is Role.SYSTEM:
                continue
            places = self._positions.get(mark_of(item), [])
            found = bisect_left(places, position)
            if found < len(places):
                position, first_new, in_step = places[found] + 1, index + 1, True
            elif in_step and item.role is Role.ASSISTANT and self._marks[position][0] == item.role[0]:
                position, first_new = position + 1, index + 1
            elif item.role is Role.USER:
                in_step = False
        return [
            item for item in items[first_new:] if item.role is not Role.SYSTEM or mark_of(item) not in self._prompts
        ]

    def is_behind(self, items: Sequence[Item]) -> bool:
        """Whether the user's last message in ``items`` is not the last that was noted.

        An old "no" that is said again can pass for resent history, and must still end the statement before it.
        """
        last = next((item for item in reversed(items) if item.role is Role.USER), None)
        return last is not None and self._last_said not in ("", mark_of(last))

    def inputs(
        self, items: Sequence[Item], at: float, hints: Mapping[str, bool], marker: Callable[[Item], str] = mark_of
    ) -> Iterator[Input]:
        """The inputs that tell of ``items``, as things past. Each must be noted before the next is taken."""
        for item in items:
            mark = marker(item)
            if item.role is Role.SYSTEM:
                yield Instructed(at=at, text=item.text, mark=mark)
            elif item.role is Role.USER:
                yield UserSaid(at=at, text=item.text, mark=mark)
            elif item.role is Role.ASSISTANT:
                yield AgentSaid(at=at, text=item.text, calls=len(item.calls), mark=mark)
                for call in item.calls:
                    yield Proposed(
                        at=at,
                        call=f"c{self._calls + 1}",
                        tool=call.tool,
                        arguments=call.arguments,
                        malformed=call.malformed,
                        ref=call.ref,
                        directory=call.directory,
                        hint=hints.get(call.tool),
                        past=True,
                    )
            else:
                token = self._call_of(item)
                if token or item.ref not in self._answered:
                    tool = self._open[token][1] if token else item.tool
                    status = Status.ERROR if item.failed else Status.OK
                    yield Returned(at=at, call=token, tool=tool, status=status, text=item.text, mark=mark)

    def _call_of(self, result: Item) -> str:
        """The oldest open call that fits. Ids go missing and are reused, so the tool's name breaks ties."""
        fits = [token for token, (ref, _) in self._open.items() if not (ref and result.ref) or ref == result.ref]
        if len(fits) > 1:
            fits = [token for token in fits if self._open[token][1] == result.tool] or fits
        return fits[0] if fits else ""
