"""The one port to a session's checks, as flows. The library, the adapters, the proxies and the hooks all use it."""

import inspect
import logging
import time
from collections.abc import Awaitable, Callable, Collection, Iterable, Mapping, Sequence
from functools import partial
from typing import Any, TypeAlias

from turnkeel.actors.clarify.approvals.messages import Approval, ApprovalsAsked, Decided, Granted, Revoked
from turnkeel.actors.digest import fingerprint
from turnkeel.actors.messages import (
    Arguments,
    Declared,
    Finding,
    Gap,
    Input,
    Proposed,
    Query,
    Returned,
    Situated,
    SlotAsked,
    SlotText,
    Status,
    Tool,
)
from turnkeel.actors.modes import Actor, Mode
from turnkeel.runtime.api.checkpoints import Checkpoints
from turnkeel.runtime.api.nesting import ENCLOSING
from turnkeel.runtime.api.values import result_text, snapshot
from turnkeel.runtime.api.verdicts import Ticket, TurnFinding, Verdict, check_decision, verdict_of
from turnkeel.runtime.errors import Denied, KeelError, NeedsConfirmation, NotPermitted, SessionError, UnknownRequest
from turnkeel.runtime.journal.sessions import SessionKey
from turnkeel.runtime.live.flows import Flow, Invoke, TimedOut, in_thread
from turnkeel.runtime.live.host import Host
from turnkeel.runtime.live.jobs import Job, Lookup, Need, Replied, Resent
from turnkeel.runtime.secrets.data import has_placeholder
from turnkeel.runtime.secrets.hiding import Secrets
from turnkeel.runtime.turn.conversation import Call, Item, delegated
from turnkeel.runtime.turn.loop import Fault, Step
from turnkeel.runtime.turn.plan import Plan

__all__ = ["Answer", "Approver", "Guard", "Hint", "Ticket", "Verdict", "Violations"]

log = logging.getLogger("turnkeel")

Hint: TypeAlias = bool | tuple[str, ...] | None
Answer: TypeAlias = bool | Mapping[str, Any] | None
Approver: TypeAlias = Callable[[NeedsConfirmation], Answer | Awaitable[Answer]]
"""Is shown a held call. True confirms it, False rejects it, a mapping edits it, and None leaves it waiting."""
Violations: TypeAlias = Callable[[Mapping[str, Any]], Iterable[str]]
"""A host's own check of a call's arguments."""


