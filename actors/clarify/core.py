"""The clarify-execute-verify actor: it keeps the user's word, rules on each call, and spends what a call uses."""

from collections.abc import Callable, Sequence
from typing import Any

from turnkeel.actors.approvals.messages import (
    ApprovalsAsked,
    Authorized,
    Closed,
    Decided,
    Declined,
    Granted,
    Held,
    Undecidable,
)
from turnkeel.actors.approvals.requests import Requests
from turnkeel.actors.bench.messages import Expected
from turnkeel.actors.clarify.context import Reason
from turnkeel.actors.clarify.gate import State, Verdict, judge, uphold
from turnkeel.actors.clarify.loop import Loop
from turnkeel.actors.clarify.messages import Assessed, Authority, Clarifying, CommitAudited, OutcomeChecked
from turnkeel.actors.clarify.settings import GapPolicy
from turnkeel.actors.clarify.tools import declaration, irreversible_slots
from turnkeel.actors.consent.dialogue import Dialogue
from turnkeel.actors.digest import digest, fingerprint
from turnkeel.actors.messages import (
    Action,
    AgentSaid,
    Declared,
    Event,
    Finding,
    Gap,
    Opened,
    Proposed,
    Returned,
    Ruling,
    Settled,
    Source,
    Status,
    UserSaid,
    Verified,
)
from turnkeel.actors.modes import Actor, Mode
from turnkeel.actors.settings import Settings
from turnkeel.actors.text.results import reads_as_failure

VERSION = "2"
STORED: dict[str, type] = {
    "Decided": Decided,
    "Granted": Granted,
    "Held": Held,
    "Closed": Closed,
    "Declined": Declined,
    "Undecidable": Undecidable,
    "Authorized": Authorized,
    "CommitAudited": CommitAudited,
    "Clarifying": Clarifying,
    "Assessed": Assessed,
    "OutcomeChecked": OutcomeChecked,
}
_PROCEED = (Ruling(actor=Actor.COMMIT, action=Action.PROCEED, binding=True),)


def start(previous: State | None, opened: Opened, settings: Settings) -> State:
    """Under new settings, all that people said and decided stands."""
    enforcing = settings.mode_of(Actor.COMMIT) is Mode.ENFORCE
    keep = settings.commit is not None and settings.commit.chat_confirmation
    if previous is None:
        requests, loop = Requests(digest(opened.session, opened.user)), Loop(opened.session, opened.user)
        return State(settings, enforcing, opened.inferred, Dialogue(keep), requests, loop)
    if previous.inferred and not opened.inferred:
        previous.dialogue.lapse()
    previous.dialogue.remember(keep)
    previous.settings, previous.enforcing, previous.inferred = settings, enforcing, opened.inferred
    return previous


def step(state: State, message: Any) -> tuple[State, Sequence[Event]]:
    return state, _HANDLERS[type(message)](state, message)


def _proposed(state: State, call: Proposed) -> Sequence[Event]:
    state.pending = None
    if call.malformed:
        detail = f"its arguments cannot be read ({call.malformed}); send one complete JSON object"
        reasons = (Reason.MALFORMED_ARGUMENTS.value,)
        ruling = Ruling(actor=Actor.COMMIT, action=Action.ABSTAIN, binding=True, reasons=reasons, detail=detail)
        return ruling, Finding(kind="malformed_arguments", tool=call.tool, detail=detail)
    declared = declaration(state.settings, call.tool, call.hint, call.effects)
    if declared is not False:
        expired = state.requests.expire(call.at)
        state.pending = judge(state, call, declared)
        return [*expired, *state.pending.events]
    state.dialogue.called(call)
    if call.instance or state.requests.concern(call.tool):
        return _reversible(state, call)
    return _PROCEED


def _reversible(state: State, call: Proposed) -> Sequence[Event]:
    """A reversible task, or a tool that was irreversible when a person decided on it.

    No ``Settled`` follows if the call runs, so what it uses is spent here.
    """
    events = state.requests.expire(call.at)
    key = fingerprint(call.tool, call.arguments)
    refusal = state.requests.refusal(call.tool, call.arguments)
    if refusal is not None and state.requests.approval(key) is None:
        state.pending = uphold(state, call, refusal)
        return [*events, *state.pending.events]
    if call.instance:
        state.loop.run(call, ())
    return [*events, *state.requests.spend(call.tool, key, wanted=True), *_PROCEED]


def _settled(state: State, settled: Settled) -> Sequence[Event]:
    verdict, state.pending = state.pending, None
    if verdict is None or verdict.call.call != settled.call or settled.enforced is Action.ABSTAIN:
        return ()
    if settled.enforced is Action.HEDGE:
        return (_hold(state, verdict),)
    return _commit(state, verdict, would_run=settled.action is Action.PROCEED)


