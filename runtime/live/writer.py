"""The live journal: takes the sessions' records to the store, in groups, from a worker thread."""

import logging
from collections.abc import Callable
from typing import TypeVar

import trio

from turnkeel.runtime.errors import StoreError
from turnkeel.runtime.journal.opening import StoreHandle
from turnkeel.runtime.journal.store import Store
from turnkeel.runtime.live.residents import Resident

log = logging.getLogger("turnkeel")
T = TypeVar("T")

_GATHER_SECONDS = 0.005
_PAUSE_SECONDS = 0.2
"""Between writes, each of which costs the actors many switches of the GIL."""


class Writer:
    """``attend`` is told of a session that must be refreshed, or that has a gap to record."""

    def __init__(self, handle: StoreHandle, clock: Callable[[], float], attend: Callable[[Resident], None]) -> None:
        self.backlog = 0
        self._handle = handle
        self._clock = clock
        self._attend = attend
        self._dirty: dict[Resident, None] = {}
        self._work = trio.Event()
        self._lock = trio.Lock()
        # Not trio's default limiter: a host's worker threads could hold all of that while they wait for us.
        self._threads = trio.CapacityLimiter(4)
        self._outage = ""
        self._failures = 0

    def touch(self, session: Resident, records: int = 0) -> None:
        """Note that ``session`` has something to write."""
        self.backlog += records
        if not self._dirty:
            self._work.set()
        self._dirty[session] = None

    async def run(self) -> None:
        while True:
            busy = bool(self._dirty)
            if not busy:
                self._work = trio.Event()
                await self._work.wait()
            await trio.sleep(_PAUSE_SECONDS if busy else _GATHER_SECONDS)
            async with self._lock:
                await self._flush()
            for session in [session for session in self._dirty if session.overtaken]:
                self._attend(session)

    async def use(self, work: Callable[[Store], T]) -> T:
        return await trio.to_thread.run_sync(lambda: work(self._handle.get()), limiter=self._threads)

    async def alone(self, session: Resident, work: Callable[[Store], T]) -> T:
        """Run ``work`` on ``session`` while nothing of it is on its way to the store."""
        try:
            if not session.unwritten:
                self._dirty.pop(session, None)
                return await self.use(work)
            async with self._lock:
                return await self.use(work)
        finally:
            if session.unwritten:
                self.touch(session)

    async def sync(self, session: Resident, *, withdraw: bool) -> bool:
        """Make the session's records durable now. False if it lost a race.

        With ``withdraw``, the last record is taken back unless it was stored.

        Raises:
            StoreError: if the store is away.
        """
        failures = self._failures
        async with self._lock:
            # A write that failed while we waited for the lock has answered for us too.
            if session.pending and not session.overtaken and failures == self._failures:
                await self._flush()
            if not session.pending:
                return True
            if withdraw:
                session.withdraw()
            if session.overtaken:
                return False
            raise StoreError(self._outage)

    async def _flush(self) -> None:
        sessions = [session for session in self._dirty if session.unwritten and not session.overtaken]
        try:
            if sessions:
                batches = [session.batch() for session in sessions]
                lost = await self.use(lambda store: store.append(batches))
                outage, self._outage = self._outage, ""
                for position, session in enumerate(sessions):
                    session.acknowledge(batches[position], won=position not in lost)
                for session in sessions if outage else ():
                    session.lose(self._clock(), f"the store was away: {outage}", 0)
                    self._attend(session)
        except Exception as error:
            if not self._outage:
                log.error("the journal cannot be written, and is held in memory meanwhile: %s", error)
            self._outage = str(error) or repr(error)
            self._failures += 1
        self._dirty = {session: None for session in self._dirty if session.unwritten}
        self.backlog = sum(len(session.pending) for session in self._dirty)
