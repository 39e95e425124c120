"""The drive box's state, and what the hub hands to its drivers."""

from collections.abc import Mapping
from typing import NamedTuple

from attrs import field, frozen

from turnkeel.actors.clarify.rules.patterns import best_match
from turnkeel.actors.drive.pack import Pack, Point, Standing


@frozen
class Setup:
    """What the operator gave the box. No event changes it."""

    pack: Pack
    costs: Mapping[str, float | None]
    """By the name or glob of each tool table, with None for one that was given no cost."""
    soul: str
    lenses: tuple[str, ...]

    def cost_of(self, tool: str) -> float | None:
        if not self.costs or tool in self.costs:
            return self.costs.get(tool)
        return self.costs.get(best_match(tuple(self.costs), tool) or tool)


@frozen
class DriveBox:
    """One agent's state. Every change makes a new one."""

    energy: float
    ps_plus: tuple[float, ...]
    """The 30 channels, in name order."""
    principles: tuple[float, ...]
    """The convictions' strengths, in name order."""
    etr: Point
    standings: Mapping[str, Standing]
    setup: Setup = field(repr=False)


class Stimulus(NamedTuple):
    """One thing that happened, as the drivers are told of it. It holds no name or text from the conversation."""

    events: tuple[str, ...]
    cost: float | None = None
    """The base cost of the tool that ran, if one did."""
    upholds: tuple[int, ...] = ()
    violates: tuple[int, ...] = ()
    drift: Point | None = None


class Quote(NamedTuple):
    cost: float
    minimum: float


class Listing(NamedTuple):
    """A tool that the operator named, and so may be shown."""

    name: str
    cost: float
    standing: Standing | None
    upholds: tuple[int, ...]
    violates: tuple[int, ...]
