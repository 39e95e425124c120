"""What is done for each job: catch up with the store, take the message round the checks, and record it."""

import logging
import threading
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from operator import attrgetter
from typing import Any, Protocol, TypeAlias

import trio
from attrs import Factory, define
from msgspec import structs

from turnkeel.actors.clarify.approvals.messages import Approval, ApprovalsAsked
from turnkeel.actors.clarify.rules.messages import BackstopLow
from turnkeel.actors.commands import Footprint
from turnkeel.actors.digest import fingerprint
from turnkeel.actors.messages import AgentSaid, Gap, Input, Proposed, Returned, Status
from turnkeel.actors.modes import Actor
from turnkeel.actors.transcript import Transcript
from turnkeel.runtime.config.coverage import ToolWatch
from turnkeel.runtime.errors import KeelError, StoreError
from turnkeel.runtime.journal.records import decode, read_row
from turnkeel.runtime.journal.sessions import taken
from turnkeel.runtime.journal.store import Batch, Store
from turnkeel.runtime.live.actors import Actors, Consult
from turnkeel.runtime.live.blocking import blocking, on_loop
from turnkeel.runtime.live.jobs import Job, Lookup, Need, Replied, Resent
from turnkeel.runtime.live.sessions import LiveSession
from turnkeel.runtime.live.spool import Spool
from turnkeel.runtime.live.writer import Writer
from turnkeel.runtime.secrets.data import has_placeholder
from turnkeel.runtime.secrets.hiding import Secrets
from turnkeel.runtime.turn.loop import Fault, Round, Step
from turnkeel.runtime.turn.plan import Plan

log = logging.getLogger("turnkeel")

BATCH = 256
"""Steps that the trailing checks are given at once, unless something needs them sooner."""
MAX_BACKLOG = 50_000
"""Records kept in memory while the store is away. Past this, messages are dropped and counted."""
_RACES = 100
_LOW = "the backstop %r runs low: it has %.15g of %.15g left, and a call that needs more is denied"
_IS_DURABLE = attrgetter("durable")

Listener: TypeAlias = Callable[[str, Step], None]
"""Is shown each finished step with its session's id, after the store has it if it is durable. It must not block.

It is called on any thread, but on one at a time.
"""
Service: TypeAlias = Callable[..., Awaitable[None]]


class Inspector(Protocol):
    """Works out a call's effects. It may block, and so runs in a thread."""

    def applies(self, call: Proposed) -> bool: ...

    def __call__(self, call: Proposed, footprint: Footprint, transcript: Transcript, secrets: Secrets) -> Proposed: ...


@define
class Extensions:
    """Code from the bridges that the runtime calls, since it cannot import them."""

    consults: Mapping[str, Consult] = Factory(dict)
    services: Sequence[Service] = ()
    """Tasks that run for as long as the actors do."""
    inspector: Inspector | None = None
    spool: Spool | None = None


