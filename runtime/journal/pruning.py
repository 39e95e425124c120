"""Erasing what sessions held, while the chain still verifies."""

import json

from turnkeel.actors.digest import digest
from turnkeel.actors.messages import Returned
from turnkeel.runtime.journal import budgets
from turnkeel.runtime.journal.codec import dumps
from turnkeel.runtime.journal.records import PRUNED, PRUNED_PREFIX, stored_name
from turnkeel.runtime.journal.sql import Sql, storable
from turnkeel.runtime.journal.store import ERASED_OWNER, ChainEnd, Store

_PER_TRANSACTION = 50
_IDLE = "active < ? AND id NOT IN (SELECT session FROM requests WHERE expires > ?)"


def prune_idle(store: Store, before: float, now: float) -> int:
    """Erase the sessions last active ``before``, unless a person's answer is awaited or unspent. Returns how many."""
    pruned = _prune(store, _IDLE, (before, now), {"at": now})
    store.scrub(rewrite=True)
    return pruned


def has_idle(store: Store, before: float, now: float) -> bool:
    """Whether ``prune_idle`` would erase anything. This only reads."""
    with store.reading() as sql:
        return bool(sql(f"SELECT 1 FROM sessions WHERE {_IDLE} LIMIT 1", (before, now)))


def ids_holding(store: Store, name: str) -> list[str]:
    """The sessions whose own ids hold ``name``. The chain covers an id, so nothing can erase it."""
    with store.reading() as sql:
        found = sql("SELECT id FROM sessions WHERE owner = ? ORDER BY id", (ERASED_OWNER,))
    return [id for (id,) in found if name in id]


def erase_user(store: Store, user: str, now: float) -> int:
    """Erase one person's sessions, requests and beliefs, and their name as an owner. Returns how many sessions."""
    user = storable(user)
    pruned = _prune(store, "owner = ?", (user,), {"at": now, "erased": True})
    with store.extending() as (sql, _):
        sql("DELETE FROM beliefs WHERE owner = ?", (user,))
        budgets.forget(sql, user, ())
    store.scrub(rewrite=True)
    return pruned


def _prune(store: Store, condition: str, parameters: tuple[object, ...], note: dict[str, float]) -> int:
    pruned = 0
    while True:
        with store.extending() as (sql, chain):
            query = f"SELECT id, owner, steps FROM sessions WHERE {condition} ORDER BY id LIMIT {_PER_TRANSACTION}"
            chosen = sql(query, parameters)
            for session, owner, steps in chosen:
                _empty(sql, chain, session, owner, steps, note)
        if not chosen:
            return pruned
        pruned += len(chosen)


def _empty(sql: Sql, chain: ChainEnd, session: str, owner: str, steps: int, note: dict[str, float]) -> None:
    for seq, kind, body in sql("SELECT seq, kind, body FROM journal WHERE session = ?", (session,)):
        if not body.startswith(PRUNED_PREFIX):
            sql("UPDATE journal SET body = ? WHERE seq = ?", (dumps({"pruned": digest(body)}), seq))
            if kind == stored_name(Returned) and '"Believed"' in body:
                _forget_arguments(sql, owner, body)
    chain.add(session, steps, PRUNED, dumps(note))
    owner = ERASED_OWNER if note.get("erased") else owner
    sql("UPDATE sessions SET steps = steps + 1, active = NULL, owner = ? WHERE id = ?", (owner, session))
    budgets.forget(sql, None, [session])
    for table in ("requests", "answers", "snapshots"):
        sql(f"DELETE FROM {table} WHERE session = ?", (session,))


def _forget_arguments(sql: Sql, owner: str, body: str) -> None:
    """A tool's arguments are kept as last time's values, and go with their session. What a task learnt stays."""
    for event in json.loads(body)["events"]:
        if event["event"] == "Believed":
            sql("DELETE FROM beliefs WHERE owner = ? AND body = ?", (owner, dumps(event["belief"])))
