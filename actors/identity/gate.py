"""The identity gate's core: it measures each call, and each assistant message that has text."""

from collections.abc import Sequence

from attrs import define

from turnkeel.actors.encoder import default
from turnkeel.actors.encoder.evidence import Evidence
from turnkeel.actors.encoder.index import Index
from turnkeel.actors.identity.admission import Verdict, judge
from turnkeel.actors.identity.messages import Acted, Measured
from turnkeel.actors.identity.policy import Refusal
from turnkeel.actors.identity.scope import Scope
from turnkeel.actors.identity.settings import DEFAULT_ENCODER, IdentitySettings
from turnkeel.actors.identity.versors import MalformedVersorError
from turnkeel.actors.messages import (
    Action,
    AgentSaid,
    Event,
    Finding,
    Instructed,
    Opened,
    Proposed,
    Returned,
    Ruling,
    Settled,
    Supplied,
    UserSaid,
)
from turnkeel.actors.modes import Actor
from turnkeel.actors.settings import Settings
from turnkeel.kernels import geometric_product, layout, rotor

VERSION = "1"
STORED: dict[str, type] = {"Measured": Measured}
HANDLES = (Instructed, UserSaid, AgentSaid, Proposed, Returned, Settled)

_PROCEED = {binding: Ruling(actor=Actor.IDENTITY, action=Action.PROCEED, binding=binding) for binding in (False, True)}


@define
class State:
    scope: Scope
    index: Index
    turn: int = 0
    pending: Evidence | None = None
    """The last turn's evidence. The index takes it only once it is clear that the turn was not stopped."""
    call: str | None = None


def start(previous: State | None, opened: Opened, settings: Settings) -> State:
    scope = Scope(opened.session, settings.identity)
    if previous is None:
        return State(scope, Index(settings))
    _take_pending(previous)
    previous.scope = scope
    previous.index.configure(settings)
    return previous


def measures(message: object) -> bool:
    """Whether ``message`` gets a versor."""
    return isinstance(message, Proposed) or (isinstance(message, AgentSaid) and bool(message.text.strip()))


def evidence_for(state: State, message: AgentSaid | Proposed) -> Evidence:
    """What an encoder is shown of ``message``. Calling this changes no later verdict."""
    _take_pending(state)
    return state.index.evidence(message)


def step(state: State, message: object) -> tuple[State, Sequence[Event]]:
    supplied = None
    if isinstance(message, Supplied):
        supplied, message = message, message.message
    if isinstance(message, (Proposed, AgentSaid)) and measures(message):
        return state, _measure(state, message, supplied)
    if isinstance(message, Settled) and message.call == state.call and message.enforced is not Action.PROCEED:
        state.pending = None
    _take_pending(state)
    if isinstance(message, (Instructed, UserSaid, Returned)):
        state.index.note(message)
    return state, ()


def _take_pending(state: State) -> None:
    if state.pending is not None:
        state.index.advance(state.pending)
        state.pending = None


def _measure(state: State, message: AgentSaid | Proposed, supplied: Supplied | None) -> list[Event]:
    settings = state.scope.settings
    evidence = evidence_for(state, message)
    built_in = supplied is None and settings.encoder == DEFAULT_ENCODER
    versor: object
    if built_in:
        versor = default.encode(evidence)
    elif supplied is None:  # The built-in encoder must not stand in: the thresholds are another's.
        versor = MalformedVersorError(f"the encoder {settings.encoder!r} was not there to supply it")
    else:
        versor = MalformedVersorError(supplied.value) if isinstance(supplied.value, str) else supplied.value
    call, tool, violations = (
        (message.call, message.tool, message.violations) if isinstance(message, Proposed) else (None, None, ())
    )
    state.turn += 1
    state.pending, state.call = evidence, call
    verdict = judge(state.scope, state.turn, versor, violations)
    admitted, binding = verdict.admitted, settings.calibrated
    events: list[Event] = [
        Measured(digest=verdict.record_digest, leakage=verdict.leakage, admitted=admitted),
        Acted(call=call, tool=tool, admitted=admitted, row=None if verdict.row is None else verdict.row.tobytes()),
    ]
    # The uncalibrated thresholds refuse nearly every real turn, so their refusals are not news.
    reported = not admitted and (binding or verdict.row is None or Refusal.BOUNDARY in verdict.refusals)
    detail = _describe(verdict, settings, tool) if reported else ""
    if built_in and (not admitted if binding else default.notable(evidence)):
        events += default.explain(evidence)
    if reported:
        events.append(Finding(kind="identity_refused", detail=detail, tool=tool))
    if call is not None and admitted:
        events.append(_PROCEED[binding])
    elif call is not None:
        reasons = tuple(map(str, verdict.refusals))
        events.append(
            Ruling(actor=Actor.IDENTITY, action=Action.ABSTAIN, binding=binding, reasons=reasons, detail=detail)
        )
    return events


def _describe(verdict: Verdict, settings: IdentitySettings, tool: str | None) -> str:
    limits, causes = settings.thresholds, []
    if verdict.row is not None and settings.calibrated:
        if Refusal.WORST_LEAKAGE in verdict.refusals:
            causes.append(f"it leaves the declared frame (leakage {verdict.leakage:.3g}, limit {limits.tau_max:.3g})")
        if Refusal.D_STAB in verdict.refusals:
            turned = verdict.row[layout.D_STAB]
            causes.append(f"it moves the frame in one step (by {turned:.3g}, limit {limits.epsilon_turn:.3g})")
    if not causes or Refusal.BOUNDARY in verdict.refusals:
        causes.append(str(verdict.reason))
    return f"The identity gate refuses {f'the call to {tool}' if tool else 'this reply'}: {'; '.join(causes)}."


# Compile now, since on a cold cache the first call would spend its time limit on it.
judge(Scope("", IdentitySettings()), 0, geometric_product(rotor([0.0] * 10), rotor([0.0] * 10)))
