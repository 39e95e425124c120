"""Adds its effects to a call. The readers are loaded with the first call that needs one."""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING

from attrs import frozen
from msgspec import structs

from turnkeel.actors.clarify.tools import table_for
from turnkeel.actors.commands import EffectKind, Footprint
from turnkeel.actors.messages import Effects, Proposed
from turnkeel.actors.settings import Settings
from turnkeel.actors.transcript import Transcript
from turnkeel.bridges.effects.commands.tools import (
    FETCHES,
    SEARCHES,
    ArgumentForm,
    ToolForm,
    declared,
    guessed,
    is_listed,
)
from turnkeel.runtime.config.hook import UnderHost
from turnkeel.runtime.secrets.hiding import Secrets

if TYPE_CHECKING:
    from turnkeel.bridges.effects.commands.losses import Checkpoint
    from turnkeel.bridges.effects.commands.reading import EffectReader

_HARMLESS = Effects(kinds=(EffectKind.READS.value,), irreversible=False)


@frozen
class CommandInspector:
    settings: Settings
    disk: bool
    own: tuple[str, ...]
    host: UnderHost | None

    def applies(self, call: Proposed) -> bool:
        """Whether ``call`` has effects to work out. This parses nothing."""
        return bool(self._readings(call))

    def __call__(
        self,
        call: Proposed,
        footprint: Footprint,
        transcript: Transcript | None,
        secrets: Secrets,
        checkpoint: "Checkpoint | None" = None,
    ) -> Proposed:
        """``call`` with its ``effects``. It never raises: what cannot be worked out is ``unreadable``."""
        readings = self._readings(call)
        if not readings:
            return call
        if readings[0].form is ToolForm.HARMLESS and call.tool not in SEARCHES and call.tool not in FETCHES:
            return structs.replace(call, effects=_HARMLESS)
        return structs.replace(
            call, effects=self._reader(secrets).effects(call, readings, footprint, transcript, checkpoint)
        )

    def is_a_plain_read(self, call: Proposed) -> bool:
        """Whether its tool alone says that it changes nothing."""
        return [reading.form for reading in self._readings(call)] in ([ToolForm.HARMLESS], [ToolForm.READ])

    def survey(self, call: Proposed, secrets: Secrets) -> tuple[Effects | None, list[str]]:
        """The effects that ``call`` has at the least, and the files that it names. Neither, if it cannot be read."""
        readings = self._readings(call)
        # A name that sounds like a read is no reason to go without a checkpoint.
        is_read = bool(readings) and readings[0].form is not ToolForm.UNKNOWN
        return self._reader(secrets).survey(call, readings) if is_read else (None, [])

    def _reader(self, secrets: Secrets) -> "EffectReader":
        from turnkeel.bridges.effects.commands.reading import EffectReader

        return EffectReader(self.settings, self.disk, self.own, self.host.allowed if self.host else (), secrets)

    def _readings(self, call: Proposed) -> list[ArgumentForm]:
        if call.malformed or call.effects is not None:
            return []
        table = table_for(self.settings, call.tool)
        if readings := declared(table):
            return readings
        if not self.settings.guess_tools or (table is not None and table.irreversible is not None):
            return []
        # A listed tool whose arguments do not fit is not unknown, but unread.
        is_left_to_host = self.host is not None and not (is_listed(call.tool) or (table and table.implies_irreversible))
        return guessed(call.tool, call.arguments) or [ArgumentForm(ToolForm.UNKNOWN)] * is_left_to_host


def inspector(
    settings: Settings, *, disk: bool, own: Sequence[str] = (), host: UnderHost | None = None
) -> CommandInspector | None:
    """The inspector for ``settings``, or None where no call could need one.

    Args:
        disk: look at this machine's files to know what would be lost.
        own: turnkeel's config, its store and its other files, which no call may change unasked.
    """
    if not settings.guess_tools and not any(map(declared, settings.tools.values())):
        return None
    paths = [form(path) for path in own if path and "://" not in path for form in (os.path.abspath, os.path.realpath)]
    return CommandInspector(settings, disk, tuple(dict.fromkeys(paths)), host)