class Server:
    """Only whoever has claimed a session may pass it here."""

    def __init__(
        self,
        plan: Plan,
        actors: Actors,
        writer: Writer,
        clock: Callable[[], float],
        extensions: Extensions,
        listeners: Sequence[Listener],
    ) -> None:
        self._plan = plan
        self._actors = actors
        self._writer = writer
        self._clock = clock
        self._inspector = extensions.inspector
        self._inspections = trio.CapacityLimiter(4)
        self._counting, self._queueing = threading.Lock(), trio.CapacityLimiter(1)
        self._announcing = threading.Lock()
        self._listeners = listeners
        self._complained: set[str] = set()
        self.tools = ToolWatch(plan.settings)
        self._allows_workers = not (extensions.consults or extensions.spool)
        self._is_consulting = not extensions.consults.keys().isdisjoint(plan.leading)
        # Outside code takes its time over each message, and a call must not queue behind many of those.
        self._batch = BATCH if extensions.consults.keys().isdisjoint(plan.trailing) else 0

    def at_once(self, session: LiveSession, job: Job) -> Step | None:
        """Do a job that is pure computation, on any thread. None if it has to wait for something, and so to ``handle``.

        That is a message which nobody awaits, or a reversible call, whose verdict needs only the checks with a veto.
        """
        message, fold = job.message, session.fold
        if job.need or job.dropped or session.gap or self._is_consulting or not session.ready:
            return None
        if len(fold.unfinished) >= self._batch or self._writer.backlog >= MAX_BACKLOG:
            return None
        if type(message) is Proposed:
            if self._plan.needs_store(message) or (self._inspector and self._inspector.applies(message)):
                return None
        elif job.awaited or not isinstance(message, (Input, Replied)):
            return None
        step = Step(self._admitted(session, message))
        if step.message is not None:
            fold.run(fold.take(step))
        if fold.broken:
            session.suspect.update(fold.broken)
        if job.awaited and any(map(_IS_DURABLE, step.events)):
            job.begun, job.need = step, Need.DURABLE
            return None
        return step

    def suits_a_worker(self, job: Job) -> bool:
        """Whether ``job`` waits for the store and for nothing that only the trio loop can give."""
        return self._allows_workers and (
            bool(job.need) or (type(job.message) is Proposed and self._plan.needs_store(job.message))
        )

    async def handle(self, session: LiveSession, job: Job) -> Any:
        """The job's answer: a call's step once it is settled, and any other step once every check has heard it."""
        message, need = job.message, job.need
        if job.begun is not None:
            return await self._stored(session, job, job.begun)
        if self._writer.backlog >= MAX_BACKLOG and message is not None and type(message) is not Lookup:
            raise StoreError("the store has been away too long to hold more records in memory")
        if len(session.fold.unfinished) >= self._batch:
            await self._finish(session)
        if need is Need.DURABLE:
            return await self._durably(session, job, self._admitted(session, message))
        # A result belongs after its call whatever others wrote meanwhile, so it reads the store only on losing a race.
        is_result = type(message) is Returned and message.status is not Status.NOT_RUN
        if (need and not is_result) or session.gap or not session.ready:
            await self._prepare(session, job, need)
        if type(message) is Proposed and job.awaited:
            return await self._call(session, job)
        if type(message) is Lookup:
            await self._writer.glance(session)
            look_up = partial(_look_up, self._writer.batch_of(session), message.fragments, self._writer.spool)
            return await self._writer.use(look_up)
        step = None
        if type(message) is Resent:
            await self._catch_up(session, job)
        elif message is not None:
            step = await self._take(session, message)
        if job.awaited or message is None or not self._batch:
            await self._finish(session)
        if need is Need.PROMPT and self._writer.spool is not None:
            await self._keep(session, job)
        elif need is Need.PROMPT:
            with suppress(StoreError):
                if not (await self._writer.sync(session)):
                    await self._prepare(session, job, need)
                    await self._writer.sync(session)
        return step or Step(message)

    async def _keep(self, session: LiveSession, job: Job) -> None:
        """Have the session's records in the store, or else in the spool."""
        await self._writer.hurry(session)
        if session.overtaken:
            await self._prepare(session, job, job.need)
            await self._writer.hurry(session)
        await self._writer.put_by(session)

    async def _inspected(self, session: LiveSession, message: Any) -> Any:
        """A call with its effects. They are read before its secrets are hidden, or a command could pass for one."""
        if type(message) is not Proposed or not (self._inspector and self._inspector.applies(message)):
            return message
        known = session.fold.history.footprint, session.fold.transcript, session.secrets
        return await blocking(self._inspections, self._inspector, message, *known)

    def _admitted(self, session: LiveSession, message: Any) -> Any:
        """``message`` as the checks may see it, or None if it tells them nothing."""
        self.tools.hear(message)
        if type(message) is Replied:
            item = message.item
            message = AgentSaid(
                at=message.at, text=item.text, calls=len(item.calls), mark=session.secrets.mark_of(item)
            )
        return session.fold.history.news(session.hidden(message))

    async def _begin(self, session: LiveSession, message: Any) -> Step:
        """The checks with a veto are stepped here, unless one of them waits for outside code."""
        step, fold = Step(message), session.fold
        if self._is_consulting:
            await self._post(session, fold.take(step))
        else:
            fold.run(fold.take(step))
            session.suspect.update(fold.broken)
        return step

    async def _post(self, session: LiveSession, round: Round) -> None:
        """On a worker thread a caller waits for the whole record, and mail would only add to its wait."""
        if on_loop():
            await self._actors.post(session.fold, round)
        else:
            session.fold.run(round)
        session.suspect.update(session.fold.broken)

    async def _take(self, session: LiveSession, message: Any) -> Step | None:
        if (message := self._admitted(session, await self._inspected(session, message))) is None:
            return None
        if type(message) is Proposed and self._plan.limited(message.tool):
            return await self._counted(session, message)
        return await self._begin(session, message)

    async def _counted(self, session: LiveSession, call: Proposed) -> Step:
        """A limited call that nobody waits for. It cannot lose a race, so such calls take turns to be counted."""
        await blocking(self._queueing, self._counting.acquire)
        try:
            # Without the store, it is judged as if it were the first.
            with suppress(StoreError):
                await self._count(session)
                call = await self._writer.use(partial(_stamp, session, call))
            step = await self._begin(session, call)
            with suppress(StoreError):
                await self._count(session)
        finally:
            self._counting.release()
        return step

    async def _call(self, session: LiveSession, job: Job) -> Step:
        """A call that waits for its verdict. Only one that reaches beyond its session waits for the store too."""
        call = self._admitted(session, await self._inspected(session, job.message))
        if self._plan.needs_store(call):
            return await self._durably(session, job, call)
        step = await self._begin(session, call)
        return await self._stored(session, job, step) if any(map(_IS_DURABLE, step.events)) else step

    async def _stored(self, session: LiveSession, job: Job, step: Step) -> Step:
        """A reversible call that turned out to need the store, such as one that a rule holds."""
        return step if await self._commit(session, step) else await self._durably(session, job, step.message)

    async def _durably(self, session: LiveSession, job: Job, message: Any) -> Step:
        """Decide on the newest state, and let the decision stand only if it is the next record in the store."""
        for _ in range(_RACES):
            if (stamped := await self._stamped(session, job, message)) is None:
                continue
            stamped = await self._as_approved(session, stamped)
            if job.abandoned:
                raise KeelError("the caller stopped waiting")
            step = await self._begin(session, stamped)
            if await self._commit(session, step):
                return step
        raise StoreError("other processes kept writing to this session")

    async def _stamped(self, session: LiveSession, job: Job, message: Any) -> Any:
        """``message`` with what the store knows, once the session has caught up. None if a race was lost."""
        await self._finish(session)
        # Mostly there is nothing to catch up with, and one trip to the store is enough.
        is_plain = session.ready and session.key == job.key and not (session.gap or _has_counted(session))
        if is_plain and (stamped := await self._writer.use(partial(_stamp_if_current, session, message))):
            return stamped
        await self._prepare(session, job, Need.DURABLE)
        return await self._writer.use(partial(_stamp, session, message)) if await self._count(session) else None

    async def _as_approved(self, session: LiveSession, message: Any) -> Any:
        """An approval is bound to the call as it was stored, when less may have been known to be secret."""
        if type(message) is not Proposed or not has_placeholder(message.arguments):
            return message
        asked = await self._begin(session, ApprovalsAsked(at=message.at))
        await self._finish(session)
        approved = [each.arguments for each in asked.all(Approval) if each.tool == message.tool]
        same = [each for each in approved if fingerprint(session.secrets.hide(each)) == fingerprint(message.arguments)]
        return structs.replace(message, arguments=same[0]) if same else message

    async def _commit(self, session: LiveSession, step: Step) -> bool:
        """Store the session's last step, or else take it back."""
        await self._finish(session, unsure=step)
        stored = await self._writer.sync(session, withdraw=True)
        if stored:
            self._announce(session, step)
            if low := step.first(BackstopLow):
                log.warning(_LOW, low.backstop, low.left, low.capacity)
        return stored

    async def _count(self, session: LiveSession) -> bool:
        """Store what earlier calls used up or gave back, so that the next is judged on it. False if a race was lost."""
        await self._finish(session)
        return not _has_counted(session) or await self._writer.sync(session)

    async def _catch_up(self, session: LiveSession, job: Job) -> None:
        resent: Resent = job.message
        items, secrets = resent.items, session.secrets
        for item in items if resent.new else session.fold.history.unseen(items, secrets.sealed):
            for message in session.fold.history.inputs([item], resent.at, resent.hints, secrets.mark_of):
                await self._take(session, message)
            if not session.ready:
                await self._prepare(session, job, Need.NOTHING)
        if session.fold.history.is_behind(items, secrets.sealed):
            reason = "the history does not end with the user's last known message"
            await self._take(session, Gap(at=resent.at, reason=reason, dropped=1))

    async def _prepare(self, session: LiveSession, job: Job, need: Need) -> None:
        await self._finish(session)
        at = self._clock() if job.message is None else job.message.at
        # Reading would wait for the write that is stuck.
        is_hurried = need is not Need.DURABLE and self._writer.spool is not None
        if not session.ready or (need and not (is_hurried and self._writer.is_slow)):
            try:
                if is_hurried:
                    await self._writer.glance(session)
                await self._writer.alone(session, session.refresh)
            except StoreError:
                # Without its past, a session can still be watched. It cannot be held to a breach that it may have.
                blind = session.fold.opened is None and Actor.LEDGER in self._plan.enforcing
                if blind or need is Need.DURABLE or not session.suspect.isdisjoint(self._plan.leading):
                    raise
        # A job that only tidies up must not begin again a session that was erased.
        if not session.is_open and (need or job.message is not None or session.gap):
            session.open(at)
            self._writer.touch(session)
        if self._plan.essential and need and session.key != job.key:
            raise taken(job.key.id)
        if session.gap is not None and self._writer.backlog < MAX_BACKLOG:
            gap, session.gap = session.gap, None
            await self._take(session, gap)

    async def _finish(self, session: LiveSession, unsure: Step | None = None) -> None:
        """Make records of the unfinished steps. The listeners hear of each but ``unsure``, which may be taken back."""
        if not (steps := session.fold.unfinished):
            return
        await self._post(session, session.fold.finish())
        with self._writer.recording:
            for step in steps:
                if step.failed:
                    self._complain(step)
                if isinstance(step.message, Input):
                    self._record(session, step, must=step is unsure)
            session.keep_if_due()
        for step in steps if self._listeners else ():
            if step is not unsure:
                self._announce(session, step)
        if session.unwritten:
            self._writer.touch(session, len(steps))

    def _record(self, session: LiveSession, step: Step, *, must: bool) -> None:
        try:
            session.record(step)
        except Exception as error:
            session.distrust()
            if must:
                raise
            log.exception("a message of session %r could not be recorded", session.key.id)
            session.lose(step.message.at, f"{type(step.message).__name__} was lost: {error}", 1)

    def _complain(self, step: Step) -> None:
        for fault in step.all(Fault):
            level = logging.DEBUG if fault.actor in self._complained else logging.ERROR
            self._complained.add(fault.actor)
            log.log(level, "the %s actor failed: %s. The journal has each such fault", fault.actor, fault.detail)

    def _announce(self, session: LiveSession, step: Step) -> None:
        for listener in self._listeners:
            try:
                with self._announcing:
                    listener(session.key.id, step)
            except Exception:
                log.exception("a listener failed")


