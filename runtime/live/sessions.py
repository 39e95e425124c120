"""A session in memory, with its queue of jobs, and what becomes of it when the keel closes."""

import logging
from collections import deque
from collections.abc import Sequence
from contextlib import suppress

from msgspec import structs

from turnkeel.actors.messages import Gap, Input, Proposed, Settled
from turnkeel.runtime.errors import KeelError, SessionError
from turnkeel.runtime.journal.opening import StoreHandle
from turnkeel.runtime.journal.sessions import SNAPSHOT_ON_LEAVING, SessionKey, SessionLog, write_out
from turnkeel.runtime.live.jobs import Job
from turnkeel.runtime.live.spool import Spool
from turnkeel.runtime.secrets.hiding import Secrets
from turnkeel.runtime.turn.loop import Step
from turnkeel.runtime.turn.plan import Plan

log = logging.getLogger("turnkeel")


class LiveSession(SessionLog):
    def __init__(self, key: SessionKey, plan: Plan, secrets: Secrets) -> None:
        super().__init__(key, plan, secrets)
        self.address = key
        """What its jobs call it. ``key`` changes if the session turns out to be another user's."""
        self.jobs: deque[Job] = deque()
        """The first of them is being handled."""
        self.is_claimed = False
        self.gap: Gap | None = None
        """A loss that is still to be recorded."""

    @property
    def unsettled(self) -> bool:
        """It has something that is not yet a record."""
        return bool(self.jobs or self.fold.unfinished or (self.gap and (self.pending or self.stored)))

    @property
    def owes_events(self) -> bool:
        """It has refused a call that waited for no store, and the store does not know yet."""
        return any(step.stopped for step in list(self.fold.unfinished)) or any(e.indexed for e in list(self.pending))

    def interrupt(self, at: float) -> None:
        """An exception such as KeyboardInterrupt cut a job short, so the states and the last step are in doubt."""
        self.fold.unfinished[:] = filter(_is_whole, self.fold.unfinished)
        self.distrust()
        self.lose(at, "a check was interrupted", 1)

    def lose(self, at: float, reason: str, dropped: int) -> None:
        gap = self.gap or Gap(at=at, reason=reason, dropped=0)
        self.gap = structs.replace(gap, dropped=gap.dropped + dropped)


def salvage(sessions: Sequence[LiveSession], handle: StoreHandle, at: float, spool: Spool | None) -> None:
    """The actors are gone. Fail what is still queued, record the loss, and write out the rest. Blocks."""
    for session in sessions:
        _abandon(session, at)
    try:
        store = handle.get()
        if spool is not None:
            spool.drain(store)
        for session in sessions:
            with suppress(SessionError):
                if session.gap is not None or (session.suspect and session.pending):
                    session.refresh(store)
                if session.gap is not None:
                    session.open(at)
                    session.record(session.fold.apply(session.hidden(session.gap)))
            session.keep(SNAPSHOT_ON_LEAVING)
        write_out(store, sessions)
        if spool is not None:
            spool.clear()
    except Exception as error:
        log.error("%d records did not reach the journal: %s", sum(len(each.pending) for each in sessions), error)


def _abandon(session: LiveSession, at: float) -> None:
    if session.jobs or session.fold.unfinished:
        session.distrust()
    # Only their inputs count here, since they are folded again.
    for step in session.fold.unfinished:
        if isinstance(step.message, Input) and _is_whole(step):
            session.record(step)
    for job in list(session.jobs):
        if job.message is not None or job.dropped:
            session.lose(at, "the keel closed first", job.dropped + (job.message is not None))
        job.answer(KeelError("the keel has closed"))


def _is_whole(step: Step) -> bool:
    return type(step.message) is not Proposed or step.first(Settled) is not None
