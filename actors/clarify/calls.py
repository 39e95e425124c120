"""One call's way through the commit gate: it is ruled on, held or let run, and has its result."""

import math
from collections.abc import Sequence

from turnkeel.actors.clarify.approvals.messages import Authorized, Declined
from turnkeel.actors.clarify.context import Reason
from turnkeel.actors.clarify.events import events_of, held
from turnkeel.actors.clarify.flow.check import CallFlow, FlowFault
from turnkeel.actors.clarify.flow.messages import MayTaint, Untainted
from turnkeel.actors.clarify.gate import judge
from turnkeel.actors.clarify.messages import Authority
from turnkeel.actors.clarify.policy import SILENT, policy_on
from turnkeel.actors.clarify.rules.messages import BackstopLow, Counted, Released
from turnkeel.actors.clarify.runs import Unfinished
from turnkeel.actors.clarify.state import CommitState, CommitVerdict
from turnkeel.actors.clarify.tools import declaration, is_off, lags
from turnkeel.actors.digest import fingerprint
from turnkeel.actors.messages import Action, Event, Finding, Proposed, Returned, Ruling, Settled, Status
from turnkeel.actors.modes import Actor, Mode
from turnkeel.actors.text.results import ResultStatus
from turnkeel.actors.transcript import ToolUse

_PROCEED = (Ruling(actor=Actor.COMMIT, action=Action.PROCEED, binding=True),)
_MAY_TAINT = MayTaint()
_NO_FLOW: tuple[Sequence[FlowFault], Sequence[Event]] = (), ()
_LOW = 0.8
"""A backstop runs low once more than this share of it is drawn."""


def ruled(state: CommitState, ruling: Ruling) -> Sequence[Event]:
    """An earlier check has ruled on the call that comes next."""
    if ruling.action is not Action.PROCEED:
        state.objections += (ruling,)
    return ()


def proposed(state: CommitState, call: Proposed) -> Sequence[Event]:
    settings, objections, state.objections = state.settings, state.objections, ()
    hedges = _enforced_hedges(state, call, objections) if objections else ()
    state.pending = call, hedges, None
    state.hear(call)
    events = _ruling_on(state, call, hedges, flagged=bool(objections))
    provenance = state.provenance
    if provenance.taint or not (settings.flow or state.rulebook.reads_taint):
        return events
    return [*events, _MAY_TAINT] if provenance.labels(call.tool).untrusted else events


def _ruling_on(state: CommitState, call: Proposed, hedges: tuple[Ruling, ...], *, flagged: bool) -> Sequence[Event]:
    settings = state.settings
    if is_off(settings, call.tool):
        return [*_run_freely(state, call), *_PROCEED]
    if call.malformed:
        detail = f"its arguments cannot be read ({call.malformed}); send one complete JSON object"
        reasons = (Reason.MALFORMED_ARGUMENTS.value,)
        ruling = Ruling(actor=Actor.COMMIT, action=Action.ABSTAIN, binding=True, reasons=reasons, detail=detail)
        return ruling, Finding(kind="malformed_arguments", tool=call.tool, detail=detail)

    declared = declaration(settings, call.tool, call.hint, call.effects)
    irreversible, policy = declared is not False, SILENT
    if settings.rules or settings.limits or state.grants.deadlines:
        policy = policy_on(state, call, irreversible=irreversible, flagged=flagged)
    faults, fresh = _flow_of(state, call, declared) if settings.flow else _NO_FLOW
    if not irreversible:
        if call.effects is not None and call.effects.kinds != ("reads",):
            state.runs.last_change = ""
        if policy is SILENT and not (faults or hedges or call.instance or state.requests.concern(call.tool)):
            return (*_PROCEED, *fresh) if fresh else _PROCEED

    verdict = judge(state, call, declared, policy, faults, hedged=bool(hedges))
    events = [*events_of(state, call, verdict), *fresh]
    stopped = hedges or (verdict.action is not Action.PROCEED and state.binds(call))
    if irreversible or policy.limits or verdict.approval or stopped:
        state.pending = call, hedges, verdict
        return events
    return events + _run_freely(state, call)


def _flow_of(
    state: CommitState, call: Proposed, declared: bool | tuple[str, ...]
) -> tuple[Sequence[FlowFault], Sequence[Event]]:
    """The call's faults, and what to tell the runtime if it has none only for want of a taint."""
    provenance = state.provenance
    labels = provenance.labels(call.tool)
    if not (declared or labels.targets or labels.sends):
        return _NO_FLOW
    flow = CallFlow(provenance, state.dialogue.view, call, declared)
    is_unsure = flow.doubts and not (provenance.taint or declared) and state.binds(call)
    return flow.faults(), [Untainted()] if is_unsure else []


def _enforced_hedges(state: CommitState, call: Proposed, objections: tuple[Ruling, ...]) -> tuple[Ruling, ...]:
    if call.past or lags(state.settings, call.tool):
        return ()
    hedges = [ruling for ruling in objections if ruling.action is Action.HEDGE and ruling.binding]
    return tuple(ruling for ruling in hedges if state.settings.mode_of(ruling.actor) is Mode.ENFORCE)


def _run_freely(state: CommitState, call: Proposed) -> list[Event]:
    """No ``Settled`` follows if this call runs, so what it uses is spent at once."""
    if call.instance:
        state.loop.run(call, ())
    return state.requests.use(call, fingerprint(call.tool, call.arguments), None, wanted=False)


