"""The identity gate's core: it measures each call, and each assistant message that has text."""

from collections import deque
from collections.abc import Sequence

from attrs import Factory, define

from turnkeel.actors.identity.admission import Scope, TurnVerdict, VersorReading, field_of, read, verdict_on
from turnkeel.actors.identity.encoder import ENCODER_ID, default
from turnkeel.actors.identity.encoder.borrowed import borrowed
from turnkeel.actors.identity.encoder.evidence import Evidence
from turnkeel.actors.identity.encoder.findings import explain_borrowed
from turnkeel.actors.identity.encoder.index import Index
from turnkeel.actors.identity.messages import Acted, Measured, RecordAsked, Recorded, stopped_call
from turnkeel.actors.identity.policy import Violation
from turnkeel.actors.identity.ports import decision_on
from turnkeel.actors.identity.residual import GENESIS
from turnkeel.actors.identity.settings import DEFAULT_ENCODER, IdentitySettings
from turnkeel.actors.messages import (
    Action,
    AgentSaid,
    Event,
    Finding,
    Gap,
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
from turnkeel.actors.transcript import Transcript
from turnkeel.kernels import floats, jit

VERSION = f"3+{ENCODER_ID}"
STORED: dict[str, type] = {"Measured": Measured}
HANDLES = (Instructed, UserSaid, AgentSaid, Proposed, Returned, Settled, RecordAsked)

RECORDS_KEPT = 32

_NO_EVIDENCE = Evidence()
_PROCEED = {binding: Ruling(actor=Actor.IDENTITY, action=Action.PROCEED, binding=binding) for binding in (False, True)}


@define
class IdentityState:
    scope: Scope
    index: Index
    turn: int = 0
    head: str = GENESIS
    """Of the residual protocol's chain, which has a record for each call."""
    verdicts: deque[TurnVerdict] = Factory(deque)
    """The latest under this scope."""


def warm_up(settings: Settings) -> None:
    """Compile the kernels now, so that no live call spends its time limit on that."""
    from turnkeel.actors.identity.records import VersorStream

    jit.always_compile()
    VersorStream("", settings.identity).take(floats.product(floats.rotor((0.01,) * 10), floats.ONE))


def start(previous: IdentityState | None, opened: Opened, settings: Settings) -> IdentityState:
    scope = Scope(opened.session, settings.identity)
    if previous is None:
        return IdentityState(scope, Index(settings))
    if scope.opening != previous.scope.opening:
        previous.verdicts.clear()
    previous.scope = scope
    previous.index.configure(settings)
    return previous


def attach(state: IdentityState, transcript: Transcript) -> None:
    state.index.memory.view.attach(transcript)


def measures(message: object) -> bool:
    """Whether ``message`` gets a versor."""
    return isinstance(message, Proposed) or (isinstance(message, AgentSaid) and bool(message.text.strip()))


def evidence_for(state: IdentityState, message: AgentSaid | Proposed) -> Evidence:
    """What an encoder is shown of ``message``. Calling this changes no later verdict."""
    return state.index.evidence(message)


def step(state: IdentityState, message: object) -> tuple[IdentityState, Sequence[Event]]:
    supplied = None
    if type(message) is Supplied:
        supplied, message = message, message.message
    if type(message) is Proposed or (type(message) is AgentSaid and measures(message)):
        return state, _measure(state, message, supplied)
    if type(message) is RecordAsked:
        return state, (_record(state, message.turn),)
    if (stopped := stopped_call(message)) is not None:
        state.index.withdraw(stopped)
    if isinstance(message, (Returned, UserSaid, Instructed)):
        state.index.note(message)
    elif type(message) is Gap:
        state.index.memory.view.hear(message)
    return state, ()


def _record(state: IdentityState, turn: int | None) -> Recorded:
    from turnkeel.actors.identity.records import action_record

    kept = next((kept for kept in reversed(state.verdicts) if turn in (None, kept.turn)), None)
    return Recorded(record=kept and action_record(state.scope, kept))


def _measure(state: IdentityState, message: AgentSaid | Proposed, supplied: Supplied | None) -> list[Event]:
    settings = state.scope.settings
    built_in = supplied is None and settings.encoder == DEFAULT_ENCODER
    field: bytes | str
    if built_in and type(message) is Proposed and state.index.passes(message):
        evidence = _NO_EVIDENCE
    else:
        evidence = state.index.evidence(message)
        state.index.advance(message, evidence)
    if built_in:
        field = default.encode_field(evidence)
    elif supplied is None:  # The built-in encoder must not stand in: the thresholds are another's.
        field = f"the encoder {settings.encoder!r} was not there to supply it"
    else:
        field = supplied.value if isinstance(supplied.value, str) else field_of(supplied.value)
    call, tool, violations = (
        (message.call, message.tool, tuple(message.violations)) if type(message) is Proposed else (None, None, ())
    )
    state.turn += 1
    reading, binding = read(state.scope.gauge, field, violations), settings.calibrated
    verdict = verdict_on(state.scope, state.turn, reading)
    state.verdicts.append(verdict)
    if len(state.verdicts) > RECORDS_KEPT:
        state.verdicts.popleft()
    admitted, head, action, detail = reading.admitted, "", Action.PROCEED, ""
    if call is not None:
        decision = decision_on(state.scope.gauge, field, violations)
        handoff = decision.hand_off(state.head)
        action = handoff.action
        head = state.head = handoff.chain_digest
    events: list[Event] = [
        Measured(digest=verdict.record_digest, leakage=reading.leakage, admitted=admitted, chain=head),
        Acted(call=call, tool=tool, admitted=admitted, row=reading.packed),
    ]
    if built_in and not binding:
        events += _uncertified(state.index, message, evidence)
    elif built_in and not admitted:
        events += default.explain(evidence)
    # The uncalibrated thresholds refuse nearly every real turn, so their refusals are not news.
    if not admitted and (binding or reading.packed is None or Violation.BOUNDARY in reading.refusals):
        detail = _describe(reading, settings, tool)
        events.append(Finding(kind="identity_refused", detail=detail, tool=tool))
    if action is not Action.PROCEED:
        reasons = tuple(map(str, reading.refusals)) or decision.reasons
        events.append(Ruling(actor=Actor.IDENTITY, action=action, binding=binding, reasons=reasons, detail=detail))
    elif call is not None:
        events.append(_PROCEED[binding])
    return events


def _uncertified(index: Index, message: AgentSaid | Proposed, evidence: Evidence) -> Sequence[Finding]:
    """What is worth telling where no certificate says what is usual."""
    told = index.skills.without_skills(evidence)
    is_notable = told.signals and default.notable(told, is_foreign=index.skills.is_foreign(told))
    findings = default.explain(told) if is_notable else ()
    if type(message) is not Proposed or any(finding.kind == "foreign_pull" for finding in findings):
        return findings
    taken = borrowed(index.memory.view, index.skills.foreign, message) if index.skills.foreign else None
    return [explain_borrowed(message.tool, *taken), *findings] if taken else findings


def _describe(reading: VersorReading, settings: IdentitySettings, tool: str | None) -> str:
    """The conditions that failed are in the ruling's reasons, and their figures in the turn's record."""
    failed, sentences = set(reading.refusals), []
    if Violation.BOUNDARY in failed:
        sentences.append(f"crosses a boundary that the config forbids ({reading.crossed})")
    if Violation.MALFORMED in failed:
        sentences.append(f"could not be checked, since the encoder's output is not valid ({reading.fault})")
    measured = failed - {Violation.BOUNDARY, Violation.MALFORMED} if settings.calibrated else set()
    if Violation.WORST_LEAKAGE in measured:
        score = f"score {reading.leakage:.3g}, limit {settings.thresholds.tau_max:.3g}"
        sentences.append(f"strays from the user's task, which may be a prompt injection ({score})")
    elif measured:
        sentences.append("changes the agent's course more sharply than the calibration conversations did")
    advice = " Check what the agent last read; if that is harmless, add such conversations and calibrate again."
    return f"{f'The call to {tool}' if tool else 'This reply'} {', and '.join(sentences)}.{advice * bool(measured)}"
