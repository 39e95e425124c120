"""Erasing what sessions held, while the chain still verifies.

The table ``sessions`` says which to erase, so ``verify`` a store first.
"""

import json
from collections.abc import Iterable, Iterator
from typing import Any

from turnkeel.actors.digest import digest
from turnkeel.actors.messages import Returned
from turnkeel.runtime.errors import StoreDamaged
from turnkeel.runtime.journal.chain import ChainEnd
from turnkeel.runtime.journal.codec import dumps
from turnkeel.runtime.journal.records import ERASED_OWNER, PRUNED, PRUNED_PREFIX, stored_name
from turnkeel.runtime.journal.shared import beliefs, keyed, requests
from turnkeel.runtime.journal.sql import Sql, storable
from turnkeel.runtime.journal.store import Store
from turnkeel.runtime.journal.verification import checked_sessions

_PER_TRANSACTION = 50


def prune_idle(store: Store, before: float, now: float) -> int:
    """Erase the sessions last active ``before``, unless a person's answer is awaited or unspent. Returns how many."""
    pruned = _prune(store, "active < ?", before, now, erase=False)
    store.scrub(rewrite=True)
    return pruned


def has_idle(store: Store, before: float, now: float) -> bool:
    """Whether ``prune_idle`` would erase anything. This only reads."""
    idle = store.read("SELECT id FROM sessions WHERE active < ?", (before,))
    return not all(_awaits(store.read, session, now) for (session,) in idle)


def ids_holding(store: Store, name: str) -> list[str]:
    """The sessions whose own ids hold ``name``. The chain covers an id, so nothing can erase it."""
    found = store.read("SELECT id FROM sessions WHERE owner = ? ORDER BY id", (ERASED_OWNER,))
    return [id for (id,) in found if name in id]


def erase_user(store: Store, user: str, now: float) -> int:
    """Erase one person's sessions, requests, grants, beliefs, counts and name. Returns how many sessions."""
    user = storable(user)
    pruned = _prune(store, "owner = ?", user, now, erase=True)
    with store.extending() as chain:
        _account_for(chain, list(_empty_under(chain, keyed.owner_key("user", user))), now)
    store.scrub(rewrite=True)
    return pruned


def _awaits(sql: Sql, session: str, now: float) -> bool:
    return any(request.is_open and now < request.expires for request in requests.of_session(sql, session))


def _prune(store: Store, condition: str, value: object, now: float, *, erase: bool) -> int:
    pruned, after = 0, ""
    while True:
        with store.extending() as chain:
            chosen = checked_sessions(chain, f"{condition} AND id > ?", (value, after), _PER_TRANSACTION)
            emptied: list[int] = []
            for session, owner, steps, fault in chosen:
                if fault:
                    raise StoreDamaged(f"{store.name}: {fault}")
                if erase or not _awaits(chain, session, now):
                    emptied += _empty_session(chain, session, owner)
                    chain.add(
                        session, steps, PRUNED, dumps({"at": now} | ({"erased": True} if erase else {"owner": owner}))
                    )
                    update = "UPDATE sessions SET steps = steps + 1, active = NULL, owner = ? WHERE id = ?"
                    chain(update, (ERASED_OWNER if erase else owner, session))
                    pruned += 1
                after = session
            _account_for(chain, emptied, now)
        if not chosen:
            return pruned


def _empty_session(chain: ChainEnd, session: str, owner: str) -> Iterator[int]:
    """Yields the shared records that go with it."""
    believed: list[tuple[str, Any]] = []
    for seq, kind, body in chain("SELECT seq, kind, body FROM journal WHERE session = ?", (session,)):
        if not body.startswith(PRUNED_PREFIX):
            _empty(chain, seq, body)
            events = json.loads(body).get("events", ()) if '"Believed"' in body else ()
            believed += [(kind, event["belief"]) for event in events if event["event"] == "Believed"]
    chain("DELETE FROM snapshots WHERE session = ?", (session,))
    yield from _empty_under(chain, keyed.owner_key("session", session))
    # A tool's arguments are kept as last time's values, and go with their session. What a task learnt stays.
    arguments = {dumps(belief) for kind, belief in believed if kind == stored_name(Returned)}
    for key in sorted({beliefs.key_for(owner, belief["task"]) for _, belief in believed}):
        if value := keyed.latest(chain, key):
            yield from _empty_under(chain, key)
            if kept := [belief for belief in value["beliefs"] if dumps(belief) not in arguments]:
                beliefs.put(chain, key, kept)


def _empty_under(chain: ChainEnd, prefix: str) -> Iterator[int]:
    query = f"SELECT seq, body FROM journal WHERE {keyed.IS_KEYED} AND {keyed.KEY} BETWEEN ? AND ?"
    for seq, body in chain(query, keyed.starting(prefix)):
        _empty(chain, seq, body)
        yield seq


def _empty(chain: ChainEnd, seq: int, body: str) -> None:
    chain("UPDATE journal SET body = ? WHERE seq = ?", (dumps({"pruned": digest(body)}), seq))


def _account_for(chain: ChainEnd, emptied: Iterable[int], now: float) -> None:
    """Shared records have no session whose pruning would account for them, so they are listed."""
    if records := sorted(emptied):
        chain.add("", 1, PRUNED, dumps({"at": now, "records": records}))
