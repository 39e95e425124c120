"""Reads the tables in this folder, and finds the pattern that fits a command best.

An entry's keys are:

    names       the programs, where they differ from the entry's title
    otherwise   the action where no pattern fits
    ACTION      its patterns, parted by commas. An action is an effect, what is done to the operands (creates, appends,
                rewrites, overwrites, removes), wraps, manages, guesses, or the name of a reader in this folder
    valued      the options that take a value. A lone "-" says that -json is one option
    outputs, folders, chdir, code, scripts
                the options that name a file to write, a folder to write in, one to work in, code, and a shell command
    skip        how many operands come before the files, the command or the verb
    says        how people ask for a command: its pattern, "=", a verb and a thing. A third part names the options that
                the request need not mention
"""

import re
import shlex
from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase
from functools import cache
from typing import Any, NamedTuple

from attrs import frozen

from turnkeel.actors.commands import EffectKind
from turnkeel.actors.text.words import load
from turnkeel.bridges.effects.commands.programs.invocation import ProgramCall

_TABLES = ("system", "development", "remote")
_SETTINGS = ("outputs", "folders", "chdir", "code", "scripts")
_GRAVITY = {kind.value: 2 * index + 1 for index, kind in enumerate(EffectKind)}
"""Of two patterns that fit equally well, the graver wins. One that names code counts as just short of irreversible."""
_VERSION = re.compile(r"-?(?<![\d.])[\d.]+$|\.exe$|@[\w.^~-]+$")


def split_pattern(text: str) -> list[str]:
    """Quotes hold a part together, where they pair."""
    try:
        return shlex.split(text) if "'" in text or '"' in text else text.split()
    except ValueError:
        return text.split()


class Pattern(NamedTuple):
    action: str
    words: list[list[str]]
    """The first operands, each as its alternatives."""
    options: list[list[str]]
    closed: bool
    """No operand may follow."""

    @classmethod
    def read(cls, action: str, text: str) -> "Pattern":
        parts = [part.split("|") for part in split_pattern(text) if part != "$"]
        options = [part for part in parts if part[0].startswith("-")]
        return cls(action, [part for part in parts if part not in options], options, text.split()[-1:] == ["$"])

    def fits(self, call: ProgramCall) -> bool:
        if len(call.operands) < len(self.words) or (self.closed and len(call.operands) > len(self.words)):
            return False
        if not all(map(is_among, call.operands, self.words)):
            return False
        call.files.budget.spend(8 * len(call.options) * sum(map(len, self.options)))
        return all(any(_is_option(name, value, choices) for name, value in call.options) for choices in self.options)

    def names(self, option: tuple[str, str]) -> bool:
        return any(_is_option(*option, choices) for choices in self.options)

    def rank(self) -> tuple[int, int]:
        return len(self.words) + len(self.options) + self.closed, _GRAVITY.get(self.action, _GRAVITY["publishes"] - 1)


def is_among(operand: str, choices: list[str]) -> bool:
    # The keys of git's config are the only dotted words in the tables, and have no letter case.
    operand = operand.lower() if operand.lower().startswith(("core.", "alias.")) else operand
    return operand in choices or any(fnmatchcase(operand, c) for c in choices if "*" in c or "[" in c or "?" in c)


def _is_option(name: str, value: str, choices: list[str]) -> bool:
    """A long option may be cut short, as most programs allow. One that is switched off is not given."""
    if value.lower() in ("false", "none"):
        return False
    for choice in choices:
        if name == choice or (
            len(name) > 4 and name.startswith("--") and choice.startswith(name) and "-" not in choice[2:]
        ):
            return True
        if ("*" in choice or "=" in choice) and fnmatchcase(f"{name}={value}", choice):
            return True
    return False


class Saying(NamedTuple):
    pattern: Pattern
    verb: str
    thing: str
    free: list[str]

    @classmethod
    def read(cls, text: str) -> "Saying":
        pattern, act, free = [*text.split(" = "), ""][:3]
        verb, thing = act.split()
        return cls(Pattern.read("", pattern), verb, thing, free.split())


@frozen(kw_only=True)
class Program:
    otherwise: str
    """What it does where no pattern fits: an action, or the name of the code that reads its arguments."""
    patterns: tuple[Pattern, ...] = ()
    valued: frozenset[str] = frozenset()
    outputs: tuple[str, ...] = ()
    """Options that name a file to write. ``folders`` name where it writes, and ``chdir`` where it works."""
    folders: tuple[str, ...] = ()
    chdir: tuple[str, ...] = ()
    code: tuple[str, ...] = ()
    """Options that hold code in the program's own language. ``scripts`` hold a shell command."""
    scripts: tuple[str, ...] = ()
    skip: int = 0
    """How many operands come before the files, the command or the verb."""
    says: tuple[Saying, ...] = ()


def best(patterns: Iterable[Pattern], call: ProgramCall) -> Pattern | None:
    return max((pattern for pattern in patterns if pattern.fits(call)), key=Pattern.rank, default=None)


def find(name: str) -> Program | None:
    """By its name, or by that without a version, as in ``python3.12``, or by its family, as in ``mkfs.ext4``."""
    known = programs()
    names = (name, name.lower(), _VERSION.sub("", name), name.partition(".")[0] + ".*", name.partition("-")[0] + "-*")
    return next((known[each] for each in names if each in known), None)


@cache
def programs() -> dict[str, Program]:
    known: dict[str, Program] = {}
    for table in _TABLES:
        for title, entry in load(__package__, table).items():
            if isinstance(entry, str):
                names, program = entry.split(), Program(otherwise=title)
            else:
                names, program = entry.get("names", title).split(), _program(entry)
            if repeated := [name for name in names if name in known]:
                raise ValueError(f"{table}.toml repeats {repeated}")
            known.update(dict.fromkeys(names, program))
    return known


def _program(entry: Mapping[str, Any]) -> Program:
    lists = {key: tuple(entry.get(key, "").split()) for key in _SETTINGS}
    actions = [key for key in entry if key not in (*_SETTINGS, "names", "otherwise", "valued", "skip", "says")]
    patterns = [Pattern.read(action, text) for action in actions for text in entry[action].split(",")]
    valued = frozenset(entry.get("valued", "").split()).union(*lists.values())
    says = tuple(map(Saying.read, entry.get("says", ())))
    skip = entry.get("skip", 0)
    return Program(otherwise=entry["otherwise"], patterns=tuple(patterns), valued=valued, skip=skip, says=says, **lists)
