"""The store: the hash chain, and what sessions and processes share through it.

The SQL is the same for every store. A ``Database`` supplies only connections and transactions.
"""

import json
import os
import re
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import Any, Self

from attrs import frozen

from turnkeel.actors.clarify.approvals.messages import Closed, GrantClosed, GrantOpened, Held, Spent
from turnkeel.actors.clarify.settings import NO_CONTEXT
from turnkeel.actors.messages import Belief, Believed, Proposed
from turnkeel.actors.settings import Settings
from turnkeel.runtime.errors import InputError, StoreDamaged, StoreError
from turnkeel.runtime.journal import keys, migration
from turnkeel.runtime.journal.chain import ChainEnd, end_of
from turnkeel.runtime.journal.migration import FORMAT
from turnkeel.runtime.journal.records import ERASED_OWNER, POLICY, Entry, Row, decode_policy, encode_policy, policy_body
from turnkeel.runtime.journal.shared import beliefs, budgets, grants, keyed, outbox, requests, saved
from turnkeel.runtime.journal.shared.saved import Snapshot
from turnkeel.runtime.journal.sql import PAGE, Database, Sql, insert, like, select_in, storable
from turnkeel.runtime.turn.plan import Plan

_STEPS = "SELECT COALESCE(MAX(step) + 1, 0) FROM journal WHERE session = "
SESSION_ROW = f"""id, owner, steps, ({_STEPS} id), COALESCE(
    (SELECT body FROM journal WHERE session = id AND step = 0 AND substr(body, 1, 7) = '{{"turn"'),
    (SELECT body FROM journal WHERE session = id AND kind IN ('Opened', 'Pruned') ORDER BY step DESC LIMIT 1))"""
"""A row of ``sessions``, with how many records the session has, and the one that says whose it is."""
_HEADS = "ON CONFLICT (id) DO UPDATE SET owner = excluded.owner, steps = excluded.steps, active = excluded.active"


@frozen
class Batch:
    """Records that continue one session from ``step``. They are stored all together or not at all."""

    session: str
    user: str
    step: int
    entries: Sequence[Entry]
    plan: Plan
    snapshot: Snapshot | None = None


def session_fault(owner: str, steps: int, recorded: int, opening: str | None) -> str:
    """How a ``SESSION_ROW`` disagrees with the records. Empty if it does not."""
    if opening is None:
        return "there is no record of this session"
    if steps != recorded:
        return f"steps is {steps!r}, and the session has {recorded} records"
    note = json.loads(opening)
    # Only in a store that is still to be migrated does a pruning not say whose the session is.
    user = (
        note["input"]["user"] if "input" in note else ERASED_OWNER if note.get("erased") else note.get("owner", owner)
    )
    return "" if owner in (user, storable(user)) else f"owner is {owner!r}, and the records say {user!r}"


