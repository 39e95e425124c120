"""What is done for each job: catch up with the store, take the message round the checks, and record it."""

import logging
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from operator import attrgetter
from typing import Any, Protocol, TypeAlias

import trio
from attrs import Factory, define, evolve

from turnkeel.actors.clarify.approvals.messages import Approval, ApprovalsAsked
from turnkeel.actors.commands import Footprint
from turnkeel.actors.digest import fingerprint
from turnkeel.actors.messages import AgentSaid, Declared, Gap, Input, Proposed
from turnkeel.actors.modes import Actor
from turnkeel.runtime.config.coverage import ToolWatch
from turnkeel.runtime.errors import KeelError, StoreError
from turnkeel.runtime.journal.records import decode, read_row
from turnkeel.runtime.journal.sessions import SNAPSHOT_EVERY, taken
from turnkeel.runtime.journal.store import Batch, Store
from turnkeel.runtime.live.inbox import Job, Lookup, Need, Replied, Resent
from turnkeel.runtime.live.residents import LiveSession
from turnkeel.runtime.live.shell import Consult, Work
from turnkeel.runtime.live.spool import Spool
from turnkeel.runtime.live.writer import Writer
from turnkeel.runtime.secrets.data import has_placeholder
from turnkeel.runtime.turn.loop import Step
from turnkeel.runtime.turn.plan import Plan

log = logging.getLogger("turnkeel")

BATCH = 128
"""Steps that the trailing checks are given at once, unless something needs them sooner."""
MAX_BACKLOG = 50_000
"""Records kept in memory while the store is away. Past this, messages are dropped and counted."""
_RACES = 100
_IS_DURABLE = attrgetter("durable")

Listener: TypeAlias = Callable[[str, Step], None]
"""Is shown each finished step with its session's id, after the store has it if it is durable. It must not block."""
Service: TypeAlias = Callable[..., Awaitable[None]]


class Inspector(Protocol):
    """Works out a call's effects. It may block, and so runs in a thread."""

    def applies(self, call: Proposed) -> bool: ...

    def __call__(self, call: Proposed, footprint: Footprint) -> Proposed: ...


@define
class Extensions:
    """What the bridges lend to the actors."""

    consults: Mapping[str, Consult] = Factory(dict)
    services: Sequence[Service] = ()
    """Tasks that run for as long as the actors do."""
    inspector: Inspector | None = None
    spool: Spool | None = None


