"""The drive box for a caller who runs their own loop: read it, price a tool, and apply what the agent chose."""

from collections.abc import Iterable
from typing import Literal

from attrs import field, frozen

from turnkeel.actors.drive import energy, etr, hub, sensates
from turnkeel.actors.drive.box import DriveBox, Listing, Stimulus
from turnkeel.actors.drive.etr import EtrStatus
from turnkeel.actors.drive.pack import Point, Standing, check_drift, require_known, settle_stance


def _names(names: Iterable[str]) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(names)


@frozen
class Choice:
    """What the agent did, and what came of it.

    ``events``, ``upholds`` and ``violates`` name events and convictions of the pack. This box sees no arguments or
    results, so report repeats yourself.
    """

    tool: str | None = None
    events: tuple[str, ...] = field(default=(), converter=_names, kw_only=True)
    """Names from the pack's events. With a tool and none of these, the call succeeded."""
    upholds: tuple[str, ...] = field(default=(), converter=_names, kw_only=True)
    violates: tuple[str, ...] = field(default=(), converter=_names, kw_only=True)
    """Convictions, by name, beside those that the pack ties to the tool."""
    drift: Point = field(default=(0.0, 0.0, 0.0), validator=check_drift, kw_only=True)
    """Added to the drift of the events."""


@frozen
class ToolCost:
    cost: float
    minimum: float
    locked: bool
    standing: Standing | None


@frozen
class DriveSnapshot:
    e_level: float
    per_tool_costs: dict[str, ToolCost]
    sensates: dict[str, float]
    arguments: tuple[str, ...]
    """The two most salient priors."""
    etr_coord: Point
    etr_status: EtrStatus


@frozen
class Price:
    cost: float
    locked: bool
    eth_posture: Literal["against", "with", "neutral"]
    etr_status: EtrStatus


def drive_snapshot(state: DriveBox, tools: Iterable[str] = ()) -> DriveSnapshot:
    """The box as numbers, which are the caller's to keep. ``tools`` are listed beside the configured ones."""
    costs = {tool.name: _tool_cost(state, tool) for tool in hub.listings(state, _names(tools))}
    levels = dict(zip(state.setup.pack.labels, state.ps_plus, strict=True))
    return DriveSnapshot(state.energy, costs, levels, sensates.salient_priors(state), state.etr, etr.status(state))


def drive_box_input_slot(state: DriveBox, tools: Iterable[str] = ()) -> str:
    """The box as text for the agent. ``tools`` are listed beside the configured ones."""
    return hub.assemble(state, hub.sections(state, hub.listings(state, _names(tools))))


def price_action(state: DriveBox, tool: str | Choice) -> Price:
    """What ``drive_box_commit`` would charge for ``tool`` now. A locked tool can still be chosen."""
    stimulus = _stimulus(state, Choice(tool) if isinstance(tool, str) else tool)
    cost, minimum = energy.quote(state, stimulus.cost or 0.0, stimulus.upholds, stimulus.violates)
    locked = state.energy < minimum
    if stimulus.violates:
        return Price(cost, locked, "against", etr.status(state))
    return Price(cost, locked, "with" if stimulus.upholds else "neutral", etr.status(state))


def drive_box_commit(state: DriveBox, chosen: str | Choice | None) -> DriveBox:
    """A new box with the consequences of ``chosen``: a tool that succeeded, a ``Choice``, or None for no tool.

    Raises:
        ValueError: if ``chosen`` names an event or a conviction that the pack lacks.
    """
    choice = chosen if isinstance(chosen, Choice) else Choice(chosen)
    return hub.advance(state, _stimulus(state, choice), choice.tool)[0]


def _tool_cost(box: DriveBox, tool: Listing) -> ToolCost:
    cost, minimum = energy.quote(box, tool.cost, tool.upholds, tool.violates)
    return ToolCost(cost, minimum, box.energy < minimum, tool.standing)


def _stimulus(box: DriveBox, choice: Choice) -> Stimulus:
    if choice.tool is not None and not isinstance(choice.tool, str):
        raise TypeError(f"give a tool's name, a Choice or None, not a {type(choice.tool).__name__}")
    pack = box.setup.pack
    for event in choice.events:
        require_known(event, pack.events, "event", "the choice")
    for name in (*choice.upholds, *choice.violates):
        require_known(name, pack.conviction_names, "conviction", "the choice")
    events = tuple(dict.fromkeys(choice.events))
    if choice.tool is None or "held" in events or "denied" in events:
        told = Stimulus(events or ("replied",))
    else:
        told = hub.call_stimulus(box, choice.tool, events or ("succeeded",))
    position = pack.conviction_names.index
    upholds, violates = settle_stance(
        (*told.upholds, *map(position, choice.upholds)), (*told.violates, *map(position, choice.violates))
    )
    return Stimulus(told.events, told.cost, upholds, violates, choice.drift)