class Store:
    def __init__(self, database: Database) -> None:
        self.name = database.name
        self.read: Sql = database.read
        self.tables = database.tables
        self.scrub = database.scrub
        self.format = 0
        self.requests = requests.RequestLog(self.read_shared, self.read)
        self._database = database
        self._key = b""
        self._plans: dict[str, Plan] = {}
        self._journaled: set[str] = set()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._database.close()

    def prepare(self, *, create: bool, write: bool) -> None:
        """Check that this is a journal that we can read. To ``write`` to one of an earlier format, migrate it."""
        if create and not self.tables(self.read):
            with self._database.writing() as sql:
                if not self.tables(sql):
                    _seal(migration.create(sql, self._database.row_id))
        self._check_tables()
        # In this order, since another process may be migrating it.
        is_marked = migration.is_marked(self.read)
        self.format = self._format(self.read, [FORMAT] if is_marked else [1, 2, FORMAT])
        if write and not is_marked:
            with self._database.writing() as sql:
                if not migration.is_marked(sql):
                    self._format(sql, [1, 2])
                    migration.migrate(chain := end_of(sql, self.name), self.tables(sql))
                    _seal(chain)
            self.format = FORMAT
            # A reader may hold the pages that have the key. They then go when the last process closes the store.
            with suppress(StoreError):
                self.scrub(rewrite=False, patience=1.0)

    def _check_tables(self) -> None:
        tables = set(self.tables(self.read))
        if {"meta", "journal"} <= tables:
            return
        if "sessions" in tables and not tables.isdisjoint({"snapshots", "backstops"}):
            raise StoreDamaged(f"{self.name}: the table journal, or its head and format in table meta, were removed")
        raise InputError(self.name, "this is not a turnkeel journal; name another store")

    def _format(self, sql: Sql, possible: Sequence[int]) -> int:
        found = next((value for (value,) in sql("SELECT value FROM meta WHERE key = 'format'")), None)
        if re.fullmatch("[0-9]{1,9}", str(found)) and int(str(found)) > FORMAT:
            problem = f"the journal has format version {found}, and this turnkeel reads versions up to {FORMAT}"
            raise InputError(self.name, f"{problem}; upgrade turnkeel")
        if found not in [str(each) for each in possible]:
            problem = f"it is {found!r}, and the records say {' or '.join(map(str, possible))}"
            raise StoreDamaged(f"{self.name}: table meta, row 'format': {problem}")
        return int(str(found))

    def key(self, *, on_record: bool = True) -> bytes:
        """The key for the digests of secrets, which is made on first need. The store has only its name.

        The name is random, so an audit, whose chain must depend on its input alone, does not put it ``on_record``.
        """
        fresh = os.urandom(keys.KEY_BYTES)
        if not (name := keys.name_on_record(self.read)):
            with self.extending() as chain:
                if not (name := keys.name_on_record(chain)):
                    name = keys.name_in_meta(chain, self.name) or keys.adopt(chain, fresh)
                    if on_record:
                        keys.put_on_record(chain, name)
        self._key = self._key or keys.key_named(name, fresh)
        return self._key

    @contextmanager
    def extending(self) -> Iterator[ChainEnd]:
        """A write transaction, in which records can be added to the chain."""
        if self.format < FORMAT:
            raise StoreError(f"{self.name} has format {self.format}, and was opened only to be read")
        with self._database.writing() as sql:
            yield (chain := end_of(sql, self.name))
            _seal(chain)

    def append(self, batches: Sequence[Batch]) -> set[int]:
        """Store ``batches`` in one durable transaction, and return the positions of those that lost a race.

        A batch loses if someone else has continued its session, or has used up the part of a budget that it needs.
        """
        lost, heads = set(), {}
        with self.extending() as chain:
            steps = _next_steps(chain, batches)
            for plan in {batch.plan.policy: batch.plan for batch in batches}.values():
                if plan.policy not in self._journaled and not policy_body(chain, plan.policy):
                    chain.add("", 0, POLICY, encode_policy(plan))
            for position, batch in enumerate(batches):
                if steps[batch.session] != batch.step or not _add(chain, batch):
                    lost.add(position)
                elif batch.entries:
                    steps[batch.session] = end = batch.step + len(batch.entries)
                    # A transcript has no clock, so an audited session is as old as its audit.
                    heads[batch.session] = (batch.session, batch.user, end, batch.entries[-1].at or time.time())
            insert(chain, "sessions", list(heads.values()), _HEADS)
        self._journaled.update(batch.plan.policy for batch in batches)
        return lost

    def head(self) -> tuple[int, str]:
        """The last record's number and digest, which are kept apart from the chain. -1 if they are unreadable."""
        for (value,) in self.read("SELECT value FROM meta WHERE key = 'head'"):
            if isinstance(value, str) and (found := re.fullmatch("(0|[1-9][0-9]{0,18}):(.*)", value, re.DOTALL)):
                return int(found[1]), found[2]
        return -1, ""

    def rows(self) -> Iterator[Row]:
        """Every record in order, a page at a time."""
        after = -(2**63)
        while page := self.read(f"SELECT * FROM journal WHERE seq > ? ORDER BY seq LIMIT {PAGE}", (after,)):
            yield from (Row(*row) for row in page)
            after = page[-1][0]

    def session_rows(self, session: str, first: int = 0, end: int = 2**62, containing: Sequence[str] = ()) -> list[Row]:
        """A session's records from step ``first`` up to ``end``; if any text is given, those that hold some of it."""
        holds = " OR ".join(["body LIKE ? ESCAPE '!'"] * len(containing)) or "1 = 1"
        query = f"SELECT * FROM journal WHERE session = ? AND step >= ? AND step < ? AND ({holds}) ORDER BY step"
        found = self.read(query, (session, first, end, *(f"%{like(text)}%" for text in containing)))
        return [Row(*row) for row in found]

    def last_row(self, session: str, kind: str) -> Row | None:
        return next(iter(self.last_rows(session, kind, 1)), None)

    def last_rows(self, session: str, kind: str, most: int, after: int = -1) -> list[Row]:
        """The latest of a kind that come ``after`` a step, in order."""
        query = "SELECT * FROM journal WHERE session = ? AND kind = ? AND step > ? ORDER BY step DESC LIMIT ?"
        return [Row(*row) for row in reversed(self.read(query, (session, kind, after, most)))]

    def sessions(self) -> list[str]:
        """Every session, in the order of their first records."""
        return [id for (id,) in self.read("SELECT session FROM journal WHERE step = 0 AND session != '' ORDER BY seq")]

    def steps(self, session: str) -> int:
        """How many records a session has."""
        return int(self.read(f"{_STEPS} ?", (session,))[0][0])

    def standing(self, session: str) -> tuple[str | None, int]:
        """Whose a session is, if anyone's, and how many records it has.

        Raises:
            StoreDamaged: if its row in ``sessions`` and its records disagree.
        """
        query = f"SELECT {SESSION_ROW} FROM (SELECT CAST(? AS TEXT) AS id) AS asked LEFT JOIN sessions USING (id)"
        [(_, owner, steps, recorded, opening)] = self.read(query, (session,))
        if steps is None and not recorded:
            return None, 0
        if session_fault(owner, steps, recorded, opening):
            problem = f"session {session!r} cannot go on, since the table sessions and its records disagree"
            raise StoreDamaged(f"{self.name}: {problem}; run `turnkeel verify` on the store")
        return None if owner == ERASED_OWNER else owner, steps

    def snapshot(self, session: str) -> Snapshot | None:
        return saved.read(self.read, session) if self.format == FORMAT else None

    def plan(self, policy: str) -> Plan:
        if policy not in self._plans:
            if (body := policy_body(self.read, policy)) is None:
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
        return budgets.stamp(self.read_shared, settings, session, user, call)

    def beliefs(self, user: str, task: str) -> tuple[Belief, ...]:
        """The newest belief for each slot, unless it was retracted."""
        return beliefs.in_value(keyed.latest(self.read_shared, beliefs.key_for(user, task)))

    def read_shared(self, statement: str, parameters: Sequence[Any] = (), /) -> list[Any]:
        """An ``Sql`` for the keyed records, whatever the store's format."""
        return (self.read if self.format == FORMAT else self._as_if_migrated)(statement, parameters)

    @cached_property
    def _as_if_migrated(self) -> Sql:
        """What the migration would append, so that a store of an earlier format is read whole and left as it is."""
        migration.carry_over(self.read, self.tables(self.read), chain := keyed.MemoryChain())
        return chain


