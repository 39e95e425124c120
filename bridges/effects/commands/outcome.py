"""What one call has been found to do so far."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from enum import IntEnum
from typing import NamedTuple

from attrs import Factory, define

from turnkeel.actors.commands import IRREVERSIBLE, EffectKind, ancestry
from turnkeel.actors.messages import Effects
from turnkeel.bridges.effects.commands.budget import Budget, Unreadable

COMPUTED = "\ua66e"
"""Stands in a text for a part that is known only when the command runs. It is a letter, so every grammar takes it."""

MAX_CHARACTERS = 128 * 1024
MAX_DEPTH = 60
_MAX_DETAILS = 4
_MAX_PATHS = 200
_MAX_PATTERNS = 8


@define
class PathSet:
    """Paths in the order that they came, with what lies above and beneath them found quickly."""

    listed: list[str] = Factory(list)
    _paths: set[str] = Factory(set)
    _holders: set[str] = Factory(set)

    def __contains__(self, path: str) -> bool:
        return path in self._paths

    def add(self, path: str) -> None:
        self.listed.append(path)
        self._paths.add(path.rstrip("/") or "/")
        self._holders.update(ancestry(path))

    def any_within(self, folder: str) -> bool:
        return (folder.rstrip("/") or "/") in self._holders

    def any_above(self, path: str) -> bool:
        return not self._paths.isdisjoint(ancestry(path))


class Leeway(IntEnum):
    """How far a user's pattern lets a command go, and how far an effect needs it to."""

    NONE = 0
    PROGRAM = 1
    OPERANDS = 2
    """The pattern names more than the program."""
    NEVER = 3
    """No pattern goes so far."""


@define
class CommandInHand:
    """The simple command, or the tool, whose effects are being noted."""

    pattern: Callable[[], str] = str
    """Gives the pattern that would allow just this."""
    allowed_by: str = ""
    leeway: Leeway = Leeway.NONE
    kinds: set[EffectKind] = Factory(set)


class _Wanting(NamedTuple):
    """An effect that needs consent, and each other way in which it might run."""

    is_kept: bool
    order: str
    spoken: tuple[str, ...]
    pattern: str


@define
class CommandEffects:
    budget: Budget = Factory(Budget)
    kinds: set[EffectKind] = Factory(set)
    details: dict[str, EffectKind] = Factory(dict)
    made: dict[str, None] = Factory(dict)
    opened: PathSet = Factory(PathSet)
    filled: PathSet = Factory(PathSet)
    moved_uncopied: str | None = None
    """What the checkpoint lacks of that which was moved to the ``filled`` paths."""
    edited: dict[str, None] = Factory(dict)
    scripted: list[str] = Factory(list)
    touched: list[str] = Factory(list)
    """Each path or glob that the call writes or removes."""
    handed: list[str] = Factory(list)
    """Those that it gives to a program whose work is not known."""
    directory: str = ""
    disclosed: dict[str, None] = Factory(dict)
    launched: list[str] = Factory(list)
    command: CommandInHand = Factory(CommandInHand)
    _wanting: dict[_Wanting, None] = Factory(dict)
    _allowed: dict[str, None] = Factory(dict)
    _uncopied: dict[str, None] = Factory(dict)

    @contextmanager
    def reading(self, command: CommandInHand) -> Iterator[None]:
        outer, self.command = self.command, command
        try:
            yield
        finally:
            self.command = outer

    def note(
        self,
        kind: EffectKind,
        detail: str = "",
        *,
        is_kept: bool = False,
        needs: Leeway = Leeway.PROGRAM,
        order: str = "",
        spoken: tuple[str, ...] = (),
    ) -> None:
        """``is_kept``: the checkpoint can bring back all that this would lose. See ``Effects`` for the rest."""
        command = self.command
        self.kinds.add(kind)
        command.kinds.add(kind)
        if kind not in IRREVERSIBLE:
            return
        if command.leeway >= needs:
            self._allowed[command.allowed_by] = None
            return
        self._wanting[_Wanting(is_kept, order, spoken, "" if needs is Leeway.NEVER else command.pattern())] = None
        if detail:
            self.details[detail.replace(COMPUTED, "…")] = kind

    def note_copy(self, uncopied: str | None) -> None:
        """What a checkpoint lacks of files that would be lost, which may be nothing."""
        if uncopied is not None:
            self._uncopied[uncopied] = None

    def effects(self, argument: str, *, is_observed: bool) -> Effects:
        """``is_observed`` says that a checkpoint will see what the call makes, so no forecast of that is kept."""
        gravest_first = list(reversed(EffectKind))
        details = sorted(self.details, key=lambda detail: gravest_first.index(self.details[detail]))
        if len(details) > _MAX_DETAILS:
            details[_MAX_DETAILS:] = [f"and {len(details) - _MAX_DETAILS} more"]
        if lacking := list(filter(None, self._uncopied))[:_MAX_DETAILS]:
            details.append(f"there is no copy of {', '.join(lacking)}")
        elif self._uncopied and details:
            details.append("a copy is kept for `turnkeel undo`")
        is_irreversible = not IRREVERSIBLE.isdisjoint(self.kinds)
        kinds = [kind.value for kind in EffectKind if kind in self.kinds and kind is not EffectKind.READS]
        wanting = list(self._wanting)
        orders, patterns = (tuple(dict.fromkeys(getattr(each, n) for each in wanting)) for n in ("order", "pattern"))
        return Effects(
            kinds=tuple(kinds or [EffectKind.READS.value]),
            irreversible=is_irreversible,
            kept=bool(wanting) and all(each.is_kept for each in wanting),
            detail="; ".join(details),
            argument=argument,
            made=() if is_observed else tuple(self.made)[:_MAX_PATHS],
            opened=tuple(self.opened.listed[:_MAX_PATHS]),
            filled=() if is_observed else tuple(self.filled.listed),
            edited=tuple(self.edited)[:_MAX_PATHS],
            scripted=tuple(self.scripted),
            directory=self.directory,
            disclosed=tuple(self.disclosed)[:_MAX_PATHS],
            launched=tuple(self.launched[:_MAX_PATHS]),
            orders=orders if all(orders) and len(orders) <= _MAX_PATTERNS else (),
            spoken=wanting[0].spoken if len(wanting) == 1 else (),
            allowed=() if wanting else tuple(self._allowed),
            patterns=patterns if all(patterns) and len(patterns) <= _MAX_PATTERNS else (),
        )


def check_length(text: str) -> None:
    if len(text) > MAX_CHARACTERS:
        raise Unreadable(f"is longer than the {MAX_CHARACTERS:,} characters that are read")
