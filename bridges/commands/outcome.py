"""What one call has been found to do so far."""

from attrs import Factory, define

from turnkeel.actors.commands import IRREVERSIBLE, Kind
from turnkeel.actors.messages import Effects

COMPUTED = "\ua66e"
"""Stands in a text for a part that is known only when the command runs. It is a letter, so every grammar takes it."""

MAX_CHARACTERS = 128 * 1024
MAX_DEPTH = 60
_MAX_STEPS = 20_000
_MAX_DETAILS = 4
_MAX_PATHS = 200


class Unreadable(Exception):
    """The rest of the call cannot be worked out. Its text completes "it ..."."""


@define
class Outcome:
    kinds: set[Kind] = Factory(set)
    details: dict[str, Kind] = Factory(dict)
    made: list[str] = Factory(list)
    opened: list[str] = Factory(list)
    filled: list[str] = Factory(list)
    directory: str = ""
    _steps: int = 0

    def note(self, kind: Kind, detail: str = "") -> None:
        self.kinds.add(kind)
        if kind in IRREVERSIBLE and detail:
            self.details[detail.replace(COMPUTED, "…")] = kind

    def spend(self, steps: int = 1) -> None:
        """Count work, since loops and expansions make a short command a long one."""
        self._steps += steps
        if self._steps > _MAX_STEPS:
            raise Unreadable("has too many parts to follow")

    def effects(self, argument: str) -> Effects:
        gravest_first = list(reversed(Kind))
        details = sorted(self.details, key=lambda detail: gravest_first.index(self.details[detail]))
        if len(details) > _MAX_DETAILS:
            details[_MAX_DETAILS:] = [f"and {len(details) - _MAX_DETAILS} more"]
        kinds = [kind.value for kind in Kind if kind in self.kinds and kind is not Kind.READS]
        return Effects(
            kinds=tuple(kinds or [Kind.READS.value]),
            irreversible=not IRREVERSIBLE.isdisjoint(self.kinds),
            detail="; ".join(details),
            argument=argument,
            made=tuple(self.made[:_MAX_PATHS]),
            opened=tuple(self.opened[:_MAX_PATHS]),
            filled=tuple(self.filled),
            directory=self.directory,
        )


def check_length(text: str, most: int = MAX_CHARACTERS) -> None:
    if len(text) > most:
        raise Unreadable(f"is longer than the {most:,} characters that are read")


def brief(text: str, most: int = 80) -> str:
    """``text`` on one line, for a detail."""
    line = " ".join(text[: most * 4].split())
    return line if len(line) <= most else f"{line[: most - 1]}…"
