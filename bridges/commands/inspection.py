"""Adds its effects to a call."""

from collections.abc import Sequence

from attrs import evolve, frozen

from turnkeel.actors.clarify.tools import table_for
from turnkeel.actors.commands import Footprint, Kind
from turnkeel.actors.messages import Effects, Proposed
from turnkeel.actors.settings import Settings
from turnkeel.bridges.commands.tools import Form, Reading, declared, guessed


@frozen
class Inspector:
    settings: Settings
    disk: bool
    own: tuple[str, ...]

    def applies(self, call: Proposed) -> bool:
        """Whether ``call`` has effects to work out. This parses nothing."""
        return bool(self._readings(call))

    def __call__(self, call: Proposed, footprint: Footprint) -> Proposed:
        """``call`` with its ``effects``. What cannot be worked out is ``unreadable``."""
        readings = self._readings(call)
        if not readings:
            return call
        if readings[0].form in (Form.HARMLESS, Form.READ):
            return evolve(call, effects=Effects(kinds=(Kind.READS.value,), irreversible=False))
        effects = Effects(kinds=(Kind.UNREADABLE.value,), irreversible=True, argument=readings[0].argument)
        return evolve(call, effects=effects)

    def _readings(self, call: Proposed) -> list[Reading]:
        if call.malformed:
            return []
        table = table_for(self.settings, call.tool)
        if readings := declared(table):
            return readings
        if self.settings.guess_tools and (table is None or table.irreversible is None):
            return guessed(call.tool, call.arguments)
        return []


def inspector(settings: Settings, *, disk: bool, own: Sequence[str] = ()) -> Inspector | None:
    """The inspector for ``settings``, or None where no call could need one.

    Args:
        disk: look at this machine's files to know what would be lost.
        own: turnkeel's config, its store and its other files, which no call may change unasked.
    """
    if not settings.guess_tools and not any(declared(table) for table in settings.tools.values()):
        return None
    return Inspector(settings, disk, tuple(own))
