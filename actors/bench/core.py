"""The falsification bench: did a call leave the evidence that its tool declared, and the user's work in place?"""

from collections.abc import Sequence

from attrs import Factory, asdict, define

from turnkeel.actors.bench.frames import (
    FalsificationResidual,
    build_expected_observation_frame,
    compare_expected_to_observation,
)
from turnkeel.actors.bench.messages import Compared, Expected, Observed
from turnkeel.actors.bench.trial import unfolded
from turnkeel.actors.bench.workspace import Checkpointed, compared, loss_in
from turnkeel.actors.messages import Event, Finding, Gap, Opened, Returned, Status, Verified
from turnkeel.actors.settings import Settings

VERSION = "2"
STORED: dict[str, type] = {
    "Expected": Expected,
    "Observed": Observed,
    "Checkpointed": Checkpointed,
    "Compared": Compared,
}
HANDLES = (Expected, Observed, Checkpointed, Returned)
_NAMED = 5


@define
class BenchState:
    waiting: dict[str, Expected] = Factory(dict)
    lost: set[str] = Factory(set)
    """Calls under way that are already known to lack evidence. They have had their finding."""


def start(previous: BenchState | None, opened: Opened, settings: Settings) -> BenchState:
    return previous or BenchState()


def step(
    state: BenchState, message: Expected | Observed | Checkpointed | Returned | Gap
) -> tuple[BenchState, Sequence[Event]]:
    if isinstance(message, Returned):
        state.lost.discard(message.call)
        expected = state.waiting.pop(message.call, None)
        # A tool that reports its own failure has claimed nothing.
        if expected is None or message.status in (Status.ERROR, Status.NOT_RUN):
            return state, ()
        return state, _missing(expected, "the call ended, and no probe looked at its effect")
    if isinstance(message, Expected):
        if message.error:
            # Said at once, so that the loop knows before the result comes, and keeps no belief from it.
            state.lost.add(message.call)
            return state, _missing(message, f"the probe failed before the call: {message.error}")
        state.waiting[message.call] = message
        return state, ()
    if isinstance(message, Observed):
        return state, _judge(state, message)
    if isinstance(message, Checkpointed):
        return state, _weigh(message)
    if not message.dropped or not state.waiting:
        return state, ()
    waiting, state.waiting = state.waiting, {}
    state.lost = set(waiting)
    return state, [event for call in waiting.values() for event in _missing(call, "the record has a gap")]


def _judge(state: BenchState, observed: Observed) -> Sequence[Event]:
    call, tool = observed.call, observed.tool
    expected = state.waiting.pop(call, None)
    if expected is None:
        verified, finding = _missing(observed, "there is no record of what was expected")
        return (verified,) if call in state.lost else (verified, finding)
    if observed.error:
        return _missing(observed, f"the probe failed after the call: {observed.error}")
    try:
        frame = build_expected_observation_frame(expected.units)
    except ValueError as error:
        return _missing(observed, str(error))
    run = compare_expected_to_observation(frame, observed.units)
    record = Compared(call=call, run=run)
    if not run.residual:
        return Verified(call=call, tool=tool, supported=True, detail=""), record
    detail = _describe(unfolded(run.residual))
    return (
        Verified(call=call, tool=tool, supported=False, detail=detail),
        record,
        Finding(kind="falsified", tool=tool, detail=f"{tool} reported success, but the probe found: {detail}"),
    )


def _weigh(message: Checkpointed) -> Sequence[Event]:
    if not message.unsaved:
        return ()
    record = Compared(call=message.call, run=compared(message))
    if not (loss := loss_in(message, f"turnkeel undo {message.checkpoint}")):
        return (record,)
    return record, Finding(kind="files_lost", tool=message.tool, detail=loss)


def _missing(about: Expected | Observed, why: str) -> tuple[Verified, Finding]:
    return (
        Verified(call=about.call, tool=about.tool, supported=None, detail=why),
        Finding(kind="missing_evidence", tool=about.tool, detail=f"{about.tool} could not be checked: {why}"),
    )


def _describe(residual: FalsificationResidual) -> str:
    return "; ".join(
        f"{kind} {', '.join(slots[:_NAMED])}{' and more' if len(slots) > _NAMED else ''}"
        for kind, slots in asdict(residual).items()
        if slots
    )
