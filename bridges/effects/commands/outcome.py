"""What one call has been found to do so far."""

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
    _is_all_kept: bool = True
    _uncopied: dict[str, None] = Factory(dict)

    def note(self, kind: EffectKind, detail: str = "", *, is_kept: bool = False) -> None:
        """``is_kept`` says that the checkpoint can bring back all that this would lose."""
        self.kinds.add(kind)
        if kind in IRREVERSIBLE:
            self._is_all_kept &= is_kept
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
        elif self._uncopied:
            details.append("a copy is kept for `turnkeel undo`")
        is_irreversible = not IRREVERSIBLE.isdisjoint(self.kinds)
        kinds = [kind.value for kind in EffectKind if kind in self.kinds and kind is not EffectKind.READS]
        return Effects(
            kinds=tuple(kinds or [EffectKind.READS.value]),
            irreversible=is_irreversible,
            kept=is_irreversible and self._is_all_kept,
            detail="; ".join(details),
            argument=argument,
            made=() if is_observed else tuple(self.made)[:_MAX_PATHS],
            opened=tuple(self.opened.listed[:_MAX_PATHS]),
            filled=() if is_observed else tuple(self.filled.listed),
            edited=tuple(self.edited)[:_MAX_PATHS],
            scripted=tuple(self.scripted),
            directory=self.directory,
        )


def check_length(text: str) -> None:
    if len(text) > MAX_CHARACTERS:
        raise Unreadable(f"is longer than the {MAX_CHARACTERS:,} characters that are read")


def brief(text: str, most: int = 80) -> str:
    """``text`` on one line, for a detail."""
    line = " ".join(text[: most * 4].split())
    return line if len(line) <= most else f"{line[: most - 1]}…"
