"""The hash chain: how a record is linked to the one before it, and how records are added at the end."""

from collections.abc import Sequence
from functools import lru_cache
from hashlib import sha256
from typing import Any

from turnkeel.actors.digest import digest, encoded, sized
from turnkeel.runtime.errors import StoreDamaged
from turnkeel.runtime.journal.sql import Sql, insert

GENESIS = "0" * 64
JOURNAL = (
    """CREATE TABLE journal (seq ROW_ID PRIMARY KEY, session TEXT NOT NULL, step BIGINT NOT NULL,
        kind TEXT NOT NULL, body TEXT NOT NULL, digest TEXT NOT NULL)""",
    "CREATE INDEX journal_by_session ON journal (session, step)",
)
_ENDS = """SELECT (SELECT value FROM meta WHERE key = 'head'),
    (SELECT seq || ':' || digest FROM journal ORDER BY seq DESC LIMIT 1)"""

_DIGEST_TAG = encoded(GENESIS)[:-64]
_NUMBER_TAGS = {size: encoded(10 ** (size - 1))[:-size] for size in range(1, 21)}
_encoded_name = lru_cache(4096)(encoded)


def link(previous: str, seq: int, session: str, step: int, kind: str, body_digest: str) -> str:
    """A record's digest. It covers the body through the body's own digest, so that a body can be pruned."""
    return digest(previous, seq, session, step, kind, body_digest)


class ChainEnd:
    """The end of the chain, within one write transaction. As an ``Sql``, it sees the records that were added."""

    def __init__(self, sql: Sql, seq: int = 0, head: str = GENESIS) -> None:
        self.seq, self.head = seq, head
        self._sql = sql
        self._rows: list[tuple[int, str, int, str, str, str]] = []

    def __call__(self, statement: str, parameters: Sequence[Any] = (), /) -> list[Any]:
        if self._rows:
            insert(self._sql, "journal", self._rows)
            self._rows = []
        return self._sql(statement, parameters)

    def add(self, session: str, step: int, kind: str, body: str) -> None:
        """The digest is ``link``'s, spelt out for these types because every call pays for it twice."""
        self.seq = seq = self.seq + 1
        number, place, data = b"%d" % seq, b"%d" % step, body.encode()
        content = sha256(sized(b"s", len(data)) + data).hexdigest().encode()
        parts = [
            _DIGEST_TAG,
            self.head.encode(),
            _NUMBER_TAGS[len(number)],
            number,
            _encoded_name(session),
            _NUMBER_TAGS[len(place)],
            place,
            _encoded_name(kind),
            _DIGEST_TAG,
            content,
        ]
        self.head = head = sha256(b"".join(parts)).hexdigest()
        self._rows.append((seq, session, step, kind, body, head))

    def rewind(self, seq: int, head: str) -> None:
        """Take back all that was added since the chain ended there."""
        self("DELETE FROM journal WHERE seq > ?", (seq,))
        self.seq, self.head = seq, head


def end_of(sql: Sql, store: str) -> ChainEnd:
    """Raises StoreDamaged unless the stored head names the last record: what was cut off may have spent something."""
    [(stored, last)] = sql(_ENDS)
    if stored != (last or f"0:{GENESIS}"):
        problem = "its last record is not the one that its stored head names, so nothing more is written to it"
        raise StoreDamaged(f"{store}: {problem}; run `turnkeel verify` on it")
    seq, _, head = stored.partition(":")
    return ChainEnd(sql, int(seq), head)
