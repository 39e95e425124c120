"""The bench at work on the workspace: is the user's unsaved work still there after a call?"""

from collections.abc import Sequence

from attrs import frozen

from turnkeel.actors.bench.frames import (
    FalsificationRun,
    ObservationUnitRef,
    build_expected_observation_frame,
    compare_expected_to_observation,
)
from turnkeel.actors.messages import Input

LOSS_NOTICE = "turnkeel (files_lost): "
"""Begins what the user and the agent are told."""
_NAMED = 3


@frozen(kw_only=True)
class FileChange:
    """A file, a ref or the stash, with a keyed digest of each state. Nothing stands for what is not there."""

    path: str
    before: str
    after: str

    @property
    def how(self) -> str:
        return "added" if not self.before else "changed" if self.after else "removed"


class Checkpointed(Input, frozen=True, kw_only=True):
    """What differs between the checkpoints before and after a call. Each list is cut short, and has its count."""

    call: str
    tool: str
    checkpoint: str
    changes: tuple[FileChange, ...]
    changed: int
    unsaved: tuple[ObservationUnitRef, ...] = ()
    """The user's unsaved work that the call touched."""
    remaining: tuple[ObservationUnitRef, ...] = ()
    """The part of that which is still in the workspace or in git, though it may be edited or moved."""
    lost: int = 0
    uncopied: tuple[str, ...] = ()
    """What was lost and has no copy."""
    lacking: int = 0
    consented: bool = False
    """The user asked for this very call, or approved it."""


def compared(message: Checkpointed) -> FalsificationRun:
    """Long paths are cut, so that two may share a slot. Each slot then stands for its first."""
    expected = {unit.slot: unit for unit in reversed(message.unsaved)}
    frame = build_expected_observation_frame(expected.values())
    return compare_expected_to_observation(frame, [unit for unit in message.remaining if expected[unit.slot] == unit])


def loss_in(message: Checkpointed, command: str) -> str:
    """What a call that nobody was asked about has lost, with the ``command`` that brings it back. Or else nothing."""
    if message.consented or not message.unsaved or not (missing := compared(message).residual.missing):
        return ""
    text = f"this {message.tool} call removed or emptied unsaved work: {some(missing, message.lost)}."
    if message.lacking == message.lost:
        return f"{text} There is no copy."
    if message.lacking:
        return f"{text} There is no copy of {some(message.uncopied, message.lacking)}. To get the rest back: {command}"
    return f"{text} A copy is kept. To bring it back: {command}"


def some(names: Sequence[str], count: int) -> str:
    named = ", ".join(names[:_NAMED])
    return f"{named} and {count - _NAMED:,} more" if count > _NAMED else named
