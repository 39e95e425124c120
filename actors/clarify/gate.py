"""The commit gate: one verdict for a call, derived afresh from what is live. Judging changes nothing."""

import json
import math
from collections.abc import Sequence
from typing import NamedTuple

from turnkeel.actors.clarify.approvals.lifecycle import Stage
from turnkeel.actors.clarify.approvals.refusals import Refusal
from turnkeel.actors.clarify.approvals.requests import ApprovalRequest
from turnkeel.actors.clarify.consent.confirmation import is_whole
from turnkeel.actors.clarify.consent.dialogue import Consent
from turnkeel.actors.clarify.context import Objection, Reason, backstop_objections, exposure_of, objections, valid_until
from turnkeel.actors.clarify.flow.check import FlowFault
from turnkeel.actors.clarify.messages import Authority
from turnkeel.actors.clarify.settings import GapPolicy
from turnkeel.actors.clarify.state import CommitState, CommitVerdict, Policy
from turnkeel.actors.clarify.tools import allowed_by, is_kept, table_for
from turnkeel.actors.digest import fingerprint
from turnkeel.actors.messages import Action, Proposed
from turnkeel.actors.text.words import listed

_NO_CONSENT = Consent(False, False)
_NO_OWNER = Consent(
    False, False, "the user's word is no consent here (user_is_owner = false), so an approver must agree"
)
_INFERRED = Reason.INFERRED_SESSION, "the session was only inferred; send a session id with each request"
_GAP_DENIED = (
    Reason.GAP_POLICY_DENY,
    "gap_policy is deny, so nobody is asked, and the user must request the call with its values",
)


class _Case(NamedTuple):
    call: Proposed
    key: str
    policy: Policy
    spoken: Authority | None
    """The form in which the user gave their consent, if they did."""
    gap: bool
    """The call is irreversible, and they did not."""
    consent: Consent
    unanswered: tuple[str, ...]
    insisted: list[Objection]
    faults: Sequence[FlowFault]


class _Leave(NamedTuple):
    """What people's consent, or the lack of it, makes of a call that nothing bars."""

    action: Action
    authority: Authority | None
    wanting: list[Objection]
    declined: Refusal | None = None


def judge(
    state: CommitState,
    call: Proposed,
    declared: bool | tuple[str, ...],
    policy: Policy,
    faults: Sequence[FlowFault],
    *,
    hedged: bool,
) -> CommitVerdict:
    """What bars a call beats an approval, which beats all that insists on one, which beats consent and force.

    ``hedged`` says that another check wants a person's answer.
    """
    key, irreversible = fingerprint(call.tool, call.arguments), declared is not False
    slots = tuple(dict.fromkeys(declared)) if isinstance(declared, tuple) else tuple(call.arguments)
    exposure = exposure_of(state.settings, call)
    approval = _approval(state, key, policy)
    spoken, consent, unanswered = _consent(state, call, slots, approval) if irreversible else (None, _NO_CONSENT, ())
    if approval is not None:
        leave, faults = _Leave(Action.PROCEED, Authority.APPROVAL, []), ()
    else:
        insisted = _insistence(state, call, slots, policy, consent) if irreversible else []
        gap = irreversible and spoken is None
        faults = _not_agreed(state, call, faults, slots) if faults and not gap else faults
        leave = _unapproved(state, _Case(call, key, policy, spoken, gap, consent, unanswered, insisted, faults))

    barred = list(policy.denies.values())
    on_checkpoint = leave.authority is Authority.FORCED and is_kept(state.settings, call)
    if irreversible:
        barred += objections(state.settings, call, exposure, state.clock.now)
    if irreversible and not on_checkpoint:
        drawn = call.drawn + (0 if state.binds(call) else state.imagined)
        barred += backstop_objections(state.settings, exposure, drawn, state.clock.now)
    if state.inferred and (irreversible or hedged or leave.action is Action.HEDGE) and state.binds(call):
        barred.append(_INFERRED)
    if barred:
        leave = _Leave(Action.ABSTAIN, None, leave.wanting)
    lapses = _lapses(state, leave.authority, approval, policy)
    return CommitVerdict(
        key=key,
        irreversible=irreversible,
        slots=slots,
        unanswered=unanswered,
        exposure=exposure,
        policy=policy,
        consent=consent,
        action=leave.action,
        authority=leave.authority,
        on_checkpoint=on_checkpoint and not barred,
        approval=approval.id if approval else None,
        barred=barred,
        wanting=leave.wanting,
        faults=faults,
        declined=leave.declined,
        until=min(lapses, valid_until(state.context)) if irreversible else lapses,
    )


