"""The commit gate: one verdict for an irreversible call, derived afresh from what is live. Judging changes nothing."""

import json

from attrs import Factory, define, frozen

from turnkeel.actors.approvals.requests import Refusal, Requests
from turnkeel.actors.clarify.context import Objection, Reason, exposure_of, objections
from turnkeel.actors.clarify.loop import Loop
from turnkeel.actors.clarify.messages import Authority, CommitAudited
from turnkeel.actors.clarify.settings import NO_CONTEXT, CommitSettings, GapPolicy
from turnkeel.actors.clarify.tools import table_for
from turnkeel.actors.consent.dialogue import Dialogue
from turnkeel.actors.digest import fingerprint
from turnkeel.actors.messages import Action, Event, Finding, Proposed, Ruling
from turnkeel.actors.modes import Actor
from turnkeel.actors.settings import Settings
from turnkeel.actors.text.words import listed

_UNCONFIRMED = "unconfirmed_irreversible"


@frozen(kw_only=True)
class Verdict:
    call: Proposed
    key: str
    """The digest of the tool and the exact arguments."""
    slots: tuple[str, ...]
    """The irreversible slots."""
    unanswered: tuple[str, ...]
    action: Action
    authority: Authority | None
    stated: bool
    """The user's latest message states the call, whether or not that is its authority."""
    exposure: float
    events: tuple[Event, ...]


@define
class State:
    settings: Settings
    enforcing: bool
    inferred: bool
    dialogue: Dialogue
    requests: Requests
    loop: Loop
    ran: dict[str, int] = Factory(dict)
    """How often each irreversible call has been let run, by its key."""
    unknown: dict[str, str] = Factory(dict)
    """The key of each call whose outcome has not been heard."""
    imagined: float = 0.0
    """What enforce would have drawn from the backstop, for calls that were only observed."""
    pending: Verdict | None = None
    """The latest call, until the handoff settles it."""

    @property
    def context(self) -> CommitSettings:
        return self.settings.commit or NO_CONTEXT

    def binds(self, call: Proposed) -> bool:
        """Whether our ruling can stop ``call``."""
        return self.enforcing and not call.past


def judge(state: State, call: Proposed, declared: bool | tuple[str, ...]) -> Verdict:
    key = fingerprint(call.tool, call.arguments)
    slots = tuple(dict.fromkeys(declared)) if isinstance(declared, tuple) else tuple(call.arguments)
    context, exposure = state.context, exposure_of(state.settings, call)
    barred = list(objections(state.settings, call, exposure, call.drawn + (0 if state.binds(call) else state.imagined)))
    if state.inferred and state.binds(call):
        barred.append((Reason.INFERRED_SESSION, "the session was only inferred; send a session id with each request"))

    answered = state.loop.answered(call, call.at - context.approval_seconds)
    unanswered = tuple(slot for slot in slots if slot not in answered)
    approval = state.requests.approval(key)
    table, since = table_for(state.settings, call.tool), call.at - context.statement_seconds
    word = state.dialogue.word_for(call, slots, table, since, chat=context.chat_confirmation and approval is None)
    spoken = None
    if slots and not unanswered:
        spoken = Authority.ANSWERS
    elif word.stated or word.agreed:
        spoken = Authority.STATEMENT if word.stated else Authority.CHAT
    insisted = _insistence(state, call, slots)
    authority = Authority.APPROVAL if approval else None if insisted else spoken

    lacking: list[Objection] = []
    action = Action.PROCEED
    if authority is None:
        lacking = [*insisted, *_cautions(state, call, key)]
        gap = bool(unanswered) and spoken is None
        if gap:
            where = "" if word.argument else f" on {listed(unanswered)}"
            detail = f"{call.tool} lacks the user's word{where}: {word.doubt}"
            if call.effects is not None and call.effects.detail:
                detail = f"{call.effects.detail}; {detail}"
            lacking.insert(0, (Reason.UNCONFIRMED, detail))
        if gap and context.gap_policy is GapPolicy.DENY:
            action = Action.ABSTAIN
            lacking.append((Reason.GAP_POLICY_DENY, "the gap policy is deny, so the user must state the call"))
        elif gap and context.gap_policy is GapPolicy.FORCE and len(lacking) == 1:
            authority = Authority.FORCED
        else:
            action = Action.HEDGE
    if barred:
        action, authority = Action.ABSTAIN, None

    risk = None
    if authority is Authority.FORCED and context.backstop:
        risk = (
            f"forced without the user's word on {listed(unanswered)}; if that is wrong, "
            f"the backstop {context.backstop.name!r} must make good up to {exposure:.15g}"
        )
    failed = [] if action is Action.PROCEED else barred + lacking
    reasons = tuple(reason.value for reason, _ in failed)
    events: list[Event] = [
        Ruling(actor=Actor.COMMIT, action=action, binding=True, reasons=reasons, detail=risk or _told(failed)),
        CommitAudited(
            call=call.call,
            tool=call.tool,
            arguments_digest=key,
            action=action,
            reasons=reasons,
            slots=slots,
            authority=authority,
            request=approval.id if approval and authority else None,
            gap_policy=context.gap_policy and context.gap_policy.value,
            backstop=context.backstop.name if context.backstop else None,
            exposure=exposure,
            residual_risk=risk,
        ),
    ]
    if barred:
        events.append(Finding(kind="commit_denied", tool=call.tool, detail=_told(barred)))
    if lacking:
        detail = f"{_told(lacking)}; it is {risk}" if risk else _told(lacking)
        events.append(
            Finding(kind=_UNCONFIRMED, tool=call.tool, detail=detail, argument=word.argument, value=word.value)
        )
    return Verdict(
        call=call,
        key=key,
        slots=slots,
        unanswered=unanswered,
        action=action,
        authority=authority,
        stated=word.stated,
        exposure=exposure or 0.0,
        events=tuple(events),
    )


