"""A session's energy, channels, convictions and ETR point over time, for plots.

The journal holds only changes of energy, to keep its records small. The rest is recomputed from the same steps.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Protocol

from attrs import frozen

from turnkeel.actors.drive import core
from turnkeel.actors.drive.box import DriveBox
from turnkeel.actors.drive.pack import Point
from turnkeel.actors.messages import Event, Gap, Opened, Query, Supplied
from turnkeel.actors.modes import Actor, Mode
from turnkeel.actors.settings import Settings


class RecordedStep(Protocol):
    """One input with all that came of it, as a fold yields it and the journal holds it."""

    @property
    def message(self) -> Any: ...
    @property
    def events(self) -> Sequence[Event]: ...
    @property
    def supplied(self) -> Mapping[str, Any]: ...
    @property
    def turn(self) -> int: ...


@frozen
class Vitals:
    step: int
    """The position, among the steps given, of the one after which the box stood so."""
    turn: int
    energy: float
    channels: dict[str, float]
    convictions: dict[str, float]
    etr: Point


def vitals(steps: Iterable[RecordedStep], settings: Settings | Mapping[str, Settings]) -> list[Vitals]:
    """One point for the opening of a session, and one for each step that moved the box; none while it is off.

    ``steps`` are one session's, from ``Opened`` on. If its settings changed on the way, give them by policy digest.
    """
    points: list[Vitals] = []
    state: core.DriveState | None = None
    for position, step in enumerate(steps):
        before = state.box if state else None
        if isinstance(step.message, Opened):
            current = settings if isinstance(settings, Settings) else settings[step.message.policy]
            state = None if current.mode_of(Actor.DRIVE) is Mode.OFF else core.start(state, step.message, current)
        elif state is not None and not isinstance(step.message, Query):
            state = _follow(state, step)
        if state is not None and state.box is not before:
            points.append(_point(position, step.turn, state.box))
    return points


def _follow(state: core.DriveState, step: RecordedStep) -> core.DriveState:
    # A fault names its actor and the message that the actor did not take.
    missed = [getattr(event, "message", None) for event in step.events if getattr(event, "actor", None) == Actor.DRIVE]
    for message in (step.message, *step.events):
        name = type(message).__name__
        if name in missed:
            return core.step(state, Gap(at=step.message.at, reason="fault", dropped=1))[0]
        if isinstance(message, (*core.HANDLES, Gap)):
            value = step.supplied.get(f"{Actor.DRIVE}.{name}")
            state, _ = core.step(state, message if value is None else Supplied(message=message, value=value))
    return state


def _point(position: int, turn: int, box: DriveBox) -> Vitals:
    pack = box.setup.pack
    channels = dict(zip(pack.labels, box.ps_plus, strict=True))
    convictions = dict(zip(pack.conviction_names, box.principles, strict=True))
    return Vitals(position, turn, box.energy, channels, convictions, box.etr)
