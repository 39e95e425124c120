"""The programs that copy, move, link and unpack files."""

import posixpath
import re
from collections.abc import Iterator

from turnkeel.actors.commands import EffectKind
from turnkeel.bridges.effects.commands.files import BLANK_DEVICES
from turnkeel.bridges.effects.commands.globs import is_glob
from turnkeel.bridges.effects.commands.outcome import COMPUTED
from turnkeel.bridges.effects.commands.places import PathKind
from turnkeel.bridges.effects.commands.programs.invocation import ProgramCall
from turnkeel.bridges.effects.commands.programs.table import Program
from turnkeel.bridges.terminal import brief

_REMOTE = re.compile(r"[^/]*:")
_CLOBBERING = ("-n", "--no-clobber", "-f", "--force", "-i", "--interactive", "--update")
_UNLIKE_A_MOVE = ("-R", "--relative", "--files-from", "--size-only", "--compare-dest", "--only-write-batch", "--append")
"""With these, rsync puts a file elsewhere than its operands say, or removes one that it has not copied whole."""


def _pairs(call: ProgramCall, *, follow: bool, contents: bool = False) -> Iterator[tuple[str, str]]:
    """Each source with its new name. With ``contents``, a source that ends in a slash stands for what is in it."""
    folders = call.values("-t", "--target-directory")
    *sources, last = [*call.operands, *folders[-1:]] or [""]
    if not sources and call.name == "ln":
        sources, last = [last], "."
    if not sources and COMPUTED in last:
        call.note(EffectKind.UNREADABLE, f"gives {call.name} paths that are computed")
    for target in call.paths([last]):
        named_folder = bool(folders) or last.endswith(("/", ".")) or len(sources) > 1 or is_glob("".join(sources))
        is_folder = (named_folder or call.files.is_folder(target)) and not call.has("-T")
        for name in sources:
            whole = not is_folder or name.endswith("/.") or (contents and name.endswith("/"))
            for source in _each(call, call.paths([name], follow=follow)):
                yield source, target if whole else posixpath.join(target, posixpath.basename(source))


def _each(call: ProgramCall, paths: list[str]) -> list[str]:
    disk = call.files.disk
    return [each for path in paths for each in (disk and is_glob(path) and disk.matches(path)) or [path]]


def _spares(call: ProgramCall) -> bool:
    """Whether it leaves a file that is there. Of the options that say, the last counts."""
    said = [option for option in call.options if option[0] in _CLOBBERING]
    return bool(said) and (said[-1][0] in ("-n", "--no-clobber") or said[-1][1] in ("none", "none-fail"))


def _copy(call: ProgramCall, _: Program) -> None:
    for source, target in _pairs(call, follow=True):
        if call.has("-b", "--backup") or _spares(call):
            call.files.secrets.store(call.files.secrets.in_file(source, call.files.losses), target)
            call.files.append(target)
        else:
            call.files.copy(source, target)


def _move(call: ProgramCall, _: Program) -> None:
    for source, target in _pairs(call, follow=False):
        with call.files.lacking([target, f"{target}/"] if _spares(call) else ()):
            call.files.move(source, target)


def _link(call: ProgramCall, _: Program) -> None:
    if len(call.operands) == 2 and not call.files.is_folder(name := call.paths(call.operands[1:], follow=False)[0]):
        start = posixpath.dirname(name) if call.has("-s", "--symbolic") else call.scope.directory
        call.files.link(call.files.resolve(start, call.operands[0]), name)
        return
    for source, target in _pairs(call, follow=True):
        call.files.link(source, target)


def _transfer(call: ProgramCall, _: Program) -> None:
    """``rsync`` and ``scp``."""
    if len(call.operands) < 2 or call.has("-n", "--dry-run", "--list-only"):
        return
    *sources, target = call.operands
    deletes = any(name.startswith("--del") for name, _ in call.options)
    if deletes:
        call.note(EffectKind.DESTROYS, f"removes from {brief(target)} whatever {brief(sources[0])} lacks")
    if call.has("--remove-source-files"):
        if not deletes and (moves := _moves(call)):
            for source, path in moves:
                call.files.move(source, path)
            return
        call.note(EffectKind.DESTROYS, f"removes {brief(sources[0])} once it is copied")
    if _REMOTE.match(target):
        call.note(EffectKind.PUBLISHES, f"copies files to {brief(target)}")
    elif not deletes:
        call.operands[:-1] = [_REMOTE.sub("/<remote>/", name, 1) if _REMOTE.match(name) else name for name in sources]
        for source, path in _pairs(call, follow=True, contents=call.name == "rsync"):
            call.files.copy(source, path)


def _moves(call: ProgramCall) -> list[tuple[str, str]]:
    """What ``rsync --remove-source-files`` moves, if all of it only changes its place in the workspace."""
    if call.has(*_UNLIKE_A_MOVE) or any(COMPUTED in name or _REMOTE.match(name) for name in call.operands):
        return []
    pairs = list(_pairs(call, follow=False, contents=True))
    is_inside = all(call.files.places.of(path) is PathKind.WORKSPACE for pair in pairs for path in pair)
    # Given a file as its own copy, rsync may remove it.
    return pairs if is_inside and all(source != target for source, target in pairs) else []


def _dd(call: ProgramCall, _: Program) -> None:
    source = next((word[3:] for word in call.operands if word.startswith("if=")), "")
    for path in call.paths(word[3:] for word in call.operands if word.startswith("of=")):
        (call.files.empty if source in BLANK_DEVICES else call.files.overwrite)(path)


def _tar(call: ProgramCall, program: Program) -> None:
    if len(call.words) > 1 and not call.words[1].startswith("-"):
        call = call.part([call.words[0], f"-{call.words[1]}", *call.words[2:]], program.valued)
    if call.has("-x", "--extract", "--get") and not call.has("-O", "--to-stdout"):
        if call.has("-P", "--absolute-names", "--recursive-unlink"):
            call.note(EffectKind.ALTERS_SYSTEM)
        for path in call.paths(call.values("-C", "--directory") or ["."]):
            call.files.append(posixpath.join(path, "…"))
    elif call.has("-c", "--create", "-r", "--append", "-u", "--update", "--delete"):
        for path in call.paths(call.values("-f", "--file")):
            (call.files.overwrite if call.has("-c", "--create") else call.files.append)(path)
    if call.has("--remove-files"):
        for path in call.paths(call.operands, follow=False):
            call.files.remove(path)


def _permissions(call: ProgramCall, _: Program) -> None:
    mode, *names = [word for word in call.words[1:] if not re.fullmatch(r"-[Rvfch]+|--.*", word)] or [""]
    if call.has("-R", "--recursive") and re.fullmatch(r"0?(777|666|000)|[ao]+\+r?wx?|a?-rwx", mode):
        call.note(EffectKind.DESTROYS, f"replaces the permissions of everything in {brief(', '.join(names))}")
    for path in call.paths(names):
        call.files.append(path)


def _first_is_written(call: ProgramCall, _: Program) -> None:
    for path in call.paths(call.operands[:1]):
        call.files.append(path)


def _second_is_written(call: ProgramCall, _: Program) -> None:
    for path in call.paths(call.operands[1:2]):
        call.files.overwrite(path)


READERS = {
    "copy": _copy,
    "move": _move,
    "link": _link,
    "transfer": _transfer,
    "dd": _dd,
    "tar": _tar,
    "permissions": _permissions,
    "first_is_written": _first_is_written,
    "second_is_written": _second_is_written,
}
