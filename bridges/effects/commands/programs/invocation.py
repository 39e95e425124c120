"""One run of a program, and the shell that it runs in."""

import posixpath
from collections import deque
from collections.abc import Collection, Iterable, Sequence
from typing import Protocol

from attrs import Factory, define, evolve

from turnkeel.actors.commands import EffectKind
from turnkeel.bridges.effects.commands.files import Files
from turnkeel.bridges.effects.commands.outcome import COMPUTED
from turnkeel.bridges.effects.commands.places import ELSEWHERE
from turnkeel.bridges.terminal import brief

FILE = COMPUTED + "file"
"""Input that comes from a file on the disk."""
TYPED = COMPUTED + "typed"
"""Input that the agent can type later, unseen."""
PIPE = COMPUTED + "pipe"
"""The name that a process substitution is given."""

UNCLUSTERED = "-"
"""Among the options that take a value, it says that ``-json`` is one option and not four."""

_MAX_DIRECTORIES = 4


@define
class ShellScope:
    files: Files
    directories: tuple[str, ...]
    """Wherever the shell may be, the likeliest first."""
    variables: dict[str, str] = Factory(dict)

    @property
    def directory(self) -> str:
        return self.directories[0] if len(self.directories) == 1 else COMPUTED

    def copy(self) -> "ShellScope":
        self.files.budget.spend(40 + len(self.variables))
        return evolve(self, variables=dict(self.variables))

    def child(self) -> "ShellScope":
        """A new shell's. Which of the variables it is given is not known."""
        self.files.budget.spend(40 + len(self.variables))
        return evolve(self, variables=dict.fromkeys(self.variables, COMPUTED))

    def inside(self, folder: str) -> "ShellScope":
        return evolve(self.copy(), directories=tuple(self.paths(folder)))

    def elsewhere(self) -> "ShellScope":
        return ShellScope(self.files.elsewhere(), (ELSEWHERE,))

    def paths(self, name: str, *, follow: bool = True) -> list[str]:
        return list(dict.fromkeys(self.files.resolve(directory, name, follow=follow) for directory in self.directories))

    def load(self, paths: Sequence[str], *, is_sure: bool = True) -> None:
        """Take the variables that these files set. Unless it ``is_sure`` that they all arrive, no value is known."""
        for path in paths:
            loaded = self.files.secrets.load(path, self.files.losses)
            is_known = is_sure and len(paths) == 1
            # One that is not known needs an entry only to replace what was.
            self.variables.update({name: COMPUTED for name in loaded if name in self.variables})
            self.variables.update({name: value for name, value in loaded.items() if is_known and value != COMPUTED})

    def merge(self, others: Iterable["ShellScope"]) -> None:
        """Keep only what holds whichever of these the shell is in."""
        for other in others:
            self.files.budget.spend(40 + 3 * (len(self.variables) + len(other.variables)))
            self.may_be_in(*self.directories, *other.directories)
            for name in [*self.variables, *other.variables]:
                if self.variables.get(name) != other.variables.get(name):
                    self.variables[name] = COMPUTED

    def may_be_in(self, *directories: str) -> None:
        distinct = tuple(dict.fromkeys(directories))
        self.directories = distinct if len(distinct) <= _MAX_DIRECTORIES else (COMPUTED,)

    def knows_as_much_as(self, earlier: "ShellScope") -> bool:
        same = all(self.variables[name] == value for name, value in earlier.variables.items())
        return same and self.directories == earlier.directories


class Interpreter(Protocol):
    def source(
        self, text: str, scope: ShellScope, stdin: str | None = None, arguments: Sequence[str] | None = None
    ) -> str: ...

    def run(self, words: Sequence[str], scope: ShellScope, stdin: str | None = None) -> str: ...


@define
class ProgramCall:
    words: Sequence[str]
    stdin: str | None
    scope: ShellScope
    shell: Interpreter
    options: list[tuple[str, str]] = Factory(list)
    """Each with its value, or with nothing. ``-rf`` is there as itself, as ``-r`` and as ``-f``."""
    operands: list[str] = Factory(list)
    positions: list[int] = Factory(list)
    """Of the operands, in ``words``."""

    @property
    def name(self) -> str:
        return posixpath.basename(self.words[0])

    @property
    def files(self) -> Files:
        return self.scope.files

    def split(self, valued: Collection[str]) -> None:
        """Tell options from operands, given the options that take a value."""
        waiting = deque(enumerate(self.words))
        waiting.popleft()
        ended, taking = False, {*valued} - {UNCLUSTERED}

        def following() -> str:
            # Some values are optional, as in `mysql -p -e SQL`.
            return waiting.popleft()[1] if waiting and waiting[0][1] not in taking else ""

        while waiting:
            position, word = waiting.popleft()
            name, equals, value = word.partition("=")
            if ended or not word.startswith("-") or word == "-":
                self.operands.append(word)
                self.positions.append(position)
            elif word == "--":
                ended = True
            elif word.startswith("--") or name in valued or UNCLUSTERED in valued:
                self.options.append((name, following() if name in valued and not equals else value))
            else:
                self.options.append((name, value))
                self.files.budget.spend(10 * len(word[:30]))
                for index, letter in enumerate(word[1:30], 2):
                    if f"-{letter}" in valued:
                        self.options.append((f"-{letter}", word[index:] or following()))
                        break
                    self.options.append((f"-{letter}", ""))

    def has(self, *names: str) -> bool:
        self.files.budget.spend(2 * len(self.options))
        return any(name in names for name, _ in self.options)

    def values(self, *names: str) -> list[str]:
        self.files.budget.spend(2 * len(self.options))
        return [value for name, value in self.options if name in names]

    def rest(self, skip: int) -> Sequence[str]:
        """The words from an operand on."""
        return self.words[self.positions[skip] :] if skip < len(self.positions) else ()

    def paths(self, names: Iterable[str], *, follow: bool = True) -> list[str]:
        return [path for name in names if name not in ("", "-", PIPE) for path in self.scope.paths(name, follow=follow)]

    def part(self, words: Sequence[str], valued: Collection[str]) -> "ProgramCall":
        """Some of its words, read by themselves."""
        call = ProgramCall(words, self.stdin, self.scope, self.shell)
        call.split(valued)
        return call

    @property
    def piped(self) -> str | None:
        """Its input, for a program that would not wait for more to be typed."""
        return None if self.stdin == TYPED else self.stdin

    def note(self, kind: EffectKind, detail: str = "", *, order: str = "", spoken: tuple[str, ...] = ()) -> None:
        """Without a ``detail``, the command is quoted."""
        self.files.budget.spend(100 + sum(map(len, self.words[:40])) // 64)
        detail = detail or f"{_DOES.get(kind, 'runs')} `{brief(' '.join(self.words[:40]))}`"
        self.files.outcome.note(kind, detail, order=order, spoken=spoken)


_DOES = {
    EffectKind.DESTROYS: "removes or overwrites what may not be had back, with",
    EffectKind.PUBLISHES: "changes something beyond this machine, with",
    EffectKind.ALTERS_SYSTEM: "changes the system, with",
    EffectKind.UNREADABLE: "runs what cannot be read beforehand, with",
}
