"""Where snapshots are kept. The text is in the table ``snapshots``, and its digest in a record of the chain."""

import json
import logging
from collections.abc import Iterator

from attrs import frozen

from turnkeel.actors.digest import digest
from turnkeel.runtime.journal.chain import ChainEnd
from turnkeel.runtime.journal.shared import keyed
from turnkeel.runtime.journal.sql import Sql

log = logging.getLogger("turnkeel")

_KIND = "Snapshot"
_LATEST = f"""SELECT seq, body, (SELECT data FROM snapshots WHERE snapshots.session = ? AND record = seq)
    FROM journal WHERE {keyed.UNDER} ORDER BY step DESC, seq DESC LIMIT 1"""


@frozen
class Snapshot:
    steps: int
    """How many of the session's records the states have heard."""
    policy: str
    code: str
    """The digest of the code that wrote it."""
    data: str


def _key(session: str) -> str:
    return keyed.key_of("session", session, _KIND)


def _latest(sql: Sql, session: str) -> tuple[int, Snapshot | None]:
    """The ``seq`` of the session's latest record of a snapshot, or 0, and the snapshot if it is as that says."""
    for seq, body, data in sql(_LATEST, (session, _key(session))):
        noted = json.loads(body)
        is_intact = isinstance(data, str) and digest(data) == noted["digest"]
        return seq, Snapshot(noted["steps"], noted["policy"], noted["code"], data) if is_intact else None
    return 0, None


def read(sql: Sql, session: str) -> Snapshot | None:
    seq, snapshot = _latest(sql, session)
    if seq and snapshot is None:
        log.warning(
            "session %r is read from its records, since its snapshot was altered; run `turnkeel verify`", session
        )
    return snapshot


def write(chain: ChainEnd, session: str, new: Snapshot) -> None:
    """It takes the place of the last. One that was altered stays, for ``verify`` to name."""
    seq, last = _latest(chain, session)
    if last is not None:
        chain("DELETE FROM snapshots WHERE session = ? AND record = ?", (session, seq))
    noted = {"session": session, "steps": new.steps, "policy": new.policy, "code": new.code, "digest": digest(new.data)}
    keyed.put(chain, _KIND, _key(session), 1, **noted)
    over = "ON CONFLICT (session, record) DO UPDATE SET data = excluded.data"
    chain(f"INSERT INTO snapshots VALUES (?, ?, ?) {over}", (session, chain.seq, new.data))


def faults(sql: Sql) -> Iterator[str]:
    """Each row that is not the one on record, or is missing. Writers may go on meanwhile."""
    is_current = f"kind = '{_KIND}' AND {keyed.IS_KEYED} AND {keyed.IS_NEWEST}"
    for session in [json.loads(body)["session"] for (body,) in sql(f"SELECT body FROM journal WHERE {is_current}")]:
        seq, snapshot = _latest(sql, session)
        if seq and snapshot is None:
            problem = f"it is missing, or lacks the digest that record {seq} gives it, so it is ignored"
            yield f"table snapshots, row ({session!r}, {seq}): {problem}"
    rows = f"SELECT session, record, (SELECT body FROM journal WHERE seq = record AND {is_current}) FROM snapshots"
    for session, seq, body in sql(rows):
        if body is None or json.loads(body)["session"] != session:
            yield f"table snapshots, row ({session!r}, {seq!r}): it is not the session's snapshot on record; delete it"
