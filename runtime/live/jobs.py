"""What a caller can ask of a session."""

from collections.abc import Callable, Mapping, Sequence
from enum import IntEnum
from typing import Any

from attrs import define, frozen

from turnkeel.runtime.journal.sessions import SessionKey
from turnkeel.runtime.turn.conversation import Item
from turnkeel.runtime.turn.loop import Step


class Need(IntEnum):
    """What a message needs from the store. A call's need is worked out from the call."""

    NOTHING = 0
    FRESH = 1
    """What other processes wrote must be read first, if the store is there."""
    PROMPT = 2
    """Also, its record is written before the answer if the store is there. With a spool, it is kept or it fails."""
    DURABLE = 3
    """The message counts only if it is written, on top of all that other processes wrote."""


@frozen
class Resent:
    """A conversation as a client sent it. Unless it is all ``new``, the part seen before is left out."""

    at: float
    items: Sequence[Item]
    hints: Mapping[str, bool]
    new: bool


@frozen
class Replied:
    """An assistant message, whose calls are proposed after it."""

    at: float
    item: Item


@frozen
class Lookup:
    """Asks for the session's records, stored or not, that hold any of ``fragments``."""

    at: float
    fragments: tuple[str, ...]


@define(eq=False)
class Job:
    key: SessionKey
    message: Any
    """An input, a query, ``Resent``, ``Replied``, ``Lookup``, or None to bring the session up to date and no more."""
    need: Need = Need.NOTHING
    done: Callable[[Any], None] | None = None
    """Is given the answer, or the exception. It may run on any thread, and must not block or raise."""
    awaited: bool = False
    abandoned: bool = False
    dropped: int = 0
    """How many of the session's messages were dropped just before this one."""
    begun: Step | None = None
    """The call's step, where it was judged at once and then turned out to need the store."""

    def answer(self, result: Any) -> None:
        """Only the first answer counts."""
        done, self.done = self.done, None
        if done is not None:
            done(result)
