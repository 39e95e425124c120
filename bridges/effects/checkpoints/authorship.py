"""Whose work a call's changes were: which contents are now the session's own, and what it took of the user's.

A content is the session's if the call made it from nothing, from what git holds or from the session's own. It is known
by its path and its digest, so the user's next edit ends that. What stems from the user's unsaved work stays theirs,
wherever it is moved.
"""

import os
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from turnkeel.bridges.effects.checkpoints.copies import LARGE_BYTES, Copies
from turnkeel.bridges.effects.checkpoints.database import CheckpointFailed, UndoStore
from turnkeel.bridges.effects.checkpoints.history import ClaimedEdit, KeptCall, net
from turnkeel.bridges.effects.checkpoints.scanning import TreeScanner
from turnkeel.bridges.effects.checkpoints.states import Area, Edit, FileState, ItemKey, Lack, Shape, content_of
from turnkeel.bridges.effects.commands.places import is_output_name
from turnkeel.bridges.effects.git import GitFailed, blob_names, committed, common_folder, git, git_folder, repository

_GUTTED = 10
"""A file that is left with less than one part in so many counts as emptied."""
_MAX_COMPARED = 400
"""Pairs of a removed file and a new one that are compared line by line."""


class Taken(NamedTuple):
    """The user's unsaved work that a call touched."""

    kept: list[Edit]
    """It is still there: edited, moved or committed."""
    lost: list[Edit]


def is_authored(database: UndoStore, session: str, path: str, state: FileState) -> bool:
    query = "SELECT 1 FROM authored WHERE content = ? AND path = ? AND session = ?"
    return bool(state.content and database(query, os.fsencode(state.content), os.fsencode(path), session))


