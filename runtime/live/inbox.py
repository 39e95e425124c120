"""The bounded way in to the actors, from any thread."""

import threading
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from enum import IntEnum
from typing import Any

from attrs import define, frozen

from turnkeel.runtime.journal.sessions import SessionKey
from turnkeel.runtime.turn.transcript import Item

MAX_OUTSTANDING = 20_000
"""Messages that nobody waits for, taken in and not yet handled. Past this they are dropped and counted."""


class Need(IntEnum):
    """What a message needs from the store."""

    NOTHING = 0
    FRESH = 1
    """What other processes wrote must be read first, if the store is there."""
    PROMPT = 2
    """Also, its record is written before the answer, if the store is there."""
    DURABLE = 3
    """The message counts only if it is written, on top of all that other processes wrote."""


@frozen
class Resent:
    """A conversation as a client sent it. Unless it is all ``new``, the part seen before is left out."""

    at: float
    items: Sequence[Item]
    hints: Mapping[str, bool]
    new: bool


@define(eq=False)
class Job:
    key: SessionKey
    message: Any
    """An input, a query, ``Resent``, or None to bring the session up to date and no more."""
    need: Need = Need.NOTHING
    done: Callable[[Any], None] | None = None
    """Is given the ``Step``, or the exception. It runs on the actors' thread, and must not block or raise."""
    abandoned: bool = False
    dropped: int = 0
    """How many of the session's messages were dropped just before this one."""


class Inbox:
    def __init__(self) -> None:
        self.jobs: deque[Job] = deque()
        self.taken = 0
        self.finished = 0
        self._lock = threading.Lock()
        self._dropped: dict[SessionKey, int] = {}

    def put(self, job: Job) -> None:
        """Never blocks. A job that someone waits for is always taken: the waiting bounds those."""
        with self._lock:
            if job.done is None and self.taken - self.finished >= MAX_OUTSTANDING:
                self._dropped[job.key] = self._dropped.get(job.key, 0) + 1
                return
            if self._dropped:
                job.dropped = self._dropped.pop(job.key, 0)
            self.taken += 1
            self.jobs.append(job)

    def report_drops(self) -> None:
        """Queue the counts for the sessions that have said nothing since their messages were dropped."""
        with self._lock:
            self.jobs += [Job(key, None, dropped=count) for key, count in self._dropped.items()]
            self.taken += len(self._dropped)
            self._dropped.clear()
