"""The programs that run a command for each file that they find or are given."""

import posixpath
import re
from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise, takewhile

from turnkeel.actors.commands import EffectKind
from turnkeel.bridges.effects.commands.disk import TooManyFiles
from turnkeel.bridges.effects.commands.outcome import COMPUTED
from turnkeel.bridges.effects.commands.programs.invocation import ProgramCall
from turnkeel.bridges.effects.commands.programs.table import Program

_RUNNING = ("-exec", "-execdir", "-ok", "-okdir")
_EXCLUSION = re.compile(r"(?<!\0!)(?<!\0-not)\0(?:!|-not)\0-i?(?:name|path|wholename|regex)\0[^\0]*")


def _find(call: ProgramCall, _: Program) -> str | None:
    """What it finds is taken to be a glob, which may cover more than it will find but never less."""
    words = list(call.words[1:])
    while words and words[0] in ("-H", "-L", "-P", "-E", "-x"):
        del words[0]
    roots = list(takewhile(lambda word: not word.startswith("-") and word not in ("(", "!"), words))
    tests, commands, has_or = [], [], "-o" in words
    remaining = iter(words[len(roots) :])
    for word in remaining:
        if word in _RUNNING:
            commands.append(list(takewhile(lambda part: part not in (";", "+"), remaining)))
        elif word == "-delete":
            commands.append(["rm", "{}"])
        elif word in ("-fprint", "-fprint0", "-fprintf", "-fls"):
            commands.append(["tee", next(remaining, "")])
        elif not commands or has_or:
            tests.append(word)
    roots, tails = roots or ["."], _tails(tests)
    call.files.budget.spend(len(tails) * sum(30 + len(root) for root in roots) + len(roots) * sum(map(len, tails)))
    found = [posixpath.join(root, tail) for root in roots for tail in tails]
    if "-L" in call.words or "-follow" in tests:
        found = [COMPUTED]
    for command in commands:
        for path in found:
            _run_with(call, command, "{}", path)
    return None if commands or "-printf" in words or "-ls" in words else "\n".join(found) + "\n"


def _tails(tests: list[str]) -> list[str]:
    """A glob for each alternative, if each has a name that must fit."""
    # To leave out a name or a path can only narrow what is found.
    tests = _EXCLUSION.sub("", "\0".join(["", *tests])).split("\0")[1:]
    if not {"!", "-not", ","}.isdisjoint(tests):
        return ["*"]
    depth = "" if ("-maxdepth", "1") in pairwise(tests) else "**/"
    names = []
    for alternative in "\0".join(tests).replace("\0-or\0", "\0-o\0").split("\0-o\0"):
        parts = alternative.split("\0")
        if "-name" not in parts[:-1]:
            return ["*"]
        names.append(depth + parts[parts.index("-name") + 1])
    return names


def _grep(call: ProgramCall, _: Program) -> str | None:
    """The files that it lists are among those that it is given."""
    call.note(EffectKind.READS)
    if not call.has("-l", "-L", "--files-with-matches", "--files") or call.has("-R", "--follow"):
        return None
    names = call.operands[0 if call.has("-e", "--regexp", "-f", "--files") else 1 :]
    return listed(call, names, call.values("--include")) if names or call.piped is None else None


def _ls(call: ProgramCall, _: Program) -> str | None:
    """Given files, it prints their names. Of a folder it prints what is inside, without the folder's."""
    call.note(EffectKind.READS)
    disk, names = call.files.disk, call.operands
    is_plain = all(name in ("-1", "-t", "-r", "-d") for name, _ in call.options if len(name) == 2 or name[1] == "-")
    if disk is None or not (names and is_plain and call.files.secrets.is_captured) or COMPUTED in "".join(names):
        return None
    with suppress(TooManyFiles):
        if call.has("-d") or not any(disk.is_folder(each) for path in call.paths(names) for each in disk.matches(path)):
            return "\n".join(names) + "\n"
    return None


def listed(call: ProgramCall, names: Sequence[str], globs: Sequence[str] = ()) -> str:
    """What a program prints that lists some of the files among and beneath ``names``."""
    tails = [f"**/{glob}" for glob in globs if "/" not in glob] or ["*"]
    found = []
    for name in names or ["."]:
        is_folder = name.endswith(("/", ".")) or any(map(call.files.is_folder, call.paths([name])))
        found += [posixpath.join(name, tail) for tail in tails] if is_folder else [name]
    return "\n".join(found) + "\n"


def _xargs(call: ProgramCall, program: Program) -> None:
    command = call.rest(0)
    own = call.part(call.words[: len(call.words) - len(command)], program.valued)
    call.files.budget.spend(2 * len(call.stdin or ""))
    is_plain = call.stdin is not None and COMPUTED not in call.stdin and not own.has("-a", "--arg-file", "-d")
    text = call.stdin if is_plain and call.stdin and not {*"'\"\\"} & {*call.stdin} else COMPUTED
    marks = [mark or "{}" for mark in own.values("-I", "-J", "-i", "--replace")]
    if marks:
        for item in text.splitlines():
            _run_with(call, command, marks[-1], item)
    else:
        _run(call, [*command, *text.split()] if command else ())


def _for_each(call: ProgramCall, _: Program) -> None:
    """``fd -x`` and ``parallel``, whose items are not worked out."""
    if call.name == "parallel":
        command = list(takewhile(lambda word: not word.startswith(":::"), call.rest(0)))
        text = " ".join(command).replace("{}", COMPUTED)
        call.shell.source(f"{text} {COMPUTED}", call.scope.copy())
        return
    starts = [index for index, word in enumerate(call.words) if word in ("-x", "-X", "--exec", "--exec-batch")]
    if starts:
        _run(call, [*(COMPUTED if "{" in word else word for word in call.words[starts[0] + 1 :]), COMPUTED])
    elif call.has("-x", "-X", "--exec", "--exec-batch"):
        call.note(EffectKind.UNREADABLE)


def _run(call: ProgramCall, words: Sequence[str]) -> None:
    call.shell.run(words, call.scope.copy())


def _run_with(call: ProgramCall, command: Sequence[str], mark: str, item: str) -> None:
    call.files.budget.spend(sum(word.count(mark) * len(item) + len(word) for word in command))
    _run(call, [word.replace(mark, item) for word in command])


READERS = {"find": _find, "grep": _grep, "ls": _ls, "xargs": _xargs, "for_each": _for_each}
