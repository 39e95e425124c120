"""The live journal: takes the lanes' records to the store, in groups, from a worker thread."""

import logging
import threading
from collections.abc import Callable, Iterable, Sequence
from typing import Generic, TypeVar

import trio

from turnkeel.runtime.errors import StoreError
from turnkeel.runtime.journal.opening import open_store
from turnkeel.runtime.journal.sessions import Lane
from turnkeel.runtime.journal.store import Batch, Store

log = logging.getLogger("turnkeel")
T = TypeVar("T")
L = TypeVar("L", bound=Lane)

GROUP_SECONDS = 0.05
SLOW_SECONDS = 0.25
"""The pause after a failure, and under heavy traffic, where each write costs the actors many switches of the GIL."""
_HEAVY = 100
MAX_BACKLOG = 50_000
"""Records kept in memory while the store is away. Past this, messages are dropped and counted."""


class StoreHandle:
    """Opens the store on first use, and tries again next time if it cannot."""

    def __init__(self, location: str) -> None:
        self._location = location
        self._lock = threading.Lock()
        self._store: Store | None = None

    def get(self) -> Store:
        with self._lock:
            if self._store is None:
                self._store = open_store(self._location, create=True)
            return self._store

    def close(self) -> None:
        with self._lock:
            if self._store is not None:
                self._store.close()
            self._store = None


class Journal(Generic[L]):
    """``on_outrun`` is told of a lane that needs a refresh, and ``on_recovery`` of one that sat through an outage."""

    def __init__(
        self, handle: StoreHandle, on_outrun: Callable[[L], None], on_recovery: Callable[[L, str], None]
    ) -> None:
        self.backlog = 0
        self._handle = handle
        self._on_outrun = on_outrun
        self._on_recovery = on_recovery
        self._dirty: dict[L, None] = {}
        self._work = trio.Event()
        self._lock = trio.Lock()
        # Not trio's default limiter: a host's worker threads could hold all of that while they wait for us.
        self._threads = trio.CapacityLimiter(4)
        self._outage = ""
        self._failures = 0

    def touch(self, lane: L) -> None:
        """Note that ``lane`` has a new record."""
        self.backlog += 1
        if not self._dirty:
            self._work.set()
        self._dirty[lane] = None

    async def run(self) -> None:
        while True:
            if not self._dirty:
                self._work = trio.Event()
                await self._work.wait()
            await trio.sleep(GROUP_SECONDS)
            if self._outage or self.backlog > _HEAVY:
                await trio.sleep(SLOW_SECONDS - GROUP_SECONDS)
            async with self._lock:
                await self._flush()
            for lane in [lane for lane in self._dirty if lane.outrun]:
                self._on_outrun(lane)

    async def use(self, work: Callable[[Store], T]) -> T:
        return await trio.to_thread.run_sync(lambda: work(self._handle.get()), limiter=self._threads)

    async def refresh(self, lane: L, work: Callable[[Store], T]) -> T:
        """Run ``work``, which refreshes ``lane``, while none of the lane's records is on its way to the store."""
        try:
            if not lane.pending:
                return await self.use(work)
            async with self._lock:
                return await self.use(work)
        finally:
            if lane.pending:
                self.touch(lane)

    async def sync(self, lane: L, *, withdraw: bool) -> bool:
        """Make the lane's records durable now. False if it lost a race.

        With ``withdraw``, the last record is taken back unless it was stored: it speaks of something that must not
        happen unrecorded.

        Raises:
            StoreError: if the store is away.
        """
        failures = self._failures
        async with self._lock:
            # A write that failed while we waited for the lock has answered for us too.
            if lane.pending and not lane.outrun and failures == self._failures:
                await self._flush()
            if not lane.pending:
                return True
            if withdraw:
                lane.pending.pop()
                lane.spoilt = True
            if lane.outrun:
                return False
            raise StoreError(self._outage)

    async def _flush(self) -> None:
        lanes = [lane for lane in self._dirty if lane.pending and not lane.outrun]
        try:
            if lanes:
                batches = [lane.batch() for lane in lanes]
                _acknowledge(lanes, batches, await self.use(lambda store: store.append(batches)))
                for lane in lanes if self._outage else ():
                    self._on_recovery(lane, self._outage)
                self._outage = ""
        except Exception as error:
            if not self._outage:
                log.error("the journal cannot be written, and is held in memory meanwhile: %s", error)
            self._outage = str(error) or repr(error)
            self._failures += 1
        self._dirty = {lane: None for lane in self._dirty if lane.pending}
        self.backlog = sum(len(lane.pending) for lane in self._dirty)


def write_out(store: Store, lanes: Iterable[Lane], at: float, attempts: int = 5) -> None:
    """Store all that ``lanes`` hold, with no event loop.

    Raises:
        StoreError: if the store is away, or other processes keep getting there first.
    """
    waiting = list(lanes)
    for _ in range(attempts):
        for lane in waiting:
            if lane.outrun:
                lane.refresh(store, at)
        waiting = [lane for lane in waiting if lane.pending]
        if not waiting:
            return
        batches = [lane.batch() for lane in waiting]
        _acknowledge(waiting, batches, store.append(batches))
    if any(lane.pending for lane in waiting):
        raise StoreError(f"{store.name}: other processes kept writing to the same sessions")


def _acknowledge(lanes: Sequence[Lane], batches: Sequence[Batch], lost: set[int]) -> None:
    for position, (lane, batch) in enumerate(zip(lanes, batches, strict=True)):
        if position in lost:
            lane.outrun = True
        else:
            lane.stored += len(batch.entries)
            del lane.pending[: len(batch.entries)]