class Server:
    def __init__(
        self,
        plan: Plan,
        writer: Writer,
        clock: Callable[[], float],
        outside: Extensions,
        listeners: Sequence[Listener],
    ) -> None:
        self._plan = plan
        self._writer = writer
        self._clock = clock
        self._inspector = outside.inspector
        self._inspections = trio.CapacityLimiter(4)
        self._counting = trio.Semaphore(1)
        self._listeners = listeners
        self.tools = ToolWatch(plan.settings)
        # Outside code takes its time over each message, and a call must not queue behind many of those.
        self._batch = 1 if outside.consults.keys() & set(plan.trailing) else BATCH

    def handle(self, session: LiveSession, job: Job) -> Work[Any]:
        """The job's answer: a call's step once it is settled, and any other step once every check has heard it."""
        message, need = job.message, job.need
        if self._writer.backlog >= MAX_BACKLOG and message is not None and type(message) is not Lookup:
            raise StoreError("the store has been away too long to hold more records in memory")
        if len(session.fold.unfinished) >= self._batch:
            yield from self._finish(session)
        if need is Need.DURABLE:
            return (yield from self._durably(session, job, (yield from self._admitted(session, message))))
        if need or session.gap or not session.ready:
            yield from self._prepare(session, job, need)
        if type(message) is Proposed and job.awaited:
            return (yield from self._call(session, job))
        if type(message) is Lookup:
            yield partial(self._writer.glance, session)
            look_up = partial(_look_up, session.batch(), message.fragments, self._writer.spool)
            return (yield partial(self._writer.use, look_up))
        step = None
        if type(message) is Resent:
            yield from self._catch_up(session, job)
        elif message is not None:
            step = yield from self._take(session, message)
        if job.awaited or message is None or self._batch == 1:
            yield from self._finish(session)
        if need is Need.PROMPT and self._writer.spool is not None:
            yield from self._keep(session, job)
        elif need is Need.PROMPT:
            with suppress(StoreError):
                if not (yield self._sync(session)):
                    yield from self._prepare(session, job, need)
                    yield self._sync(session)
        return step or Step(message)

    def _keep(self, session: LiveSession, job: Job) -> Work[None]:
        """Have the session's records in the store, or else in the spool."""
        yield partial(self._writer.hurry, session)
        if session.overtaken:
            yield from self._prepare(session, job, job.need)
            yield partial(self._writer.hurry, session)
        yield partial(self._writer.put_by, session)

    def _admitted(self, session: LiveSession, message: Any) -> Work[Any]:
        """``message`` as the checks may see it, or None if it tells them nothing."""
        history = session.fold.history
        if type(message) is Proposed:
            self.tools.saw(message.tool)
            # Before its secrets are hidden, or a command could pass off what it runs as one.
            if self._inspector and self._inspector.applies(message):
                inspect = partial(self._inspector, message, history.footprint)
                message = yield partial(trio.to_thread.run_sync, inspect, limiter=self._inspections)
        elif type(message) is Declared:
            for tool in message.tools:
                self.tools.saw(tool.name)
        elif type(message) is Replied:
            item = message.item
            message = AgentSaid(
                at=message.at, text=item.text, calls=len(item.calls), mark=session.secrets.mark_of(item)
            )
        return history.news(session.hidden(message))

    def _take(self, session: LiveSession, message: Any) -> Work[Step | None]:
        if (message := (yield from self._admitted(session, message))) is None:
            return None
        if type(message) is Proposed and self._plan.limited(message.tool):
            return (yield from self._counted(session, message))
        step = Step(message)
        yield from session.fold.take(step)
        return step

    def _counted(self, session: LiveSession, call: Proposed) -> Work[Step]:
        """A limited call that nobody waits for. It cannot lose a race, so such calls take turns to be counted."""
        yield self._counting.acquire
        try:
            # Without the store, it is judged as if it were the first.
            with suppress(StoreError):
                yield from self._count(session)
                call = yield partial(self._writer.use, partial(_stamp, session, call))
            step = Step(call)
            yield from session.fold.take(step)
            with suppress(StoreError):
                yield from self._count(session)
        finally:
            self._counting.release()
        return step

    def _call(self, session: LiveSession, job: Job) -> Work[Step]:
        """A call that waits for its verdict. Only one that reaches beyond its session waits for the store too."""
        call = yield from self._admitted(session, job.message)
        if not self._plan.needs_store(call):
            step = Step(call)
            yield from session.fold.take(step)
            if not any(map(_IS_DURABLE, step.events)) or (yield from self._commit(session, step)):
                return step
        return (yield from self._durably(session, job, call))

    def _durably(self, session: LiveSession, job: Job, message: Any) -> Work[Step]:
        """Decide on the newest state, and let the decision stand only if it is the next record in the store."""
        for _ in range(_RACES):
            yield from self._prepare(session, job, Need.DURABLE)
            if not (yield from self._count(session)):
                continue
            stamped = yield partial(self._writer.use, partial(_stamp, session, message))
            step = Step((yield from self._as_approved(session, stamped)))
            if job.abandoned:
                raise KeelError("the caller stopped waiting")
            yield from session.fold.take(step)
            if (yield from self._commit(session, step)):
                return step
        raise StoreError("other processes kept writing to this session")

    def _as_approved(self, session: LiveSession, message: Any) -> Work[Any]:
        """An approval is bound to the call as it was stored, when less may have been known to be secret."""
        if type(message) is not Proposed or not has_placeholder(message.arguments):
            return message
        asked = Step(ApprovalsAsked(at=message.at))
        yield from session.fold.take(asked)
        yield from self._finish(session)
        approved = [each.arguments for each in asked.all(Approval) if each.tool == message.tool]
        same = [each for each in approved if fingerprint(session.secrets.hide(each)) == fingerprint(message.arguments)]
        return evolve(message, arguments=same[0]) if same else message

    def _commit(self, session: LiveSession, step: Step) -> Work[bool]:
        """Store the session's last step, or else take it back."""
        yield from self._finish(session, unsure=step)
        stored: bool = yield self._sync(session, withdraw=True)
        if stored:
            self._announce(session, step)
        return stored

    def _count(self, session: LiveSession) -> Work[bool]:
        """Store what earlier calls used up or gave back, so that the next is judged on it. False if a race was lost."""
        yield from self._finish(session)
        return not any(entry.indexed for entry in session.pending) or bool((yield self._sync(session)))

    def _sync(self, session: LiveSession, *, withdraw: bool = False) -> Callable[[], Awaitable[bool]]:
        return partial(self._writer.sync, session, withdraw=withdraw)

    def _catch_up(self, session: LiveSession, job: Job) -> Work[None]:
        resent: Resent = job.message
        items, secrets = resent.items, session.secrets
        for item in items if resent.new else session.fold.history.unseen(items, secrets.sealed):
            for message in session.fold.history.inputs([item], resent.at, resent.hints, secrets.mark_of):
                yield from self._take(session, message)
            if not session.ready:
                yield from self._prepare(session, job, Need.NOTHING)
        if session.fold.history.is_behind(items, secrets.sealed):
            reason = "the history does not end with the user's last known message"
            yield from self._take(session, Gap(at=resent.at, reason=reason, dropped=1))

    def _prepare(self, session: LiveSession, job: Job, need: Need) -> Work[None]:
        yield from self._finish(session)
        at = self._clock() if job.message is None else job.message.at
        # Reading would wait for the write that is stuck.
        is_hurried = need is not Need.DURABLE and self._writer.spool is not None
        if not session.ready or (need and not (is_hurried and self._writer.is_slow)):
            try:
                if is_hurried:
                    yield partial(self._writer.glance, session)
                yield partial(self._writer.alone, session, session.refresh)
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
            yield from self._take(session, gap)

    def _finish(self, session: LiveSession, unsure: Step | None = None) -> Work[None]:
        """Make records of the unfinished steps. The listeners hear of each but ``unsure``, which may be taken back."""
        if not session.fold.unfinished:
            return
        steps = yield from session.fold.finish()
        for step in steps:
            if isinstance(step.message, Input):
                self._record(session, step, must=step is unsure)
            if self._listeners and step is not unsure:
                self._announce(session, step)
        session.keep(SNAPSHOT_EVERY)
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

    def _announce(self, session: LiveSession, step: Step) -> None:
        for listener in self._listeners:
            try:
                listener(session.key.id, step)
            except Exception:
                log.exception("a listener failed")


def _stamp(session: LiveSession, message: Any, store: Store) -> Any:
    """Add what the store knows from beyond the session, so that the journal holds it for replay."""
    if isinstance(message, Proposed):
        message = store.stamped(session.plan.settings, session.key.id, session.key.user, message)
    elif hasattr(message, "recalled"):
        message = evolve(message, recalled=store.beliefs(session.key.user, message.task))
    # Another process may have met a secret meanwhile, and a belief comes from a session that may not have known it.
    is_stale = bool(session.fold.history.secrets) or bool(getattr(message, "recalled", None))
    return session.hidden(message) if is_stale else message


def _look_up(pending: Batch, fragments: Sequence[str], spool: Spool | None, store: Store) -> list[Step]:
    waiting = [*(spool.entries(pending.session) if spool else ()), *pending.entries]
    rows = store.session_rows(pending.session, 0, pending.step, fragments)
    entries = [entry for entry in waiting if any(fragment in entry.body for fragment in fragments)]
    found = [read_row(store.name, row) for row in rows if any(fragment in row.body for fragment in fragments)]
    return found + [decode(entry.kind, entry.body) for entry in entries]
