"""The drive box's own messages."""

from turnkeel.actors.messages import Event, Input


class Rested(Input, frozen=True, kw_only=True):
    """The host says that the agent has paused."""


class EnergyChanged(Event, frozen=True, kw_only=True):
    level: float