def _unapproved(state: CommitState, case: _Case) -> _Leave:
    call, policy, gap_policy = case.call, case.policy, state.context.gap_policy
    # A rejection ends all that the user said before it, so any consent that there is now is newer.
    refusal = None if case.spoken else state.requests.refusals.covering(call.tool, call.arguments)
    cautions = [*case.insisted, *([_refused(refusal)] if refusal else [])]
    # Running again what a checkpoint can take back does no more harm than running it once.
    is_backed = call.unattended and is_kept(state.settings, call)
    is_allowed = bool(allowed_by(state.settings, call))
    if case.gap and not (is_backed or is_allowed):
        cautions += _repetition(state, call, case.key, policy)
    unconfirmed = [_unconfirmed(call, case.consent, cautions)] if case.gap and case.unanswered else []
    wanting = unconfirmed + cautions

    if unconfirmed and gap_policy is GapPolicy.DENY and not (policy.allows or is_allowed):
        return _Leave(Action.ABSTAIN, None, [*wanting, _GAP_DENIED])
    if refusal is not None and _stands(state, call, case.key, refusal):
        return _Leave(Action.ABSTAIN, None, wanting, refusal)
    is_forced = bool(policy.allows) or is_backed or is_allowed or gap_policy is GapPolicy.FORCE
    if cautions or policy.asks or case.faults:
        # Where it would have run without consent, the lack of that is not why the flow check holds it.
        return _Leave(Action.HEDGE, None, cautions if case.faults and is_forced else wanting)
    if not case.gap:
        return _Leave(Action.PROCEED, case.spoken, [])
    if is_forced:
        # What the user has allowed is on record as forced, and is no news to them.
        return _Leave(Action.PROCEED, Authority.FORCED, [] if is_allowed else wanting)
    return _Leave(Action.HEDGE, None, wanting)


def _approval(state: CommitState, key: str, policy: Policy) -> ApprovalRequest | None:
    """Roles are checked again here: the call may be an edit, and the rules may have changed since the answer."""
    approvals = state.requests.find(key, Stage.APPROVED)
    return next((each for each in approvals if set(policy.roles) <= set(state.roles_of(each.by))), None)


def _consent(
    state: CommitState, call: Proposed, slots: tuple[str, ...], approval: ApprovalRequest | None
) -> tuple[Authority | None, Consent, tuple[str, ...]]:
    """The form of the user's consent, what the conversation says, and the slots that no answer covers."""
    context, now = state.context, state.clock.now
    if not state.settings.user_is_owner:
        return None, _NO_OWNER, slots
    answered = state.loop.answered(call, now - context.approval_seconds)
    unanswered = tuple(slot for slot in slots if slot not in answered)
    table, chat = table_for(state.settings, call.tool), context.chat_confirmation and approval is None
    again = state.runs.count(fingerprint(call.tool, call.arguments)) > 0
    consent = state.dialogue.consent_to(call, slots, table, now - context.statement_seconds, chat=chat, again=again)
    if slots and not unanswered:
        return Authority.ANSWERS, consent, unanswered
    if consent.stated or consent.agreed:
        return Authority.STATEMENT if consent.stated else Authority.CHAT, consent, unanswered
    return Authority.ORDER if state.dialogue.orders(call) else None, consent, unanswered


