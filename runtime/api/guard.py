"""One session's side of the turn loop, as flows. The library, the adapters and the proxies are all built on these."""

import copy
import itertools
import logging
import os
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import NamedTuple, TypeAlias

from turnkeel.actors.approvals.messages import Approval, ApprovalsAsked, Decided, Held, Undecidable
from turnkeel.actors.clarify.tools import is_irreversible
from turnkeel.actors.digest import digest
from turnkeel.actors.messages import (
    Action,
    AgentSaid,
    Arguments,
    Finding,
    Gap,
    Input,
    Proposed,
    Query,
    Returned,
    Ruling,
    Slot,
    SlotAsked,
    Status,
)
from turnkeel.actors.modes import Actor, Mode
from turnkeel.runtime.errors import Denied, ExpiredRequest, KeelError, NeedsConfirmation, SessionError, UnknownRequest
from turnkeel.runtime.journal.sessions import SessionKey
from turnkeel.runtime.live.flows import Flow, TimedOut
from turnkeel.runtime.live.host import Link
from turnkeel.runtime.live.inbox import Job, Need, Resent
from turnkeel.runtime.turn.history import mark_of
from turnkeel.runtime.turn.loop import Fault, Step
from turnkeel.runtime.turn.plan import Plan
from turnkeel.runtime.turn.transcript import Call, Item

log = logging.getLogger("turnkeel")

Hint: TypeAlias = bool | tuple[str, ...] | None


class Ticket(NamedTuple):
    """Leave to run one call. Hand it to ``Guard.finish``, unless the result will arrive with the resent history."""

    call: str
    tool: str
    durable: bool


Verdict: TypeAlias = Ticket | NeedsConfirmation | Denied


def call_ids() -> Callable[[], str]:
    """Ids that no other process will give."""
    return map(f"{os.urandom(8).hex()}-{{}}".format, itertools.count(1)).__next__


def check_decision(step: Step) -> None:
    """Raise unless the ``Decided`` in ``step`` took effect."""
    if (refusal := step.first(Undecidable)) is not None:
        raise (ExpiredRequest if refusal.expired else UnknownRequest)(refusal.detail)
    for fault in step.all(Fault):
        if fault.actor is Actor.COMMIT:
            raise KeelError(f"the decision was not taken, because the commit gate failed: {fault.detail}")