def settled(state: CommitState, outcome: Settled) -> Sequence[Event]:
    """The outcome stands even against our verdict: it may be the recorded one of a journal that is folded again."""
    pending, state.pending = state.pending, None
    if pending is None or pending[0].call != outcome.call:
        return ()
    call, hedges, verdict = pending
    if outcome.enforced is not Action.PROCEED:
        state.provenance.passed.take_back()
    if outcome.enforced is Action.HEDGE:
        verdict = verdict or judge(state, call, False, SILENT, (), hedged=True)
        request, events = state.requests.hold(call, verdict.key, verdict.slots, state.deadline)
        request.roles = verdict.policy.roles
        hold = held(state, call, verdict, hedges, request)
        state.dialogue.ask(request.id, request.key, hold.question)
        return [*events, hold]
    if verdict is None:
        return ()
    if outcome.enforced is Action.PROCEED:
        return _commit(state, call, verdict, would_run=outcome.action is Action.PROCEED)
    if verdict.declined is None:
        is_insolvent = any(reason is Reason.BACKSTOP_INSOLVENT for reason, _ in verdict.barred)
        # A call that is more than the whole backstop says nothing of what is left.
        is_low = is_insolvent and (verdict.exposure or 0) <= _capacity(state)
        return [_backstop_low(state, call.drawn)] if is_low else ()
    request, events = state.requests.decline(call, verdict.key, verdict.declined, state.deadline)
    request.roles, expires = verdict.policy.roles, request.deadline - state.clock.ahead
    declined = Declined(
        request=request.id, tool=call.tool, arguments=call.arguments, slots=request.slots, expires=expires
    )
    return [*events, declined]


def _commit(state: CommitState, call: Proposed, verdict: CommitVerdict, *, would_run: bool) -> list[Event]:
    """The call runs, and uses up what it runs on."""
    authority, policy, binds = verdict.authority, verdict.policy, state.binds(call)
    exposure, forced = verdict.exposure or 0.0, authority is Authority.FORCED
    events = state.requests.use(call, verdict.key, verdict.approval, wanted=authority is not None and not forced)
    _spend_consent(state, call, verdict)
    draws = forced and not verdict.on_checkpoint
    draw = exposure if draws and binds else 0.0
    imagined = exposure if draws and would_run and not binds else 0.0
    state.imagined += imagined
    if authority is not None:
        until = verdict.until - state.clock.ahead if verdict.until < math.inf else None
        events.append(
            Authorized(
                call=call.call, tool=call.tool, authority=authority.value, exposure=exposure, draw=draw, until=until
            )
        )
    if draw and call.drawn <= _LOW * _capacity(state) < call.drawn + draw:
        events.append(_backstop_low(state, call.drawn + draw))
    if policy.limits:
        # A person's approval answers a limit that asks, even one that another session has filled meanwhile.
        answered = [each.name for each in state.settings.limits if each.then == "ask" and verdict.approval]
        checked = binds and verdict.action is Action.PROCEED
        within = tuple(name for name in policy.limits if checked and name not in answered)
        events.append(Counted(call=call.call, exposure=exposure, limits=policy.limits, within=within, keys=call.keys))
    released = None
    if draw or policy.limits:
        backstop = state.context.backstop.name if state.context.backstop else ""
        released = Released(
            call=call.call,
            proposed=call.at,
            backstop=backstop,
            draw=draw,
            exposure=exposure,
            limits=policy.limits,
            keys=call.keys,
        )
    key = verdict.key if verdict.irreversible else None
    state.runs.begin(call.call, Unfinished(key=key, released=released, imagined=imagined))
    return events


def _capacity(state: CommitState) -> float:
    return state.context.backstop.capacity if state.context.backstop else math.inf


def _backstop_low(state: CommitState, drawn: float) -> BackstopLow:
    backstop = state.context.backstop
    assert backstop is not None
    return BackstopLow(backstop=backstop.name, left=backstop.left_after(drawn), capacity=backstop.capacity)


def _spend_consent(state: CommitState, call: Proposed, verdict: CommitVerdict) -> None:
    """Each form of the user's consent that matches the call is spent, or a yes and a click would run it twice."""
    if verdict.irreversible:
        state.dialogue.spend(call, verdict.slots, statement=verdict.consent.stated)
        if not call.instance:
            state.loop.spend(call, verdict.slots)
    if call.instance or (verdict.irreversible and not (call.past or state.inferred)):
        said = () if verdict.authority in (None, Authority.FORCED) else verdict.slots
        state.loop.run(call, call.arguments if verdict.authority is Authority.APPROVAL else said)


def returned(state: CommitState, result: Returned) -> Sequence[Event]:
    use = state.hear(result)
    events = state.loop.finish(result) if state.loop.runs else []
    run = state.runs.unfinished.get(result.call)
    if run is None:
        return events
    began = result.status is not Status.NOT_RUN
    events += state.requests.release(result.call, began=began)
    assert isinstance(use, ToolUse)
    outcome = use.outcome if run.key else ResultStatus.DONE
    if outcome is not ResultStatus.UNKNOWN:
        state.runs.end(result.call, had_effect=outcome is ResultStatus.DONE)
    if outcome is ResultStatus.FAILED:
        state.dialogue.failed(result.call)
    if not began:
        state.imagined -= run.imagined
        events += [run.released] if run.released else []
    return events
