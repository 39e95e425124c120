"""Records that belong to no session and are found by a key.

The key stands first in the body, so pruning a body erases the key too, and takes the record out of the index. ``step``
holds the record's time in microseconds. Of those under one key, the latest has the greatest ``step``, and then ``seq``.
"""

import json
import sqlite3
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from turnkeel.actors.digest import digest
from turnkeel.runtime.journal.chain import JOURNAL, ChainEnd
from turnkeel.runtime.journal.codec import dumps
from turnkeel.runtime.journal.sql import Sql

# A database uses one of these indexes only for a query that spells its expressions in the same way.
IS_KEYED = """substr(body, 1, 8) = '{"key":"'"""
KEY = "substr(body, 9, 64) COLLATE BINARY"
TOPIC = "substr(body, 41, 32) COLLATE BINARY"
IS_REQUEST = f"kind IN ('Request', 'Answer') AND {IS_KEYED}"
IS_GRANT = f"kind = 'Grant' AND {IS_KEYED}"
IS_EVENT = f"kind = 'Event' AND {IS_KEYED}"
INDEXES = (
    f"CREATE INDEX events_in_order ON journal (seq, step) WHERE {IS_EVENT}",
    f"CREATE INDEX journal_by_key ON journal ({KEY}, step, seq) WHERE {IS_KEYED}",
    f"CREATE INDEX requests_by_id ON journal ({TOPIC}) WHERE {IS_REQUEST}",
    f"CREATE INDEX requests_by_time ON journal (step) WHERE {IS_REQUEST}",
    f"CREATE INDEX grants_by_time ON journal (step) WHERE {IS_GRANT}",
)
UNDER = f"{IS_KEYED} AND {KEY} = ?"
IS_NEWEST = f"""NOT EXISTS (SELECT 1 FROM journal AS later WHERE {IS_KEYED}
    AND {KEY} = substr(journal.body, 9, 64) AND later.seq > journal.seq)"""
"""No record under the same key was appended after it."""
LATEST = f"(SELECT body FROM journal WHERE {UNDER} AND step <= ? ORDER BY step DESC, seq DESC LIMIT 1)"
EVER = 2**62


def owner_key(per: str, name: str) -> str:
    """The first half of the keys of a "session", of a "user", or of "all". A digest, so that it names nobody."""
    return digest(per, name)[:32]


@lru_cache(maxsize=4096)
def key_of(per: str, name: str, *topic: str) -> str:
    return owner_key(per, name) + topic_key(*topic)


def topic_key(*topic: str) -> str:
    return digest(*topic)[:32]


def starting(prefix: str) -> tuple[str, str]:
    """The bounds of the keys that begin with ``prefix``, for ``BETWEEN``."""
    return prefix, f"{prefix}g"


def micros(seconds: float) -> int:
    return round(min(max(seconds * 1e6, -EVER), EVER))


def put(chain: ChainEnd, kind: str, key: str, step: int, **value: Any) -> None:
    chain.add("", step, kind, dumps({"key": key, **value}))


def latest(sql: Sql, key: str) -> Any:
    """The value under ``key``, or None."""
    return latest_of(sql, [(key, EVER)])[0]


def latest_of(sql: Sql, wanted: Sequence[tuple[str, int]]) -> list[Any]:
    """The value that each key had at its time, all read at one moment."""
    [bodies] = sql(f"SELECT {','.join([LATEST] * len(wanted))}", [part for each in wanted for part in each])
    return [body and json.loads(body) for body in bodies]


class MemoryChain(ChainEnd):
    """A chain of its own, for values that must reach no store."""

    def __init__(self) -> None:
        connection = self._connection = sqlite3.connect(":memory:", isolation_level=None, check_same_thread=False)
        super().__init__(lambda statement, parameters=(), /: connection.execute(statement, parameters).fetchall())
        for statement in (*JOURNAL, *INDEXES):
            self(statement.replace("ROW_ID", "INTEGER"))

    def __del__(self) -> None:
        self._connection.close()