def _has_counted(session: LiveSession) -> bool:
    """Whether a record that the store lacks used up or gave back something that calls share."""
    return any(entry.indexed for entry in session.pending)


def _stamp_if_current(session: LiveSession, message: Any, store: Store) -> Any:
    """None if the store has records that the session has not heard."""
    return _stamp(session, message, store) if session.is_current(store) else None


def _stamp(session: LiveSession, message: Any, store: Store) -> Any:
    """Add what the store knows from beyond the session, so that the journal holds it for replay."""
    if isinstance(message, Proposed):
        message = store.stamped(session.plan.settings, session.key.id, session.key.user, session.fold.keyed(message))
    elif hasattr(message, "recalled"):
        message = structs.replace(message, recalled=store.beliefs(session.key.user, message.task))
    # Another process may have met a secret meanwhile, and a belief comes from a session that may not have known it.
    is_stale = bool(session.fold.history.secrets) or bool(getattr(message, "recalled", None))
    return session.hidden(message) if is_stale else message


def _look_up(pending: Batch, fragments: Sequence[str], spool: Spool | None, store: Store) -> list[Step]:
    waiting = [*(spool.entries(pending.session) if spool else ()), *pending.entries]
    rows = store.session_rows(pending.session, 0, pending.step, fragments)
    entries = [entry for entry in waiting if any(fragment in entry.body for fragment in fragments)]
    found = [read_row(store.name, row) for row in rows if any(fragment in row.body for fragment in fragments)]
    return found + [decode(entry.kind, entry.body) for entry in entries]
