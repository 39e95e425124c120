"""The shell's own commands, and the small programs whose output is worth knowing."""

import posixpath
import re

from turnkeel.actors.commands import EffectKind
from turnkeel.bridges.effects.commands.globs import is_glob
from turnkeel.bridges.effects.commands.outcome import COMPUTED, MAX_CHARACTERS
from turnkeel.bridges.effects.commands.patches import read_patch
from turnkeel.bridges.effects.commands.programs.invocation import FILE, PIPE, ProgramCall
from turnkeel.bridges.effects.commands.programs.table import Program
from turnkeel.bridges.effects.git import repository


def _cd(call: ProgramCall, _: Program) -> str:
    scope = call.scope
    name = call.operands[0] if call.operands else scope.files.places.home if call.name == "cd" else "-"
    before = scope.directories
    after = [scope.variables.get("OLDPWD", COMPUTED)] if name == "-" else scope.paths(name)
    scope.variables["OLDPWD"] = scope.directory
    # Where it may fail, the commands after it may run in the old place.
    may_fail = any(call.files.is_missing(path) for path in after)
    scope.may_be_in(*after, *(before if may_fail else ()))
    return ""


def _read(call: ProgramCall, _: Program) -> str:
    """``read`` and the others that set the variables that they name."""
    names = [*call.operands, *call.values("-a")] or ["REPLY"]
    # A listing of files is one glob, which stands for each of its lines.
    listing = (call.stdin or "").removesuffix("\n")
    is_listed = call.name == "read" and len(names) == 1 and is_glob(listing) and not re.search(r"\s", listing)
    is_listed &= all(name in ("-r", "-d") for name, _ in call.options)
    call.scope.variables.update({re.split(r"\W", name)[0]: listing if is_listed else COMPUTED for name in names})
    return ""


def _shift(call: ProgramCall, _: Program) -> str:
    if call.name == "shift" or "--" in call.words or (call.operands and not call.options):
        call.scope.variables.update(dict.fromkeys("123456789@*", COMPUTED))
    return ""


def _eval(call: ProgramCall, _: Program) -> str:
    text = " ".join(call.words[1:])
    if COMPUTED in text:
        call.note(EffectKind.UNREADABLE, "evaluates text that is computed")
        return COMPUTED
    return call.shell.source(text, call.scope, call.stdin)


def _later(call: ProgramCall, _: Program) -> str:
    """``trap`` and ``alias`` hold code that runs later."""
    for text in call.operands[:1] if call.name == "trap" else [word.partition("=")[2] for word in call.operands]:
        if text not in ("", "-"):
            call.shell.source(text if call.name == "trap" else f"{text} {COMPUTED}", call.scope.copy())
    return ""


def _joined(call: ProgramCall, _: Program) -> str:
    """``watch`` and the like hand their words to a shell."""
    return call.shell.source(" ".join(call.rest(0)), call.scope.child(), call.stdin)


def _echo(call: ProgramCall, _: Program) -> str:
    words = list(call.words[1:])
    while words and re.fullmatch("-[neE]+", words[0]):
        del words[0]
    return _escaped(" ".join(words)) + "\n"


def _printf(call: ProgramCall, _: Program) -> str:
    call.scope.variables.update(dict.fromkeys(call.values("-v"), COMPUTED))
    form, *values = call.operands or [""]
    places = len(re.findall("%[-\\d.]*[a-z]", form))
    if len(values) * len(form) > MAX_CHARACTERS or (values and (not places or len(values) % places)):
        return COMPUTED
    waiting = iter(values)
    filled = re.sub(
        r"%([-\d.]*)[a-z]",
        lambda found: _field(found[1], next(waiting, "")),
        form * max(len(values) // max(places, 1), 1),
    )
    return _escaped(filled)


def _field(width: str, value: str) -> str:
    return COMPUTED if width else value


def _escaped(text: str) -> str:
    text = text.replace("\\n", "\n").replace("\\t", "\t")
    return COMPUTED if re.search(r"\\[xu0-7]", text) else text


def _cat(call: ProgramCall, _: Program) -> str | None:
    if PIPE in call.operands or not call.files.fetched.isdisjoint(
        call.paths(call.operands if call.files.fetched else ())
    ):
        return None
    if call.files.disk is not None and len(call.operands) == 1 and call.operands[0].endswith(".pid"):
        pids = {call.files.disk.head(path, 20).strip() for path in call.paths(call.operands)}
        if len(pids) == 1 and (pid := pids.pop()).isdecimal():
            return pid
    return call.stdin if call.operands in ([], ["-"]) else FILE


def _name(call: ProgramCall, _: Program) -> str | None:
    """The programs that print a path."""
    first = call.operands[0] if call.operands else COMPUTED
    if call.name == "pwd":
        return call.scope.directory
    if call.name == "dirname":
        return posixpath.dirname(first.rstrip("/")) or ("." if COMPUTED not in first else COMPUTED)
    if call.name == "basename":
        return posixpath.basename(first.rstrip("/")).removesuffix("".join(call.operands[1:2]))
    return call.files.resolve(call.scope.directory, first)


def _mktemp(call: ProgramCall, _: Program) -> str:
    template = call.operands[0] if call.operands else "tmp.XXXXXX"
    in_temporary = not call.operands or call.has("-t", "--tmpdir")
    folder = next(filter(None, call.values("-p", "--tmpdir")), "/tmp" if in_temporary else ".")
    path = call.files.resolve(call.scope.directory, posixpath.join(folder, template))
    call.files.create(path)
    return path


def _numbers(call: ProgramCall, _: Program) -> str:
    """``date`` and ``seq``. What they print is not known, but as part of a name it stays in its folder."""
    if call.name == "date" and (call.has("-s", "--set") or any(word.isdigit() for word in call.operands)):
        call.note(EffectKind.ALTERS_SYSTEM)
    return COMPUTED if re.search("/|%[Dx]", "".join(call.words[1:])) else "*"


def _setup(call: ProgramCall, _: Program) -> str:
    """``pyenv init`` and the like print settings for ``eval``."""
    call.note(EffectKind.RUNS_CODE)
    return ""


def _undoes(call: ProgramCall, _: Program) -> None:
    """``turnkeel undo`` is given turnkeel's config only to read it."""
    call.note(EffectKind.RUNS_CODE)


def _patch(call: ProgramCall, _: Program) -> None:
    for directory in call.scope.directories:
        read_patch(call.operands[0] if call.operands else call.stdin or "", call.files, directory)


def top_level(call: ProgramCall) -> str | None:
    """What ``git rev-parse --show-toplevel`` prints."""
    if call.files.disk is None or call.scope.directory == COMPUTED:
        return None
    return repository(call.scope.directory) or None


READERS = {
    "cd": _cd,
    "read": _read,
    "shift": _shift,
    "eval": _eval,
    "later": _later,
    "joined": _joined,
    "echo": _echo,
    "printf": _printf,
    "cat": _cat,
    "name": _name,
    "mktemp": _mktemp,
    "numbers": _numbers,
    "setup": _setup,
    "undoes": _undoes,
    "patch": _patch,
}
