"""The bounded way in to the actors, from any thread."""

import threading
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from enum import IntEnum
from typing import Any

from attrs import define, frozen

from turnkeel.runtime.journal.sessions import SessionKey
from turnkeel.runtime.turn.conversation import Item

MAX_OUTSTANDING = 20_000
"""Observed messages that are taken in and not yet handled. Past this they are dropped and counted."""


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
    """Is given the answer, or the exception. It runs on the actors' thread, and must not block or raise."""
    awaited: bool = False
    abandoned: bool = False
    dropped: int = 0
    """How many of the session's messages were dropped just before this one."""


class Inbox:
    """Under enforce nothing is dropped: the callers wait, which bounds what they can send."""

    def __init__(self, *, may_drop: bool) -> None:
        self.jobs: deque[Job] = deque()
        self.taken = 0
        self.finished = 0
        self._may_drop = may_drop
        self._lock = threading.Lock()
        self._dropped: dict[SessionKey, int] = {}

    def put(self, job: Job) -> None:
        """Never blocks."""
        with self._lock:
            full = self._may_drop and self.taken - self.finished >= MAX_OUTSTANDING
            if full and job.done is None and job.message is not None:
                self._dropped[job.key] = self._dropped.get(job.key, 0) + 1
                return
            if self._dropped:
                job.dropped = self._dropped.pop(job.key, 0)
            self.taken += 1
            self.jobs.append(job)

    def report_drops(self) -> None:
        """Queue the counts for the sessions that have said nothing since their messages were dropped."""
        for key in list(self._dropped):
            self.put(Job(key, None))
