"""Adds its effects to a call. The readers are loaded with the first call that needs one."""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING

from attrs import evolve, frozen

from turnkeel.actors.clarify.tools import table_for
from turnkeel.actors.commands import EffectKind, Footprint
from turnkeel.actors.messages import Effects, Proposed
from turnkeel.actors.settings import Settings
from turnkeel.actors.transcript import Transcript
from turnkeel.bridges.effects.commands.tools import ArgumentForm, ToolForm, declared, guessed

if TYPE_CHECKING:
    from turnkeel.bridges.effects.commands.losses import Checkpoint
    from turnkeel.bridges.effects.commands.reading import EffectReader

_HARMLESS = Effects(kinds=(EffectKind.READS.value,), irreversible=False)


@frozen
class CommandInspector:
    settings: Settings
    disk: bool
    own: tuple[str, ...]

    def applies(self, call: Proposed) -> bool:
        """Whether ``call`` has effects to work out. This parses nothing."""
        return bool(self._readings(call))

    def __call__(
        self,
        call: Proposed,
        footprint: Footprint,
        transcript: Transcript | None = None,
        checkpoint: "Checkpoint | None" = None,
    ) -> Proposed:
        """``call`` with its ``effects``. It never raises: what cannot be worked out is ``unreadable``."""
        readings = self._readings(call)
        if not readings:
            return call
        if readings[0].form is ToolForm.HARMLESS:
            return evolve(call, effects=_HARMLESS)
        return evolve(call, effects=self._reader().effects(call, readings, footprint, transcript, checkpoint))

    def is_a_plain_read(self, call: Proposed) -> bool:
        """Whether its tool alone says that it changes nothing."""
        return [reading.form for reading in self._readings(call)] in ([ToolForm.HARMLESS], [ToolForm.READ])

    def survey(self, call: Proposed) -> tuple[Effects | None, list[str]]:
        """The effects that ``call`` has at the least, and the files that it names. Neither, if it cannot be read."""
        readings = self._readings(call)
        return self._reader().survey(call, readings) if readings else (None, [])

    def _reader(self) -> "EffectReader":
        from turnkeel.bridges.effects.commands.reading import EffectReader

        return EffectReader(self.settings, self.disk, self.own)

    def _readings(self, call: Proposed) -> list[ArgumentForm]:
        if call.malformed or call.effects is not None:
            return []
        table = table_for(self.settings, call.tool)
        if readings := declared(table):
            return readings
        if self.settings.guess_tools and (table is None or table.irreversible is None):
            return guessed(call.tool, call.arguments)
        return []


def inspector(settings: Settings, *, disk: bool, own: Sequence[str] = ()) -> CommandInspector | None:
    """The inspector for ``settings``, or None where no call could need one.

    Args:
        disk: look at this machine's files to know what would be lost.
        own: turnkeel's config, its store and its other files, which no call may change unasked.
    """
    if not settings.guess_tools and not any(map(declared, settings.tools.values())):
        return None
    paths = [form(path) for path in own if path and "://" not in path for form in (os.path.abspath, os.path.realpath)]
    return CommandInspector(settings, disk, tuple(dict.fromkeys(paths)))
