"""The commands by which work leaves a repository's folder: a commit, a push, a pull request and a comment on one."""

import posixpath
import re
from collections.abc import Iterator

from turnkeel.actors.commands import EffectKind, OrderKind
from turnkeel.bridges.effects.commands.disk import Disk, TooManyFiles
from turnkeel.bridges.effects.commands.outcome import COMPUTED, Leeway
from turnkeel.bridges.effects.commands.places import PathKind, within
from turnkeel.bridges.effects.commands.programs.invocation import ProgramCall
from turnkeel.bridges.effects.commands.programs.table import Program
from turnkeel.bridges.effects.commands.secrets import COMMIT, Secret
from turnkeel.bridges.effects.git import GitFailed, current_branch, repository

_PLAIN_PUSH = frozenset({"-C", "-u", "--set-upstream", "-q", "--quiet", "-v", "--verbose", "--progress", "--porcelain"})
_NAME = re.compile(r"\w[\w.-]*")
_HOOKED = ("commit", "push", "merge", "rebase", "am", "cherry-pick")
_SWITCHES_OFF = re.compile(
    r"(?:HUSKY|LEFTHOOK)=(?:0|false)|(?:SKIP|HUSKY_SKIP_HOOKS|\w+_EXCLUDE|OVERCOMMIT_DISABLE)=.+"
)
_MAX_SCANNED = 200


def follow_git(call: ProgramCall) -> None:
    """What any command of git's may do beside its effect in the table."""
    command, *operands = call.operands or [""]
    if command in _HOOKED and (how := _skips_hooks(call, command)):
        detail = f"skips the repository's own hooks, with `{how}`"
        call.files.outcome.note(EffectKind.ALTERS_SYSTEM, detail, needs=_needs(how))
    if command in ("add", "stage", "commit") and not call.has("--dry-run", *["-n"] * (command != "commit")):
        call.files.secrets.send(list(_committed(call, command, operands)), [COMMIT])
    if command in ("checkout", "switch") and "--" not in call.words and (root := _root(call)) is not None:
        # A name that is not made here may be a file's, or no branch's.
        is_made = call.has("-b", "-B", "-c", "-C") and not call.values("-C")[1:]
        named = [*call.values("-c")[-1:], *operands][:1] if is_made or command == "switch" else operands[:1]
        if named and (is_made or not any(map(call.files.is_there, call.paths(named)))):
            call.files.branches[root] = named[0]


def _needs(how: str) -> Leeway:
    """A pattern can name an option, and the tables see to it that it must. It cannot name a variable."""
    return Leeway.PROGRAM if how.startswith("-") else Leeway.NEVER


def _skips_hooks(call: ProgramCall, command: str) -> str:
    for name, value in call.options:
        is_skip = (len(name) > 8 and "--no-verify".startswith(name)) or (name, command) == ("-n", "commit")
        if is_skip or (name == "-c" and value.lower().startswith("core.hookspath")):
            return f"{name} {value}".strip()
    assigned = (f"{name}={value}" for name, value in call.files.assigned.items())
    return next((each for each in assigned if _SWITCHES_OFF.fullmatch(each) or "hookspath" in each.lower()), "")


def _root(call: ProgramCall) -> str | None:
    """The repository that the command works in, if that is certain and it is the workspace's."""
    files, directory = call.files, call.scope.directory
    if COMPUTED in directory or files.redirects_git or files.places.of(directory) is PathKind.OUTSIDE:
        return None
    return (repository(directory) or None) if files.disk is not None else files.places.workspaces[0]


def branch_of(call: ProgramCall) -> str:
    """The current branch, or nothing if that is not known."""
    if (root := _root(call)) is None:
        return ""
    return call.files.branches.get(root) or (current_branch(root) if call.files.disk is not None else "")


