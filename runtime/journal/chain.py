"""Checking the hash chain, and printing it."""

import json
from collections.abc import Iterator
from typing import Any

from attrs import frozen

from turnkeel.actors.digest import digest
from turnkeel.actors.messages import Proposed, Returned, Status
from turnkeel.runtime.errors import StoreDamaged
from turnkeel.runtime.journal.records import PRUNED, PRUNED_PREFIX, Row, stored_name
from turnkeel.runtime.journal.store import GENESIS, Store, link

_PROPOSED, _RETURNED = stored_name(Proposed), stored_name(Returned)


@frozen
class Intact:
    records: int
    pruned: int
    head: str
    anchor: int | None
    """The record whose digest was given."""


def place(row: Row) -> str:
    return f"record {row.seq} (session {row.session!r}, step {row.step}, {row.kind})"


def verify(store: Store, anchor: str | None = None) -> Intact:
    """Check every link, the stored head, and that the chain passes through ``anchor``, a head noted earlier.

    Raises:
        StoreDamaged: naming the first place at which the journal is not as it was written.
    """
    last, head = store.head()
    seq, previous, pruned, anchored = 0, GENESIS, 0, 0 if anchor == GENESIS else None
    emptied: dict[str, Row] = {}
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
                emptied.setdefault(row.session, row)
            elif row.kind == PRUNED:
                emptied.pop(row.session, None)
            if row.seq == last and row.digest != head:
                raise _Broken(f"{place(row)} is not the one that the stored head names")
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
        problem = f"the stored head is missing or unreadable, so records after record {seq} may have been cut off"
    elif seq < last:
        problem = f"the tail is cut off: record {seq + 1} is missing, and the head is record {last}"
    elif seq > latest:
        problem = f"record {latest + 1} lies beyond the stored head, which is record {latest}"
    elif emptied:
        problem = f"{place(next(iter(emptied.values())))} was emptied, and no pruning is on record"
    elif anchor is not None and anchored is None:
        problem = f"no record up to the last, record {seq}, has the given digest: the tail was cut off or rewritten"
    if problem:
        raise StoreDamaged(f"{store.name}: {problem}")
    return Intact(seq, pruned, previous, anchored)


class _Broken(Exception):
    pass


def export(store: Store) -> Iterator[str]:
    """Each record as a line of JSON. A proposed call also gets its ``outcome``, which is ``unknown`` with no result."""
    outcomes: dict[tuple[str, str], str] = {}
    last = 0
    for row in store.rows():
        last = row.seq
        if row.kind in (_PROPOSED, _RETURNED) and (call := _call(row)):
            body = _parsed(row)
            stopped = "stopped" if body.get("stopped") else Status.UNKNOWN
            outcomes[call] = stopped if row.kind == _PROPOSED else body["input"].get("status")
            if outcomes[call] == Status.OK:
                del outcomes[call]
    for row in store.rows():
        if row.seq > last:
            return
        line = {"seq": row.seq, "session": row.session, "step": row.step, "kind": row.kind, "digest": row.digest}
        if row.kind == _PROPOSED and (call := _call(row)):
            line["outcome"] = outcomes.get(call, Status.OK)
        # The body keeps its stored text, so that the digests can be checked from the export alone.
        body_text = row.body if _parsed(row) and "\n" not in row.body else json.dumps(str(row.body))
        yield f'{json.dumps(line, separators=(",", ":"), default=repr)[:-1]},"body":{body_text}}}'


def _parsed(row: Row) -> Any:
    try:
        return json.loads(row.body) if isinstance(row.body, str) else None
    except ValueError:
        return None


def _call(row: Row) -> tuple[str, str] | None:
    try:
        return row.session, str(_parsed(row)["input"]["call"])
    except (KeyError, TypeError):
        return None
