"""The calls that were checkpointed, and which entries of the log of changes each one claims."""

import json
import os
import time
from collections.abc import Sequence
from enum import StrEnum
from typing import Any, NamedTuple

from turnkeel.bridges.effects.checkpoints.database import UndoStore
from turnkeel.bridges.effects.checkpoints.states import Area, Edit, ItemKey, decoded
from turnkeel.bridges.effects.commands.places import within

_RUNS_AT_MOST = 600.0
"""Seconds after which a call with no result is no longer taken to overlap with others."""


class CallStage(StrEnum):
    RUNNING = "running"
    HELD = "held"
    """It runs only if a person says so, and nothing tells us if they do not."""
    ABANDONED = "abandoned"
    """Its result never came. It may not have run at all."""
    DONE = "done"
    UNDOING = "undoing"
    """An undo that is under way, or was cut short."""


class KeptCall(NamedTuple):
    id: str
    session: str
    """Nothing for an undo."""
    ref: str
    label: str
    roots: tuple[str, ...]
    """The work trees that were scanned for it, the host's own first."""
    git_folders: tuple[str, ...]
    kinds: tuple[str, ...]
    stage: CallStage
    began: float
    since: int
    """The last change before it."""
    until: int | None = None

    def covers(self, path: str) -> bool:
        return any(within(path, root) for root in (*self.roots, *self.git_folders))


class ClaimedEdit(NamedTuple):
    edit: Edit
    sure: bool
    """Nothing suggests that somebody else made the change."""
    lost: bool
    """It holds the last copy of the user's unsaved work."""


def _call(row: Sequence[Any]) -> KeptCall:
    roots, git_folders, kinds = (tuple(json.loads(text)) for text in row[4:7])
    return KeptCall(row[0], row[1], row[2], row[3], roots, git_folders, kinds, CallStage(row[7]), *row[8:])


def _edit(row: Sequence[Any]) -> Edit:
    id, area, path, name, before, after = row[:6]
    return Edit(id, ItemKey(Area(area), os.fsdecode(path), os.fsdecode(name)), decoded(before), decoded(after))


class KeptCalls:
    def __init__(self, database: UndoStore) -> None:
        self._db = database

    @property
    def last_change(self) -> int:
        return int(self._db("SELECT total(seq) FROM sqlite_sequence")[0][0])

    def put(self, call: KeptCall) -> None:
        values = (json.dumps(each) if isinstance(each, tuple) else each for each in call)
        self._db("INSERT OR REPLACE INTO calls VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", *values)

    def drop(self, id: str) -> None:
        for table, column in ("calls", "id"), ("claims", "call"), ("named", "call"):
            self._db(f"DELETE FROM {table} WHERE {column} = ?", id)

    def where(self, condition: str, *values: Any) -> list[KeptCall]:
        """The oldest first."""
        return list(map(_call, self._db(f"SELECT * FROM calls WHERE {condition} ORDER BY since, began", *values)))

    def get(self, id: str) -> KeptCall | None:
        return next(iter(self.where("id = ?", id)), None)

    def claims(self, id: str) -> list[ClaimedEdit]:
        """In the order in which they were made."""
        columns = "id, area, path, name, before, after, sure, lost"
        rows = self._db(f"SELECT {columns} FROM claims JOIN changes ON id = change WHERE call = ? ORDER BY id", id)
        return [ClaimedEdit(_edit(row), bool(row[6]), bool(row[7])) for row in rows]

    def contested(self, call: KeptCall) -> set[int]:
        """Those of its changes that a finished call of another session has too."""
        query = """
            SELECT own.change FROM claims own JOIN claims other USING (change) JOIN calls ON calls.id = other.call
            WHERE own.call = ? AND stage = 'done' AND session != ?
        """
        return {change for (change,) in self._db(query, call.id, call.session)}

    def holding_lost_work(self) -> set[str]:
        return {id for (id,) in self._db("SELECT DISTINCT call FROM claims WHERE lost")}

    def let_go(self, id: str) -> None:
        self._db("UPDATE claims SET lost = 0 WHERE call = ?", id)

    def add_claim(self, call: str, change: int) -> None:
        self._db("INSERT INTO claims VALUES (?, ?, 1, 0)", call, change)

    def claim(self, call: KeptCall, *, finished: bool) -> int:
        """Give ``call`` the changes since it began, and return the last that it could have made.

        Of two calls of one session, the first to finish takes what both could have done. One whose result never came
        takes only what happened before the session's next call, and what no finished call has.
        """
        until = self.last_change
        if until == call.since:
            return until
        if not finished:
            later = self.where("session IN (?, '') AND began > ? AND stage != 'held'", call.session, call.began)
            until = min([until, *(each.since for each in later)])
        self._db("DELETE FROM claims WHERE call = ? AND NOT sure", call.id)
        taken = "SELECT 1 FROM claims JOIN calls ON calls.id = call WHERE change = changes.id AND stage = 'done'"
        rows = self._db(
            f"SELECT * FROM changes WHERE id > ? AND id <= ? AND NOT EXISTS ({taken} AND (session IN (?, '') OR ?))",
            call.since, until, call.session, not finished,
        )  # fmt: skip
        others = self.where(
            "session NOT IN (?, '') AND ((stage = 'running' AND began > ?) OR (stage = 'done' AND until > ?))",
            call.session, time.time() - _RUNS_AT_MOST, call.since,
        )  # fmt: skip
        claims = []
        for edit in map(_edit, rows):
            path = edit.item.path
            rivals = [each for each in others if each.since < edit.id <= (each.until or until) and each.covers(path)]
            # Agents that share a repository mostly have a work tree each.
            is_theirs = any(_nearness(each, path) > _nearness(call, path) for each in rivals)
            if call.covers(path) and not (is_theirs and edit.item.area is Area.FILE):
                claims.append((call.id, edit.id, finished and not rivals))
        self._db.many("INSERT OR IGNORE INTO claims VALUES (?, ?, ?, 0)", claims)
        return until


def _nearness(call: KeptCall, path: str) -> int:
    return sum(len(root) for root in call.roots[:1] if within(path, root))


def net(edits: Sequence[Edit]) -> list[Edit]:
    """One edit for each item, from its first state to its last, under the id of the first."""
    merged: dict[ItemKey, Edit] = {}
    for edit in edits:
        merged[edit.item] = merged[edit.item]._replace(after=edit.after) if edit.item in merged else edit
    return [edit for edit in merged.values() if edit.before != edit.after]
