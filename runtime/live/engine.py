"""Gets each session's jobs done, in order, and keeps house. Sessions run concurrently."""

import logging
import math
import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import trio

from turnkeel.actors.messages import Input, Proposed
from turnkeel.runtime.errors import KeelError
from turnkeel.runtime.journal.opening import StoreHandle
from turnkeel.runtime.journal.sessions import SNAPSHOT_ON_LEAVING
from turnkeel.runtime.live.actors import Actors
from turnkeel.runtime.live.flows import TimedOut
from turnkeel.runtime.live.inbox import Inbox
from turnkeel.runtime.live.jobs import Job, Need, Replied, Resent
from turnkeel.runtime.live.serving import Extensions, Listener, Server
from turnkeel.runtime.live.sessions import LiveSession, salvage
from turnkeel.runtime.live.writer import Writer
from turnkeel.runtime.secrets.hiding import Secrets
from turnkeel.runtime.turn.plan import Plan

log = logging.getLogger("turnkeel")

GROUP_SECONDS = 0.15
"""How long what nobody waits for may lie, so that it is handled and written together."""
STALL_SECONDS = 3.0
"""How long closing waits without any message being finished."""
IDLE_SECONDS = 300.0
MAX_RESIDENT = 2_000
"""Idle sessions beyond this many leave memory early, the least recently used first."""