class Authorship:
    """Of one call that has ended."""

    def __init__(
        self, database: UndoStore, copies: Copies, scanner: TreeScanner, call: KeptCall, claims: Sequence[ClaimedEdit]
    ) -> None:
        self._db = database
        self._copies = copies
        self._scanner = scanner
        self._call = call
        self._doubted = {claim.edit.item for claim in claims if not claim.sure}
        edits = net([claim.edit for claim in claims])
        self._files = [edit for edit in edits if edit.item.area is Area.FILE]
        self._git = {edit.item: edit for edit in edits if edit.item.area in (Area.REF, Area.HEAD, Area.STASH)}
        self._unlike_files = {edit.before for edit in self._files if content_of(edit.before) is None}
        """The links and repositories that were there before, and may only have moved."""
        self._blobs: dict[str, str] = {}
        """What HEAD held of each file before the call."""
        self._new_objects: set[str] | None = None

    def settle(self) -> Taken:
        """Work it out, and store what follows from it."""
        others = [edit for edit in self._files if self._was_somebodys(edit)]
        self._look_up(others)
        unsaved = [edit for edit in others if not self._was_committed(edit.item.path, edit.before)]
        self._db.many("UPDATE changes SET unsaved = 1 WHERE id = ?", [(edit.id,) for edit in unsaved])
        sources = {content_of(edit.before) for edit in self._files} - {None}
        gone = [edit for edit in unsaved if self._is_gone(edit, sources)]
        lost = _without_build_output(self._not_elsewhere(gone))
        is_unstashed = any(_lines(edit.before) - _lines(edit.after) for edit in self._stashes())
        if is_unstashed and not self._files:
            lost += self._stashes()
        # What is new may be the user's work in another form: packed, converted, or merged from the stash.
        if not (lost or is_unstashed):
            self._grant({edit.item for edit in unsaved})
        ids = {edit.id for edit in lost}
        return Taken([edit for edit in unsaved if edit.id not in ids], lost)

    def _stashes(self) -> list[Edit]:
        return [edit for item, edit in self._git.items() if item.area is Area.STASH]

    def _was_somebodys(self, edit: Edit) -> bool:
        """Whether it held something before that was not the session's."""
        state = edit.before
        if state is None or state.lack is Lack.CACHE or (state.shape is Shape.FILE and not state.size):
            return False
        if state.shape is Shape.FOLDER:
            return bool(state.lack)
        return not is_authored(self._db, self._call.session, edit.item.path, state)

    def _earlier(self, item: ItemKey) -> str | None:
        if item not in self._git:
            return self._scanner.repositories.value(item)
        before = self._git[item].before
        return before and before.content

    def _look_up(self, edits: Sequence[Edit]) -> None:
        names: dict[str, list[str]] = defaultdict(list)
        tops = {folder: repository(folder) for folder in {os.path.dirname(edit.item.path) for edit in edits}}
        for edit in edits:
            if top := tops[os.path.dirname(edit.item.path)]:
                names[top].append(os.path.relpath(edit.item.path, top))
        for top, paths in names.items():
            head = self._earlier(ItemKey(Area.HEAD, folder, "HEAD")) if (folder := git_folder(top)) else None
            if head and head.startswith("ref: "):
                head = self._earlier(ItemKey(Area.REF, common_folder(folder), head.removeprefix("ref: ")))
            with suppress(GitFailed):
                blobs = committed(folder, head, paths) if head else {}
                self._blobs |= {os.path.join(top, name): blobs[name] for name in paths if name in blobs}

    def _bytes(self, state: FileState | None) -> bytes | None:
        if state is not None and state.shape is Shape.LINK:
            return os.fsencode(state.content)
        with suppress(CheckpointFailed):
            return self._copies.read(state.content) if state is not None and state.has_copy else None
        return None

    def _was_committed(self, path: str, state: FileState | None) -> bool:
        """Of a tracked file with no copy nothing more can be known, and most such files are unchanged."""
        if (blob := self._blobs.get(path)) is None or state is None:
            return False
        content = self._bytes(state)
        return state.shape is Shape.FILE if content is None else blob in blob_names(content, blob)

    def _is_gone(self, edit: Edit, sources: set[str | None]) -> bool:
        """Whether it was removed, emptied, discarded, or had another file put in its place."""
        before, after = edit.before, edit.after
        assert before is not None
        if after is None or after.shape is not before.shape or after.shape is Shape.REPOSITORY:
            return True
        if after.content == before.content or after.shape is not Shape.FILE:
            return False
        is_emptied = after.size * _GUTTED < before.size or (after.size <= 1 < before.size)
        return is_emptied or after.content in sources or self._was_committed(edit.item.path, after)

    def _not_elsewhere(self, gone: Sequence[Edit]) -> list[Edit]:
        """Each new file accounts for one that has gone, since two files that were alike were still two."""
        changed = [edit for edit in self._files if edit.after and edit.after.shape is not Shape.FOLDER]
        arrivals = Counter(edit.after.content for edit in changed if edit.after)
        lost = []
        for edit in gone:
            assert edit.before is not None
            content = edit.before.content
            if not arrivals[content]:
                arrivals[content] = self._disown(content)
            if arrivals[content]:
                arrivals[content] -= 1
            elif not self._is_committed_now(edit.before):
                lost.append(edit)
        fresh = [edit for edit in changed if edit.before is None and edit.after and arrivals[edit.after.content]]
        if len(lost) * len(fresh) > _MAX_COMPARED:
            return lost
        renamed = [edit for edit in lost if self._lives_on(edit, fresh)]
        return [edit for edit in lost if edit not in renamed]

    def _disown(self, content: str) -> int:
        """A session's copy of the user's file is now the only one, and so is theirs. Gives how many are there."""
        key = os.fsencode(content)
        paths = {os.fsdecode(path) for (path,) in self._db("SELECT path FROM authored WHERE content = ?", key)}
        self._db("DELETE FROM authored WHERE content = ?", key)
        seen = (self._scanner.listings.of(os.path.dirname(path)).entries.get(os.path.basename(path)) for path in paths)
        return sum(each is not None and each.state.content == content for each in seen)

    def _is_committed_now(self, state: FileState) -> bool:
        """Whether the call has put it in a commit or in the stash."""
        if self._new_objects is None:
            self._new_objects = set()
            tips: dict[str, list[str]] = defaultdict(list)
            for item, edit in self._git.items():
                if not item.name.startswith("refs/remotes/"):
                    tips[item.path] += [*_commits(edit.after), *(f"^{each}" for each in _commits(edit.before))]
            for folder, commits in tips.items():
                with suppress(GitFailed):
                    wanted = "\n".join(commits).encode()
                    listing = git(f"--git-dir={folder}", "rev-list", "--objects", "-n", "50", "--stdin", stdin=wanted)
                    self._new_objects |= {line.partition(" ")[0] for line in listing.split("\n") if line}
        if not self._new_objects or (content := self._bytes(state)) is None:
            return False
        return not self._new_objects.isdisjoint(blob_names(content, next(iter(self._new_objects))))

    def _lives_on(self, edit: Edit, fresh: list[Edit]) -> bool:
        """Whether it was renamed and edited at once. The new file is then the user's too."""
        if edit.after is not None or not (lines := self._text(edit.before)):
            return False
        heir = next((each for each in fresh if 5 * len(lines & self._text(each.after)) >= 4 * len(lines)), None)
        if heir is not None:
            self._doubted.add(heir.item)
        return heir is not None

    def _text(self, state: FileState | None) -> set[bytes]:
        return set((self._bytes(state) or b"").splitlines()) if state and state.size <= LARGE_BYTES else set()

    def _grant(self, unsaved: set[ItemKey]) -> None:
        own = [
            (os.fsencode(edit.after.content), os.fsencode(edit.item.path), self._call.session)
            for edit in self._files
            if edit.after and edit.after.content and edit.item not in unsaved and edit.item not in self._doubted
            if not self._came_from_the_user(edit.after)
        ]
        self._db.many("INSERT OR IGNORE INTO authored VALUES (?, ?, ?)", own)

    def _came_from_the_user(self, state: FileState) -> bool:
        if state.shape is Shape.FILE:
            return bool(self._db("SELECT 1 FROM changes WHERE old = ? AND unsaved LIMIT 1", state.content))
        return state in self._unlike_files


def _without_build_output(lost: list[Edit]) -> list[Edit]:
    """Under a pattern such as ``dist/*`` git ignores the files and not their folder, so they were copied."""
    built: dict[str, list[str]] = defaultdict(list)
    for path in (edit.item.path for edit in lost):
        if any(map(is_output_name, path.split("/")[:-1])) and (top := repository(os.path.dirname(path))):
            built[top] += [path] * any(map(is_output_name, os.path.relpath(path, top).split("/")[:-1]))
    ignored: set[str] = set()
    for top, paths in built.items():
        with suppress(GitFailed):
            names = os.fsencode("\0".join(paths))
            ignored.update(git("-C", top, "check-ignore", "-z", "--stdin", stdin=names).split("\0"))
    return [edit for edit in lost if edit.item.path not in ignored]


def _lines(state: FileState | None) -> set[str]:
    return set(state.content.split("\n")) if state else set()


def _commits(state: FileState | None) -> list[str]:
    return [line.partition(" ")[0] for line in _lines(state) if not line.startswith("ref: ")]
