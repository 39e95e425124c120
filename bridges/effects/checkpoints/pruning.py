"""Keeps the store within its age and its size.

The copies of the files as they are now always stay, and so does the last copy of lost work, until the user lets it go.
"""

import os
import time

from turnkeel.bridges.effects.checkpoints.database import UndoStore
from turnkeel.bridges.effects.commands.places import within

_OPEN_SECONDS = 86_400.0
"""A call with no result is given up after this."""

_OPEN = "stage IN ('running', 'held', 'undoing')"
_ESSENTIAL = f"""
    id > (SELECT coalesce(min(since), 1e18) FROM calls WHERE {_OPEN}) OR id IN (SELECT change FROM claims WHERE lost)
"""


def _used(changes: str) -> str:
    """A query for the contents that the files, the open calls and those ``changes`` need."""
    return f"""
        WITH wanted(content) AS (
            SELECT content FROM entries UNION SELECT content FROM named
            UNION SELECT old FROM changes WHERE {changes} UNION SELECT new FROM changes WHERE {changes}
        )
        SELECT content FROM wanted WHERE content NOT NULL
        UNION SELECT base FROM copies JOIN wanted USING (content) WHERE base NOT NULL
    """


def expire(db: UndoStore, keep: float) -> None:
    """Drop the calls, the sessions and the workspaces that are older than ``keep`` seconds."""
    now = time.time()
    db("DELETE FROM calls WHERE stage = 'held' AND began < ?", now - _OPEN_SECONDS)
    db(f"UPDATE calls SET stage = 'abandoned' WHERE {_OPEN} AND began < ?", now - _OPEN_SECONDS)
    _drop_calls(db, "began < ?", now - keep)
    db("DELETE FROM sessions WHERE at < ?", now - keep)
    db("DELETE FROM authored WHERE session NOT IN (SELECT id FROM sessions)")
    db("DELETE FROM told WHERE at < ?", now - keep)
    _drop_roots(db, now - max(keep, _OPEN_SECONDS))
    _collect(db)


def spare_bytes(db: UndoStore) -> int:
    """How much could be freed at most."""
    tables = " UNION ALL ".join(f"SELECT content, stored FROM {table}" for table in ("copies", "loose"))
    return int(db(f"SELECT total(stored) FROM ({tables}) WHERE content NOT IN ({_used(_ESSENTIAL)})")[0][0])


def free_some(db: UndoStore, *, calls: bool) -> bool:
    """Drop what nothing needs, and with ``calls`` the oldest quarter of those too. False if there is none to drop."""
    rows = db(
        f"SELECT began FROM calls WHERE NOT {_OPEN} AND id IN (SELECT call FROM claims WHERE NOT lost) ORDER BY 1"
    )
    if calls and rows:
        _drop_calls(db, "began <= ?", rows[len(rows) // 4][0])
    _collect(db)
    return bool(rows)


def _drop_calls(db: UndoStore, condition: str, value: float) -> None:
    chosen = f"SELECT id FROM calls WHERE NOT {_OPEN} AND {condition}"
    db(f"DELETE FROM claims WHERE NOT lost AND call IN ({chosen})", value)
    db(f"DELETE FROM calls WHERE id IN ({chosen}) AND id NOT IN (SELECT call FROM claims)", value)


def _drop_roots(db: UndoStore, oldest: float) -> None:
    if not db("SELECT 1 FROM roots WHERE at < ?", oldest):
        return
    db("DELETE FROM roots WHERE at < ?", oldest)
    roots = [os.fsdecode(path) for (path,) in db("SELECT path FROM roots")]
    for table, column in ("folders", "path"), ("entries", "folder"), ("sheets", "path"):
        paths = db(f"SELECT DISTINCT {column} FROM {table}")
        idle = [row for row in paths if not any(within(os.fsdecode(row[0]), root) for root in roots)]
        db.many(f"DELETE FROM {table} WHERE {column} = ?", idle)
    db.altered()
    db.epoch += 1


def _collect(db: UndoStore) -> None:
    db(f"DELETE FROM named WHERE call NOT IN (SELECT id FROM calls WHERE {_OPEN})")
    db(f"DELETE FROM changes WHERE NOT ({_ESSENTIAL}) AND id NOT IN (SELECT change FROM claims)")
    for table in "copies", "loose":
        if db(f"SELECT 1 FROM {table} LIMIT 1"):
            db(f"DELETE FROM {table} WHERE content NOT IN ({_used('1')})")
