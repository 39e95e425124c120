"""The user's own patterns. One lowers a command's verdict only as far as it names what the built-in tables go by."""

import posixpath
import re
import shlex
from collections.abc import Iterable
from typing import NamedTuple

from attrs import evolve

from turnkeel.actors.commands import IRREVERSIBLE, EffectKind
from turnkeel.bridges.effects.commands.outcome import COMPUTED
from turnkeel.bridges.effects.commands.programs.invocation import ProgramCall
from turnkeel.bridges.effects.commands.programs.table import Pattern, Program, is_among

_MILD = frozenset(kind.value for kind in EffectKind if kind not in IRREVERSIBLE)
_LONGEST = 400


class Taught(NamedTuple):
    text: str
    pattern: Pattern


def by_program(patterns: Iterable[tuple[str, str]]) -> dict[str, list[Taught]]:
    """Each is given as its text and its action."""
    found: dict[str, list[Taught]] = {}
    for text, action in patterns:
        name, _, rest = text.strip().partition(" ")
        found.setdefault(posixpath.basename(name), []).append(Taught(text, Pattern.read(action, rest)))
    return found


def named_part(call: ProgramCall, pattern: Pattern) -> ProgramCall:
    """``call`` as far as ``pattern`` spells it out. A glob stands for itself, and vouches for no special case."""
    pairs = zip(call.operands, pattern.words, strict=False)
    operands = [word if word in choices else next(c for c in choices if is_among(word, [c])) for word, choices in pairs]
    options = [option for option in call.options if pattern.names(option)]
    return evolve(call, operands=operands, positions=call.positions[: len(operands)], options=options)


def more_specific(pattern: Pattern, call: ProgramCall, program: Program) -> bool:
    """Whether a built-in pattern that may hold ``call`` goes by something that ``pattern`` leaves open."""
    careful = [each for each in program.patterns if each.action not in _MILD]
    if any(each.words for each in careful) and any(word.startswith(COMPUTED) for word in call.operands):
        return True
    named = named_part(call, pattern)
    rest = evolve(call, options=[option for option in call.options if not pattern.names(option)])
    return any(not each.fits(named) or (each.options and each.fits(rest)) for each in careful if each.fits(call))


def inherited(outer: Taught, call: ProgramCall) -> Taught | None:
    """What a pattern such as ``ssh box`` or ``npx prisma db push`` says of the command inside."""
    pattern = outer.pattern
    at = next((index + 1 for index, choices in enumerate(pattern.words) if is_among(call.words[0], choices)), None)
    inner = pattern._replace(
        words=[] if at is None else pattern.words[at:],
        options=[each for each in pattern.options if any(map(Pattern("", [], [each], False).names, call.options))],
        closed=pattern.closed and at is not None,
    )
    return Taught(outer.text, inner) if pattern.words and inner.fits(call) else None


def exact(call: ProgramCall) -> str:
    """The pattern that allows this very command, or nothing if it cannot be written."""
    if sum(map(len, call.words[:_LONGEST])) > _LONGEST or any(COMPUTED in word for word in call.words):
        return ""
    options = [f"{name}={_literal(value)}" if value else name for name, value in dict.fromkeys(call.options)]
    if any(word[:1] == "-" or word == "$" for word in call.operands):
        return ""
    return " ".join([shlex.join([call.name, *map(_literal, call.operands), *options]), "$"])


def _literal(word: str) -> str:
    return re.sub(r"[*?[]", r"[\g<0>]", word).replace("|", "?")
