"""Whether one attempt may run, and with which arguments: the gate's verdict, joined with what people answered.

A call is paused for one request at most. If that request cannot let it run, the model is told why and makes a new
call, so an answer that is sent again has no other request to land on.
"""

import json
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple, NoReturn

from turnkeel.actors.clarify.approvals.lifecycle import BY_A_PERSON, Stage
from turnkeel.actors.clarify.approvals.messages import ApprovalsAsked, Closed, Decided, Held
from turnkeel.actors.clarify.tools import needs_store
from turnkeel.actors.messages import Arguments, Status
from turnkeel.actors.modes import Actor
from turnkeel.bridges.agents.adapters.attempts import HumanDecision, PendingCall, SubstituteResult, Values
from turnkeel.bridges.agents.adapters.edits import CallEditor, EditedCall
from turnkeel.bridges.agents.adapters.resuming import CallHistory, CallSite, pause_note, recall
from turnkeel.runtime.api.guard import Approver, Guard, Ticket, Verdict, Violations
from turnkeel.runtime.api.values import snapshot
from turnkeel.runtime.api.verdicts import asking
from turnkeel.runtime.errors import Denied, Falsified, KeelError, NeedsConfirmation, NotPermitted, UnknownRequest
from turnkeel.runtime.live.flows import Flow, Invoke
from turnkeel.runtime.live.jobs import Need
from turnkeel.runtime.turn.conversation import Call

_NOES = (Stage.REJECTED, Stage.TAKEN_BACK)


class AdmittedCall(NamedTuple):
    ticket: Ticket
    call: Call
    arguments: Values
    note: str = ""


def record_answer(guard: Guard, request: str, decision: HumanDecision, edit: Arguments | None = None) -> Flow[None]:
    """As ``Guard.decide``. If the config has stopped holding calls since this one was held, the answer still stands."""
    by, reason, confirm = decision.by, decision.reason, decision.confirm
    if Actor.COMMIT not in guard.plan.enforcing:
        guard.tell(Decided(at=guard.clock(), request=request, confirm=confirm, arguments=edit, by=by, reason=reason))
    elif confirm:
        yield from guard.decide(request, True, edit, by=by, reason=reason)
    else:
        yield from guard.refuse(request, by=by, reason=reason)


