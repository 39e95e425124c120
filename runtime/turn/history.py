"""What a session has seen of its conversation, so that resent history is not counted again."""

import hashlib
from bisect import bisect_left
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from attrs import Factory, define, evolve, field
from msgspec import structs

from turnkeel.actors.bounded import keep
from turnkeel.actors.commands import Footprint
from turnkeel.actors.digest import digest, fingerprint
from turnkeel.actors.messages import (
    AgentSaid,
    Arguments,
    Declared,
    Gap,
    Input,
    Instructed,
    Noted,
    Proposed,
    Returned,
    Situated,
    Status,
    Tool,
    UserSaid,
)
from turnkeel.runtime.turn.conversation import Item, Role


def mark_of(item: Item) -> str:
    """The role's initial and a digest of the content."""
    return item.role[0] + digest(item.text, item.ref, [(call.tool, call.arguments) for call in item.calls])


UNSENT = "unsent"
"""The key of a note that the last reply never reached the host. Whatever stands in its place is a new message."""
_MARK = 8
"""Bytes kept of each mark."""
_RECENT = 2_048
"""Open calls, answered calls, prompts and tools that are remembered. The oldest are forgotten."""
_DESCRIPTION = 1_000


def _short(mark: str) -> bytes:
    """The role's initial, and enough of a hash of the rest."""
    return mark[:1].encode()[:1] + hashlib.blake2s(mark.encode(), digest_size=_MARK - 1).digest()


def _next_place(positions: Mapping[bytes, list[int]], mark: str, position: int) -> int:
    """The position after the first such mark from ``position`` on, or 0."""
    places = positions.get(_short(mark), [])
    found = bisect_left(places, position)
    return places[found] + 1 if found < len(places) else 0


def _shortened(tool: Tool) -> Tool:
    return evolve(tool, description=tool.description[:_DESCRIPTION])


