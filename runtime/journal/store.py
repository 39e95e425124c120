"""The store: the hash chain, and the tables that let sessions and processes share state.

The SQL is the same for every store. A ``Database`` supplies only connections and transactions.
"""

import json
import os
import re
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, Self

from attrs import evolve, frozen

from turnkeel.actors.clarify.approvals.messages import Closed, Held
from turnkeel.actors.clarify.settings import NO_CONTEXT
from turnkeel.actors.digest import digest
from turnkeel.actors.messages import Belief, Believed, Proposed
from turnkeel.actors.settings import Settings
from turnkeel.runtime.errors import InputError, StoreDamaged, StoreError
from turnkeel.runtime.journal import budgets, keys, requests
from turnkeel.runtime.journal.codec import converter, dumps, plain
from turnkeel.runtime.journal.records import POLICY, Entry, Row, decode_policy, encode_policy
from turnkeel.runtime.journal.snapshots import Snapshot, code_digest
from turnkeel.runtime.journal.sql import PAGE, Database, Sql, insert, like, storable
from turnkeel.runtime.turn.plan import Plan

FORMAT = 3
GENESIS = "0" * 64
ERASED_OWNER = "\x01"
"""Stands for an erased person. Anyone may use such a session's id again."""

_FIRST = (
    "CREATE TABLE meta (key TEXT PRIMARY KEY, value TEXT NOT NULL)",
    """CREATE TABLE journal (seq {key} PRIMARY KEY, session TEXT NOT NULL, step BIGINT NOT NULL,
        kind TEXT NOT NULL, body TEXT NOT NULL, digest TEXT NOT NULL)""",
    "CREATE INDEX journal_by_session ON journal (session, step)",
    """CREATE TABLE sessions (id TEXT PRIMARY KEY, owner TEXT NOT NULL, steps BIGINT NOT NULL,
        active DOUBLE PRECISION)""",
    """CREATE TABLE beliefs (owner TEXT NOT NULL, task TEXT NOT NULL, slot TEXT NOT NULL, body TEXT NOT NULL,
        PRIMARY KEY (owner, task, slot))""",
    f"INSERT INTO meta VALUES ('format', '1'), ('head', '0:{GENESIS}')",
)
_UPGRADE = (
    *requests.SCHEMA,
    *budgets.SCHEMA,
    """CREATE TABLE IF NOT EXISTS snapshots (session TEXT PRIMARY KEY, steps BIGINT NOT NULL, policy TEXT NOT NULL,
        code TEXT NOT NULL, data {bytes} NOT NULL)""",
)
"""No earlier record is touched: format 2 adds these tables, and format 3 moves the key out of ``meta``."""


@frozen
class Batch:
    """Records that continue one session from ``step``. They are stored all together or not at all."""

    session: str
    user: str
    step: int
    entries: Sequence[Entry]
    plan: Plan
    snapshot: Snapshot | None = None


def link(previous: str, seq: int, session: str, step: int, kind: str, body_digest: str) -> str:
    """A record's digest. It covers the body through the body's own digest, so that a body can be pruned."""
    return digest(previous, seq, session, step, kind, body_digest)


def _meta(sql: Sql, key: str) -> str:
    return next((str(row[0]) for row in sql("SELECT value FROM meta WHERE key = ?", (key,))), "")


def _head(sql: Sql) -> tuple[int, str]:
    seq, _, head = _meta(sql, "head").partition(":")
    return (int(seq), head) if seq.isdecimal() else (-1, "")


class ChainEnd:
    """The end of the chain, within one write transaction."""

    def __init__(self, sql: Sql) -> None:
        self.seq, self.head = _head(sql)
        if self.seq < 0:
            raise StoreError("the journal's head is unreadable; run `turnkeel verify` on the store")
        self.rows: list[tuple[int, str, int, str, str, str]] = []

    def add(self, session: str, step: int, kind: str, body: str) -> None:
        self.seq += 1
        self.head = link(self.head, self.seq, session, step, kind, digest(body))
        self.rows.append((self.seq, session, step, kind, body, self.head))


