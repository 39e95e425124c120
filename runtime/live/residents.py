"""The sessions in memory, each with its line of jobs, and the two ways in which they leave."""

import logging
import time
from collections import deque
from collections.abc import Sequence

from attrs import evolve

from turnkeel.actors.messages import Gap
from turnkeel.runtime.errors import KeelError
from turnkeel.runtime.journal.sessions import Lane, SessionKey
from turnkeel.runtime.live.inbox import Job
from turnkeel.runtime.live.writer import StoreHandle, write_out
from turnkeel.runtime.turn.plan import Plan

log = logging.getLogger("turnkeel")

IDLE_SECONDS = 300.0
MAX_RESIDENT = 2_000
"""Idle sessions beyond this many leave memory early, the least recently used first."""


class Line(Lane):
    def __init__(self, key: SessionKey, plan: Plan) -> None:
        super().__init__(key, plan)
        self.jobs: deque[Job] = deque()
        self.current: Job | None = None
        self.pumping = False
        self.used = 0.0
        self.gap: Gap | None = None
        """A loss that is still to be recorded."""

    def lose(self, at: float, reason: str, dropped: int) -> None:
        gap = self.gap or Gap(at=at, reason=reason, dropped=0)
        self.gap = evolve(gap, dropped=gap.dropped + dropped)


def evict(lines: dict[SessionKey, Line]) -> None:
    """Drop the sessions that have been idle for long, or are too many. The store has all that they knew."""
    idle = [(key, line) for key, line in lines.items() if not (line.current or line.pending or line.gap)]
    horizon = time.monotonic() - IDLE_SECONDS
    for key, line in sorted(idle, key=lambda item: item[1].used):
        if line.used > horizon and len(lines) <= MAX_RESIDENT:
            break
        del lines[key]


def salvage(lines: Sequence[Line], handle: StoreHandle, at: float) -> None:
    """The actors are gone. Fail what is still queued, record the loss, and write out the rest. Blocks."""
    for line in lines:
        line.spoilt |= line.current is not None
        for job in filter(None, (line.current, *line.jobs)):
            if job.message is not None or job.dropped:
                line.lose(at, "the keel closed first", job.dropped + (job.message is not None))
            if job.done is not None:
                job.done(KeelError("the keel has closed"))
    try:
        store = handle.get()
        write_out(store, lines, at)
        for line in lines:
            if line.gap is not None:
                line.refresh(store, at)
                line.record(line.fold.apply(line.gap))
        write_out(store, lines, at)
    except Exception as error:
        log.error("%d records did not reach the journal: %s", sum(len(line.pending) for line in lines), error)
