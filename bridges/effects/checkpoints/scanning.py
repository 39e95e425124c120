"""One pass over a workspace: it copies what is new, and logs each difference from the pass before."""

import os
import stat
import time
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from operator import attrgetter
from typing import NamedTuple

from attrs import Factory, define

from turnkeel.bridges.effects.checkpoints import coverage as limits
from turnkeel.bridges.effects.checkpoints.copies import Copies
from turnkeel.bridges.effects.checkpoints.coverage import Coverage
from turnkeel.bridges.effects.checkpoints.database import UndoStore
from turnkeel.bridges.effects.checkpoints.listings import FolderListing, Listings, Sighting
from turnkeel.bridges.effects.checkpoints.looking import state_of
from turnkeel.bridges.effects.checkpoints.repositories import IN_PROGRESS, Repositories
from turnkeel.bridges.effects.checkpoints.states import (
    Area,
    FileState,
    ItemKey,
    Lack,
    Shape,
    content_of,
    is_same,
    is_settled,
    stamp_of,
    uncopied,
)
from turnkeel.bridges.effects.checkpoints.watching import Watcher
from turnkeel.bridges.effects.commands.places import is_output_name
from turnkeel.bridges.effects.git import GitFailed, common_folder, git, repository

_STAMP = attrgetter("st_ctime_ns", "st_mtime_ns", "st_size", "st_ino")
_MAY_PASS = (Lack.NO_ROOM, Lack.FULL_DISK)
"""It can end without any change to the file."""


@define
class Survey:
    """What a pass has found, beside the changes."""

    lacking: list[tuple[str, Lack]] = Factory(list)
    git_folders: dict[str, None] = Factory(dict)
    count: int | None = None
    """Of the entries under the current root, once that matters."""


class _Folder(NamedTuple):
    path: str
    root: str
    top: str
    """The work tree that it is in."""
    git: str
    area: Area
    trusts_quiet: bool


