"""What the bench is told, and what it answers."""

from collections.abc import Iterable, Mapping
from typing import Any, Protocol, runtime_checkable

from turnkeel.actors.bench.frames import FalsificationRun, ObservationUnitRef
from turnkeel.actors.messages import Event, Input


@runtime_checkable
class Effect(Protocol):
    """What a tool claims to do, with a way to check it that does not rest on the tool's reply.

    Both methods get the call's bound arguments, and may block. An exception from either means missing evidence,
    and its message is journaled.
    """

    def expect(self, arguments: Mapping[str, Any], /) -> Iterable[ObservationUnitRef]:
        """The world as it must be after the call. Called before the tool."""

    def observe(self, arguments: Mapping[str, Any], /) -> Iterable[ObservationUnitRef]:
        """The world as it is. Called after the tool."""


class Expected(Input, frozen=True, kw_only=True):
    """The evidence that a call must leave. ``error`` says why it could not be worked out."""

    call: str
    tool: str
    units: tuple[ObservationUnitRef, ...]
    error: str = ""


class Observed(Input, frozen=True, kw_only=True):
    """The evidence that a probe found after a call. ``error`` says why the probe failed."""

    call: str
    tool: str
    units: tuple[ObservationUnitRef, ...]
    error: str = ""


class Compared(Event, frozen=True, kw_only=True):
    """The record of the comparison behind a ``Verified``."""

    call: str
    run: FalsificationRun