@define
class History:
    """Derived from a session's records alone, so it comes back with the journal."""

    turn: int = 0
    """Assistant messages so far. A call that no assistant message announced counts as one."""
    footprint: Footprint = Factory(Footprint)
    secrets: dict[str, None] = Factory(dict)
    """The signatures of the secrets that were hidden."""
    context: Arguments = Factory(dict)
    _tools: dict[str, Tool] = Factory(dict)
    _in_turn: bool = False
    _calls: int = 0
    _marks: bytearray = Factory(bytearray)
    _open: dict[str, tuple[str, str]] = Factory(dict)
    _answered: dict[str, None] = Factory(dict)
    _prompts: dict[str, None] = Factory(dict)
    _last_said: str = ""
    _positions: dict[bytes, list[int]] = field(init=False, factory=dict, eq=False)
    _indexed: int = field(init=False, default=0, eq=False)

    def news(self, message: Any) -> Any:
        """``message`` without what the session knows already, or None if nothing is left."""
        kind = type(message)
        if kind is Returned and message.status is Status.NOT_RUN:
            # A caller that gives up says that its call did not run, without knowing whether it was ever allowed.
            return message if message.call in self._open else None
        if kind is Situated:
            return None if fingerprint(message.context) == fingerprint(self.context) else message
        if kind is Declared:
            cut = (t if len(t.description) <= _DESCRIPTION else _shortened(t) for t in message.tools)
            new = tuple(tool for tool in cut if self._tools.get(tool.name) != tool)
            return structs.replace(message, tools=new) if new else None
        return message

    def open_world(self, tool: str) -> bool | None:
        return self._tools[tool].open_world if tool in self._tools else None

    def note(self, message: Input, *, stopped: bool) -> None:
        """Take in a message that the cores have just been given."""
        for signature in message.secrets:
            keep(self.secrets, signature, None, _RECENT)
        if isinstance(message, Proposed):
            self.turn += not self._in_turn
            self._calls += 1
            if not stopped:
                keep(self._open, message.call, (message.ref, message.tool), _RECENT)
                if message.effects is not None:
                    self.footprint.note(message)
            elif message.ref:
                keep(self._answered, message.ref, None, _RECENT)
        elif isinstance(message, AgentSaid):
            self.turn += 1
            self._in_turn = message.calls > 0
            self._place(message.mark)
        elif isinstance(message, Returned):
            self.footprint.note(message)
            ref, _ = self._open.pop(message.call, ("", ""))
            if ref and not message.mark:
                keep(self._answered, ref, None, _RECENT)
            self._place(message.mark)
        elif isinstance(message, UserSaid):
            self._in_turn, self._last_said = False, message.mark
            self._place(message.mark)
        elif isinstance(message, Instructed):
            self._in_turn = False
            keep(self._prompts, message.mark, None, _RECENT)
        elif isinstance(message, Declared):
            for tool in message.tools:
                keep(self._tools, tool.name, tool, _RECENT)
        elif isinstance(message, Situated):
            self.context = message.context
        elif (
            isinstance(message, Noted)
            and message.key == UNSENT
            and self._marks[-_MARK:][:1] == Role.ASSISTANT[0].encode()
        ):
            del self._marks[-_MARK:]
            self._positions, self._indexed = {}, 0
        elif isinstance(message, Gap) and message.dropped:
            self._last_said = ""

    def _place(self, mark: str) -> None:
        if mark:
            self._marks += _short(mark)

    def _index(self) -> dict[bytes, list[int]]:
        """Where each mark stands. Only a session whose history is resent pays for it."""
        for start in range(self._indexed, len(self._marks), _MARK):
            self._positions.setdefault(bytes(self._marks[start : start + _MARK]), []).append(start // _MARK)
        self._indexed = len(self._marks)
        return self._positions

    def unseen(self, items: Sequence[Item], sealed: Callable[[str], str]) -> Sequence[Item]:
        """The items after the last one that lines up, in order, with what was seen.

        A trimmed or repeated history lines up whole, so it cannot revive a statement that was spent. An assistant
        message lines up by position too, since clients rewrite replies before they send them back. System messages
        come and go anywhere, so they line up with nothing. An item that held a secret is known by its mark ``sealed``.
        """
        position = first_new = 0
        positions, known = self._index(), len(self._marks) // _MARK
        in_step = True
        for index, item in enumerate(items):
            if position == known:
                break
            if item.role is Role.SYSTEM:
                continue
            mark = mark_of(item)
            found = _next_place(positions, mark, position) or _next_place(positions, sealed(mark), position)
            if found:
                position, first_new, in_step = found, index + 1, True
            elif in_step and item.role is Role.ASSISTANT and chr(self._marks[position * _MARK]) == item.role[0]:
                position, first_new = position + 1, index + 1
            elif item.role is Role.USER:
                in_step = False
        return [item for item in items[first_new:] if not self._is_known_prompt(item, sealed)]

    def _is_known_prompt(self, item: Item, sealed: Callable[[str], str]) -> bool:
        return item.role is Role.SYSTEM and ((mark := mark_of(item)) in self._prompts or sealed(mark) in self._prompts)

    def is_behind(self, items: Sequence[Item], sealed: Callable[[str], str]) -> bool:
        """Whether the user's last message in ``items`` is not the last that was noted.

        An old "no" that is said again can pass for resent history, and must still end the statement before it.
        """
        last = next((item for item in reversed(items) if item.role is Role.USER), None)
        return last is not None and self._last_said not in ("", mark := mark_of(last), sealed(mark))

    def inputs(
        self, items: Sequence[Item], at: float, hints: Mapping[str, bool], marker: Callable[[Item], str] = mark_of
    ) -> Iterator[Input]:
        """The inputs that tell of ``items``, as things past. Each must be noted before the next is taken."""
        for item in items:
            mark = marker(item)
            if item.role is Role.SYSTEM:
                yield Instructed(at=at, text=item.text, mark=mark, delegated=item.delegated)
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
