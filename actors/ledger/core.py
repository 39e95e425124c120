"""The path ledger's core: it composes the turns that the gate measured, and holds them to the session's budget."""

from collections.abc import Sequence

from attrs import define

from turnkeel.actors.identity.admission import Scope
from turnkeel.actors.identity.messages import Acted, Moved, stopped_call
from turnkeel.actors.identity.policy import Violation
from turnkeel.actors.ledger.chain import TurnChain
from turnkeel.actors.messages import Action, Cleared, Event, Finding, Gap, Opened, Returned, Ruling, Settled
from turnkeel.actors.modes import Actor
from turnkeel.actors.settings import Settings
from turnkeel.kernels.path import LAWFUL, PEAK

VERSION = "2"
STORED: dict[str, type] = {"Moved": Moved}
HANDLES = (Acted, Settled, Returned, Cleared)

_PROCEED = {binding: Ruling(actor=Actor.LEDGER, action=Action.PROCEED, binding=binding) for binding in (False, True)}


@define
class LedgerState:
    chain: TurnChain
    outrun: bool = False
    """It has been said that the chain is longer than its certificate."""


def start(previous: LedgerState | None, opened: Opened, settings: Settings) -> LedgerState:
    scope = Scope(opened.session, settings.identity)
    if previous is None:
        return LedgerState(TurnChain(scope))
    chain = previous.chain.under(scope)
    return previous if chain is previous.chain else LedgerState(chain)


def step(state: LedgerState, message: object) -> tuple[LedgerState, Sequence[Event]]:
    chain = state.chain
    if type(message) is Acted:
        return state, _advance(state, message)
    if type(message) is Cleared:
        return LedgerState(TurnChain(chain.scope, chain.number + 1)), ()
    if call := stopped_call(message):
        chain.withdraw(call)
    elif type(message) is Gap and message.dropped:
        # A break, and no new chain: or else overloading the checks would wipe out a session's drift.
        chain.breaks += 1
    return state, ()


def _advance(state: LedgerState, turn: Acted) -> list[Event]:
    chain, latched = state.chain, state.chain.breach is not None
    chain.advance(turn.row, admitted=turn.admitted, call=turn.call)
    binding, breached = chain.binding, chain.breach is not None
    events: list[Event] = [
        Moved(digest=chain.digest, drift=chain.drift, distance=chain.distance, breached=breached and binding)
    ]
    if not (binding or state.outrun) and (certificate := chain.scope.settings.certificate):
        state.outrun = True
        detail = (
            f"The session is longer than the {certificate.session_length} measured turns that its certificate covers, "
            "so the path budget only observes from here on. Calibrate on longer conversations to extend it."
        )
        events.append(Finding(kind="path_uncertified", detail=detail))
    if breached and not latched:
        events.append(Finding(kind="path_breach", detail=_describe(chain), tool=turn.tool))
    if turn.call is not None and not breached:
        events.append(_PROCEED[binding])
    elif turn.call is not None:
        reasons, detail = (str(Violation.PATH),), _describe(chain) if binding else ""
        action = chain.scope.settings.refusal_action
        events.append(Ruling(actor=Actor.LEDGER, action=action, binding=binding, reasons=reasons, detail=detail))
    return events


def _describe(chain: TurnChain) -> str:
    peak, budget = chain.path[LAWFUL][PEAK], chain.scope.settings.thresholds.epsilon_session
    stopped = "Under enforce, its calls are stopped until you review it and call session.clear_breach"
    effect = stopped if chain.binding else "No calibration covers this limit, so nothing is stopped"
    return f"The session has drifted from its course in small steps (drift {peak:.3g}, limit {budget:.3g}). {effect}."
