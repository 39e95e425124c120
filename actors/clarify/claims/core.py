"""The claims check as an actor. It reports, and never rules on a call or rewrites a reply."""

from collections.abc import Sequence
from typing import Any

from attrs import Factory, define

from turnkeel.actors.clarify.claims.judging import contradict
from turnkeel.actors.clarify.claims.messages import Finishing, SentBack
from turnkeel.actors.clarify.claims.outcomes import CallOutcome, Contradiction
from turnkeel.actors.clarify.claims.reading import Claim, claims_in
from turnkeel.actors.clarify.claims.record import CallLog
from turnkeel.actors.clarify.tools import table_for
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
    Settled,
    UserSaid,
    Verified,
)
from turnkeel.actors.settings import Settings
from turnkeel.actors.text.values import Passage
from turnkeel.actors.transcript import Transcript
from turnkeel.actors.transcript.store import MAX_DESCRIPTION

VERSION = "3"
STORED: dict[str, type] = {"Finishing": Finishing, "SentBack": SentBack}
HANDLES = (Declared, UserSaid, AgentSaid, Proposed, Settled, Verified, Returned, Finishing)

NOTICE = "[turnkeel] Your last reply does not match the record."
_MAX_FINDINGS = 4
"""For one reply."""
_MAX_WAITING = 8


@define
class ClaimsState:
    settings: Settings
    record: CallLog = Factory(CallLog)
    waiting: list[Claim] = Factory(list)
    """Claims that came with calls, and had none yet. They are judged again when the turn's calls are over."""
    facts: list[str] = Factory(list)
    """What stands against the last reply."""
    sent_back: bool = False


def start(previous: ClaimsState | None, opened: Opened, settings: Settings) -> ClaimsState:
    if previous is None:
        return ClaimsState(settings)
    previous.settings = settings
    return previous


def attach(state: ClaimsState, transcript: Transcript) -> None:
    state.record.view.attach(transcript)


def step(state: ClaimsState, message: Any) -> tuple[ClaimsState, Sequence[Event]]:
    kind, record = type(message), state.record
    if kind is Proposed:
        table = table_for(state.settings, message.tool)
        record.propose(message, bool(message.hint or (table is not None and table.irreversible)))
    elif kind is Returned:
        record.returned(message)
    elif kind is AgentSaid:
        record.view.hear(message)
        record.stop_waiting(record.view.heard)
        record.work.tests.hear(message.text, is_final=not message.calls)
        return state, _hear(state, message)
    elif kind is UserSaid and NOTICE not in message.text:
        record.view.hear(message)
        record.turn, record.asked = record.turn + 1, record.view.heard
        record.work.begin_turn()
        state.waiting, state.facts, state.sent_back = [], [], False
    elif kind is Settled and message.enforced is not Action.PROCEED:
        record.settle(message.call, CallOutcome.HELD if message.enforced is Action.HEDGE else CallOutcome.DENIED)
    elif kind is Verified and message.supported is not None:
        record.settle(message.call, CallOutcome.DONE if message.supported else CallOutcome.FALSIFIED)
    elif kind is Declared:
        record.view.hear(message)
        record.declared = True
        for tool in message.tools:
            record.declare(tool.name[:128], tool.description[:MAX_DESCRIPTION])
    elif kind is Finishing and state.facts and not state.sent_back:
        state.sent_back = True
        advice = "Do the work now if you may, or else tell the user plainly what was and was not done."
        return state, (SentBack(text=" ".join([NOTICE, *state.facts, advice])),)
    elif kind is Gap and message.dropped:
        record.lose_track()
    return state, ()


def _hear(state: ClaimsState, said: AgentSaid) -> Sequence[Event]:
    claims = claims_in(said.text, state.record.verbs) if said.text else []
    if not said.calls:
        claims, state.waiting = claims + state.waiting, []
    state.facts = []
    if not claims:
        return ()
    reply, record = Passage(said.text), state.record.read()
    found: dict[object, tuple[Claim, Contradiction]] = {}
    for claim in claims:
        against = contradict(claim, reply, record, is_final=not said.calls)
        if against is None or any(claim.sentence == other.sentence for other, _ in found.values()):
            continue
        if said.calls and (against.action is None or against.argument):
            state.waiting = [*state.waiting, claim][-_MAX_WAITING:]
        elif len(found) < _MAX_FINDINGS:
            found.setdefault(against.action.call if against.action else against.tool, (claim, against))
    if not said.calls:
        state.facts = [f'You said "{claim.sentence}", but {against.fact}.' for claim, against in found.values()]
    return [_finding(claim, against) for claim, against in found.values()]


def _finding(claim: Claim, against: Contradiction) -> Finding:
    action = against.action
    return Finding(
        kind=against.kind,
        detail=f'the agent said "{claim.sentence}", but {against.fact}',
        tool=action.tool if action else against.tool,
        argument=against.argument,
        value=claim.sentence,
        excerpt=(action.excerpt or None) if action else None,
        call=(action.call or None) if action else None,
    )
