"""A verdict as events: the ruling, the audit record, the findings, and the request that a person is shown."""

from collections.abc import Iterable, Sequence

from turnkeel.actors.clarify.approvals.messages import Held
from turnkeel.actors.clarify.approvals.requests import ApprovalRequest
from turnkeel.actors.clarify.consent.confirmation import question_for
from turnkeel.actors.clarify.context import Objection, Reason
from turnkeel.actors.clarify.flow.check import FlowFault
from turnkeel.actors.clarify.messages import Authority, CommitAudited
from turnkeel.actors.clarify.state import CommitState, CommitVerdict
from turnkeel.actors.clarify.tools import allowed_by
from turnkeel.actors.messages import Action, Event, Finding, Proposed, Ruling, Source
from turnkeel.actors.modes import Actor
from turnkeel.actors.text.words import listed

_MAX_FAULTS = 2
_MAX_TRACED = 64
"""Of a held call's arguments. Any more are shown with no source."""


def events_of(state: CommitState, call: Proposed, verdict: CommitVerdict) -> list[Event]:
    context, policy, against = state.context, verdict.policy, _against(verdict)
    reasons = tuple(dict.fromkeys(reason.value for reason, _ in against))
    risk = _residual_risk(state, call, verdict)
    detail = risk or _told(call, against)
    if verdict.declined is not None:
        detail += "; do not make it again unless the user asks for it"
    events: list[Event] = [
        Ruling(
            actor=Actor.COMMIT,
            action=verdict.action,
            binding=True,
            reasons=reasons,
            detail=detail,
            rules=_deciding(verdict),
            approved=verdict.approval is not None,
        )
    ]
    if verdict.irreversible:
        declared = context.backstop.name if context.backstop else None
        audited = CommitAudited(
            call=call.call,
            tool=call.tool,
            arguments_digest=verdict.key,
            action=verdict.action,
            reasons=reasons,
            slots=verdict.slots,
            authority=verdict.authority,
            request=verdict.approval if verdict.authority else None,
            gap_policy=context.gap_policy and context.gap_policy.value,
            backstop=f"checkpoint {call.checkpoint}" if verdict.on_checkpoint else declared,
            exposure=verdict.exposure,
            residual_risk=risk,
        )
        events.append(audited)
    if verdict.barred:
        events.append(Finding(kind="commit_denied", tool=call.tool, detail=_told(call, verdict.barred)))
    if policy.asks and verdict.action is Action.HEDGE:
        events.append(Finding(kind="needs_approval", tool=call.tool, detail=_told(call, policy.asks.values())))
    events += [_finding(call, fault) for fault in verdict.faults]
    if verdict.wanting:
        finding = Finding(
            kind="unconfirmed_irreversible",
            tool=call.tool,
            detail=_told(call, verdict.wanting) + (f"; it is {risk}" if risk else ""),
            argument=verdict.consent.argument,
            value=verdict.consent.value,
            consent=_consent(verdict, verdict.wanting),
        )
        events.append(finding)
    return events + [Finding(kind="rule_failed", tool=call.tool, detail=failure) for failure in policy.failures]


def held(
    state: CommitState, call: Proposed, verdict: CommitVerdict, hedges: Sequence[Ruling], request: ApprovalRequest
) -> Held:
    """All that a person needs to answer, so that whoever shows it need not fold the session."""
    flags = [(Reason.FLAGGED, each.why) for each in hedges]
    against = flags + _against(verdict)
    traces = {name: state.source_of(call, name) for name in list(call.arguments)[:_MAX_TRACED]}
    offered = {
        belief.slot: belief.value
        for belief in call.recalled
        if belief.slot in verdict.slots and belief.source is Source.USER and not belief.retracted
    }
    return Held(
        request=request.id,
        call=call.call,
        tool=call.tool,
        arguments=call.arguments,
        slots=verdict.unanswered or verdict.slots,
        expires=request.deadline - state.clock.ahead,
        offered=offered,
        detail=_told(call, against),
        reasons=tuple(dict.fromkeys(reason.value for reason, _ in against)),
        rules=tuple(verdict.policy.asks),
        roles=request.roles,
        effects=call.effects,
        sources={name: trace.source.value for name, trace in traces.items()},
        source_tools={name: trace.tool for name, trace in traces.items() if trace.tool},
        ran=state.runs.count(verdict.key),
        unknown=state.runs.is_unknown(verdict.key),
        question=question_for(call.tool, call.arguments, again=state.runs.count(verdict.key) > 0),
        consent=_consent(verdict, against),
        exchange=state.dialogue.exchange(),
    )


