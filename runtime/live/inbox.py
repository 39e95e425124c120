"""The sessions in memory, and the bounded way in to them from any thread."""

import threading
from collections.abc import Callable

from turnkeel.runtime.journal.sessions import SessionKey
from turnkeel.runtime.live.jobs import Job
from turnkeel.runtime.live.sessions import LiveSession

MAX_OUTSTANDING = 20_000
"""Observed messages that are taken in and not yet handled. Past this they are dropped and counted."""


class Inbox:
    """A session's jobs are done in order, by whoever has claimed it: a task of the engine, or a caller.

    Under enforce nothing is dropped: the callers wait, which bounds what they can send. No method blocks for long.
    """

    def __init__(self, new_session: Callable[[SessionKey], LiveSession], *, may_drop: bool) -> None:
        self.taken = 0
        self.finished = 0
        self.waiting: dict[LiveSession, None] = {}
        """Those that were given a job since the engine last looked, or were claimed when it did."""
        self.sessions: dict[SessionKey, LiveSession] = {}
        self._new_session = new_session
        self._may_drop = may_drop
        self._is_closed = False
        self._lock = threading.Lock()
        self._dropped: dict[SessionKey, int] = {}

    def put(self, job: Job, *, claim: bool = False) -> LiveSession | None:
        """Queue ``job``. With ``claim``, its session is returned if it was idle, and must then be released."""
        with self._lock:
            full = self._may_drop and self.taken - self.finished >= MAX_OUTSTANDING
            if full and job.done is None and job.message is not None:
                self._dropped[job.key] = self._dropped.get(job.key, 0) + 1
                return None
            if self._dropped:
                job.dropped = self._dropped.pop(job.key, 0)
            if (session := self.sessions.get(job.key)) is None:
                session = self.sessions[job.key] = self._new_session(job.key)
            elif job.message is None and not (job.need or job.dropped) and _ends_by_tidying(session):
                return None
            self.taken += 1
            session.jobs.append(job)
            self.waiting[session] = None
            if not claim or session.is_claimed or self._is_closed:
                return None
            session.is_claimed = True
            return session

    def claim_waiting(self) -> list[LiveSession]:
        with self._lock:
            idle = [] if self._is_closed else [session for session in self.waiting if not session.is_claimed]
            for session in idle:
                session.is_claimed = True
                del self.waiting[session]
            return idle

    def finish(self, session: LiveSession) -> None:
        """The session's first job is done."""
        with self._lock:
            session.jobs.popleft()
            self.finished += 1

    def release(self, session: LiveSession) -> bool:
        """Whether it still has jobs, for which the engine must then be called."""
        with self._lock:
            session.is_claimed = False
            return bool(session.jobs)

    def claim_idle(self, session: LiveSession) -> bool:
        """Claim it unless somebody has, or has come for it since the engine last looked."""
        with self._lock:
            if is_idle := not session.is_claimed and session not in self.waiting:
                session.is_claimed = True
            return is_idle

    def forget(self, session: LiveSession) -> bool:
        """Let a claimed session leave memory. False if it was given a job meanwhile."""
        with self._lock:
            if is_idle := not session.jobs:
                del self.sessions[session.address]
            return is_idle

    def close(self) -> list[LiveSession]:
        """Every session. None can be claimed afterwards."""
        with self._lock:
            self._is_closed = True
            return list(self.sessions.values())

    def report_drops(self) -> None:
        """Queue the counts for the sessions that have said nothing since their messages were dropped."""
        for key in list(self._dropped):
            self.put(Job(key, None))


def _ends_by_tidying(session: LiveSession) -> bool:
    return bool(session.jobs) and session.jobs[-1].message is None
