"""The live journal: takes the sessions' records to the store, in groups, from a worker thread.

With a spool, only a durable step waits long for the store. Any other record that the store does not take at once is
kept in the spool, and stays among the session's pending ones until the store has it too.
"""

import logging
import threading
from collections.abc import Callable, Collection
from functools import partial
from typing import TypeVar

import trio

from turnkeel.runtime.errors import StoreError
from turnkeel.runtime.journal.opening import StoreHandle
from turnkeel.runtime.journal.store import Batch, Store
from turnkeel.runtime.live.blocking import blocking, on_loop
from turnkeel.runtime.live.sessions import LiveSession
from turnkeel.runtime.live.spool import Spool

log = logging.getLogger("turnkeel")
T = TypeVar("T")

_GATHER_SECONDS = 0.005
_PAUSE_SECONDS = 0.2
"""Between writes, each of which costs the actors many switches of the GIL."""
_PATIENCE_SECONDS = 0.5
"""How long the store may take before the spool stands in for it."""


class Writer:
    """``attend`` is told, on any thread, of a session that must be refreshed or that has a gap to record."""

    def __init__(
        self,
        handle: StoreHandle,
        clock: Callable[[], float],
        attend: Callable[[LiveSession], None],
        spool: Spool | None,
    ) -> None:
        self.backlog = 0
        self.spool = spool
        self.is_slow = False
        """The spool has had to stand in, and the store has taken nothing since."""
        self.recording = threading.Lock()
        """Hold it to add records to a session, so that a write never takes half of what belongs together."""
        self._handle = handle
        self._clock = clock
        self._attend = attend
        self._dirty: dict[LiveSession, None] = {}
        self._work = trio.Event()
        self._writing = threading.Lock()
        # Not trio's default limiter: a host's worker threads could hold all of that while they wait for us.
        self._threads = trio.CapacityLimiter(4)
        self._write_thread = trio.CapacityLimiter(1)
        self._outage = ""
        self._failures = 0
        self._spooled: set[LiveSession] = set()
        self._overdue: threading.Event | None = None
        self._nursery: trio.Nursery

    def touch(self, session: LiveSession, records: int = 0) -> None:
        """Note that ``session`` has something to write. A worker thread leaves it to the engine to ``wake`` us."""
        with self.recording:
            self.backlog += records
            self._dirty[session] = None
        if on_loop():
            self.wake()

    def wake(self) -> None:
        if self._dirty:
            self._work.set()

    async def run(self) -> None:
        async with trio.open_nursery() as self._nursery:
            await self._write_in_groups()

    async def _write_in_groups(self) -> None:
        while True:
            busy = bool(self._dirty or (self.spool and self.spool.left))
            if not busy:
                self._work = trio.Event()
                await self._work.wait()
            await trio.sleep(_PAUSE_SECONDS if busy else _GATHER_SECONDS)
            await self._write()
            for session in [session for session in list(self._dirty) if session.overtaken]:
                self._attend(session)

    async def use(self, work: Callable[[Store], T]) -> T:
        return await blocking(self._threads, lambda: work(self._handle.get()))

    async def glance(self, session: LiveSession) -> None:
        """Raise StoreError unless the store can be read at once, since a frozen server never says no.

        Only where there is a spool to go on with, and no verdict depends on what is read.
        """
        if self.spool is None or session.plan.essential:
            return
        ended = threading.Event()

        def read() -> None:
            try:
                self._handle.get().head()
            finally:
                ended.set()

        if self._overdue is None or self._overdue.is_set():
            with trio.move_on_after(_PATIENCE_SECONDS):
                return await trio.to_thread.run_sync(read, abandon_on_cancel=True)
            self._overdue = ended
        raise StoreError("the store does not answer")

    async def hurry(self, session: LiveSession) -> None:
        """Give the store a short time to take the session's records. The write goes on if it needs longer."""
        done = trio.Event()

        async def write() -> None:
            await self._write()
            done.set()

        if session.pending and not (self.is_slow or session.overtaken):
            self._nursery.start_soon(write)
            with trio.move_on_after(_PATIENCE_SECONDS):
                await done.wait()
            self.is_slow = bool(session.pending) and not session.overtaken

    async def put_by(self, session: LiveSession) -> None:
        """Make the session's pending records durable in the spool. Raises StoreError if that fails too."""
        if session.pending and self.spool is not None:
            with self.recording:
                self._spooled.add(session)
            await trio.to_thread.run_sync(self.spool.keep, self.batch_of(session))

    def batch_of(self, session: LiveSession) -> Batch:
        with self.recording:
            return session.batch()

    async def alone(self, session: LiveSession, work: Callable[[Store], T]) -> T:
        """Run ``work`` on ``session`` while nothing of it is on its way to the store."""
        try:
            if not session.unwritten:
                return await self.use(work)
            return await self._in_turn(lambda: work(self._handle.get()))
        finally:
            if session.unwritten:
                self.touch(session)

    async def sync(self, session: LiveSession, *, withdraw: bool = False) -> bool:
        """Make the session's records durable now. False if it lost a race.

        With ``withdraw``, the last record is taken back unless it was stored.

        Raises:
            StoreError: if the store is away.
        """
        return await self._in_turn(partial(self._sync, session, self._failures, withdraw))

    async def _in_turn(self, work: Callable[[], T]) -> T:
        def alone() -> T:
            with self._writing:
                return work()

        return await blocking(self._write_thread, alone)

    async def _write(self) -> None:
        await self._in_turn(self._flush)

    def _sync(self, session: LiveSession, failures: int, withdraw: bool) -> bool:
        # A write that failed while we waited for our turn has answered for us too.
        if session.pending and not session.overtaken and failures == self._failures:
            self._flush()
        if not session.pending:
            return True
        if withdraw:
            session.withdraw()
        if session.overtaken:
            return False
        raise StoreError(self._outage)

    def _flush(self) -> None:
        try:
            # They came first. A session of ours that they continue loses its race, and is folded again on top of them.
            if self.spool and self.spool.left:
                self.spool.drain(self._handle.get())
            with self.recording:
                batches = {each: each.batch() for each in self._dirty if each.unwritten and not each.overtaken}
            if batches:
                self._acknowledge(batches, self._handle.get().append(list(batches.values())))
        except Exception as error:
            if not self._outage:
                log.error("the journal cannot be written, and is held in memory meanwhile: %s", error)
            self._outage = str(error) or repr(error)
            self._failures += 1
        with self.recording:
            self._dirty = {session: None for session in self._dirty if session.unwritten}
            self.backlog = sum(len(session.pending) for session in self._dirty)
            if self.spool and self._spooled and not any(session.pending for session in self._spooled):
                self._spooled.clear()
                self.spool.clear()

    def _acknowledge(self, batches: dict[LiveSession, Batch], lost: Collection[int]) -> None:
        outage, self._outage, self.is_slow = self._outage, "", False
        with self.recording:
            for position, (session, batch) in enumerate(batches.items()):
                session.acknowledge(batch, won=position not in lost)
        for session in batches if outage else ():
            session.lose(self._clock(), f"the store was away: {outage}", 0)
            self._attend(session)