class Engine:
    """It runs on one trio thread. Other threads use only ``inbox`` and ``serve_here``."""

    def __init__(
        self,
        plan: Plan,
        store: StoreHandle,
        clock: Callable[[], float],
        secrets_of: Callable[[str], Secrets],
        extensions: Extensions,
        listeners: Sequence[Listener],
    ) -> None:
        self.inbox = Inbox(lambda key: LiveSession(key, plan, secrets_of(key.id)), may_drop=not plan.essential)
        self.asleep = False
        """No timer is set, so whoever leaves a job in the inbox must call ``wake``."""
        self._plan = plan
        self._store = store
        self._clock = clock
        self._services = extensions.services
        self._actors = Actors(plan, extensions.consults)
        self._writer = Writer(store, clock, self._attend, extensions.spool)
        self._server = Server(plan, self._actors, self._writer, clock, extensions, listeners)
        self._used: dict[LiveSession, float] = {}
        """When each session last had a job, the longest ago first."""
        self._recent: dict[LiveSession, None] = {}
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
                self._actors.start(self._nursery)
                self._nursery.start_soon(self._writer.run)
                self._nursery.start_soon(self._keep_house)
                started()
                await self._stopping.wait()
                await self._quieten()
                self.inbox.close()
                self._nursery.cancel_scope.cancel()
        finally:
            self._server.tools.close()
            with trio.CancelScope(shield=True):
                last = partial(salvage, self.inbox.close(), self._store, self._clock(), self._writer.spool)
                await trio.to_thread.run_sync(last, limiter=trio.CapacityLimiter(1))

    def stop(self) -> None:
        self._stopping.set()

    def wake(self) -> None:
        self.asleep = False
        self._woken.set()

    def watch(self, job: Job, timeout: float) -> None:
        """Keep the time for a caller on this loop. That is cheaper than a cancel scope, and deaf to a test clock."""
        if job.done is not None:
            self._deadlines[job] = time.monotonic() + timeout

    def drain(self) -> None:
        """Start on what is in the inbox."""
        now = time.monotonic()
        for session in self.inbox.claim_waiting():
            self._used.pop(session, None)
            self._used[session], self._recent[session] = now, None
            self._nursery.start_soon(self._serve, session)
        if self.asleep:
            self.wake()

    def serve_here(self, session: LiveSession) -> bool:
        """A caller that has claimed ``session`` does the jobs that need no waiting. False if some are left."""
        jobs, server = session.jobs, self._server
        try:
            while jobs:
                result: Any
                try:
                    if (result := server.at_once(session, jobs[0])) is None:
                        break
                except Exception as error:
                    result = error
                except BaseException:
                    session.interrupt(self._clock())
                    self._end(session, KeelError("it was interrupted"))
                    raise
                self._end(session, result)
        finally:
            is_done = not self.inbox.release(session)
        return is_done

    async def _serve(self, session: LiveSession) -> None:
        jobs, server = session.jobs, self._server
        while jobs:
            job = jobs[0]
            try:
                if job.dropped:
                    session.lose(self._clock(), "the actors fell behind", job.dropped)
                    job.dropped = 0
                result = server.at_once(session, job) or await server.handle(session, job)
            except Exception as error:
                result = error
            self._deadlines.pop(job, None)
            self._end(session, result)
        if self.inbox.release(session):
            self.drain()

    def _end(self, session: LiveSession, result: Any) -> None:
        job = session.jobs[0]
        if isinstance(result, Exception):
            self._note_failure(session, job, result)
        self.inbox.finish(session)
        job.answer(result)

    def _note_failure(self, session: LiveSession, job: Job, error: Exception) -> None:
        if session.gap is None and not isinstance(error, KeelError):
            log.error("a message of session %r was not handled", session.key.id, exc_info=error)
        if isinstance(job.message, (Input, Replied, Resent)):
            refused = job.need is Need.DURABLE or (type(job.message) is Proposed and job.awaited)
            what = getattr(job.message, "tool", type(job.message).__name__)
            session.lose(job.message.at, f"{what} was {'refused' if refused else 'lost'}: {error}", int(not refused))

    def _attend(self, session: LiveSession) -> None:
        self._recent[session] = None
        self.wake()

    async def _keep_house(self) -> None:
        """Sleeps until there is traffic, and then does each ``GROUP_SECONDS`` what nobody was waiting for."""
        while True:
            self._woken, self.asleep = trio.Event(), True
            if not (self.inbox.waiting or self._recent):
                with trio.move_on_after(IDLE_SECONDS if self._used else math.inf):
                    await self._woken.wait()
            self.asleep = False
            await trio.sleep(GROUP_SECONDS)
            now = time.monotonic()
            for job in [job for job, deadline in self._deadlines.items() if deadline < now]:
                del self._deadlines[job]
                job.answer(TimedOut(self._plan.settings.timeout))
            self._settle()
            self._evict(now - IDLE_SECONDS)

    def _settle(self) -> None:
        """Have each recent session make records of all that it has."""
        self.inbox.report_drops()
        self.drain()
        self._recent = {each: None for each in self._recent if each.unsettled or (each.overtaken and each.pending)}
        for session in self._recent:
            self.inbox.put(Job(session.address, None))
        self.drain()

    def _evict(self, horizon: float) -> None:
        """Drop the sessions that have been idle for long, or are too many, once the store has all that they know."""
        leaving: list[LiveSession] = []
        excess = len(self._used) - MAX_RESIDENT
        for session, used in self._used.items():
            if used > horizon and len(leaving) >= excess:
                break
            leaving.append(session)
        for session in filter(self.inbox.claim_idle, leaving):
            if not session.unsettled:
                session.keep(SNAPSHOT_ON_LEAVING)
            if session.unwritten:
                self._writer.touch(session)
            if not (session.unsettled or session.unwritten) and self.inbox.forget(session):
                del self._used[session]
            elif self.inbox.release(session):
                self.drain()

    async def _quieten(self) -> None:
        finished, since = -1, 0.0
        self._settle()
        while self.inbox.finished < self.inbox.taken:
            if self.inbox.finished != finished:
                finished, since = self.inbox.finished, time.monotonic()
            elif time.monotonic() - since > STALL_SECONDS:
                return
            # In real time, so that a host's test clock can neither stop this nor cut it short.
            await trio.to_thread.run_sync(time.sleep, 0.002, limiter=trio.CapacityLimiter(1))