def _not_agreed(
    state: CommitState, call: Proposed, faults: Sequence[FlowFault], slots: tuple[str, ...]
) -> Sequence[FlowFault]:
    """Consent answers a fault only if it takes in the argument. What a text carries must have been shown, too."""
    spoken, consent, _ = _consent(
        state, call, tuple(dict.fromkeys([*slots, *(each.argument for each in faults)])), None
    )
    if spoken not in (Authority.STATEMENT, Authority.CHAT):
        return () if spoken else faults
    if consent.was_put and is_whole(call.arguments):
        return ()
    # Our question cuts a very long value, and so may have left out a target too.
    unseen = [each for each in faults if consent.was_put or not each.is_target]
    return [each for each in unseen if not state.dialogue.has_shown(call.arguments[each.argument])]


def _insistence(
    state: CommitState, call: Proposed, slots: tuple[str, ...], policy: Policy, consent: Consent
) -> list[Objection]:
    """Why the user's consent will not do, and an approval is needed."""
    found: list[Objection] = []
    table = table_for(state.settings, call.tool)
    if table is not None and table.always_confirm:
        found.append((Reason.ALWAYS_CONFIRM, "this tool always needs the user's confirmation"))
    if policy.allows or consent.was_put or allowed_by(state.settings, call):
        return found
    if absent := [slot for slot in slots if slot not in call.arguments]:
        found.append((Reason.MISSING_SLOT, f"the call lacks {listed(absent)}, which the tool declares irreversible"))
    elif not slots:
        found.append((Reason.NO_ARGUMENTS, "an irreversible call with no arguments needs the user's confirmation"))
    return found


def _repetition(state: CommitState, call: Proposed, key: str, policy: Policy) -> list[Objection]:
    """Why the past keeps the call from being forced."""
    if state.runs.is_unknown(key):
        return [(Reason.OUTCOME_UNKNOWN, "the same call was started before, and may have had its effect")]
    # An allowed `git push` after another commit is the same words, but not the same act.
    moved_on = policy.allows and call.effects is not None and state.runs.last_change != key
    if state.runs.count(key) and not moved_on:
        return [(Reason.REPEATED, "the same call has run before")]
    if call.tool in state.requests.refusals.incomplete:
        return [(Reason.OFTEN_REJECTED, "so many calls of this tool were rejected that this may be one of them")]
    return []


def _unconfirmed(call: Proposed, consent: Consent, others: list[Objection]) -> Objection:
    if any(reason is Reason.REPEATED for reason, _ in others):
        return Reason.UNCONFIRMED, f"{call.tool} needs confirmation again"
    return Reason.UNCONFIRMED, f"{call.tool} needs confirmation: {consent.doubt}"


def _refused(refusal: Refusal) -> Objection:
    who, why = refusal.by or "the user", f" ({refusal.reason})" if refusal.reason else ""
    if refusal.instead is None:
        return Reason.REJECTED, f"{who} rejected this call{why}"
    edit = json.dumps(refusal.instead, ensure_ascii=False)
    return Reason.EDITED, f"{who} edited this call to {edit}{why}; the original needs an approval of its own"


def _stands(state: CommitState, call: Proposed, key: str, refusal: Refusal) -> bool:
    """Whether a rejection still answers the call, so that nobody is to be asked about it again."""
    if refusal.instead is not None or (call.arguments and not refusal.slots):
        return False
    return not (state.requests.find(key, Stage.WAITING) or state.dialogue.asks_again(call.tool, call.arguments))


def _lapses(state: CommitState, authority: Authority | None, approval: ApprovalRequest | None, policy: Policy) -> float:
    if approval is not None:
        return approval.deadline
    if authority in (Authority.STATEMENT, Authority.CHAT):
        return state.heard + state.context.statement_seconds
    if authority is Authority.FORCED and state.context.gap_policy is not GapPolicy.FORCE:
        return policy.until
    return math.inf