def _push(call: ProgramCall, _: Program) -> None:
    remote, *refs = call.operands[1:] or [""]
    branch = branch_of(call)
    own = ("HEAD", branch, f"HEAD:{branch}", f"{branch}:{branch}") if branch else ("HEAD",)
    is_plain = all(name in _PLAIN_PUSH for name, _ in call.options if len(name) == 2 or name.startswith("--"))
    is_plain &= _root(call) is not None and (not remote or _NAME.fullmatch(remote) is not None)
    is_plain &= len(refs) <= 1 and all(ref in own and COMPUTED not in ref for ref in refs)
    order = " ".join(filter(None, (OrderKind.PUSH, remote or "origin", branch))) if is_plain else ""
    if is_plain:
        call.files.outcome.command.pattern = lambda: "git push"
    call.note(EffectKind.PUBLISHES, order=order)


def _pull_request(call: ProgramCall, _: Program) -> None:
    """Opening one, or commenting on one. A repository that is named may be anybody's."""
    is_opened = call.operands[1] in ("create", "new")
    number = [found[0] for name in call.operands[2:3] if (found := re.search(r"\d+$", name))]
    order = " ".join([OrderKind.PULL_REQUEST] if is_opened else [OrderKind.COMMENT, *number])
    is_plain = not call.has("--delete-last", "--approve", "-a" if not is_opened else "", "--request-changes")
    is_plain &= not any(name in ("-R", "--repo") and not _is_own(call, value) for name, value in call.options)
    if is_plain and call.operands[1] != "review":
        call.files.outcome.command.pattern = lambda: " ".join([call.name, *call.operands[:2]])
    call.note(EffectKind.PUBLISHES, order=order if is_plain else "")


def _is_own(call: ProgramCall, name: str) -> bool:
    disk, root = call.files.disk, _root(call)
    remotes = disk.remotes(root) if disk is not None and root else []
    return any(re.search(rf"[:/]{re.escape(name)}(?:\.git)?/?$", url) for url in remotes)


def _committed(call: ProgramCall, command: str, operands: list[str]) -> Iterator[Secret]:
    """The secrets in what the command stages or commits, unless the last commit has them already."""
    flow, losses, root = call.files.secrets, call.files.losses, _root(call)
    named = call.paths(call.part(call.words, ("-C", "-c", "-m", "-F", "--message", "--author")).operands[1:])
    if command == "commit":
        yield from flow.in_text(" ".join(call.values("-m", "--message")), unmistakable=True)
    if losses.disk is None or root is None:
        yield from (each for path in named for each in flow.in_file(path, losses))
    elif losses.is_judged:
        whole = call.has("-A", "--all", "-a", "-u", "--update") and not operands
        try:
            for path in _changed(call, losses.disk, root, [root] if whole else named, command):
                found = flow.in_content(path, losses)
                if found and not losses.disk.git_holds(path) and not _was_committed(call, losses.disk, root, path):
                    yield from found
        except (GitFailed, TooManyFiles):
            yield from (each for path in named for each in flow.in_file(path, losses))


def _changed(call: ProgramCall, disk: Disk, root: str, paths: list[str], command: str) -> list[str]:
    """Git would run the repository's filters to say which files differ, so these are the ones that may."""
    found = disk.staged(root) if command == "commit" else []
    if paths:
        takes_new = command != "commit" and not call.has("-u", "--update")
        new = disk.untracked(root, ignored=False) if takes_new else []
        forced = [each for path in paths for each in disk.matches(path)] if call.has("-f", "--force") else []
        opened = [*call.files.losses.footprint.opened.listed(), *call.files.outcome.opened.listed, *paths]
        known = [each for each in opened if disk.is_tracked(each)]
        matched = [each for path in paths for each in disk.matches(path)]
        found += [each for each in (*known, *new) if any(within(each, path) for path in matched)]
        found += [*forced, *(posixpath.join(each, ".env") for each in forced if disk.is_folder(each))]
    present = [each for each in dict.fromkeys(found) if call.files.is_there(each)]
    by_name = [each for each in present if call.files.secrets.in_file(each, call.files.losses)]
    return list(dict.fromkeys([*by_name, *present[:_MAX_SCANNED]]))


def _was_committed(call: ProgramCall, disk: Disk, root: str, path: str) -> bool:
    if not disk.is_tracked(path):
        return False
    flow, before = call.files.secrets, disk.committed_text(root, path)
    return set(flow.in_text(disk.head(path, len(before) + 65536))) <= set(flow.in_text(before))


READERS = {"push": _push, "pull_request": _pull_request}
