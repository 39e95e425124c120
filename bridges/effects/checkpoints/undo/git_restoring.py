"""Puts refs, HEAD, the stash and the index back, through git's own locks and with none of its hooks or filters."""

import os
import tempfile
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial

from turnkeel.bridges.effects.checkpoints.repositories import READERS, STASH, valued, values_in
from turnkeel.bridges.effects.checkpoints.states import Area, FileState, ItemKey
from turnkeel.bridges.effects.checkpoints.undo.restoring import Reversal
from turnkeel.bridges.effects.git import GitFailed, git

_WHY = ("-m", "turnkeel undo")
_SUBMODULE = "160000"


def _text(state: FileState | None) -> str:
    return "" if state is None else state.content


def _lines(state: FileState | None) -> list[str]:
    return state.content.split("\n") if state else []


class GitRestorer:
    def __init__(self) -> None:
        self._sheets: dict[tuple[Area, str], dict[str, str]] = {}

    def look(self, item: ItemKey) -> Reversal:
        try:
            state = valued(self._sheet(item.area, item.path).get(item.name))
        except GitFailed as error:
            return Reversal(item, None, None, f"git cannot read it: {error}")
        return Reversal(item, state, state)

    def check(self, reversals: Sequence[Reversal]) -> None:
        """A branch that a work tree will still be on is not deleted, unless it is the repository's first."""
        heads = {each.item.path: _text(each.wanted) for each in reversals if each.item.area is Area.HEAD}
        for each in reversals:
            if each.item.area is Area.REF and each.is_to_do and each.wanted is None:
                common, linked = each.item.path, os.path.join(each.item.path, "worktrees")
                folders = [
                    common,
                    *(f"{linked}/{name}" for name in (os.listdir(linked) if os.path.isdir(linked) else ())),
                ]
                with suppress(GitFailed):
                    on = {heads.get(folder) or self._sheet(Area.HEAD, folder)["HEAD"] for folder in folders}
                    if f"ref: {each.item.name}" in on and len(self._sheet(Area.REF, common)) > 1:
                        each.give_up("a work tree is on this branch")

    def restore(self, reversals: Sequence[Reversal]) -> None:
        """Refs are deleted first, since one may stand where another needs a folder."""
        steps: dict[Area, Callable[[Callable[..., str], Reversal], None]]
        steps = {Area.REF: _ref, Area.HEAD: _head, Area.STASH: _stash}
        indexes = defaultdict(list)
        for each in sorted(reversals, key=lambda each: each.wanted is not None):
            if each.item.area is Area.INDEX:
                indexes[each.item.path].append(each)
                continue
            try:
                steps[each.item.area](partial(git, f"--git-dir={each.item.path}"), each)
            except GitFailed as error:
                each.give_up(f"git refused: {error}")
        for folder, entries in indexes.items():
            try:
                _index(partial(git, f"--git-dir={folder}"), entries)
            except GitFailed as error:
                for each in entries:
                    each.give_up(f"git refused: {error}")

    def _sheet(self, area: Area, folder: str) -> dict[str, str]:
        if (area, folder) not in self._sheets:
            self._sheets[area, folder] = values_in(READERS[area](folder).split("\0"))
        return self._sheets[area, folder]


def _ref(run: Callable[..., str], each: Reversal) -> None:
    change = ("-d", each.item.name) if each.wanted is None else (each.item.name, each.wanted.content)
    run("update-ref", *_WHY, "--no-deref", *change, _text(each.current))


def _head(run: Callable[..., str], each: Reversal) -> None:
    if (wanted := _text(each.wanted)).startswith("ref: "):
        run("symbolic-ref", *_WHY, "HEAD", wanted.removeprefix("ref: "))
    else:
        run("update-ref", *_WHY, "--no-deref", "HEAD", wanted)


def _stash(run: Callable[..., str], each: Reversal) -> None:
    """Entries are taken off the top until what is left agrees, and the others put on again."""
    current, wanted = _lines(each.current), _lines(each.wanted)
    for line in wanted:
        run("cat-file", "-e", line.partition(" ")[0])
    while current != wanted[: len(current)]:
        current.pop()
        run(
            *(
                ("reflog", "delete", "--updateref", "--rewrite", f"{STASH}@{{0}}")
                if current
                else ("update-ref", "-d", STASH)
            )
        )
    for commit, _, message in (line.partition(" ") for line in wanted[len(current) :]):
        run("update-ref", "--create-reflog", "-m", message or "stash", STASH, commit)


def _index(run: Callable[..., str], entries: list[Reversal]) -> None:
    blobs = {line.split()[1] for each in entries for line in _lines(each.wanted) if not line.startswith(_SUBMODULE)}
    checked = run("cat-file", "--batch-check", stdin="".join(f"{blob}\n" for blob in blobs).encode())
    missing = {line.split()[0] for line in checked.splitlines() if line.endswith(" missing")}
    removals, additions = [], []
    for each in entries:
        if any(line.split()[1] in missing for line in _lines(each.wanted)):
            each.give_up("git no longer has what was staged")
            continue
        removals += [f"0 {'0' * len(line.split()[1])}\t{each.item.name}\0" for line in _lines(each.current)[:1]]
        additions += [f"{line}\t{each.item.name}\0" for line in _lines(each.wanted)]
    # With the real files in view, git would compare some of them with the index, and so run their filters.
    with tempfile.TemporaryDirectory() as empty:
        lines = os.fsencode("".join([*removals, *additions]))
        run("update-index", "-z", "--index-info", stdin=lines, env={"GIT_WORK_TREE": empty})
