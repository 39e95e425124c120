"""The last seen state of each file, folder by folder, and the log of changes to it."""

import json
import os
from collections.abc import Iterator
from typing import NamedTuple

from attrs import Factory, define

from turnkeel.bridges.effects.checkpoints.database import UndoStore, beneath
from turnkeel.bridges.effects.checkpoints.states import FileState, ItemKey, Lack, Stamp, content_of, decoded, encoded


class Sighting(NamedTuple):
    stamp: Stamp | None
    """None where it does not yet prove that the file is unchanged."""
    state: FileState


@define
class FolderListing:
    entries: dict[str, Sighting]
    is_covered: bool
    """It has been read before, so what differs now is a change."""
    stamp: Stamp | None = None
    """The folder's own. While it and ``stamps`` hold, nothing in it has changed."""
    status: tuple[int, int] | None = None
    """Its inode and its mode."""
    names: list[bytes] = Factory(list)
    stamps: list[Stamp | None] = Factory(list)
    folders: list[str] = Factory(list)
    """The paths of those in it that are covered too."""
    lacking: list[tuple[str, Lack]] = Factory(list)
    has_hard_links: bool = False


class Listings:
    def __init__(self, database: UndoStore) -> None:
        self._db = database
        self.known: dict[str, FolderListing] = {}
        """Those that are in memory."""

    def of(self, folder: str) -> FolderListing:
        if (listing := self.known.get(folder)) is None:
            path, entries = os.fsencode(folder), {}
            for name, stamp, state in self._db("SELECT name, stamp, state FROM entries WHERE folder = ?", path):
                found = decoded(state)
                assert found is not None
                entries[os.fsdecode(name)] = Sighting(tuple(json.loads(stamp)) or None, found)
            is_covered = bool(self._db("SELECT 1 FROM folders WHERE path = ?", path))
            listing = self.known[folder] = FolderListing(entries, is_covered)
        return listing

    def cover(self, folder: str) -> None:
        listing = self.of(folder)
        listing.is_covered = True
        self._db("INSERT OR REPLACE INTO folders VALUES (?, ?)", os.fsencode(folder), len(listing.entries))
        self._db.altered()

    def put(self, folder: str, name: str, sighting: Sighting | None) -> None:
        key, entries = (os.fsencode(folder), os.fsencode(name)), self.of(folder).entries
        self._db.altered()
        if sighting is None:
            del entries[name]
            self._db("DELETE FROM entries WHERE folder = ? AND name = ?", *key)
        else:
            entries[name], (stamp, state) = sighting, sighting
            values = str(list(stamp or ())), encoded(state), content_of(state)
            self._db("INSERT OR REPLACE INTO entries VALUES (?, ?, ?, ?, ?)", *key, *values)

    def count(self, root: str) -> int:
        query = "SELECT total(size) FROM folders WHERE path = ? OR (path >= ? AND path < ?)"
        return int(self._db(query, *beneath(root))[0][0])

    def within(self, folder: str) -> Iterator[tuple[str, FolderListing]]:
        """The covered folders at and below ``folder``, each before those that it holds."""
        query = "SELECT path FROM folders WHERE path = ? OR (path >= ? AND path < ?) ORDER BY path"
        for (path,) in self._db(query, *beneath(folder)):
            yield os.fsdecode(path), self.of(os.fsdecode(path))

    def forget(self, folder: str) -> None:
        """Drop all that is known at and below ``folder``."""
        if gone := [path for path, _ in self.within(folder)]:
            self._db.altered()
        for path in (folder, *gone):
            self.known.pop(path, None)
        self._db("DELETE FROM folders WHERE path = ? OR (path >= ? AND path < ?)", *beneath(folder))
        self._db("DELETE FROM entries WHERE folder = ? OR (folder >= ? AND folder < ?)", *beneath(folder))

    def record(self, item: ItemKey, before: FileState | None, after: FileState | None) -> int:
        """Append to the log of changes, and give the entry's id."""
        values = encoded(before), encoded(after), content_of(before), content_of(after)
        self._db(
            "INSERT INTO changes (area, path, name, before, after, old, new) VALUES (?, ?, ?, ?, ?, ?, ?)",
            item.area, os.fsencode(item.path), os.fsencode(item.name), *values,
        )  # fmt: skip
        return int(self._db("SELECT last_insert_rowid()")[0][0])
