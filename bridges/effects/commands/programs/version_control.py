"""The commands of git that depend on the files, or that can say which work they would discard."""

import posixpath
import re

from turnkeel.actors.commands import EffectKind
from turnkeel.bridges.effects.commands.outcome import COMPUTED, brief
from turnkeel.bridges.effects.commands.programs.builtins import top_level
from turnkeel.bridges.effects.commands.programs.invocation import ProgramCall
from turnkeel.bridges.effects.commands.programs.table import Program

_LIKE_A_PATH = re.compile(r"^\.|/$|\*|\.[A-Za-z]\w{0,4}$")


def _git(call: ProgramCall, _: Program) -> str | None:
    command, *operands = call.operands or [""]
    if command == "rev-parse":
        return top_level(call) if call.has("--show-toplevel") else None
    if command == "mv":
        call.shell.run(["mv", *operands], call.scope)
    elif command == "rm":
        _remove(call, operands)
    elif command in ("clone", "init"):
        names = [posixpath.basename(url).removesuffix(".git") for url in operands[:1]] if command == "clone" else []
        for path in call.paths(operands[len(names) :][:1] or names):
            call.files.create(path)
        call.note(EffectKind.EDITS)
    elif command == "clean":
        _discard(call, "removes the files that git does not hold", untracked=True)
    elif command in ("checkout", "restore") and (paths := _paths(call, command, operands)):
        call.note(EffectKind.DESTROYS, f"discards the uncommitted changes to {brief(', '.join(paths))}")
    elif command in ("reset", "checkout", "switch", "restore"):
        if any(name.startswith(("--h", "--f", "--discard", "--pathspec")) for name, _ in call.options) or call.has(
            "-f"
        ):
            _discard(call, "discards every uncommitted change", untracked=False)
        elif command == "reset" and COMPUTED in operands[:-1]:
            call.note(EffectKind.UNREADABLE)
        else:
            call.note(EffectKind.EDITS)
    elif command == "submodule":
        call.shell.source(" ".join(call.rest(2)), call.scope.inside(COMPUTED))
    elif command == "bisect":
        call.shell.run(call.rest(2), call.scope.copy())
    elif COMPUTED in command:
        call.note(EffectKind.UNREADABLE, "gives git a subcommand that is computed")
    else:
        call.note(EffectKind.RUNS_CODE if command else EffectKind.READS)
    return None


def _remove(call: ProgramCall, names: list[str]) -> None:
    """Unless it is forced, git refuses to remove a file that has changes."""
    call.note(EffectKind.EDITS)
    for path in call.paths([] if call.has("--cached") else names, follow=False):
        if call.has("-f", "--force") or call.files.places.holds_own(path):
            call.files.remove(path)


def _paths(call: ProgramCall, command: str, operands: list[str]) -> list[str]:
    """The operands that name files to be reset, and not a branch."""
    if command == "restore":
        return [] if call.has("--staged", "-S") and not call.has("--worktree", "-W") else operands
    if "--" in call.words:
        return list(call.words[call.words.index("--") + 1 :])
    if call.has("-b", "-B", "--orphan"):
        return []
    if len(operands) > 1 or call.has("--ours", "--theirs"):
        return operands[1:] or operands
    return [name for name in operands if _LIKE_A_PATH.search(name) or _exists(call, name)]


def _exists(call: ProgramCall, name: str) -> bool:
    paths = call.paths([name]) if call.files.disk is not None and COMPUTED not in name else []
    return any(not call.files.is_missing(path) for path in paths)


def _discard(call: ProgramCall, what: str, *, untracked: bool) -> None:
    named = call.files.uncommitted(call.scope.directories[0], untracked=untracked)
    call.note(EffectKind.DESTROYS, f"{what} ({named})" if named else what)


READERS = {"git": _git}