def _consent(verdict: CommitVerdict, against: Sequence[Objection]) -> str:
    """Whoever settles an unclear yes with a model must not thereby settle a rule, a warning or a person's no."""
    is_all = {reason for reason, _ in against} == {Reason.UNCONFIRMED}
    return "unclear" if verdict.consent.unclear and is_all else "none"


def _finding(call: Proposed, fault: FlowFault) -> Finding:
    return Finding(
        kind=fault.reason.value,
        tool=call.tool,
        detail=fault.detail,
        argument=fault.argument,
        value=fault.value,
        source_call=fault.source_call,
        excerpt=fault.excerpt,
    )


def _against(verdict: CommitVerdict) -> list[Objection]:
    """What stops the call. Where a rule or a rejection refuses it, nothing else is worth saying."""
    if verdict.action is Action.PROCEED:
        return []
    if verdict.declined is not None:
        return [each for each in verdict.wanting if each[0] is Reason.REJECTED]
    if verdict.policy.denies:
        return verdict.barred
    asks = list(verdict.policy.asks.values()) if verdict.action is Action.HEDGE else []
    return verdict.barred + _briefly(verdict.faults) + asks + verdict.wanting


def _briefly(faults: Sequence[FlowFault]) -> list[Objection]:
    """Each has a finding of its own, so a hold names only the arguments of any beyond the first few."""
    told, rest = faults[:_MAX_FAULTS], faults[_MAX_FAULTS:]
    objections = [(fault.reason, fault.detail) for fault in told]
    for reason, problem in (
        (Reason.UNTRUSTED_TARGET, "nobody vouches for"),
        (Reason.PRIVATE_DATA_SENT, "private data is in"),
    ):
        if names := [fault.argument for fault in rest if fault.reason is reason]:
            objections.append((reason, f"{problem} {listed(names)}"))
    return objections


def _deciding(verdict: CommitVerdict) -> tuple[str, ...]:
    if verdict.action is Action.ABSTAIN:
        return tuple(verdict.policy.denies)
    if verdict.action is Action.HEDGE:
        return tuple(verdict.policy.asks)
    return verdict.policy.allows if verdict.authority is Authority.FORCED else ()


def _residual_risk(state: CommitState, call: Proposed, verdict: CommitVerdict) -> str | None:
    if verdict.on_checkpoint:
        return f"forced without the user's consent; if that is wrong, `turnkeel undo {call.checkpoint}` takes it back"
    backstop, allows = state.context.backstop, verdict.policy.allows
    if verdict.authority is not Authority.FORCED or backstop is None:
        return None
    under = f" under the rule {' and '.join(map(repr, allows))}," if allows else ""
    if patterns := allowed_by(state.settings, call):
        under = f" under `turnkeel allow` {' and '.join(map(repr, patterns))},"
    what = f" to {listed(verdict.unanswered)}" if verdict.unanswered else ""
    return (
        f"forced{under} without the user's consent{what}; if that is wrong, "
        f"the backstop {backstop.name!r} must cover up to {verdict.exposure:.15g}"
    )


def _told(call: Proposed, objections: Iterable[Objection]) -> str:
    """The objections, after what would be lost."""
    details = [detail for _, detail in objections]
    if details and call.effects is not None and call.effects.detail:
        details.insert(0, f"the call {call.effects.detail}")
    return "; ".join(details)
