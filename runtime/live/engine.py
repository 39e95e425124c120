"""The live turn loop. Sessions run concurrently, and the messages of each in order."""

import logging
import time
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, TypeAlias

import trio
from attrs import evolve

from turnkeel.actors.messages import Gap, Input, Proposed, Returned, Status
from turnkeel.actors.modes import Actor
from turnkeel.runtime.errors import KeelError, StoreError
from turnkeel.runtime.journal.sessions import Lane, SessionKey, taken
from turnkeel.runtime.journal.store import Store
from turnkeel.runtime.live.flows import TimedOut
from turnkeel.runtime.live.inbox import Inbox, Job, Need, Resent
from turnkeel.runtime.live.residents import Line, evict, salvage
from turnkeel.runtime.live.shell import MAILBOX, Consult, Exchange, Shell
from turnkeel.runtime.live.writer import MAX_BACKLOG, Journal, StoreHandle
from turnkeel.runtime.turn.loop import Step
from turnkeel.runtime.turn.plan import Plan

log = logging.getLogger("turnkeel")

POLL_SECONDS = 0.01
STALL_SECONDS = 3.0
"""How long closing waits without any message being finished."""
_RACES = 50

Listener: TypeAlias = Callable[[str, Step], None]
Service: TypeAlias = Callable[..., Awaitable[None]]


