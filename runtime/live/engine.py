"""Gets each session's jobs done, in order, and keeps house. Sessions run concurrently."""

import logging
import math
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import trio

from turnkeel.actors.messages import Input, Proposed
from turnkeel.runtime.errors import KeelError
from turnkeel.runtime.journal.opening import StoreHandle
from turnkeel.runtime.journal.sessions import SNAPSHOT_ON_LEAVING
from turnkeel.runtime.live.actors import Actors
from turnkeel.runtime.live.blocking import run_through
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
WORKERS = 4
"""Threads that do the jobs of callers who wait for the store. Beyond them, the engine's tasks do."""
IDLE_SECONDS = 300.0
MAX_RESIDENT = 2_000
"""Idle sessions beyond this many leave memory early, the least recently used first."""


class Engine:
    """It runs on one trio thread. Other threads use only ``inbox``, ``serve_here`` and ``soon``."""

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
        self._writer = Writer(store, clock, lambda session: self.soon(self._attend, session), extensions.spool)
        self._server = Server(plan, self._actors, self._writer, clock, extensions, listeners)
        self._used: dict[LiveSession, float] = {}
        """When each session last had a job, the longest ago first."""
        self._recent: dict[LiveSession, None] = {}
        self._deadlines: dict[Job, float] = {}
        self._woken = trio.Event()
        self._stopping = trio.Event()
        self._workers = threading.Semaphore(WORKERS)
        self._nursery: trio.Nursery
        self._token: trio.lowlevel.TrioToken

    async def run(self, started: Callable[[], None]) -> None:
        """Serve until ``stop``, then finish what is queued and write everything out."""
        self._token = trio.lowlevel.current_trio_token()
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
                await trio.to_thread.run_sync(self._close, limiter=trio.CapacityLimiter(1))

    def soon(self, function: Callable[..., None], *arguments: Any) -> None:
        """Have the engine's thread call ``function``, unless it has ended."""

        def call() -> None:
            # An exception that escaped from here would take the whole trio loop down, and it may be the host's.
            try:
                function(*arguments)
            except Exception:
                log.exception("the actors could not be reached")

        with suppress(trio.RunFinishedError):
            self._token.run_sync_soon(call)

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
            self._nursery.start_soon(self._do, session)
        if self.asleep:
            self.wake()

    def serve_here(self, session: LiveSession, job: Job) -> None:
        """A caller has claimed ``session`` for ``job``. It does what needs no waiting, and passes on what is left."""
        try:
            self._do_at_once(session)
        finally:
            if not (session.jobs and self._server.suits_a_worker(job) and self._workers.acquire(blocking=False)):
                self._release(session)
            else:
                trio.lowlevel.start_thread_soon(partial(self._work, session, job), lambda _: None)

    def _do_at_once(self, session: LiveSession) -> None:
        while session.jobs:
            result: Any
            try:
                if (result := self._server.at_once(session, session.jobs[0])) is None:
                    return
            except Exception as error:
                result = error
            except BaseException:
                session.interrupt(self._clock())
                self._end(session, KeelError("it was interrupted"))
                raise
            self._end(session, result)

    def _work(self, session: LiveSession, last: Job) -> None:
        try:
            run_through(self._do(session, last))
        finally:
            self._workers.release()

    async def _do(self, session: LiveSession, last: Job | None = None) -> None:
        """Do the session's jobs, as far as ``last``, and release it."""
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
            # Its caller may come straight back, and should then find the session idle.
            if job is last or len(jobs) == 1:
                return self._end(session, result, release=True)
            self._end(session, result)
        self._release(session)

    def _release(self, session: LiveSession) -> None:
        if self.inbox.release(session):
            self.soon(self.drain)

    def _end(self, session: LiveSession, result: Any, *, release: bool = False) -> None:
        job = session.jobs[0]
        if isinstance(result, Exception):
            self._note_failure(session, job, result)
        self.inbox.finish(session)
        if release:
            self._release(session)
        job.answer(result)

    def _note_failure(self, session: LiveSession, job: Job, error: Exception) -> None:
        if session.gap is None and not isinstance(error, KeelError):
            log.error("a message of session %r was not handled", session.key.id, exc_info=error)
        if isinstance(job.message, (Input, Replied, Resent)):
            refused = job.need is Need.DURABLE or (type(job.message) is Proposed and job.awaited)
            what = getattr(job.message, "tool", type(job.message).__name__)
            session.lose(job.message.at, f"{what} was {'refused' if refused else 'lost'}: {error}", int(not refused))

    def _close(self) -> None:
        sessions = self.inbox.close()
        for _ in range(WORKERS):
            self._workers.acquire()
        salvage(sessions, self._store, self._clock(), self._writer.spool)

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
            for job in [job for job, deadline in list(self._deadlines.items()) if deadline < now]:
                self._deadlines.pop(job, None)
                job.answer(TimedOut(self._plan.settings.timeout))
            self._settle()
            self._writer.wake()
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
            else:
                self._release(session)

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