class Admission:
    def __init__(
        self,
        guard: Guard,
        attempt: PendingCall,
        site: CallSite,
        check: Violations | None,
        approver: Approver | None,
        notify: Callable[[KeelError], Any],
    ) -> None:
        self._guard = guard
        self._attempt = attempt
        self._site = site
        self._check = check
        self._approver = approver
        self._notify = notify
        self._reviser = CallEditor(attempt, guard.secrets)
        self._holding = Actor.COMMIT in guard.plan.enforcing

    def settle(self, past: CallHistory) -> Flow[AdmittedCall | SubstituteResult]:
        """Leave to run, or the result of the run that ``past`` holds. The framework's pause passes through.

        Raises:
            NeedsConfirmation, Denied: if the call is neither to run nor to wait.
        """
        attempt, guard = self._attempt, self._guard
        if (told := self._repeat(past)) is not None:
            return told
        if past.request is not None:
            return (yield from self._resume(past, past.request))
        if attempt.decision is not None:
            return (yield from self._adopt(past, attempt.decision))
        if not self._holding and past.proposals and not past.proposals[-1].allowed:
            raise Denied(attempt.tool, ("unconfirmed",), "it was stopped before the mode changed; make the call again")
        call = self._call(attempt.arguments)
        verdict = yield from self._propose(call, attempt.arguments)
        if isinstance(verdict, Ticket):
            return AdmittedCall(verdict, call, attempt.arguments)
        if isinstance(verdict, Denied):
            raise verdict
        if self._approver is not None:
            amend = partial(self._reviser.amended, call.arguments)
            changes = yield from guard.consult(verdict, self._approver, lambda changes: amend(changes).approved)
            if changes is not None:
                return (yield from self._approved(call.arguments, amend(changes) if changes else None))
        if attempt.pause is not None:
            yield Invoke(partial(self._notify, verdict))
        return (yield from self._pause(verdict))

    def _pause(self, ask: NeedsConfirmation) -> Flow[NoReturn]:
        if self._attempt.pause is None or not self._holding:
            raise ask
        pause = self._attempt.pause(ask)
        if pause.shown:
            yield from self._guard.send(pause_note(self._guard.clock(), self._site, ask.id, pause))
        raise pause.signal

    def _repeat(self, past: CallHistory) -> SubstituteResult | None:
        """The outcome of this very call, if it must not run again."""
        attempt = self._attempt
        run = next((each for each in reversed(past.proposals) if each.allowed and not each.withdrawn), None)
        if run is None:
            return None
        status = Status.UNKNOWN if run.result is None else run.result.status
        if past.request is None:
            is_sibling = past.reply_paused and attempt.is_text is not None and run.whole and status is Status.OK
            runs_once = is_sibling or needs_store(self._guard.plan.settings, run.message)
            # A retry of a failed call that nobody was asked about goes to the gate, like any other call.
            if (
                not runs_once
                or status is Status.ERROR
                or not self._reviser.alike(run.message.arguments, attempt.arguments)
            ):
                return None
        if run.result is None or status is Status.UNKNOWN:
            detail = "this call was started before and may have had its effect, so it is not started again"
            raise Denied(attempt.tool, ("outcome_unknown",), detail)
        note = "" if past.edit is None else self._edit_note(past.edit)
        if run.falsified is not None:
            return SubstituteResult(note + str(Falsified(attempt.tool, run.falsified, None)))
        return SubstituteResult(note + run.result.text, status is Status.ERROR)

    def _resume(self, past: CallHistory, held: Held) -> Flow[AdmittedCall]:
        guard, reviser = self._guard, self._reviser
        decision, revision = None, None
        # A change of mode closes a request, and the framework is paused for it all the same.
        is_answered = past.closed is not None and (self._holding or past.closed.outcome in BY_A_PERSON)
        is_open = not is_answered and guard.clock() < held.expires
        ask = asking(held, guard.key.id)
        for decision, revision in self._answers(past, held):
            try:
                if is_open:
                    yield from record_answer(guard, held.request, decision, revision and revision.approved)
                    past.edit = revision and revision.approved
            except NotPermitted as error:
                ask.detail = str(error)
                continue
            except UnknownRequest:
                past, is_open = (yield from recall(guard, self._site)), False
            break
        else:
            if is_open:
                yield from self._pause(ask)
        if past.closed is not None and past.closed.outcome in _NOES:
            raise _rejected(held.tool, past.closed if past.closed.reason else decision or past.closed)
        if decision is not None and not decision.confirm:
            if not is_open:
                yield from self._revoke(held, decision)
            raise _rejected(held.tool, decision)
        approved = held.arguments if past.edit is None else past.edit
        if revision is not None and not reviser.alike(revision.approved, approved):
            yield from self._revoke(held, HumanDecision(False))
            raise Denied(held.tool, ("answered_twice",), "it was answered twice, differently, which counts as a no")
        if not (yield from self._is_approved(held, past, decision)):
            raise Denied(held.tool, ("expired",), "its request has expired or been used; make the call again")
        if revision is None and past.edit is not None:
            revision = reviser.amended(held.arguments, self._revealed(reviser.changes(held.arguments, approved)))
        return (yield from self._approved(held.arguments, reviser.with_defaults(revision, approved)))

    def _answers(self, past: CallHistory, held: Held) -> list[tuple[HumanDecision, EditedCall | None]]:
        """The answers that are meant for ``held`` and can be used. Any other leaves the request waiting."""
        attempt = self._attempt
        usable = []
        for position, decision in enumerate([attempt.decision] if attempt.decision else attempt.answers()):
            was_shown = decision is attempt.decision or past.positions is None or position in past.positions
            if decision is not None and (decision.request == held.request or (was_shown and not decision.request)):
                edit = decision.arguments if decision.confirm else None
                with suppress(Denied):
                    usable.append((decision, None if edit is None else self._reviser.replaced(held.arguments, edit)))
        return usable

    def _adopt(self, past: CallHistory, approval: HumanDecision) -> Flow[AdmittedCall]:
        """The host paused this call itself, and a person approved it. That counts, once, for what they were shown."""
        attempt, guard = self._attempt, self._guard
        # A history that is carried into another session brings no approval with it.
        is_ours = self._holding and (yield from guard.query(ApprovalsAsked(at=guard.clock()), Need.FRESH)).turn > 0
        call = self._call(attempt.arguments)
        note = "" if approval.arguments is None else self._edit_note(call.arguments)
        verdict = yield from self._propose(call, attempt.arguments)
        if isinstance(verdict, Ticket):
            return AdmittedCall(verdict, call, attempt.arguments, note)
        if isinstance(verdict, Denied) or not is_ours or not all(each.withdrawn for each in past.proposals):
            raise verdict
        seen = self._reviser.validated(attempt.given if approval.arguments is None else approval.arguments)
        if not self._reviser.alike(seen, call.arguments):
            raise verdict
        try:
            yield from record_answer(guard, verdict.id, approval)
        except NotPermitted:
            raise verdict from None
        return (yield from self._approved(call.arguments, None))._replace(note=note)

    def _approved(self, held: Arguments, revision: EditedCall | None) -> Flow[AdmittedCall]:
        """The gate has the last word, on the arguments as they are now."""
        alike = self._reviser.alike
        arguments = self._attempt.arguments if revision is None else revision.arguments
        call = self._call(arguments)
        verdict = yield from self._propose(call, arguments)
        if isinstance(verdict, NeedsConfirmation) and not alike(arguments, revision.approved if revision else held):
            verdict.detail = "its arguments changed after it was approved; make the call again to have them confirmed"
        if not isinstance(verdict, Ticket):
            raise verdict
        is_edited = revision is not None and not alike(arguments, held)
        return AdmittedCall(verdict, call, arguments, self._edit_note(call.arguments) if is_edited else "")

    def _is_approved(self, held: Held, past: CallHistory, decision: HumanDecision | None) -> Flow[bool]:
        if not self._holding:
            return decision is not None or (past.closed is not None and past.closed.outcome in BY_A_PERSON)
        return any(approval.request == held.request for approval in (yield from self._guard.approvals()))

    def _revoke(self, held: Held, refusal: HumanDecision) -> Flow[None]:
        """Take back an approval that was given elsewhere, or the model's next try would run on it."""
        with suppress(UnknownRequest):
            yield from record_answer(self._guard, held.request, refusal)

    def _revealed(self, changes: Values) -> Values:
        try:
            revealed: Values = self._guard.secrets.reveal(changes)
        except KeyError:
            detail = "it was edited elsewhere to hold a secret, which is never stored; make the call again"
            raise Denied(self._attempt.tool, ("secret_unavailable",), detail) from None
        return revealed

    def _propose(self, call: Call, arguments: Values) -> Flow[Verdict]:
        guard, site = self._guard, str(self._site) if self._holding else ""
        violations = yield from guard.violations(call.tool, self._check, arguments)
        # Where validation has renamed or wrapped an argument, what the model did not pass cannot be told.
        given = self._attempt.given.keys()
        defaulted = tuple(name for name in arguments if name not in given) if given <= arguments.keys() else ()
        hint = self._attempt.hint
        return (yield from guard.propose(call, hint, violations=violations, site=site, defaulted=defaulted))

    def _call(self, arguments: Values) -> Call:
        attempt = self._attempt
        if attempt.malformed:
            return Call(ref=attempt.ref, tool=attempt.tool, arguments={}, malformed=attempt.malformed)
        return snapshot(attempt.tool, arguments, attempt.ref)

    def _edit_note(self, arguments: Arguments) -> str:
        shown = json.dumps(self._guard.secrets.hide(arguments), ensure_ascii=False)
        return f"The user edited this call, and it ran with {shown}. Do not make the original call again.\n"


def _rejected(tool: str, answer: HumanDecision | Closed) -> Denied:
    reason = f": {answer.reason}" if answer.reason else ""
    return Denied(tool, ("rejected",), f"{answer.by or 'the user'} rejected it{reason}")