class Engine:
    """Everything here runs on one trio thread. Other threads reach it through ``inbox``."""

    def __init__(
        self,
        plan: Plan,
        store: StoreHandle,
        clock: Callable[[], float],
        consults: Mapping[Actor, Consult],
        services: Sequence[Service],
        listeners: Sequence[Listener],
    ) -> None:
        self.inbox = Inbox()
        self.parked = False
        """Nobody is polling the inbox, so whoever fills it must call ``wake``."""
        self._plan = plan
        self._store = store
        self._clock = clock
        self._services = services
        self._listeners = listeners
        # Outside code gives up a little before the caller does, so that the journal can say which actor it was.
        patience = plan.settings.timeout * 0.8
        self._shells = {actor: Shell(actor, consults.get(actor), patience) for actor in plan.active}
        self._journal: Journal[Line] = Journal(store, self._nudge, self._recovered)
        self._lanes: dict[SessionKey, Line] = {}
        # Each exchange has at most one envelope in a mailbox. Half of the room is for those with no task to wait in.
        self._exchanges = trio.Semaphore(MAILBOX // 2)
        self._free = MAILBOX // 2
        # Under observe nobody waits, and results often set off messages. Outside code answers in no fixed order.
        self._overlaps = bool(plan.vital) and not consults
        self._deadlines: dict[Job, float] = {}
        self._woken = trio.Event()
        self._stopping = trio.Event()
        self._nursery: trio.Nursery

    async def run(self, started: Callable[[], None]) -> None:
        """Serve until ``stop``, then finish what is queued and write everything out."""
        try:
            async with trio.open_nursery() as self._nursery:
                for service in self._services:
                    await self._nursery.start(service)
                for shell in self._shells.values():
                    self._nursery.start_soon(shell.run)
                self._nursery.start_soon(self._journal.run)
                self._nursery.start_soon(self._keep_house)
                started()
                await self._stopping.wait()
                await self._quieten()
                self._nursery.cancel_scope.cancel()
        finally:
            self.drain(start=False)
            with trio.CancelScope(shield=True):
                await trio.to_thread.run_sync(
                    salvage, list(self._lanes.values()), self._store, self._clock(), limiter=trio.CapacityLimiter(1)
                )

    def stop(self) -> None:
        self._stopping.set()

    def wake(self) -> None:
        self._woken.set()

    def watch(self, job: Job, timeout: float) -> None:
        """Keep the time for a caller on this loop. That is cheaper than a cancel scope, and deaf to a test clock."""
        self._deadlines[job] = time.monotonic() + timeout
        if self.parked:
            self.wake()

    def drain(self, *, start: bool = True) -> None:
        """Move what is in the inbox to the lanes."""
        jobs, lanes, now = self.inbox.jobs, self._lanes, time.monotonic()
        filled: dict[Line, None] = {}
        while jobs:
            job = jobs.popleft()
            lane = lanes.get(job.key)
            if lane is None:
                lane = lanes[job.key] = Line(job.key, self._plan)
            lane.used = now
            lane.jobs.append(job)
            filled[lane] = None
        if start and not self._nursery.cancel_scope.cancel_called:
            for lane in filled:
                self._pump(lane)

    def _pump(self, lane: Line) -> None:
        if lane.pumping:
            return
        lane.pumping = True
        while lane.jobs and lane.current is None:
            job = lane.current = lane.jobs.popleft()
            if job.dropped:
                lane.lose(self._clock(), "the actors fell behind", job.dropped)
            if not self._is_plain(lane, job):
                self._nursery.start_soon(self._serve, lane, job)
            elif self._overlaps and type(job.message) is Returned and lane.jobs and _is_quick_call(lane.jobs[0]):
                self._overlap(lane, job, lane.jobs[0])
            else:
                self._free -= 1
                Exchange(self._shells, lane, job.message, partial(self._finish_plain, lane, job)).advance()
        lane.pumping = False

    def _is_plain(self, lane: Line, job: Job) -> bool:
        """Whether the job can go straight to the actors, with no task of its own."""
        return (
            not job.need
            and lane.gap is None
            and lane.ready
            and isinstance(job.message, Input)
            and self._free > 1
            and self._journal.backlog < MAX_BACKLOG
            and not _is_moot(lane, job.message)
        )

    def _overlap(self, lane: Line, first: Job, second: Job) -> None:
        """Post a call right behind the result before it, so that each actor wakes once for the two.

        Mailboxes keep their order, so this is the same as one after the other unless the result sets off messages of
        its own. That is rare. Both are then forgotten, and done again in turn on states folded from the journal.
        """
        results: dict[Job, Step | Exception] = {}

        def done(job: Job, result: Step | Exception) -> None:
            results[job] = result
            if len(results) < 2:
                return
            lane.pumping = True
            if leader.rounds == 1:
                self._finish_plain(lane, first, results[first])
                self._finish_plain(lane, lane.jobs.popleft(), results[second])
            else:
                self._free += 2
                lane.jobs.appendleft(first)
                lane.current, lane.spoilt = None, True
            lane.pumping = False
            self._pump(lane)

        self._free -= 2
        leader = Exchange(self._shells, lane, first.message, partial(done, first))
        leader.advance()
        Exchange(self._shells, lane, second.message, partial(done, second)).advance()

    def _finish_plain(self, lane: Line, job: Job, result: Step | Exception) -> None:
        self._free += 1
        try:
            self._announce(lane, self._record(lane, result))
        except Exception as error:
            result = error
        self._finish(lane, job, result)

    async def _serve(self, lane: Line, job: Job) -> None:
        result: Step | Exception | None = None
        try:
            if self._journal.backlog >= MAX_BACKLOG and job.message is not None:
                raise StoreError("the store has been away too long to hold more records in memory")
            if job.need is Need.DURABLE:
                result = await self._durably(lane, job)
            else:
                await self._prepare(lane, job)
                result = await self._handle(lane, job.message)
                if job.need is Need.PROMPT:
                    await self._write_promptly(lane)
        except Exception as error:
            result = error
        self._finish(lane, job, result)

    async def _prepare(self, lane: Line, job: Job) -> None:
        at = self._clock() if job.message is None else job.message.at
        if job.need or not lane.ready:
            try:
                await self._journal.refresh(lane, lambda store: lane.refresh(store, at))
            except StoreError:
                # Without its past, a session can still be watched. It cannot be held to a breach that it may have.
                blind = not lane.fold.states and Actor.LEDGER in self._plan.enforcing
                if lane.spoilt or blind or job.need is Need.DURABLE:
                    raise
                lane.open(at)
                self._journal.touch(lane)
        if self._plan.vital and job.need and lane.key != job.key:
            raise taken(job.key.id)
        if lane.gap is not None and (job.message is not None or self._journal.backlog < MAX_BACKLOG):
            gap, lane.gap = lane.gap, None
            self._announce(lane, await self._exchange(lane, gap))

    async def _handle(self, lane: Line, message: Any) -> Step | None:
        if message is None or _is_moot(lane, message):
            return None
        if not isinstance(message, Resent):
            return self._announce(lane, await self._exchange(lane, message))
        items = message.items if message.new else lane.fold.history.unseen(message.items)
        for item in items:
            for each in lane.fold.history.inputs([item], message.at, message.hints):
                self._announce(lane, await self._exchange(lane, each))
            if lane.spoilt:
                await self._journal.refresh(lane, lambda store: lane.refresh(store, message.at))
        if lane.fold.history.is_behind(message.items):
            gap = Gap(at=message.at, reason="the history does not end with the user's last known message", dropped=1)
            self._announce(lane, await self._exchange(lane, gap))
        return None

    async def _write_promptly(self, lane: Line) -> None:
        with suppress(StoreError):
            if not await self._journal.sync(lane, withdraw=False):
                await self._journal.refresh(lane, lambda store: lane.refresh(store, self._clock()))
                await self._journal.sync(lane, withdraw=False)

    async def _durably(self, lane: Line, job: Job) -> Step:
        """Decide on the newest state, and let the decision stand only if it is the next record in the store."""
        for _ in range(_RACES):
            await self._prepare(lane, job)
            message = await self._journal.use(partial(_stamp, lane, job.message))
            if job.abandoned:
                raise KeelError("the caller stopped waiting")
            step = await self._exchange(lane, message)
            if await self._journal.sync(lane, withdraw=True):
                return self._announce(lane, step)
        raise StoreError("other processes kept writing to this session")

    async def _exchange(self, lane: Line, message: Any) -> Step:
        results: list[Step | Exception] = []
        answered = trio.Event()

        def done(result: Step | Exception) -> None:
            results.append(result)
            answered.set()

        async with self._exchanges:
            Exchange(self._shells, lane, message, done).advance()
            await answered.wait()
        return self._record(lane, results[0])

    def _record(self, lane: Line, result: Step | Exception) -> Step:
        try:
            if isinstance(result, Exception):
                raise result
            if isinstance(result.message, Input):
                lane.fold.history.note(result.message, stopped=result.stopped)
                result.turn = lane.fold.history.turn
                lane.record(result)
                self._journal.touch(lane)
        except Exception:
            lane.spoilt = True
            raise
        return result

    def _announce(self, lane: Line, step: Step) -> Step:
        for listener in self._listeners:
            try:
                listener(lane.key.id, step)
            except Exception:
                log.exception("a listener failed")
        return step

    def _finish(self, lane: Line, job: Job, result: Step | Exception | None) -> None:
        if isinstance(result, Exception) and isinstance(job.message, (Input, Resent)):
            refused = job.need is Need.DURABLE
            if lane.gap is None and not isinstance(result, KeelError):
                log.error("a message of session %r was not handled", lane.key.id, exc_info=result)
            what = getattr(job.message, "tool", type(job.message).__name__)
            lane.lose(self._clock(), f"{what} was {'refused' if refused else 'lost'}: {result}", 0 if refused else 1)
        lane.current = None
        self.inbox.finished += 1
        self._answer(job, result)
        if lane.jobs:
            self._pump(lane)

    def _answer(self, job: Job, result: Step | Exception | None) -> None:
        done, job.done = job.done, None
        if done is not None:
            self._deadlines.pop(job, None)
            done(result)

    def _recovered(self, lane: Line, outage: str) -> None:
        lane.lose(self._clock(), f"the store was away: {outage}", 0)
        self._nudge(lane)

    def _nudge(self, lane: Line) -> None:
        if lane.current is None:
            self.inbox.finished -= 1
            lane.jobs.append(Job(lane.key, None))
            self._pump(lane)

    async def _keep_house(self) -> None:
        """Poll while there is traffic: waking this thread for every message would cost the host more than the rest."""
        swept = time.monotonic()
        while True:
            taken = self.inbox.taken
            await trio.sleep(POLL_SECONDS)
            self.drain()
            now = time.monotonic()
            for job in [job for job, deadline in self._deadlines.items() if deadline < now]:
                self._answer(job, TimedOut(self._plan.settings.timeout))
            if now - swept > 1:
                self._sweep()
                swept = now
            if taken == self.inbox.taken and not self._deadlines:
                self._woken, self.parked = trio.Event(), True
                if not self.inbox.jobs:
                    with trio.move_on_after(1):
                        await self._woken.wait()
                self.parked = False

    def _sweep(self) -> None:
        self.inbox.report_drops()
        for lane in [lane for lane in self._lanes.values() if lane.gap and (lane.pending or lane.stored)]:
            self._nudge(lane)
        evict(self._lanes)

    async def _quieten(self) -> None:
        finished, since = -1, 0.0
        self.inbox.report_drops()
        self.drain()
        while self.inbox.finished < self.inbox.taken:
            if self.inbox.finished != finished:
                finished, since = self.inbox.finished, time.monotonic()
            elif time.monotonic() - since > STALL_SECONDS:
                return
            # In real time, so that a host's test clock can neither stop this nor cut it short.
            await trio.to_thread.run_sync(time.sleep, 0.002, limiter=trio.CapacityLimiter(1))


def _is_quick_call(job: Job) -> bool:
    return type(job.message) is Proposed and not job.need and not job.dropped


def _is_moot(lane: Lane, message: Any) -> bool:
    """A caller that gives up says that its call did not run, without knowing whether it was ever allowed."""
    gave_up = type(message) is Returned and message.status is Status.NOT_RUN
    return gave_up and not lane.fold.history.is_open(message.call)


def _stamp(lane: Lane, message: Any, store: Store) -> Any:
    """Add what the store knows from beyond the session, so that the journal holds it for replay."""
    if isinstance(message, Proposed):
        return store.stamped(lane.plan.settings, lane.key.id, lane.key.user, message)
    if hasattr(message, "recalled"):
        return evolve(message, recalled=store.beliefs(lane.key.user, message.task))
    return message
