"""The store: the hash chain, and the few tables that let sessions and processes share state.

All SQL is here, once. A ``Database`` supplies only connections and transactions.
"""

import json
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Self

from attrs import evolve, frozen

from turnkeel.actors.approvals.messages import Closed, Held
from turnkeel.actors.clarify.settings import NO_CONTEXT
from turnkeel.actors.digest import digest
from turnkeel.actors.messages import Belief, Believed, Proposed
from turnkeel.actors.settings import Settings
from turnkeel.runtime.errors import InputError, StoreDamaged, StoreError
from turnkeel.runtime.journal import budgets
from turnkeel.runtime.journal.codec import converter, dumps, plain
from turnkeel.runtime.journal.records import POLICY, PRUNED, Entry, Row, decode_policy, encode_policy
from turnkeel.runtime.journal.sql import PAGE, Database, Sql, insert, storable
from turnkeel.runtime.turn.plan import Plan

FORMAT = 1
GENESIS = "0" * 64
PRUNED_PREFIX = '{"pruned":"'

SCHEMA = (
    "CREATE TABLE meta (key TEXT PRIMARY KEY, value TEXT NOT NULL)",
    """CREATE TABLE journal (seq {key} PRIMARY KEY, session TEXT NOT NULL, step BIGINT NOT NULL,
        kind TEXT NOT NULL, body TEXT NOT NULL, digest TEXT NOT NULL)""",
    "CREATE INDEX journal_by_session ON journal (session, step)",
    """CREATE TABLE sessions (id TEXT PRIMARY KEY, owner TEXT NOT NULL, steps BIGINT NOT NULL,
        active DOUBLE PRECISION)""",
    """CREATE TABLE requests (id TEXT PRIMARY KEY, session TEXT NOT NULL, expires DOUBLE PRECISION NOT NULL,
        body TEXT NOT NULL)""",
    """CREATE TABLE beliefs (owner TEXT NOT NULL, task TEXT NOT NULL, slot TEXT NOT NULL, body TEXT NOT NULL,
        PRIMARY KEY (owner, task, slot))""",
    *budgets.SCHEMA,
    f"INSERT INTO meta VALUES ('format', '{FORMAT}'), ('head', '0:{GENESIS}')",
)


@frozen
class Batch:
    """Records that continue one session from ``step``. They are stored all together or not at all."""

    session: str
    user: str
    step: int
    entries: Sequence[Entry]
    plan: Plan


@frozen
class Request:
    session: str
    user: str
    held: Held


def link(previous: str, seq: int, session: str, step: int, kind: str, body_digest: str) -> str:
    """A record's digest. It covers the body through the body's own digest, so that a body can be pruned."""
    return digest(previous, seq, session, step, kind, body_digest)


def _head(sql: Sql) -> tuple[int, str]:
    found = sql("SELECT value FROM meta WHERE key = 'head'")
    seq, _, head = str(found[0][0] if found else "").partition(":")
    return (int(seq), head) if seq.isdecimal() else (-1, "")