def uphold(state: State, call: Proposed, refusal: Refusal) -> Verdict:
    """The verdict on a refused call whose tool the settings now call reversible: the person's decision stands."""
    objection = _refused(refusal)
    ruling = Ruling(
        actor=Actor.COMMIT, action=Action.HEDGE, binding=True, reasons=(objection[0].value,), detail=objection[1]
    )
    return Verdict(
        call=call,
        key=fingerprint(call.tool, call.arguments),
        slots=refusal.slots,
        unanswered=refusal.slots,
        action=Action.HEDGE,
        authority=None,
        stated=False,
        exposure=0.0,
        events=(ruling, Finding(kind=_UNCONFIRMED, tool=call.tool, detail=objection[1])),
    )


def _insistence(state: State, call: Proposed, slots: tuple[str, ...]) -> list[Objection]:
    """Why nothing but an approval will do."""
    found: list[Objection] = []
    declared = table_for(state.settings, call.tool)
    if declared is not None and declared.always_confirm:
        found.append((Reason.ALWAYS_CONFIRM, "this tool always needs the user's confirmation"))
    if absent := [slot for slot in slots if slot not in call.arguments]:
        found.append((Reason.MISSING_SLOT, f"the call lacks {listed(absent)}, which the tool declares irreversible"))
    elif not slots:
        found.append((Reason.NO_ARGUMENTS, "an irreversible call with no arguments needs the user's confirmation"))
    return found


def _cautions(state: State, call: Proposed, key: str) -> list[Objection]:
    """Why the call may not be forced."""
    found: list[Objection] = []
    if refusal := state.requests.refusal(call.tool, call.arguments):
        found.append(_refused(refusal))
    if key in state.unknown.values():
        found.append((Reason.OUTCOME_UNKNOWN, "the same call was started before, and may have had its effect"))
    elif state.ran.get(key):
        found.append((Reason.REPEATED, "the same call has run before"))
    return found


def _refused(refusal: Refusal) -> Objection:
    if refusal.instead is None:
        return Reason.REJECTED, "the user rejected this call"
    edit = json.dumps(refusal.instead, ensure_ascii=False)
    return Reason.EDITED, f"the user edited this call to {edit}; the original needs an approval of its own"


def _told(found: list[Objection]) -> str:
    return "; ".join(detail for _, detail in found)
