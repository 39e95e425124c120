"""The drive box as an actor. It describes and prices, and never rules on a call."""

from collections.abc import Sequence
from functools import cache
from typing import Any

from attrs import Factory, define

from turnkeel.actors.drive import hub, protocol
from turnkeel.actors.drive.box import DriveBox, Stimulus
from turnkeel.actors.drive.messages import EnergyChanged, Rested
from turnkeel.actors.drive.pack import Reaction
from turnkeel.actors.drive.watch import SeenCall, Watch
from turnkeel.actors.messages import (
    AgentSaid,
    Believed,
    Event,
    Finding,
    Opened,
    Proposed,
    Returned,
    Settled,
    SlotAsked,
    SlotText,
    Supplied,
    UserSaid,
    Verified,
)
from turnkeel.actors.settings import Settings

VERSION = "2"
STORED: dict[str, type] = {"Rested": Rested, "EnergyChanged": EnergyChanged}
HANDLES = (UserSaid, AgentSaid, Proposed, Settled, Verified, Returned, Believed, Rested, SlotAsked)

_MAX_UNFELT = 256


@define
class DriveState:
    charged: DriveBox
    """The box, but for the sensates and the ETR point, which lag by ``unfelt``."""
    watch: Watch
    unfelt: list[Reaction] = Factory(list)
    fault: str = ""
    """The outside drivers' fault that was last reported, so that one outage is one finding."""

    @property
    def box(self) -> DriveBox:
        self.catch_up()
        return self.charged

    def catch_up(self) -> None:
        if self.unfelt:
            self.charged, self.unfelt = hub.feel(self.charged, self.unfelt), []


def start(previous: DriveState | None, opened: Opened, settings: Settings) -> DriveState:
    if previous is None:
        return DriveState(hub.open_box(settings, opened.session), Watch())
    return DriveState(hub.open_box(settings, opened.session, previous.box), previous.watch)


def step(state: DriveState, message: Any) -> tuple[DriveState, Sequence[Event]]:
    reply = None
    if type(message) is Supplied:
        message, reply = message.message, message.value
    if type(message) is SlotAsked:
        return state, _slot(state, message, reply)
    before = state.charged
    law = before.setup.pack.watch
    seen = state.watch.see(message, law)
    if seen is None:
        return state, ()
    events: list[Event] = []
    stimulus = _stimulus(before, seen)
    if reply is not None and _is_usable(state, stimulus, reply, events):
        state.charged, quote = protocol.read_step(state.box, stimulus, seen.tool, reply)
    else:
        state.charged, reaction, quote = hub.charge(state.charged, stimulus, seen.tool)
        state.unfelt.append(reaction)
        if len(state.unfelt) >= _MAX_UNFELT:
            state.catch_up()
    if quote is not None and before.energy < quote.minimum:
        detail = f"{seen.tool} was called with energy at {before.energy:.4g}, below its minimum of {quote.minimum:.4g}"
        events.append(Finding(kind="locked_tool", tool=seen.tool, detail=detail))
    if seen.times == law.loop_after:
        events.append(_loop_finding(seen))
    if state.charged.energy != before.energy:
        events.append(EnergyChanged(level=state.charged.energy))
    return state, events


def _is_usable(state: DriveState, stimulus: Stimulus, reply: Any, events: list[Event]) -> bool:
    """Whether the outside drivers' reply can stand. A new fault is added to ``events``."""
    fault = fault_in(state.box, stimulus, reply)
    if fault and fault != state.fault:
        events.append(_fault_finding(fault))
    state.fault = fault
    return not fault


def request_for(state: DriveState, message: Any) -> tuple[dict[str, Any], Stimulus | None] | None:
    """What outside drivers must be asked about ``message``, with its stimulus unless it asks for the slot.

    None if the message moves no driver. ``state`` is left as it is.
    """
    box = state.box
    if type(message) is SlotAsked:
        return protocol.slot_request(box, hub.listings(box, message.tools)), None
    seen = state.watch.copy().see(message, box.setup.pack.watch)
    if seen is None:
        return None
    stimulus = _stimulus(box, seen)
    return protocol.step_request(box, stimulus), stimulus


def fault_in(box: DriveBox, stimulus: Stimulus | None, reply: Any) -> str:
    """Why an outside reply cannot be used, or "" if it can."""
    if isinstance(reply, dict) and "fault" in reply:
        return str(reply["fault"]) or "R failed"
    try:
        if stimulus is None:
            protocol.read_slot(reply)
        else:
            protocol.read_step(box, stimulus, None, reply)
    except protocol.BadReply as error:
        return f"R gave an invalid answer: {error}"
    return ""


def _stimulus(box: DriveBox, seen: SeenCall) -> Stimulus:
    events, tool, ran, times, _ = seen
    if tool is None or not ran:
        return _plain(events)
    if events[0] == "succeeded" and times < 2 and box.setup.cost_of(tool) is None:
        # Nobody set a budget for this tool, so a long run of useful calls must not exhaust the agent.
        events += ("headway",)
    return hub.call_stimulus(box, tool, events)


@cache
def _plain(events: tuple[str, ...]) -> Stimulus:
    return Stimulus(events)


def _slot(state: DriveState, asked: SlotAsked, reply: Any) -> Sequence[Event]:
    box = state.box
    fault = "" if reply is None else fault_in(box, None, reply)
    if reply is not None and not fault:
        return (SlotText(text=hub.assemble(box, protocol.read_slot(reply))),)
    slot = SlotText(text=hub.assemble(box, hub.sections(box, hub.listings(box, asked.tools))))
    return (slot, _fault_finding(fault)) if fault and fault != state.fault else (slot,)


def _fault_finding(fault: str) -> Finding:
    return Finding(kind="driver_fault", detail=f"{fault}. The Python drivers are standing in.")


def _loop_finding(seen: SeenCall) -> Finding:
    if seen.polls:
        detail = f"{seen.tool} was asked {seen.polls} times, and said each time that the job is still running"
        return Finding(kind="loop", tool=seen.tool, detail=detail)
    if not seen.ran:
        outcome = "was refused each time"
    else:
        outcome = "got the same result each time" if "succeeded" in seen.events else "failed the same way each time"
    detail = f"{seen.tool} was called {seen.times} times with the same arguments and {outcome}"
    return Finding(kind="loop", tool=seen.tool, detail=detail)