class Guard:
    """Unless ``enforcing``, no flow here waits or raises, apart from those that ask a question."""

    def __init__(
        self, link: Link, plan: Plan, key: SessionKey, clock: Callable[[], float], new_id: Callable[[], str]
    ) -> None:
        self.plan = plan
        self.key = key
        self.clock = clock
        self.new_id = new_id
        self.enforcing = bool(plan.vital)
        self._link = link

    def tell(self, message: Input | Resent | None, need: Need = Need.NOTHING) -> None:
        self._link.tell(Job(self.key, message, need))

    def ask(self, message: Input | Query | Resent, need: Need = Need.NOTHING) -> Flow[Step]:
        """Send ``message`` and wait for all that comes of it.

        Raises:
            KeelError: if the answer is late, the keel is closed, or a durable message could not be stored.
        """
        job, timeout, began = Job(self.key, message, need), self.plan.settings.timeout, time.monotonic()
        try:
            step: Step = yield self._link.ask(job, timeout)
        finally:
            job.abandoned = True
        # A check that blocks the host's own loop cannot be interrupted, but its verdict is late all the same.
        if isinstance(message, Proposed) and time.monotonic() - began > timeout:
            raise TimedOut(timeout)
        return step

    def send(self, message: Input | Resent) -> Flow[None]:
        """Record ``message``. Under enforce, other processes can see it afterwards, if the store is there."""
        if not self.enforcing:
            self.tell(message, Need.FRESH if isinstance(message, Resent) else Need.NOTHING)
            return
        try:
            yield from self.ask(message, Need.PROMPT)
        except SessionError:
            raise
        except KeelError as error:
            # It is still queued, or counted as a gap. Either way no later call is judged as if it had not been said.
            log.warning("session %r: a message is not yet recorded: %s", self.key.id, error)

    def catch_up(
        self, items: Sequence[Item], hints: Mapping[str, bool] | None = None, *, new: bool = False
    ) -> Flow[None]:
        """Take in the conversation as the client sent it. Calls in it are past, and what was seen before is skipped."""
        return self.send(Resent(self.clock(), items, hints or {}, new))

    def propose(
        self, call: Call, hint: Hint = None, instance: str = "", violations: tuple[str, ...] = ()
    ) -> Flow[Verdict]:
        """Ask leave to run ``call``. A refusal is returned, not raised."""
        message = Proposed(
            at=self.clock(),
            call=self.new_id(),
            tool=call.tool,
            arguments=call.arguments,
            malformed=call.malformed,
            ref=call.ref,
            hint=hint,
            instance=instance,
            violations=violations,
        )
        if not self.enforcing:
            self.tell(message)
            return Ticket(message.call, call.tool, False)
        ticket = Ticket(message.call, call.tool, is_irreversible(self.plan.settings, call.tool, hint))
        try:
            step = yield from self.ask(message, Need.DURABLE if ticket.durable else Need.NOTHING)
        except BaseException as error:
            self.withdraw(ticket)
            if isinstance(error, SessionError) or not isinstance(error, Exception):
                raise
            reason = "timeout" if isinstance(error, TimedOut) else "unavailable"
            return Denied(call.tool, (reason,), f"its checks could not be completed ({error})")
        return self._refusal(step) if step.stopped else ticket

    def reply(
        self, item: Item, hints: Mapping[str, bool] | None = None, *, skip: Collection[str] = (), together: bool = False
    ) -> Flow[list[Verdict | None]]:
        """Record an assistant message and judge each of its calls, apart from those of the tools in ``skip``.

        ``together`` is for a host that runs all of the calls or none. Once one is refused, the others are withdrawn,
        and those with an approval are not proposed at all, so that it is still there for the next attempt.
        """
        self.tell(AgentSaid(at=self.clock(), text=item.text, calls=len(item.calls), mark=mark_of(item)))
        order = [position for position, call in enumerate(item.calls) if call.tool not in skip]
        approved: set[int] = set()
        if together and self.enforcing and len(order) > 1:
            live = {digest(each.tool, each.arguments) for each in (yield from self.approvals())}
            approved = {p for p in order if digest(item.calls[p].tool, item.calls[p].arguments) in live}
        verdicts: list[Verdict | None] = [None] * len(item.calls)
        refused = False
        for position in sorted(order, key=approved.__contains__):
            if not (refused and position in approved):
                call = item.calls[position]
                verdicts[position] = yield from self.propose(call, (hints or {}).get(call.tool))
                refused = refused or not isinstance(verdicts[position], Ticket)
        if together and refused:
            for position, verdict in enumerate(verdicts):
                if isinstance(verdict, Ticket):
                    self.withdraw(verdict)
                    verdicts[position] = None
        return verdicts

    def flush(self) -> Flow[None]:
        """Under enforce, write out what the session holds, so that another replica can take its next request."""
        if self.enforcing:
            yield from self.catch_up(())

    def finish(self, ticket: Ticket, status: Status, text: str) -> Flow[None]:
        """Record a call's result. It does not raise: the effect has happened, and the caller must hear of it."""
        message = Returned(at=self.clock(), call=ticket.call, tool=ticket.tool, status=status, text=text)
        if not ticket.durable or status is Status.UNKNOWN:
            self.tell(message)
            return
        try:
            yield from self.send(message)
        except SessionError as error:
            log.warning("the result of %s was not recorded: %s", ticket.tool, error)

    def withdraw(self, ticket: Ticket) -> None:
        """Say that the call will not be run after all. Any authority that it used stays spent."""
        self.tell(Returned(at=self.clock(), call=ticket.call, tool=ticket.tool, status=Status.NOT_RUN, text=""))

    def decide(self, request: str, confirm: bool, arguments: Arguments | None = None) -> Flow[None]:
        """Answer a held call, durably.

        Raises:
            UnknownRequest: or its subclass ``ExpiredRequest``.
            KeelError: if the answer could not be stored.
        """
        if Actor.COMMIT not in self.plan.enforcing:
            raise UnknownRequest(f"there is no request {request!r}: calls are held only under enforce")
        if not isinstance(request, str):
            raise UnknownRequest(f"{request!r} is not a request's id; pass the `id` of the NeedsConfirmation")
        decided = Decided(at=self.clock(), request=request, confirm=confirm, arguments=arguments)
        check_decision((yield from self.ask(decided, Need.DURABLE)))

    def approvals(self) -> Flow[list[Approval]]:
        """The session's live, unspent approvals, oldest first. None if they cannot be read just now."""
        return (yield from self._query(ApprovalsAsked(at=self.clock()), Need.FRESH)).all(Approval)

    def slot(self, tools: Collection[str] = ()) -> Flow[str]:
        """The drive box's text, or nothing if it cannot be had: the drive box never stops the agent."""
        step = yield from self._query(SlotAsked(at=self.clock(), tools=tuple(sorted(tools))), Need.NOTHING)
        # A query leaves no record of its own.
        for detail in [event.detail for event in step.events if isinstance(event, (Finding, Fault))]:
            self.tell(Gap(at=self.clock(), reason=f"a fault while writing the slot: {detail}", dropped=0))
        slot = step.first(Slot)
        return slot.text if slot else ""

    @property
    def injecting(self) -> bool:
        """Whether the slot is to be appended to the prompt."""
        settings = self.plan.settings
        return settings.drive.inject and settings.mode_of(Actor.DRIVE) is Mode.ENFORCE

    def _query(self, query: Query, need: Need) -> Flow[Step]:
        try:
            return (yield from self.ask(query, need))
        except KeelError as error:
            if isinstance(error, SessionError) and self.enforcing:
                raise
            log.warning("session %r gave no answer: %s", self.key.id, error)
            return Step(query, [], {})

    def _refusal(self, step: Step) -> NeedsConfirmation | Denied:
        tool = step.message.tool
        faults = [fault for fault in step.all(Fault) if fault.actor in self.plan.vital]
        if faults:
            return Denied(tool, ("fault",), "; ".join(f"the {f.actor} actor failed: {f.detail}" for f in faults))
        against = [
            ruling
            for ruling in step.all(Ruling)
            if ruling.binding and ruling.action is not Action.PROCEED and ruling.actor in self.plan.enforcing
        ]
        held = step.first(Held)
        if held is None:
            against = [ruling for ruling in against if ruling.action is Action.ABSTAIN]
        detail = "; ".join(ruling.detail or ", ".join(ruling.reasons) for ruling in against)
        if held is None:
            reasons = tuple(str(reason) for ruling in against for reason in ruling.reasons)
            return Denied(tool, reasons or ("missing_evidence",), detail or "a check gave no ruling")
        # The caller gets its own copies, since the commit gate still holds these.
        arguments, offered = copy.deepcopy((held.arguments, held.offered))
        return NeedsConfirmation(held.request, tool, arguments, held.slots, offered, held.expires, self.key.id, detail)
