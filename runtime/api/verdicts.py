"""What a step means to the caller."""

import copy
from typing import NamedTuple, TypeAlias

from attrs import frozen

from turnkeel.actors.clarify.approvals.messages import Authorized, Declined, Held, Undecidable
from turnkeel.actors.clarify.flow.messages import MayTaint
from turnkeel.actors.clarify.messages import Authority
from turnkeel.actors.messages import Action, Proposed, Ruling
from turnkeel.actors.modes import Actor
from turnkeel.runtime.errors import (
    BarredEdit,
    Denied,
    ExpiredRequest,
    KeelError,
    NeedsConfirmation,
    NotPermitted,
    Rejected,
    UnknownRequest,
)
from turnkeel.runtime.turn.loop import Fault, Step
from turnkeel.runtime.turn.plan import Plan


class Ticket(NamedTuple):
    """Leave to run one call. Hand it to ``Guard.finish``, unless the result will arrive with the resent history."""

    call: str
    tool: str
    durable: bool
    """It is irreversible or limited, or may taint its session, so its result is stored before the caller goes on."""
    until: float | None = None
    """When its authority lapses."""
    checkpoint: str = ""
    consented: bool = False
    """The user asked for this very call, or approved it."""


Verdict: TypeAlias = Ticket | NeedsConfirmation | Denied


@frozen
class TurnFinding:
    """A finding, with the turn in which it was made."""

    kind: str
    turn: int
    tool: str | None
    detail: str


def asking(held: Held, session: str, detail: str = "") -> NeedsConfirmation:
    """The caller gets its own copies, since the commit gate still holds these."""
    arguments, offered = copy.deepcopy((held.arguments, held.offered))
    return NeedsConfirmation(
        id=held.request,
        tool=held.tool,
        arguments=arguments,
        slots=held.slots,
        offered=offered,
        expires=held.expires,
        session=session,
        detail=detail or held.detail,
        rules=held.rules,
        question=question_of(held),
        consent=held.consent,
        exchange=held.exchange,
        reasons=held.reasons,
        roles=held.roles,
    )


def question_of(held: Held) -> str:
    """A hold from a store of format 1 or 2 has none on record."""
    # Not at the top: the grammar takes longer to load than an answer from the command line takes to give.
    from turnkeel.actors.clarify.consent.confirmation import question_for

    return held.question or question_for(held.tool, held.arguments, again=held.ran > 0)


def ticket_of(step: Step, *, durable: bool) -> Ticket:
    """Of a call that was let run."""
    call: Proposed = step.message
    if not (durable or call.checkpoint) or (authorized := step.first(Authorized)) is None:
        return Ticket(call.call, call.tool, durable, None, call.checkpoint)
    consented = authorized.authority != Authority.FORCED
    return Ticket(call.call, call.tool, durable, authorized.until, call.checkpoint, consented)


def verdict_of(step: Step, plan: Plan, session: str) -> Verdict:
    """Of a call that has been settled."""
    tool = step.message.tool
    if not step.stopped:
        return ticket_of(step, durable=step.announced or step.first(MayTaint) is not None)
    if faults := [fault for fault in step.all(Fault) if fault.actor in plan.essential]:
        return Denied(tool, ("fault",), "; ".join(f"the {f.actor} actor failed: {f.detail}" for f in faults))
    against = [
        ruling
        for ruling in step.all(Ruling)
        if ruling.binding and ruling.action is not Action.PROCEED and ruling.actor in plan.enforcing
    ]
    held = step.first(Held)
    declined = step.first(Declined)
    if held is None and declined is None:
        against = [ruling for ruling in against if ruling.action is Action.ABSTAIN] or against
    detail = "; ".join(dict.fromkeys(ruling.why for ruling in against))
    if held is not None:
        return asking(held, session, detail)
    reasons = tuple(str(reason) for ruling in against for reason in ruling.reasons)
    rules = tuple(rule for ruling in against for rule in ruling.rules)
    if declined is not None:
        asked = Held(
            request=declined.request,
            tool=tool,
            arguments=declined.arguments,
            slots=declined.slots,
            expires=declined.expires,
            offered={},
            rules=rules,
            reasons=("rejected",),
        )
        return Rejected(asking(asked, session, detail), reasons)
    return Denied(tool, reasons or ("missing_evidence",), detail or "a check gave no ruling", rules)


def check_decision(step: Step) -> None:
    """Raise unless the ``Decided``, ``Granted`` or ``Revoked`` in ``step`` took effect."""
    if (refusal := step.first(Undecidable)) is not None:
        if refusal.forbidden:
            raise (BarredEdit if refusal.barred else NotPermitted)(refusal.detail)
        raise (ExpiredRequest if refusal.expired else UnknownRequest if refusal.request else KeelError)(refusal.detail)
    for fault in step.all(Fault):
        if fault.actor == Actor.COMMIT:
            raise KeelError(f"the decision was not taken, because the commit gate failed: {fault.detail}")
