"""The clarify-execute-verify actor: it keeps the user's consent, rules on each call, and spends what a call uses."""

from collections.abc import Callable, Sequence
from typing import Any

from msgspec import structs

from turnkeel.actors.bench.messages import Expected
from turnkeel.actors.clarify import answers, calls
from turnkeel.actors.clarify.approvals.grants import Grants
from turnkeel.actors.clarify.approvals.lifecycle import Cause
from turnkeel.actors.clarify.approvals.messages import (
    ApprovalsAsked,
    Authorized,
    Closed,
    Decided,
    Declined,
    GrantClosed,
    Granted,
    GrantOpened,
    Held,
    Revoked,
    Spent,
    Undecidable,
)
from turnkeel.actors.clarify.approvals.requests import Requests
from turnkeel.actors.clarify.consent.dialogue import Dialogue
from turnkeel.actors.clarify.flow.messages import Untainted
from turnkeel.actors.clarify.flow.provenance import Provenance
from turnkeel.actors.clarify.loop import Loop
from turnkeel.actors.clarify.messages import Assessed, Clarifying, CommitAudited, OutcomeChecked
from turnkeel.actors.clarify.rules.messages import BackstopLow, Counted, Released
from turnkeel.actors.clarify.settings import GapPolicy
from turnkeel.actors.clarify.state import CommitState
from turnkeel.actors.clarify.tools import irreversible_slots, lags
from turnkeel.actors.digest import digest
from turnkeel.actors.messages import (
    AgentSaid,
    Declared,
    Event,
    Gap,
    Instructed,
    Opened,
    Proposed,
    Returned,
    Ruling,
    Settled,
    Situated,
    UserSaid,
    Verified,
)
from turnkeel.actors.modes import Actor, Mode
from turnkeel.actors.settings import Settings
from turnkeel.actors.transcript import Transcript

VERSION = "6"
STORED: dict[str, type] = {
    "Decided": Decided,
    "Granted": Granted,
    "Revoked": Revoked,
    "GrantOpened": GrantOpened,
    "GrantClosed": GrantClosed,
    "Held": Held,
    "Closed": Closed,
    "Spent": Spent,
    "Declined": Declined,
    "Undecidable": Undecidable,
    "Authorized": Authorized,
    "Counted": Counted,
    "Released": Released,
    "BackstopLow": BackstopLow,
    "Untainted": Untainted,
    "CommitAudited": CommitAudited,
    "Clarifying": Clarifying,
    "Assessed": Assessed,
    "OutcomeChecked": OutcomeChecked,
}
_TIMED = frozenset({UserSaid, AgentSaid, Proposed, Returned, Decided, Granted, Revoked, Clarifying})
"""The inputs that bring the time. Others may carry one from long before, such as a gap's."""


def start(previous: CommitState | None, opened: Opened, settings: Settings) -> CommitState:
    """Under new settings, all that people said and decided stands. ``Opened`` follows, and ends what cannot."""
    keep = settings.commit is not None and settings.commit.chat_confirmation
    if previous is None:
        return CommitState(
            settings=settings,
            mode=settings.mode_of(Actor.COMMIT),
            inferred=opened.inferred,
            dialogue=Dialogue(keep),
            requests=Requests(digest(opened.session, opened.user)),
            grants=Grants(opened.session),
            loop=Loop(opened.session, opened.user),
            provenance=Provenance(settings),
        )
    if previous.inferred and not opened.inferred:
        previous.dialogue.lapse()
    previous.dialogue.remember(keep)
    previous.settings, previous.mode, previous.inferred = settings, settings.mode_of(Actor.COMMIT), opened.inferred
    previous.compiled = None
    previous.provenance.relabel(settings, previous.dialogue.view)
    return previous


def attach(state: CommitState, transcript: Transcript) -> None:
    state.dialogue.view.attach(transcript)


def step(state: CommitState, message: Any) -> tuple[CommitState, Sequence[Event]]:
    kind = type(message)
    if kind in _TIMED:
        state.clock.advance(message.at)
        if state.requests.live and (expired := state.requests.expire(state.clock.now)):
            return state, [*expired, *_HANDLERS[kind](state, message)]
    return state, _HANDLERS[kind](state, message)


def _opened(state: CommitState, _: Opened) -> Sequence[Event]:
    """No request is left waiting for a call that would now run anyway."""
    requests, settings = state.requests, state.settings
    if state.mode is Mode.OFF:
        ended = state.grants.end(state.grants.by_id, reason="the commit gate was switched off")
        return ended + requests.move(requests.live.values(), Cause.STOP_WATCHING)
    holding = state.mode is Mode.ENFORCE
    stale = [request for request in requests.live.values() if not holding or lags(settings, request.tool)]
    return requests.move(stale, Cause.STOP_HOLDING)


def _clarifying(state: CommitState, move: Clarifying) -> Sequence[Event]:
    events: list[Event] = []
    if move.retract:
        state.dialogue.lapse()
        state.loop.forget(move.task, move.retract)
        its_own = [request for request in state.requests.live.values() if request.tool == move.task]
        events += state.requests.move(its_own, Cause.RETRACT)
    context, now = state.context, state.clock.now
    ask = state.mode is not Mode.ENFORCE or context.gap_policy not in (GapPolicy.DENY, GapPolicy.FORCE)
    irreversible = irreversible_slots(state.settings, move.task, move.slots, move.irreversible)
    return events + state.loop.clarify(
        structs.replace(move, at=now), irreversible, now - context.approval_seconds, ask=ask
    )


def _user_said(state: CommitState, said: UserSaid) -> Sequence[Event]:
    state.heard = state.clock.now
    state.dialogue.user_said(said, state.heard)
    state.provenance.hear(said, None, state.dialogue.view)
    return answers.said(state, said) if state.requests.live else ()


def _hear(state: CommitState, message: AgentSaid | Instructed | Declared) -> Sequence[Event]:
    state.hear(message)
    return ()


def _situated(state: CommitState, situated: Situated) -> Sequence[Event]:
    state.situation = situated.context
    return ()


def _expected(state: CommitState, expected: Expected) -> Sequence[Event]:
    state.loop.verify(expected.call, False)
    return ()


def _verified(state: CommitState, verified: Verified) -> Sequence[Event]:
    state.loop.verify(verified.call, verified.supported is True)
    return ()


def _approvals_asked(state: CommitState, query: ApprovalsAsked) -> Sequence[Event]:
    requests = state.requests
    return () if state.inferred else requests.approvals(state.clock.read(query.at)) + requests.rejections()


def _gap(state: CommitState, gap: Gap) -> Sequence[Event]:
    state.hear(gap)
    if gap.dropped > 0:
        state.pending, state.objections = None, ()
        state.dialogue.lapse()
        state.loop.lapse()
    return ()


_HANDLERS: dict[type, Callable[[CommitState, Any], Sequence[Event]]] = {
    Opened: _opened,
    Situated: _situated,
    Declared: _hear,
    Instructed: _hear,
    UserSaid: _user_said,
    AgentSaid: _hear,
    Ruling: calls.ruled,
    Proposed: calls.proposed,
    Settled: calls.settled,
    Expected: _expected,
    Verified: _verified,
    Returned: calls.returned,
    Decided: answers.decided,
    Granted: answers.granted,
    Revoked: answers.revoked,
    Clarifying: _clarifying,
    OutcomeChecked: lambda state, outcome: state.loop.conclude(outcome),
    ApprovalsAsked: _approvals_asked,
    Gap: _gap,
}
HANDLES = tuple(_HANDLERS)
