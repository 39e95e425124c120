"""The commands of git that depend on the files, or that can say which work they would discard."""

import os
import posixpath
import re
from collections.abc import Iterator
from fnmatch import translate

from turnkeel.actors.commands import EffectKind
from turnkeel.bridges.effects.commands.disk import Disk, TooManyFiles
from turnkeel.bridges.effects.commands.losses import Loss
from turnkeel.bridges.effects.commands.outcome import COMPUTED
from turnkeel.bridges.effects.commands.places import PathKind, within
from turnkeel.bridges.effects.commands.programs.builtins import top_level
from turnkeel.bridges.effects.commands.programs.invocation import ProgramCall
from turnkeel.bridges.effects.commands.programs.pushing import branch_of
from turnkeel.bridges.effects.commands.programs.searching import listed
from turnkeel.bridges.effects.commands.programs.table import Program
from turnkeel.bridges.effects.git import GitFailed, repository
from turnkeel.bridges.terminal import brief

_LIKE_A_PATH = re.compile(r"^\.|/$|\*|\.[A-Za-z]\w{0,4}$")
_WIDENING = ("--git-dir", "--work-tree", "--pathspec", "--recurse")


def _git(call: ProgramCall, _: Program) -> str | None:
    command, *operands = call.operands or [""]
    if call.has("--show-current") or (call.has("--abbrev-ref") and operands == ["HEAD"]):
        return branch_of(call) or None
    if command == "rev-parse":
        return top_level(call) if call.has("--show-toplevel") else None
    if command in ("ls-files", "grep"):
        is_list = command == "ls-files" or call.has("-l", "--name-only")
        names = operands[command == "grep" :]
        return listed(call, [f"**/{each}" if "*" in each else each for each in names]) if is_list else None
    if command == "mv":
        call.shell.run(["mv", *operands], call.scope)
    elif command == "rm":
        _remove(call, operands)
    elif command == "worktree":
        _remove_work_tree(call, operands[1:])
    elif command in ("clone", "init"):
        names = [posixpath.basename(url).removesuffix(".git") for url in operands[:1]] if command == "clone" else []
        for path in call.paths(operands[len(names) :][:1] or names):
            call.files.create(path)
        call.note(EffectKind.EDITS)
    elif command == "clean":
        call = call.part(call.words, ("-C", "-c", "-e", "--exclude"))
        if call.has("-n", "--dry-run"):
            return None
        operands = call.operands[1:]
        _discard(call, "removes the files that git does not hold", operands or ["."], untracked=True)
    elif command in ("checkout", "restore") and (paths := _paths(call, command, operands)):
        _discard(call, f"discards the uncommitted changes to {brief(', '.join(paths))}", paths)
    elif command in ("reset", "checkout", "switch", "restore"):
        if any(name.startswith(("--h", "--f", "--discard", "--pathspec")) for name, _ in call.options) or call.has(
            "-f"
        ):
            _discard(call, "discards every uncommitted change", [])
            if command == "reset" and operands[:1] not in ([], ["HEAD"], ["@"]):
                # The commits that it leaves stay in git's reflog, and the checkpoint has the branch.
                loss = Loss("", None if call.files.losses.checkpoint is None or not _is_plain(call, []) else "")
                call.files.note_loss(f"resets the branch to {brief(operands[0])}", loss)
        elif command == "reset" and COMPUTED in operands[:-1]:
            call.note(EffectKind.UNREADABLE)
        else:
            call.note(EffectKind.EDITS)
    elif command == "submodule":
        call.shell.source(" ".join(call.rest(2)), call.scope.inside(COMPUTED))
    elif command == "rebase":
        for script in call.part(call.words, ("-x",)).values("-x"):
            call.shell.source(script, call.scope.child())
        call.note(EffectKind.EDITS)
    elif command == "bisect":
        call.shell.run(call.rest(2), call.scope.copy())
    elif COMPUTED in command:
        call.note(EffectKind.UNREADABLE, "gives git a subcommand that is computed")
    else:
        call.note(EffectKind.RUNS_CODE if command else EffectKind.READS)
    return None


def _remove_work_tree(call: ProgramCall, names: list[str]) -> None:
    """Git also knows one by the end of its path, so a name that is no path may be any."""
    paths = call.paths(name for name in names if "/" in name)
    is_spare = bool(paths) and call.files.disk is not None and all(map(call.files.losses.is_spare, paths))
    call.note(EffectKind.EDITS if is_spare else EffectKind.DESTROYS)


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


def _discard(call: ProgramCall, what: str, names: list[str], *, untracked: bool = False) -> None:
    """Git resets the tracked files that ``names`` take in, or with none all. Or else it removes the ``untracked``."""
    losses = call.files.losses
    call.note(EffectKind.EDITS)
    if not losses.is_judged:
        return
    paths = call.paths(names, follow=False)
    if losses.disk is None:
        if untracked or not paths or not all(map(losses.is_own_edit, paths)):
            call.note(EffectKind.DESTROYS, what)
    elif not _is_plain(call, names):
        call.note(EffectKind.DESTROYS, what)
    else:
        for root in dict.fromkeys(map(repository, call.scope.directories)):
            try:
                lost = losses.unsaved(_at_stake(call, losses.disk, root, paths or [root], untracked))
            except (GitFailed, TooManyFiles):
                call.files.note_loss(what, Loss("", losses.uncopied([root])))
            else:
                if lost:
                    is_named = not untracked and [losses.some(lost)] == names
                    call.files.note_loss(
                        what if is_named else f"{what} ({losses.some(lost)})", Loss("", losses.uncopied(lost))
                    )


def _is_plain(call: ProgramCall, names: list[str]) -> bool:
    """Whether the disk shows now what git will find, in a repository of the workspace."""
    files, roots = call.files, [repository(each) if COMPUTED not in each else "" for each in call.scope.directories]
    is_elsewhere = files.redirects_git or any(name.startswith(_WIDENING) for name, _ in call.options)
    if is_elsewhere or files.outcome.filled.listed or any(name[:1] == ":" or COMPUTED in name for name in names):
        return False
    return all(root and files.places.of(root) is not PathKind.OUTSIDE for root in roots)


def _at_stake(call: ProgramCall, disk: Disk, root: str, paths: list[str], untracked: bool) -> Iterator[str]:
    """To git a ``*`` takes in slashes too. A submodule is left as it is, and so is a file that git does not know."""
    taken = re.compile("|".join(f"{re.escape(path)}(?:/|$)|{translate(path)}" for path in paths)).match
    if untracked:
        # A folder that stands for its files may hold what is named.
        found = disk.untracked(root, ignored=call.has("-x", "-X"))
        return (each for each in found if taken(each) or any(within(path, each) for path in paths))
    found = disk.tracked(root)
    if call.has("-s", "--source") or (call.operands[0] == "checkout" and len(call.operands) > len(paths) + 1):
        # Another commit may have a file of that name.
        found += disk.untracked(root, ignored=False)
    return (each for each in found if taken(each) and (os.path.isfile(each) or os.path.islink(each)))


READERS = {"git": _git}