class _Chain:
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
        self._database = database
        self._plans: dict[str, Plan] = {}
        self._journaled: set[str] = set()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._database.close()

    def prepare(self, *, create: bool, key_type: str) -> None:
        """Check that this is a journal that we can read, or make it one if it is empty."""
        with self._database.reading() as sql:
            tables = self._database.has_tables(sql)
        if create and "meta" not in tables:
            with self._database.writing() as sql:
                if not self._database.has_tables(sql):
                    for statement in SCHEMA:
                        sql(statement.format(key=key_type))
                tables = self._database.has_tables(sql)
        with self._database.reading() as sql:
            found = sql("SELECT value FROM meta WHERE key = 'format'") if {"meta", "journal"} <= set(tables) else []
        if not found and {"sessions", "requests", "beliefs", "backstops"} <= set(tables):
            raise StoreDamaged(f"{self.name}: the journal, or its head and format in the meta table, were removed")
        if not found:
            raise InputError(self.name, "this is not a turnkeel journal; name another store")
        if found[0][0] != str(FORMAT):
            problem = f"the journal has format version {found[0][0]}, and this turnkeel reads version {FORMAT}"
            raise InputError(self.name, f"{problem}; upgrade turnkeel")

    def append(self, batches: Sequence[Batch]) -> set[int]:
        """Store ``batches`` in one durable transaction, and return the positions of those that lost a race.

        A batch loses if someone else has continued its session, or has taken the part of the backstop that it needs.
        """
        lost, sessions = set(), []
        with self._extending() as (sql, chain):
            steps = self._steps(sql, [batch.session for batch in batches])
            for plan in {batch.plan.policy: batch.plan for batch in batches}.values():
                if plan.policy not in self._journaled and not self._policy(sql, plan.policy):
                    chain.add("", 0, POLICY, encode_policy(plan))
            for position, batch in enumerate(batches):
                if steps.get(batch.session, 0) != batch.step or not budgets.take(
                    sql,
                    batch.plan.settings,
                    batch.session,
                    batch.user,
                    [(e.at, event) for e in batch.entries for event in e.indexed],
                ):
                    lost.add(position)
                    continue
                for step, entry in enumerate(batch.entries, batch.step):
                    chain.add(batch.session, step, entry.kind, entry.body)
                    for event in entry.indexed:
                        self._index(sql, batch, event, entry.at)
                steps[batch.session] = batch.step + len(batch.entries)
                # A transcript has no clock, so an audited session is as old as its audit.
                sessions.append((batch.session, batch.user, steps[batch.session], batch.entries[-1].at or time.time()))
            update = "ON CONFLICT (id) DO UPDATE SET steps = excluded.steps, active = excluded.active"
            insert(sql, "sessions", list({row[0]: row for row in sessions}.values()), update)
        self._journaled.update(batch.plan.policy for batch in batches)
        return lost

    def prune(self, before: float, now: float) -> int:
        """Replace the bodies of the sessions last active ``before`` with their digests, and return how many."""
        pruned = 0
        while True:
            with self._extending() as (sql, chain):
                waiting = "SELECT session FROM requests WHERE expires > ?"
                old = sql(
                    f"SELECT id, steps FROM sessions WHERE active < ? AND id NOT IN ({waiting}) ORDER BY id LIMIT 50",
                    (before, now),
                )
                for session, steps in old:
                    for seq, body in sql("SELECT seq, body FROM journal WHERE session = ?", (session,)):
                        if not body.startswith(PRUNED_PREFIX):
                            sql("UPDATE journal SET body = ? WHERE seq = ?", (dumps({"pruned": digest(body)}), seq))
                    chain.add(session, steps, PRUNED, dumps({"at": now}))
                    sql("UPDATE sessions SET steps = steps + 1, active = NULL WHERE id = ?", (session,))
                    sql("DELETE FROM requests WHERE session = ?", (session,))
            if not old:
                return pruned
            pruned += len(old)

    def head(self) -> tuple[int, str]:
        """The last record's number and digest, which are kept apart from the chain. -1 if they are unreadable."""
        with self._database.reading() as sql:
            return _head(sql)

    def rows(self) -> Iterator[Row]:
        """Every record in order, a page at a time."""
        after = -(2**63)
        while page := self._read(f"SELECT * FROM journal WHERE seq > ? ORDER BY seq LIMIT {PAGE}", after):
            yield from (Row(*row) for row in page)
            after = page[-1][0]

    def session_rows(self, session: str, first: int = 0) -> list[Row]:
        found = self._read("SELECT * FROM journal WHERE session = ? AND step >= ? ORDER BY step", session, first)
        return [Row(*row) for row in found]

    def sessions(self) -> list[str]:
        """Every session, in the order of their first records."""
        return [
            row[0] for row in self._read("SELECT session FROM journal WHERE step = 0 AND session != '' ORDER BY seq")
        ]

    def owner(self, session: str) -> str | None:
        return next((row[0] for row in self._read("SELECT owner FROM sessions WHERE id = ?", session)), None)

    def plan(self, policy: str) -> Plan:
        if policy not in self._plans:
            with self._database.reading() as sql:
                body = self._policy(sql, policy)
            if body is None:
                raise StoreDamaged(f"{self.name}: the settings {policy} are missing")
            try:
                self._plans[policy] = decode_policy(body)
            except Exception as error:
                raise StoreDamaged(f"{self.name}: the settings {policy} cannot be read ({error!r})") from None
        return self._plans[policy]

    def stamped(self, settings: Settings, session: str, user: str, call: Proposed) -> Proposed:
        """``call`` with what the store knows from beyond its session, so that the journal holds it for replay."""
        with self._database.reading() as sql:
            call = budgets.stamp(sql, settings, session, user, call)
        return evolve(call, recalled=self.beliefs(user, call.tool))

    def beliefs(self, user: str, task: str) -> tuple[Belief, ...]:
        """The newest belief for each slot, unless it was retracted. The whole log is in the journal."""
        found = self._read("SELECT body FROM beliefs WHERE owner = ? AND task = ?", user, storable(task))
        return tuple(sorted((converter.structure(json.loads(row[0]), Belief) for row in found), key=lambda b: b.slot))

    def requests(self, now: float, session: str | None = None) -> list[Request]:
        """The held calls that still wait for an answer, in one session or in all, the soonest to expire first."""
        if session is None:
            return self._requests("expires > ?", now)
        return self._requests("expires > ? AND session = ?", now, session)

    def request(self, id: str) -> Request | None:
        """An unanswered request, even if it has expired."""
        return next(iter(self._requests("requests.id = ?", storable(id))), None)

    def session_of(self, request: str) -> str | None:
        """The session of a request that is unanswered, or approved and not yet spent."""
        return next(
            (row[0] for row in self._read("SELECT session FROM requests WHERE id = ?", storable(request))), None
        )

    def _requests(self, condition: str, *parameters: Any) -> list[Request]:
        found = self._read(
            "SELECT session, owner, body FROM requests JOIN sessions ON sessions.id = session"
            f" WHERE body != '' AND {condition} ORDER BY expires, requests.id",
            *parameters,
        )
        return [Request(session, user, converter.structure(json.loads(body), Held)) for session, user, body in found]

    def _read(self, statement: str, *parameters: Any) -> list[Any]:
        with self._database.reading() as sql:
            return sql(statement, parameters)

    @contextmanager
    def _extending(self) -> Iterator[tuple[Sql, _Chain]]:
        with self._database.writing() as sql:
            chain = _Chain(sql)
            yield sql, chain
            insert(sql, "journal", chain.rows)
            sql("UPDATE meta SET value = ? WHERE key = 'head'", (f"{chain.seq}:{chain.head}",))

    @staticmethod
    def _steps(sql: Sql, sessions: Sequence[str]) -> dict[str, int]:
        steps: dict[str, int] = {}
        for start in range(0, len(sessions), PAGE):
            page = sessions[start : start + PAGE]
            steps.update(sql(f"SELECT id, steps FROM sessions WHERE id IN ({','.join('?' * len(page))})", page))
        return steps

    @staticmethod
    def _policy(sql: Sql, policy: str) -> str | None:
        found = sql("SELECT body FROM journal WHERE session = '' AND body LIKE ?", (f'{{"policy":"{policy}"%',))
        return found[0][0] if found else None

    @staticmethod
    def _index(sql: Sql, batch: Batch, event: object, at: float) -> None:
        if isinstance(event, Held):
            row = (storable(event.request), batch.session, event.expires, dumps(plain(event)))
            update = "ON CONFLICT (id) DO UPDATE SET expires = excluded.expires, body = excluded.body"
            insert(sql, "requests", [row], update)
        elif isinstance(event, Closed) and event.outcome in ("confirmed", "edited"):
            # The approval keeps the row, with no body, so that it can be taken back and is not pruned.
            expires = at + (batch.plan.settings.commit or NO_CONTEXT).approval_seconds
            sql("UPDATE requests SET body = '', expires = ? WHERE id = ?", (expires, storable(event.request)))
        elif isinstance(event, Closed):
            sql("DELETE FROM requests WHERE id = ?", (storable(event.request),))
        elif isinstance(event, Believed):
            key = (batch.user, storable(event.belief.task), storable(event.belief.slot))
            sql("DELETE FROM beliefs WHERE owner = ? AND task = ? AND slot = ?", key)
            if not event.belief.retracted:
                insert(sql, "beliefs", [(*key, dumps(plain(event.belief)))])
