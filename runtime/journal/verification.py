"""Checking the hash chain, and every other table against it."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

from attrs import frozen

from turnkeel.actors.digest import digest
from turnkeel.runtime.errors import StoreDamaged
from turnkeel.runtime.journal import keys
from turnkeel.runtime.journal.chain import GENESIS, link
from turnkeel.runtime.journal.migration import FORMAT, RETIRED, is_marked
from turnkeel.runtime.journal.records import PRUNED, PRUNED_PREFIX, Row
from turnkeel.runtime.journal.shared import saved
from turnkeel.runtime.journal.sql import PAGE, Sql
from turnkeel.runtime.journal.store import SESSION_ROW, Store, session_fault

_HEAD = "table meta, row 'head'"
_TIME = re.compile(r'\{"turn":\d+,"input":\{"at":([^,}]+)')


@frozen
class Intact:
    records: int
    pruned: int
    head: str
    anchor: int | None
    """The record whose digest was given."""


def place(row: Row) -> str:
    return f"record {row.seq} (session {row.session!r}, step {row.step}, {row.kind})"


def verify(store: Store, anchor: str | None = None, *, snapshots: bool = True) -> Intact:
    """Check every link, that the chain passes through ``anchor``, a head noted earlier, and then the other tables.

    An altered snapshot is never used, so whoever only needs a store that can be relied on may leave out ``snapshots``.

    Raises:
        StoreDamaged: naming the first record that is not as it was written, or else each such row, one on a line.
    """
    intact = _verify_chain(store, anchor)
    if faults := list(_table_faults(store, snapshots=snapshots)):
        raise StoreDamaged("\n".join(f"{store.name}: {fault}" for fault in faults))
    return intact


def _verify_chain(store: Store, anchor: str | None) -> Intact:
    last, head = store.head()
    seq, previous, pruned, anchored = 0, GENESIS, 0, 0 if anchor == GENESIS else None
    emptied: dict[str | int, Row] = {}
    try:
        for row in store.rows():
            if row.seq != seq + 1:
                missing = f"record {seq + 1} is" if row.seq <= seq + 2 else f"records {seq + 1} to {row.seq - 1} are"
                raise _Broken(f"{missing} missing, before {place(row)}")
            is_pruned = isinstance(row.body, str) and row.body.startswith(PRUNED_PREFIX)
            body = row.body.removeprefix(PRUNED_PREFIX).removesuffix('"}') if is_pruned else digest(row.body)
            if row.digest != link(previous, row.seq, row.session, row.step, row.kind, body):
                raise _Broken(f"{place(row)} was altered: it does not match its digest")
            if is_pruned:
                pruned += 1
                emptied.setdefault(row.session or row.seq, row)
            elif row.kind == PRUNED:
                for accounted in [row.session] if row.session else json.loads(row.body)["records"]:
                    emptied.pop(accounted, None)
            if row.seq == last and row.digest != head:
                raise _Broken(f"{place(row)} is not the one that the stored head names ({_HEAD})")
            seq, previous = row.seq, row.digest
            anchored = seq if previous == anchor else anchored
    except _Broken as broken:
        raise StoreDamaged(f"{store.name}: {broken}") from None
    except StoreDamaged as error:
        raise StoreDamaged(f"{error}, somewhere after record {seq}") from None
    # A live writer may have added records since the head was first read, but then it has moved the head too.
    latest = store.head()[0]
    problem = ""
    if last < 0:
        problem = (
            f"the stored head ({_HEAD}) is missing or unreadable, so records after record {seq} may have been cut off"
        )
    elif seq < last:
        problem = f"the tail is cut off: record {seq + 1} is missing, and the head is record {last} ({_HEAD})"
    elif seq > latest:
        problem = f"record {latest + 1} lies beyond the stored head, which is record {latest} ({_HEAD})"
    elif emptied:
        problem = f"{place(next(iter(emptied.values())))} was emptied, and no pruning is on record"
    elif anchor is not None and anchored is None:
        problem = f"no record up to the last, record {seq}, has the given digest: the tail was cut off or rewritten"
    if problem:
        raise StoreDamaged(f"{store.name}: {problem}")
    return Intact(seq, pruned, previous, anchored)


class _Broken(Exception):
    pass


def _table_faults(store: Store, *, snapshots: bool) -> Iterator[str]:
    tables, sql = store.tables(store.read), store.read
    is_current = store.format == FORMAT
    if is_current and not is_marked(sql):
        yield f"table meta, row 'format': no record says that the store has format {FORMAT}"
        return
    if dropped := sorted({"sessions", *(["snapshots"] if is_current else [])} - set(tables)):
        yield from (f"table {table}: it was dropped" for table in dropped)
        return
    after = ""
    while page := checked_sessions(sql, "id > ?", (after,), PAGE):
        yield from (fault for *_, fault in page if fault)
        after = page[-1][0]
    for (id,) in sql("SELECT id FROM sessions WHERE id IS NULL OR id = ''"):
        yield f"table sessions, row {id!r}: there is no record of this session"
    unlisted = "step = 0 AND session != '' AND NOT EXISTS (SELECT 1 FROM sessions WHERE id = session)"
    for (id,) in sql(f"SELECT session FROM journal WHERE {unlisted} ORDER BY seq"):
        yield f"table sessions, row {id!r}: it is missing, and the session has {store.steps(id)} records"
    if not is_current:
        return
    name, meta = keys.name_on_record(sql), dict(sql("SELECT key, value FROM meta"))
    if name and meta.get("key") != name:
        yield f"table meta, row 'key': it is {meta.get('key')!r}, and the records say {name!r}"
    yield from (
        f"table meta, row {key!r}: turnkeel did not write it" for key in meta.keys() - {"format", "head", "key"}
    )
    yield from (
        f"table {table}: this format has none, so it is ignored; drop it" for table in RETIRED if table in tables
    )
    if snapshots:
        yield from saved.faults(sql)


def checked_sessions(sql: Sql, condition: str, values: Sequence[Any], most: int) -> list[tuple[str, str, int, str]]:
    """The first rows of ``sessions`` that fit: id, owner, steps, and what is wrong with the row, if anything."""
    last = "SELECT substr(body, 1, 80) FROM journal WHERE session = id ORDER BY step DESC LIMIT 1"
    query = f"SELECT active, ({last}), {SESSION_ROW} FROM sessions WHERE {condition} ORDER BY id LIMIT {most}"
    found = []
    for active, start, id, owner, steps, *records in sql(query, values):
        fault = session_fault(owner, steps, *records) or _age_fault(active, start)
        found.append((id, owner, steps, fault and f"table sessions, row {id!r}: {fault}"))
    return found


def _age_fault(active: object, last_record: str) -> str:
    """Pruning goes by ``active``, and erases a session's refusals and counts. An audit's records have no time."""
    at = float(found[1]) if (found := _TIME.match(last_record)) else None
    if active == at or (at == 0 and isinstance(active, float)):
        return ""
    return f"active is {active!r}, and the records say {at!r}"