class Store:
    def __init__(self, database: Database) -> None:
        self.name = database.name
        self.reading = database.reading
        self.scrub = database.scrub
        self._database = database
        self._format = 0
        self._key = b""
        self._plans: dict[str, Plan] = {}
        self._journaled: set[str] = set()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._database.close()

    def prepare(self, *, create: bool) -> None:
        """Check that this is a journal that we can read. With ``create``, make it ready to be written to."""
        with self.reading() as sql:
            tables = self._database.tables(sql)
        if create and not tables:
            with self._database.writing() as sql:
                if not self._database.tables(sql):
                    self._run(sql, _FIRST)
                    self._upgrade(sql)
                tables = self._database.tables(sql)
        with self.reading() as sql:
            found = _meta(sql, "format") if {"meta", "journal"} <= set(tables) else ""
        if not found and {"sessions", "requests", "beliefs", "backstops"} <= set(tables):
            raise StoreDamaged(f"{self.name}: the journal, or its head and format in the meta table, were removed")
        if not found:
            raise InputError(self.name, "this is not a turnkeel journal; name another store")
        if found not in map(str, range(1, FORMAT + 1)):
            problem = f"the journal has format version {found}, and this turnkeel reads versions up to {FORMAT}"
            raise InputError(self.name, f"{problem}; upgrade turnkeel")
        self._format = int(found)
        if create:
            self.upgrade()

    @property
    def has_answers(self) -> bool:
        """Whether it has the tables that format 1 lacks."""
        return self._current_format() > 1

    def _current_format(self) -> int:
        """A store of an earlier format stays as it is until it is written to."""
        if self._format < FORMAT:
            with self.reading() as sql:
                self._format = int(_meta(sql, "format"))
        return self._format

    def upgrade(self) -> None:
        if self._current_format() < FORMAT:
            with self._database.writing() as sql:
                self._upgrade(sql)
            # A reader may hold the pages that have the key. They then go when the last process closes the store.
            with suppress(StoreError):
                self.scrub(rewrite=False, patience=1.0)

    def key(self) -> bytes:
        """The key for the digests of secrets, which is made on first need. The store has only its name."""
        self.upgrade()
        with self.reading() as sql:
            name = _meta(sql, "key")
        if not name:
            with self._database.writing() as sql:
                name = _meta(sql, "key") or self._adopt(sql, os.urandom(keys.KEY_BYTES))
        if not re.fullmatch("[0-9a-f]{32}", name):
            raise StoreDamaged(f"{self.name}: the name of its key, in the meta table, was altered")
        self._key = self._key or keys.key_named(name, os.urandom(keys.KEY_BYTES))
        return self._key

    @contextmanager
    def extending(self) -> Iterator[tuple[Sql, ChainEnd]]:
        """A write transaction, at whose end the records added to the chain are stored."""
        self.upgrade()
        with self._database.writing() as sql:
            chain = ChainEnd(sql)
            yield sql, chain
            insert(sql, "journal", chain.rows)
            sql("UPDATE meta SET value = ? WHERE key = 'head'", (f"{chain.seq}:{chain.head}",))

    def append(self, batches: Sequence[Batch]) -> set[int]:
        """Store ``batches`` in one durable transaction, and return the positions of those that lost a race.

        A batch loses if someone else has continued its session, or has used up the part of a budget that it needs.
        """
        lost, sessions = set(), {}
        with self.extending() as (sql, chain):
            steps = _steps(sql, [batch.session for batch in batches])
            for plan in {batch.plan.policy: batch.plan for batch in batches}.values():
                if plan.policy not in self._journaled and not _policy(sql, plan.policy):
                    chain.add("", 0, POLICY, encode_policy(plan))
            for position, batch in enumerate(batches):
                if steps.get(batch.session, 0) != batch.step or not _add(sql, chain, batch):
                    lost.add(position)
                elif batch.entries:
                    steps[batch.session] = batch.step + len(batch.entries)
                    # A transcript has no clock, so an audited session is as old as its audit.
                    active = batch.entries[-1].at or time.time()
                    sessions[batch.session] = (batch.session, batch.user, steps[batch.session], active)
            update = "DO UPDATE SET owner = excluded.owner, steps = excluded.steps, active = excluded.active"
            insert(sql, "sessions", list(sessions.values()), f"ON CONFLICT (id) {update}")
        self._journaled.update(batch.plan.policy for batch in batches)
        return lost

    def head(self) -> tuple[int, str]:
        """The last record's number and digest, which are kept apart from the chain. -1 if they are unreadable."""
        with self.reading() as sql:
            return _head(sql)

    def rows(self) -> Iterator[Row]:
        """Every record in order, a page at a time."""
        after = -(2**63)
        while page := self._read(f"SELECT * FROM journal WHERE seq > ? ORDER BY seq LIMIT {PAGE}", after):
            yield from (Row(*row) for row in page)
            after = page[-1][0]

    def session_rows(self, session: str, first: int = 0, end: int = 2**62, containing: Sequence[str] = ()) -> list[Row]:
        """A session's records from step ``first`` up to ``end``; if any text is given, those that hold some of it."""
        holds = " OR ".join(["body LIKE ? ESCAPE '!'"] * len(containing)) or "1 = 1"
        query = f"SELECT * FROM journal WHERE session = ? AND step >= ? AND step < ? AND ({holds}) ORDER BY step"
        found = self._read(query, session, first, end, *(f"%{like(text)}%" for text in containing))
        return [Row(*row) for row in found]

    def last_row(self, session: str, kind: str) -> Row | None:
        query = "SELECT * FROM journal WHERE session = ? AND kind = ? ORDER BY step DESC LIMIT 1"
        return next((Row(*row) for row in self._read(query, session, kind)), None)

    def sessions(self) -> list[str]:
        """Every session, in the order of their first records."""
        return [
            row[0] for row in self._read("SELECT session FROM journal WHERE step = 0 AND session != '' ORDER BY seq")
        ]

    def standing(self, session: str) -> tuple[str | None, int]:
        """Whose a session is, if anyone's, and how many records it has."""
        for owner, steps in self._read("SELECT owner, steps FROM sessions WHERE id = ?", session):
            return None if owner == ERASED_OWNER else owner, steps
        return None, 0

    def owner(self, session: str) -> str | None:
        """None if there is no such session."""
        return next((row[0] for row in self._read("SELECT owner FROM sessions WHERE id = ?", session)), None)

    def snapshot(self, session: str) -> Snapshot | None:
        query = "SELECT steps, policy, code, data FROM snapshots WHERE session = ? AND code = ?"
        found = self._read(query, session, code_digest()) if self.has_answers else []
        return Snapshot(*found[0]) if found else None

    def plan(self, policy: str) -> Plan:
        if policy not in self._plans:
            with self.reading() as sql:
                body = _policy(sql, policy)
            if body is None:
                raise StoreDamaged(f"{self.name}: the settings {policy} are missing")
            try:
                self._plans[policy] = decode_policy(body)
            except Exception as error:
                raise StoreDamaged(f"{self.name}: the settings {policy} cannot be read ({error!r})") from None
        return self._plans[policy]

    def know(self, plan: Plan) -> None:
        """Spare the store from reading back settings that this process has."""
        self._plans[plan.policy] = plan

    def stamped(self, settings: Settings, session: str, user: str, call: Proposed) -> Proposed:
        """``call`` with what the store knows from beyond its session, so that the journal holds it for replay."""
        with self.reading() as sql:
            call = budgets.stamp(sql, settings, session, user, call)
        return evolve(call, recalled=self.beliefs(user, call.tool))

    def beliefs(self, user: str, task: str) -> tuple[Belief, ...]:
        """The newest belief for each slot, unless it was retracted. The whole log is in the journal."""
        found = self._read("SELECT body FROM beliefs WHERE owner = ? AND task = ?", user, storable(task))
        return tuple(sorted((converter.structure(json.loads(row[0]), Belief) for row in found), key=lambda b: b.slot))

    def requests(self, now: float, session: str | None = None) -> list[requests.StoredRequest]:
        """The held calls that still wait for an answer, in one session or in all."""
        with self.reading() as sql:
            return requests.waiting(sql, now, session)

    def _read(self, statement: str, *parameters: Any) -> list[Any]:
        with self.reading() as sql:
            return sql(statement, parameters)

    def _run(self, sql: Sql, statements: Sequence[str]) -> None:
        for statement in statements:
            sql(statement.format_map(self._database.types))

    def _upgrade(self, sql: Sql) -> None:
        self._run(sql, _UPGRADE)
        if salt := _meta(sql, "salt"):
            self._adopt(sql, bytes.fromhex(salt))
            sql("DELETE FROM meta WHERE key = 'salt'")
        sql("UPDATE meta SET value = ? WHERE key = 'format'", (str(FORMAT),))

    def _adopt(self, sql: Sql, key: bytes) -> str:
        """The file is written first, so that no crash leaves a store whose key is nowhere."""
        name = keys.name_of(key)
        self._key = keys.key_named(name, key)
        insert(sql, "meta", [("key", name)])
        return name


