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
    directory: str = ""

    def note(self, kind: EffectKind, detail: str = "") -> None:
        self.kinds.add(kind)
        if kind in IRREVERSIBLE and detail:
            self.details[detail.replace(COMPUTED, "…")] = kind

    def effects(self, argument: str) -> Effects:
        gravest_first = list(reversed(EffectKind))
        details = sorted(self.details, key=lambda detail: gravest_first.index(self.details[detail]))
        if len(details) > _MAX_DETAILS:
            details[_MAX_DETAILS:] = [f"and {len(details) - _MAX_DETAILS} more"]
        kinds = [kind.value for kind in EffectKind if kind in self.kinds and kind is not EffectKind.READS]
        return Effects(
            kinds=tuple(kinds or [EffectKind.READS.value]),
            irreversible=not IRREVERSIBLE.isdisjoint(self.kinds),
            detail="; ".join(details),
            argument=argument,
            made=tuple(self.made)[:_MAX_PATHS],
            opened=tuple(self.opened.listed[:_MAX_PATHS]),
            filled=tuple(self.filled.listed),
            directory=self.directory,
        )


def check_length(text: str) -> None:
    if len(text) > MAX_CHARACTERS:
        raise Unreadable(f"is longer than the {MAX_CHARACTERS:,} characters that are read")


def brief(text: str, most: int = 80) -> str:
    """``text`` on one line, for a detail."""
    line = " ".join(text[: most * 4].split())
    return line if len(line) <= most else f"{line[: most - 1]}…"