class TreeScanner:
    def __init__(self, database: UndoStore, copies: Copies, coverage: Coverage) -> None:
        self._db = database
        self._copies = copies
        self._coverage = coverage
        self.listings = Listings(database)
        self.repositories = Repositories(database, self._note)
        self._watcher = Watcher()
        self._ignored: dict[str, bool] = {}
        self._crowded: set[str] = set()
        self._epoch = 0

    def close(self) -> None:
        self._watcher.close()

    def catch_up(self) -> None:
        """Drop what is in memory, if another process has written meanwhile."""
        if self._epoch != self._db.epoch:
            self._epoch = self._db.epoch
            self.listings.known.clear()
            self.repositories.reset()
            self._copies.recount()

    def scan(self, roots: Sequence[str], *, thorough: bool) -> Survey:
        """Unless it is ``thorough``, a folder in which the system saw nothing happen is not read."""
        survey = Survey()
        self._copies.recount()
        self._watcher.catch_up()
        # One work tree may lie in another, and is then mostly reached from there.
        unreached = set(roots)
        for root in (root for root in sorted(roots, key=len) if root in unreached):
            survey.count, top = None, repository(root)
            first = _Folder(root, root, "", "", Area.FILE, not thorough)
            waiting = deque([first])
            if top not in ("", root):
                waiting[0] = self._entered(first, top, waiting, survey)
            while waiting:
                self._db.give_way()
                self.catch_up()
                unreached.discard(waiting[0].path)
                self._visit(waiting.popleft(), waiting, survey)
        return survey

    def _entered(self, folder: _Folder, top: str, waiting: deque[_Folder], survey: Survey) -> _Folder:
        if own := self.repositories.look(top):
            survey.git_folders.update(dict.fromkeys((own, common_folder(own))))
            waiting.append(_Folder(own, own, "", "", Area.PROGRESS, False))
        return folder._replace(top=top, git=own)

    def _visit(self, folder: _Folder, waiting: deque[_Folder], survey: Survey) -> None:
        path = folder.path
        listing = self.listings.of(path)
        if ".git" in listing.entries and folder.area is Area.FILE:
            folder = self._entered(folder, path, waiting, survey)
        is_quiet = folder.trusts_quiet and path in self._watcher.quiet and not listing.has_hard_links
        if not (is_quiet and listing.status):
            was = listing.status
            if not self._read(folder, listing, survey):
                return
            listing = self.listings.of(path)
            # A folder that has taken another's place holds none of those that were watched under its name.
            if was is None or listing.status is None or was[0] != listing.status[0]:
                folder = folder._replace(trusts_quiet=False)
            if ".git" in listing.entries and folder.top != path and folder.area is Area.FILE:
                folder = self._entered(folder, path, waiting, survey)
        survey.lacking += listing.lacking
        for inner in listing.folders:
            waiting.append(_Folder(inner, *folder[1:]))

    def _read(self, folder: _Folder, listing: FolderListing, survey: Survey) -> bool:
        """Bring the folder's listing up to date. False if it cannot be had."""
        path = folder.path
        try:
            opened = os.open(path, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
        except PermissionError:
            survey.lacking.append((path, Lack.UNREADABLE))
            return False
        except OSError:
            if path == folder.root and listing.is_covered and folder.area is Area.FILE:
                self._remove_all(path, folder.area)
                self.listings.cover(path)
            return False
        try:
            status = os.fstat(opened)
            own = status.st_ino, status.st_mode
            if path not in self._watcher.quiet or listing.status != own:
                self._watcher.watch(path, status.st_dev)
            with suppress(OSError):
                if listing.stamp == _STAMP(status) and listing.stamps == [
                    _STAMP(os.lstat(name, dir_fd=opened)) for name in listing.names
                ]:
                    return True
            if path != folder.root:
                self._note_mode(folder, status)
            return self._list(folder, listing, opened, status, survey)
        finally:
            os.close(opened)

    def _note_mode(self, folder: _Folder, status: os.stat_result) -> None:
        """A folder's mode is listed in its parent, which does not change with it."""
        parent, name = os.path.split(folder.path)
        seen = self.listings.of(parent).entries.get(name)
        if seen and seen.state.shape is Shape.FOLDER and seen.state.mode != stat.S_IMODE(status.st_mode):
            state = seen.state._replace(mode=stat.S_IMODE(status.st_mode))
            self._note(ItemKey(folder.area, folder.path), seen.state, state)
            self.listings.put(parent, name, Sighting(None, state))

    def _list(
        self, folder: _Folder, listing: FolderListing, opened: int, status: os.stat_result, survey: Survey
    ) -> bool:
        path, now = folder.path, time.time_ns()
        names = [] if path in self._crowded else os.listdir(opened)
        if folder.area is Area.PROGRESS and path == folder.root:
            names = [name for name in names if name in IN_PROGRESS]
        elif not listing.entries and not self._has_room(folder, len(names), survey):
            self.listings.forget(path)
            survey.lacking.append((path, Lack.TOO_MANY))
            return False
        if ".git" in names and folder.top != path and folder.area is Area.FILE:
            folder = folder._replace(top=path, git=self.repositories.look(path))
        size, is_steady = len(listing.entries), is_settled(status, now)
        listing.stamp, listing.status, listing.has_hard_links = None, None, False
        listing.names, listing.stamps, listing.folders, listing.lacking = [], [], [], []
        # Where letter case is ignored, a name that is gone from the listing may still lead to a file.
        there = set(names)
        for name in sorted({*there, *listing.entries}):
            inner = f"{path}/{name}"
            try:
                seen = self._look(folder, listing, opened, name, inner, now) if name in there else None
            except (FileNotFoundError, NotADirectoryError):
                seen = None
            except PermissionError:
                survey.lacking.append((path, Lack.UNREADABLE))
                return False
            if seen != listing.entries.get(name):
                self._replace(folder, listing, name, seen)
            if seen is None:
                continue
            if seen.state.shape is Shape.FOLDER and not seen.state.lack:
                listing.folders.append(inner)
            elif seen.state.shape in (Shape.FILE, Shape.LINK) and seen.state.lack is not Lack.CACHE:
                listing.names.append(os.fsencode(name))
                listing.stamps.append(seen.stamp)
            if seen.state.lack not in (Lack.NONE, Lack.CACHE):
                listing.lacking.append((inner, seen.state.lack))
                is_steady = is_steady and seen.state.lack not in _MAY_PASS
        if not listing.is_covered or size != len(listing.entries):
            self.listings.cover(path)
        listing.stamp, listing.status = stamp_of(status) if is_steady else None, (status.st_ino, status.st_mode)
        return True

    def _has_room(self, folder: _Folder, entries: int, survey: Survey) -> bool:
        """What is covered stays so, and a further folder is covered only below the limit."""
        if survey.count is None:
            survey.count = self.listings.count(folder.root)
        if folder.path in self._crowded or (entries and survey.count + entries > limits.MAX_ENTRIES):
            self._crowded.add(folder.path)
            return False
        survey.count += entries
        return True

    def _look(
        self, folder: _Folder, listing: FolderListing, opened: int, name: str, path: str, now: int
    ) -> Sighting | None:
        if self._coverage.omits(path, name):
            return None
        status, earlier = os.lstat(name, dir_fd=opened), listing.entries.get(name)
        is_folder = stat.S_ISDIR(status.st_mode)
        if is_folder and name == ".git":
            return Sighting(None, FileState(Shape.REPOSITORY, content=str(status.st_ino), lack=Lack.HISTORY))
        lack = self._lack(folder, name, path, is_folder, earlier)
        if is_folder or lack is Lack.CACHE:
            return Sighting(None, uncopied(status, lack) if is_folder else FileState(Shape.FILE, lack=lack))
        listing.has_hard_links |= status.st_nlink > 1
        stamp = stamp_of(status) if is_settled(status, now) else None
        if lack and stat.S_ISREG(status.st_mode):
            return Sighting(stamp, uncopied(status, lack))
        if earlier and earlier.stamp == stamp_of(status) and not self._could_be_copied(earlier.state):
            return earlier
        before = content_of(earlier and earlier.state)
        state = state_of(self._copies, self._coverage.file_bytes, opened, name, status, before)
        return None if state is None else Sighting(stamp, state)

    def _could_be_copied(self, state: FileState) -> bool:
        """Whether what kept an unchanged file from being copied may have ended."""
        if state.lack is Lack.NO_ROOM:
            return self._copies.has_room(state.size)
        return state.lack not in (Lack.NONE, Lack.UNREADABLE) and state.size <= self._coverage.file_bytes

    def _lack(self, folder: _Folder, name: str, path: str, is_folder: bool, earlier: Sighting | None) -> Lack:
        """What git tracks is no cache, whatever its name. Build output is one only where git ignores it."""
        coverage = self._coverage
        if folder.area is not Area.FILE or (lack := coverage.lack_of(path, name, is_folder=is_folder)):
            return lack if folder.area is Area.FILE else Lack.NONE
        if coverage.is_named_as_a_cache(name):
            is_tracked = folder.git and self.repositories.tracks(folder.git, path[len(folder.top) + 1 :])
            return Lack.NONE if is_tracked else Lack.CACHE
        was_covered = earlier is not None and earlier.state.shape is Shape.FOLDER and not earlier.state.lack
        if was_covered or not (is_folder and folder.git and is_output_name(name)):
            return Lack.NONE
        if path not in self._ignored:
            self._ignored[path] = False
            with suppress(GitFailed):
                self._ignored[path] = bool(git("-C", folder.top, "check-ignore", "--", path))
        return Lack.CACHE if self._ignored[path] else Lack.NONE

    def _replace(self, folder: _Folder, listing: FolderListing, name: str, seen: Sighting | None) -> None:
        path, earlier = f"{folder.path}/{name}", listing.entries.get(name)
        before, after = earlier and earlier.state, seen and seen.state
        was_folder, is_folder = (state is not None and state.shape is Shape.FOLDER for state in (before, after))
        if before is not None and was_folder and not is_folder:
            before = self._remove_all(path, folder.area, before)
        elif before is not None and before.shape is Shape.REPOSITORY:
            self.repositories.forget(path)
        elif after is not None and is_folder and (after.lack or not was_folder):
            # All that is in a new folder is new, unless its parent is being read for the first time.
            if after.lack or listing.is_covered:
                self.listings.forget(path)
            if listing.is_covered and not after.lack:
                self.listings.cover(path)
        is_unchanged = earlier is not None and seen is not None and earlier.stamp and earlier.stamp == seen.stamp
        if listing.is_covered and not is_unchanged:
            self._note(ItemKey(folder.area, path), before, after)
            if name == ".gitignore":
                self._judge_outputs_again()
        self.listings.put(folder.path, name, seen)

    def _judge_outputs_again(self) -> None:
        for path in self._ignored:
            if parent := self.listings.known.get(os.path.dirname(path)):
                parent.stamp = None
        self._ignored.clear()

    def _remove_all(self, path: str, area: Area, state: FileState | None = None) -> FileState | None:
        """Log the loss of all that a folder held, and give its ``state`` with whether that was all known."""
        found = dict(self.listings.within(path))

        def known(inner: str, own: FileState) -> FileState:
            is_unknown = own.shape is Shape.FOLDER and not own.lack and inner not in found
            return own._replace(lack=Lack.TOO_MANY) if is_unknown else own

        for folder, listing in found.items():
            for name, seen in listing.entries.items():
                self._note(ItemKey(area, f"{folder}/{name}"), known(f"{folder}/{name}", seen.state), None)
        self.listings.forget(path)
        self.repositories.forget(path)
        return state and known(path, state)

    def _note(self, item: ItemKey, before: FileState | None, after: FileState | None) -> None:
        """A cache's coming and going is no change, and nor is a thing's becoming one or ceasing to be."""
        if is_same(before, after):
            return
        if before is not None and after is not None and before.shape is after.shape:
            if Lack.CACHE in (before.lack, after.lack):
                return
        elif all(state is None or state.lack is Lack.CACHE for state in (before, after)):
            return
        self.listings.record(item, before, after)