def _steps(sql: Sql, sessions: Sequence[str]) -> dict[str, int]:
    steps: dict[str, int] = {}
    for start in range(0, len(sessions), PAGE):
        page = sessions[start : start + PAGE]
        steps.update(sql(f"SELECT id, steps FROM sessions WHERE id IN ({','.join('?' * len(page))})", page))
    return steps


def _policy(sql: Sql, policy: str) -> str | None:
    found = sql("SELECT body FROM journal WHERE session = '' AND body LIKE ?", (f'{{"policy":"{policy}"%',))
    return found[0][0] if found else None


def _add(sql: Sql, chain: ChainEnd, batch: Batch) -> bool:
    """Add one batch, unless a budget has no room for it."""
    settings = batch.plan.settings
    durable = [(entry.at, event) for entry in batch.entries for event in entry.indexed]
    if durable and not budgets.take(sql, settings, batch.session, batch.user, durable):
        return False
    for step, entry in enumerate(batch.entries, batch.step):
        chain.add(batch.session, step, entry.kind, entry.body)
        for event in entry.indexed:
            if isinstance(event, Held):
                requests.hold(sql, batch.session, step, entry.at, event)
            elif isinstance(event, Closed):
                requests.close(sql, batch.session, entry, event, (settings.commit or NO_CONTEXT).approval_seconds)
            elif isinstance(event, Believed):
                _believe(sql, batch.user, event.belief)
    if (kept := batch.snapshot) is not None:
        sql("DELETE FROM snapshots WHERE session = ?", (batch.session,))
        insert(sql, "snapshots", [(batch.session, kept.steps, kept.policy, kept.code, kept.data)])
    return True


def _believe(sql: Sql, user: str, belief: Belief) -> None:
    key = (user, storable(belief.task), storable(belief.slot))
    sql("DELETE FROM beliefs WHERE owner = ? AND task = ? AND slot = ?", key)
    if not belief.retracted:
        insert(sql, "beliefs", [(*key, dumps(plain(belief)))])