class Guard:
    """Unless ``enforcing``, no flow here raises, and only a question or a checkpoint is waited for."""

    def __init__(
        self,
        host: Host,
        plan: Plan,
        secrets_of: Callable[[str], Secrets],
        key: SessionKey,
        clock: Callable[[], float],
        new_id: Callable[[], str],
        checkpoints: "Checkpoints[Guard] | None" = None,
    ) -> None:
        self.plan = plan
        self.key = key
        self.clock = clock
        self.new_id = new_id
        self.enforcing = bool(plan.essential)
        self.agent = ""
        """The name of the agent whose calls pass here, if its framework gives one."""
        self._checkpoints = checkpoints
        self._host = host
        self._secrets_of = secrets_of

    @property
    def secrets(self) -> Secrets:
        return self._secrets_of(self.key.id)

    def enforces(self, tool: str) -> bool:
        """Whether a call of ``tool`` waits for its verdict, which it does not if its own mode lags behind."""
        return self.enforcing and not self.plan.lags(tool)

    def is_subagents(self) -> bool:
        """Whether the flow check must take what comes now for a subagent's. Its tool's result is then an answer."""
        if self.plan.settings.flow is None or (enclosing := ENCLOSING.get()) is None:
            return False
        enclosing.has_subagent = True
        return True

    def tell(self, message: Input | Replied | Resent | None, need: Need = Need.NOTHING) -> None:
        self._host.tell(Job(self.key, message, need))

    def ask(self, message: Input | Query | Resent, need: Need = Need.NOTHING) -> Flow[Step]:
        """Send ``message`` and wait for what comes of it.

        Raises:
            KeelError: if the answer is late, the keel is closed, or a durable message could not be stored.
        """
        job, timeout, began = Job(self.key, message, need), self.plan.settings.timeout, time.monotonic()
        try:
            step: Step = yield self._host.ask(job, timeout)
        finally:
            job.abandoned = True
        # A check that blocks the host's own loop cannot be interrupted, but its verdict is late all the same.
        if type(message) is Proposed and time.monotonic() - began > timeout:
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

    def declare(self, tools: Iterable[Tool]) -> None:
        """Say how the host describes its tools. Only what is new is recorded."""
        if declared := tuple(tools):
            self.tell(Declared(at=self.clock(), tools=declared))

    def situate(self, context: Mapping[str, Any]) -> None:
        """Give the rules their ``context``. Only a change is recorded.

        Raises:
            TypeError: under enforce, if it cannot be made JSON.
        """
        plain = snapshot("", context)
        if plain.malformed and self.enforcing:
            raise TypeError(f"a session's context is a mapping of plain values: {plain.malformed}")
        self.tell(Situated(at=self.clock(), context=plain.arguments))

    def catch_up(
        self, items: Sequence[Item], hints: Mapping[str, bool] | None = None, *, new: bool = False
    ) -> Flow[None]:
        """Take in the conversation as the client sent it. Calls in it are past, and what was seen before is skipped."""
        if items and self._checkpoints is not None:
            yield from self._checkpoints.catch_up(self)
        if items and self.is_subagents():
            items = delegated(items)
        yield from self.send(Resent(self.clock(), items, hints or {}, new))

    def flush(self) -> Flow[None]:
        """Under enforce, write out what the session holds, so that another replica can take its next request."""
        if self.enforcing:
            yield from self.catch_up(())

    def violations(self, tool: str, check: Violations | None, arguments: Mapping[str, Any]) -> Flow[tuple[str, ...]]:
        """What the host's own ``check`` finds.

        Raises:
            Denied: under enforce, if it fails or outlasts the timeout.
        """
        if check is None:
            return ()
        try:
            found: tuple[str, ...] = yield in_thread(
                lambda: tuple(map(str, check(arguments))), self.plan.settings.timeout
            )
        except Exception as error:
            if self.enforces(tool):
                reason = "timeout" if isinstance(error, TimedOut) else "fault"
                raise Denied(tool, (reason,), f"its own check failed with {result_text(error)}") from error
            log.exception("the check of %s failed", tool)
            return ()
        return found

    def propose(
        self,
        call: Call,
        hint: Hint = None,
        instance: str = "",
        violations: tuple[str, ...] = (),
        *,
        site: str = "",
        defaulted: tuple[str, ...] = (),
    ) -> Flow[Verdict]:
        """Ask leave to run ``call``. A refusal is returned, not raised."""
        enclosing = ENCLOSING.get() if self.is_subagents() else None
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
            site=site,
            directory=call.directory,
            unattended=call.unattended,
            takes_typing=call.takes_typing,
            agent=self.agent,
            delegated=enclosing is not None and enclosing.session.id != self.key.id,
            defaulted=defaulted,
        )
        if self._checkpoints is not None:
            message = yield from self._checkpoints.before(self, message)
        if not self.enforces(call.tool):
            self.tell(message)
            return Ticket(message.call, call.tool, False, None, message.checkpoint)
        # It would match the approval of the real call, and the tool would be given it in the secret's place.
        if has_placeholder(call.arguments):
            names = ", ".join(name for name, value in call.arguments.items() if has_placeholder(value))
            detail = f"{names} holds the text that stands for a secret, which is never stored; pass the secret itself"
            self.tell(Gap(at=message.at, reason=f"{call.tool} was refused: {detail}", dropped=0))
            self._drop_checkpoint(message.checkpoint)
            return Denied(call.tool, ("secret_unavailable",), detail)
        try:
            step = yield from self.ask(message)
        except BaseException as error:
            self.withdraw(Ticket(message.call, call.tool, False, None, message.checkpoint))
            if isinstance(error, SessionError) or not isinstance(error, Exception):
                raise
            reason = "timeout" if isinstance(error, TimedOut) else "unavailable"
            return Denied(call.tool, (reason,), f"its checks could not be completed ({error})")
        if step.stopped:
            self.secrets.remember(call.arguments)
            if message.checkpoint and self._checkpoints is not None:
                yield from self._checkpoints.held(message.checkpoint)
        return verdict_of(step, self.plan, self.key.id)

    def reply(
        self,
        item: Item,
        hints: Mapping[str, bool] | None = None,
        *,
        skip: Collection[str] = (),
        together: bool = False,
        violations: Callable[[str, Mapping[str, Any]], Iterable[str]] | None = None,
    ) -> Flow[list[Verdict | None]]:
        """Record an assistant message and judge each of its calls, apart from those of the tools in ``skip``.

        ``together`` is for a host that runs all of the calls or none. Once one is refused, the others are withdrawn,
        and those with an approval are not proposed at all, so that it is still there for the next attempt.
        """
        self.tell(Replied(self.clock(), item))
        order = [position for position, call in enumerate(item.calls) if call.tool not in skip]
        approved: set[int] = set()
        if together and self.enforcing and len(order) > 1:
            hide = self.secrets.hide
            live = {fingerprint(each.tool, hide(each.arguments)) for each in (yield from self.approvals())}
            approved = {p for p in order if fingerprint(item.calls[p].tool, hide(item.calls[p].arguments)) in live}
        verdicts: list[Verdict | None] = [None] * len(item.calls)
        refused = False
        for position in sorted(order, key=approved.__contains__):
            if not (refused and position in approved):
                call = item.calls[position]
                check = violations and partial(violations, call.tool)
                try:
                    found = yield from self.violations(call.tool, check, call.arguments)
                    verdicts[position] = yield from self.propose(call, (hints or {}).get(call.tool), "", found)
                except Denied as denied:
                    verdicts[position] = denied
                refused = refused or not isinstance(verdicts[position], Ticket)
        if together and refused:
            for position, verdict in enumerate(verdicts):
                if isinstance(verdict, Ticket):
                    self.withdraw(verdict)
                    verdicts[position] = None
        self.expect_in_history(verdicts)
        return verdicts

    def expect_in_history(self, verdicts: Iterable[Verdict | None]) -> None:
        """Nobody will ``finish`` these calls, so their second checkpoint is taken when the history next comes."""
        if self._checkpoints is not None:
            self._checkpoints.defer(self.key.id, [v for v in verdicts if isinstance(v, Ticket) and v.checkpoint])

    def finish(self, ticket: Ticket, status: Status, text: str, *, relayed: bool = False) -> Flow[str]:
        """Record a call's result, and give what the agent must be told with it, which is mostly nothing.

        It does not raise: the effect has happened, and the caller must hear of it.
        """
        notice = ""
        if ticket.checkpoint and self._checkpoints is not None:
            if status is Status.UNKNOWN:
                self._checkpoints.after_soon(self, ticket)
            else:
                notice = yield from self._checkpoints.after(self, ticket)
        message = Returned(
            at=self.clock(), call=ticket.call, tool=ticket.tool, status=status, text=text, relayed=relayed
        )
        if not ticket.durable or status is Status.UNKNOWN:
            self.tell(message)
        else:
            try:
                yield from self.send(message)
            except SessionError as error:
                log.warning("the result of %s was not recorded: %s", ticket.tool, error)
        return notice if notice and self.enforces(ticket.tool) else ""

    def withdraw(self, ticket: Ticket) -> None:
        """Say that the call will not be run after all, which gives back its approval and what it drew."""
        message = Returned(at=self.clock(), call=ticket.call, tool=ticket.tool, status=Status.NOT_RUN, text="")
        self.tell(message, Need.PROMPT if self.enforcing else Need.NOTHING)
        self._drop_checkpoint(ticket.checkpoint)

    def _drop_checkpoint(self, id: str) -> None:
        if id and self._checkpoints is not None:
            self._checkpoints.withdraw(id)

    def consult(
        self, ask: NeedsConfirmation, approver: Approver, edit: Callable[[Mapping[str, Any]], Arguments]
    ) -> Flow[Mapping[str, Any] | None]:
        """Put a held call to ``approver``, and record the answer. Then propose the call again, with these changes.

        ``edit`` makes the whole call of the approver's changes. None means that the request still waits.

        Raises:
            Denied: if the call is rejected, or the answer cannot be recorded.
        """
        answer = yield Invoke(partial(approver, ask), blocks=not inspect.iscoroutinefunction(approver))
        if inspect.iscoroutine(answer):
            answer.close()
            raise TypeError(f"{ask.tool} is run synchronously, so its approver cannot be async")
        if answer is None:
            return None
        if not isinstance(answer, (bool, Mapping)):
            raise TypeError(f"an approver returns True, False, a mapping of edits or None, not {answer!r}")
        edited = None if isinstance(answer, bool) else edit(answer)
        try:
            yield from self.refuse(ask.id) if answer is False else self.decide(ask.id, True, edited)
        except NotPermitted as error:
            ask.detail = str(error)
            return None
        except UnknownRequest:
            pass  # It expired, or was answered elsewhere. Proposing the call again finds out which.
        except KeelError as error:
            raise Denied(ask.tool, ("unavailable",), f"the answer could not be recorded ({error})") from error
        if answer is False:
            raise Denied(ask.tool, ("rejected",), "the user rejected it")
        return {} if answer is True else answer

    def decide(
        self, request: str, confirm: bool, arguments: Arguments | None = None, *, by: str = "", reason: str = ""
    ) -> Flow[None]:
        """Answer a held call, durably. ``arguments`` is the whole call as a person edited it.

        Raises:
            UnknownRequest: or its subclass ``ExpiredRequest``. It says who answered first, if anyone did.
            NotPermitted: if ``by`` lacks a role that the call needs, or the edit could never run.
            KeelError: if the answer could not be stored.
        """
        self.secrets.remember(arguments)
        at = self.clock()
        return self._answer(Decided(at=at, request=request, confirm=confirm, arguments=arguments, by=by, reason=reason))

    def take_back(self, request: str, *, by: str = "", reason: str = "") -> Flow[None]:
        """End anyone's approval of a request, and the grant that was given with it. Raises as ``decide`` does."""
        at = self.clock()
        return self._answer(Decided(at=at, request=request, confirm=False, take_back=True, by=by, reason=reason))

    def refuse(self, request: str, *, by: str = "", reason: str = "") -> Flow[None]:
        """A no from where the call is made. It stops the call even if that was approved elsewhere meanwhile."""
        try:
            yield from self.decide(request, False, by=by, reason=reason)
        except UnknownRequest:
            yield from self.take_back(request, by=by, reason=reason)

    def _answer(self, answer: Decided) -> Flow[None]:
        if not self.plan.holds:
            raise UnknownRequest(f"there is no request {answer.request!r}: calls are held only under enforce")
        check_decision((yield from self.ask(answer, Need.DURABLE)))

    def grant(self, tool: str, when: str | None = None, by: str = "") -> Flow[None]:
        """Let the like of a call run unasked in this session. Raises KeelError if it is refused or not stored."""
        return self._change_grants(Granted(at=self.clock(), tool=tool, when=when, by=by))

    def end_grant(self, id: str, *, by: str = "", reason: str = "") -> Flow[None]:
        """Raises UnknownRequest if no such grant is in force, and KeelError if its end is not stored."""
        return self._change_grants(Revoked(at=self.clock(), key=id, by=by, reason=reason))

    def _change_grants(self, change: Granted | Revoked) -> Flow[None]:
        if self.enforcing:
            check_decision((yield from self.ask(change, Need.DURABLE)))
        else:
            self.tell(change)

    def approvals(self) -> Flow[list[Approval]]:
        """The session's live, unspent approvals, oldest first. None if they cannot be read just now."""
        return (yield from self.query(ApprovalsAsked(at=self.clock()), Need.FRESH)).all(Approval)

    def records(self, *fragments: str) -> Flow[list[Step]]:
        """The session's records whose JSON holds any of ``fragments``, in order. It waits in every mode."""
        job = Job(self.key, Lookup(self.clock(), fragments), Need.FRESH)
        steps: list[Step] = yield self._host.ask(job, self.plan.settings.timeout)
        return steps

    def findings(self) -> Flow[list[TurnFinding]]:
        steps = yield from self.records('{"event":"Finding"')
        return [
            TurnFinding(each.kind, step.turn, each.tool, each.detail) for step in steps for each in step.all(Finding)
        ]

    def slot(self, tools: Collection[str] = ()) -> Flow[str]:
        """The drive box's text, or nothing if it cannot be had: the drive box never stops the agent."""
        step = yield from self.query(SlotAsked(at=self.clock(), tools=tuple(sorted(tools))))
        # A query leaves no record of its own.
        for detail in [event.detail for event in step.events if isinstance(event, (Finding, Fault))]:
            self.tell(Gap(at=self.clock(), reason=f"a fault while writing the slot: {detail}", dropped=0))
        slot = step.first(SlotText)
        return slot.text if slot else ""

    @property
    def injecting(self) -> bool:
        """Whether the slot is to be appended to the prompt."""
        settings = self.plan.settings
        return settings.drive.inject and settings.mode_of(Actor.DRIVE) is Mode.ENFORCE

    def query(self, query: Query, need: Need = Need.NOTHING) -> Flow[Step]:
        """As ``ask``, but a session that gives no answer has no events."""
        try:
            return (yield from self.ask(query, need))
        except KeelError as error:
            if isinstance(error, SessionError) and self.enforcing:
                raise
            log.warning("session %r gave no answer: %s", self.key.id, error)
            return Step(query)