def _hold(state: State, verdict: Verdict) -> Held:
    call = verdict.call
    request = state.requests.hold(call, verdict.key, verdict.slots, call.at + state.context.approval_seconds)
    offered = {
        belief.slot: belief.value
        for belief in call.recalled
        if belief.slot in verdict.slots and belief.source is Source.USER and not belief.retracted
    }
    return Held(
        request=request.id,
        tool=call.tool,
        arguments=call.arguments,
        slots=verdict.unanswered or verdict.slots,
        expires=request.expires,
        offered=offered,
    )


def _commit(state: State, verdict: Verdict, *, would_run: bool) -> list[Event]:
    """The call runs. Each form of the user's word that matches it is spent, or a yes and a click would run it twice."""
    call, authority = verdict.call, verdict.authority
    wanted = authority not in (None, Authority.FORCED)
    events = state.requests.spend(call.tool, verdict.key, wanted=wanted)
    state.dialogue.spend(call, verdict.slots, statement=verdict.stated)
    state.ran[verdict.key] = state.ran.get(verdict.key, 0) + 1
    state.unknown[call.call] = verdict.key
    if not call.instance:
        state.loop.spend(call, verdict.slots)
    if call.instance or not (call.past or state.inferred):
        state.loop.run(call, call.arguments if authority is Authority.APPROVAL else verdict.slots if wanted else ())
    if authority is not None:
        draw = 0.0
        if authority is Authority.FORCED and state.binds(call):
            draw = verdict.exposure
        elif authority is Authority.FORCED and would_run:
            state.imagined += verdict.exposure
        events.append(
            Authorized(call=call.call, tool=call.tool, authority=authority.value, exposure=verdict.exposure, draw=draw)
        )
    return events


def _returned(state: State, result: Returned) -> Sequence[Event]:
    if result.status is Status.OK:
        state.dialogue.returned(result.call, result.text)
    if result.call in state.unknown and result.status is not Status.UNKNOWN:
        key = state.unknown.pop(result.call)
        if result.status is Status.NOT_RUN:
            state.ran[key] -= 1
        if result.status is not Status.OK or reads_as_failure(result.text):
            state.dialogue.failed(result.call)
    return state.loop.finish(result) if state.loop.runs else ()


def _decided(state: State, answer: Decided) -> Sequence[Event]:
    events = state.requests.expire(answer.at)
    if undecidable := state.requests.undecidable(answer):
        return [*events, undecidable]
    request = state.requests.live[answer.request]
    events += state.requests.decide(answer, answer.at + state.context.approval_seconds)
    approval = state.requests.live.get(answer.request)
    if approval is None or approval.edited:
        state.dialogue.lapse()
        state.loop.correct(request, approval.arguments if approval else None, answer.at)
    return events


def _clarifying(state: State, move: Clarifying) -> Sequence[Event]:
    events: list[Event] = []
    if move.retract:
        state.dialogue.lapse()
        state.loop.forget(move.task, move.retract)
        events += state.requests.end(lambda request: request.tool == move.task, "retracted")
    context = state.context
    ask = not state.enforcing or context.gap_policy not in (GapPolicy.DENY, GapPolicy.FORCE)
    irreversible = irreversible_slots(state.settings, move.task, move.slots, move.irreversible)
    return events + state.loop.clarify(move, irreversible, move.at - context.approval_seconds, ask=ask)


def _user_said(state: State, said: UserSaid) -> Sequence[Event]:
    state.dialogue.user_said(said.text, said.at)
    return state.requests.expire(said.at)


def _agent_said(state: State, said: AgentSaid) -> Sequence[Event]:
    state.dialogue.agent_said(said.text, said.at)
    return ()


def _declared(state: State, declared: Declared) -> Sequence[Event]:
    state.dialogue.declared(declared.tools)
    return ()


def _expected(state: State, expected: Expected) -> Sequence[Event]:
    state.loop.verify(expected.call, False)
    return ()


def _verified(state: State, verified: Verified) -> Sequence[Event]:
    state.loop.verify(verified.call, verified.supported is True)
    return ()


def _gap(state: State, gap: Gap) -> Sequence[Event]:
    if gap.dropped > 0:
        state.pending = None
        state.dialogue.lapse()
        state.loop.lapse()
    return ()


_HANDLERS: dict[type, Callable[[State, Any], Sequence[Event]]] = {
    UserSaid: _user_said,
    AgentSaid: _agent_said,
    Proposed: _proposed,
    Settled: _settled,
    Expected: _expected,
    Verified: _verified,
    Returned: _returned,
    Decided: _decided,
    Clarifying: _clarifying,
    OutcomeChecked: lambda state, outcome: state.loop.conclude(outcome),
    Declared: _declared,
    ApprovalsAsked: lambda state, query: () if state.inferred else state.requests.approvals(query.at),
    Gap: _gap,
}
HANDLES = tuple(_HANDLERS)
