"""The actors' tasks, and the sessions in memory. Sessions run concurrently, and the jobs of each in order."""

import logging
import math
import time
from collections import OrderedDict
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import trio

from turnkeel.actors.messages import Input, Proposed
from turnkeel.runtime.errors import KeelError
from turnkeel.runtime.journal.opening import StoreHandle
from turnkeel.runtime.journal.sessions import SNAPSHOT_ON_LEAVING, SessionKey
from turnkeel.runtime.live.flows import TimedOut
from turnkeel.runtime.live.inbox import Inbox, Job, Need, Replied, Resent
from turnkeel.runtime.live.residents import LiveSession, salvage
from turnkeel.runtime.live.serving import Extensions, Listener, Server
from turnkeel.runtime.live.shell import Relay, Shell, Work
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
    """Everything here runs on one trio thread. Other threads reach it through ``inbox``."""

    def __init__(
        self,
        plan: Plan,
        store: StoreHandle,
        clock: Callable[[], float],
        secrets_of: Callable[[str], Secrets],
        outside: Extensions,
        listeners: Sequence[Listener],
    ) -> None:
        self.inbox = Inbox(may_drop=not plan.essential)
        self.asleep = False
        """No timer is set, so whoever leaves a job in the inbox must call ``wake``."""
        self._plan = plan
        self._store = store
        self._clock = clock
        self._secrets_of = secrets_of
        self._services = outside.services
        # Outside code gives up a little before the caller does, so that the journal can say which actor it was.
        patience = plan.settings.timeout * 0.8
        self._shells = {check: Shell(check, outside.consults.get(check), patience) for check in plan.active}
        self._writer = Writer(store, clock, self._attend, outside.spool)
        self._server = Server(plan, self._writer, clock, outside, listeners)
        self._sessions: OrderedDict[SessionKey, LiveSession] = OrderedDict()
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
                for task in (*(shell.run for shell in self._shells.values()), self._writer.run, self._keep_house):
                    self._nursery.start_soon(task)
                started()
                await self._stopping.wait()
                await self._quieten()
                self._nursery.cancel_scope.cancel()
        finally:
            self.drain()
            self._server.tools.close()
            with trio.CancelScope(shield=True):
                last = partial(salvage, list(self._sessions.values()), self._store, self._clock(), self._writer.spool)
                await trio.to_thread.run_sync(last, limiter=trio.CapacityLimiter(1))

    def stop(self) -> None:
        self._stopping.set()

    def wake(self) -> None:
        self.asleep = False
        self._woken.set()

    def watch(self, job: Job, timeout: float) -> None:
        """Keep the time for a caller on this loop. That is cheaper than a cancel scope, and deaf to a test clock."""
        self._deadlines[job] = time.monotonic() + timeout

    def drain(self) -> None:
        """Start on what is in the inbox."""
        jobs, sessions, now = self.inbox.jobs, self._sessions, time.monotonic()
        idle = []
        while jobs:
            job = jobs.popleft()
            session = sessions.get(job.key)
            if session is None:
                session = sessions[job.key] = LiveSession(job.key, self._plan, self._secrets_of(job.key.id))
            sessions.move_to_end(job.key)
            session.used, self._recent[session] = now, None
            if not session.jobs:
                idle.append(session)
            session.jobs.append(job)
        if self.asleep:
            self.wake()
        if not self._nursery.cancel_scope.cancel_called:
            for session in idle:
                Relay(session, self._serve(session), self._shells, self._nursery).resume()

    def _serve(self, session: LiveSession) -> Work[None]:
        while session.jobs:
            job = session.jobs[0]
            try:
                if job.dropped:
                    session.lose(self._clock(), "the actors fell behind", job.dropped)
                    job.dropped = 0
                result = yield from self._server.handle(session, job)
            except Exception as error:
                result = error
                self._note_failure(session, job, error)
            session.jobs.popleft()
            self.inbox.finished += 1
            self._answer(job, result)

    def _note_failure(self, session: LiveSession, job: Job, error: Exception) -> None:
        if session.gap is None and not isinstance(error, KeelError):
            log.error("a message of session %r was not handled", session.key.id, exc_info=error)
        if isinstance(job.message, (Input, Replied, Resent)):
            refused = job.need is Need.DURABLE or (type(job.message) is Proposed and job.awaited)
            what = getattr(job.message, "tool", type(job.message).__name__)
            session.lose(job.message.at, f"{what} was {'refused' if refused else 'lost'}: {error}", int(not refused))

    def _answer(self, job: Job, result: Any) -> None:
        done, job.done = job.done, None
        if done is not None:
            self._deadlines.pop(job, None)
            done(result)

    def _attend(self, session: LiveSession) -> None:
        self._recent[session] = None
        self.wake()

    async def _keep_house(self) -> None:
        """Sleeps until there is traffic, and then does each ``GROUP_SECONDS`` what nobody was waiting for."""
        while True:
            self._woken, self.asleep = trio.Event(), True
            if not (self.inbox.jobs or self._recent):
                with trio.move_on_after(IDLE_SECONDS if self._sessions else math.inf):
                    await self._woken.wait()
            self.asleep = False
            await trio.sleep(GROUP_SECONDS)
            now = time.monotonic()
            for job in [job for job, deadline in self._deadlines.items() if deadline < now]:
                self._answer(job, TimedOut(self._plan.settings.timeout))
            self._settle()
            self._evict(now - IDLE_SECONDS)

    def _settle(self) -> None:
        """Have each recent session make records of all that it has."""
        self.inbox.report_drops()
        self.drain()
        self._recent = {each: None for each in self._recent if each.unsettled or (each.overtaken and each.pending)}
        for session in self._recent:
            if not session.jobs or session.jobs[-1].message is not None:
                self.inbox.put(Job(session.address, None))
        self.drain()

    def _evict(self, horizon: float) -> None:
        """Drop the sessions that have been idle for long, or are too many, once the store has all that they know."""
        leaving: list[LiveSession] = []
        excess = len(self._sessions) - MAX_RESIDENT
        for session in self._sessions.values():
            if session.used > horizon and len(leaving) >= excess:
                break
            leaving.append(session)
        for session in leaving:
            if not session.unsettled:
                session.keep(SNAPSHOT_ON_LEAVING)
                if session.unwritten:
                    self._writer.touch(session)
                else:
                    del self._sessions[session.address]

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