def _seal(chain: ChainEnd) -> None:
    chain("UPDATE meta SET value = ? WHERE key = 'head'", (f"{chain.seq}:{chain.head}",))


def _next_steps(sql: Sql, batches: Sequence[Batch]) -> dict[str, int]:
    """The step that each session can take next. -1 where ``sessions`` and the records disagree on that."""
    sessions = list({batch.session for batch in batches})
    found = {
        id: steps if steps == recorded else -1
        for id, steps, recorded in select_in(sql, f"id, steps, ({_STEPS} id)", "sessions", sessions)
    }
    return found | {id: -1 if sql(f"{_STEPS} ?", (id,))[0][0] else 0 for id in sessions if id not in found}


def _add(chain: ChainEnd, batch: Batch) -> bool:
    """Add one batch, unless a budget has no room for it."""
    settings, session, user = batch.plan.settings, batch.session, batch.user
    durable = [(entry.at, event) for entry in batch.entries for event in entry.indexed]
    if durable and not budgets.take(chain, settings, session, user, durable):
        return False
    for step, entry in enumerate(batch.entries, batch.step):
        chain.add(session, step, entry.kind, entry.body)
        record = chain.seq
        for event in entry.indexed:
            if isinstance(event, Held):
                requests.hold(chain, session, user, record, event)
            elif isinstance(event, Closed):
                requests.close(chain, session, user, entry, event, (settings.commit or NO_CONTEXT).approval_seconds)
            elif isinstance(event, Spent):
                requests.spend(chain, session, event)
            elif isinstance(event, GrantOpened):
                grants.give(chain, session, user, entry.at, event)
            elif isinstance(event, GrantClosed):
                grants.end(chain, session, entry.at, event)
    for step, entry in enumerate(batch.entries, batch.step) if durable else ():
        outbox.announce(chain, session, step, entry, batch.plan)
    if believed := [event.belief for _, event in durable if isinstance(event, Believed)]:
        beliefs.believe(chain, user, believed)
    if batch.snapshot is not None:
        saved.write(chain, session, batch.snapshot)
    return True
