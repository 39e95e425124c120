"""The store's index of requests: those that wait, and what became of the others. The journal has the facts."""

import json
from typing import Any

from attrs import evolve, frozen

from turnkeel.actors.clarify.approvals.messages import Closed, Decided, Held
from turnkeel.actors.messages import Arguments
from turnkeel.runtime.journal.codec import converter, dumps, plain
from turnkeel.runtime.journal.records import Entry
from turnkeel.runtime.journal.sql import Sql, insert, storable

SCHEMA = (
    """CREATE TABLE IF NOT EXISTS requests (id TEXT PRIMARY KEY, session TEXT NOT NULL,
        expires DOUBLE PRECISION NOT NULL, body TEXT NOT NULL)""",
    """CREATE TABLE IF NOT EXISTS answers (id TEXT PRIMARY KEY, session TEXT NOT NULL, at DOUBLE PRECISION NOT NULL,
        body TEXT NOT NULL)""",
    "CREATE INDEX IF NOT EXISTS answers_by_time ON answers (at)",
    "CREATE INDEX IF NOT EXISTS answers_by_session ON answers (session)",
)
APPROVING = ("confirmed", "edited")


@frozen
class StoredRequest:
    session: str
    user: str
    held: Held
    at: float | None = None
    """When it was held, and in which of its session's records. Format 1 kept neither."""
    step: int | None = None
    outcome: str = ""
    """Empty while it waits."""
    by: str = ""
    reason: str = ""
    answered_at: float | None = None
    edit: Arguments | None = None
    spent: bool = False
    """It was approved, and its call has started."""


def _read(session: str, user: str, body: str) -> StoredRequest:
    data = json.loads(body)
    return converter.structure(
        {"session": session, "user": user, **(data if "held" in data else {"held": data})}, StoredRequest
    )


def _body(request: StoredRequest) -> str:
    return dumps({name: value for name, value in plain(request).items() if name not in ("session", "user")})


def _select(sql: Sql, table: str, tail: str, *parameters: Any) -> list[StoredRequest]:
    query = f"SELECT session, owner, body FROM {table} JOIN sessions ON sessions.id = session WHERE body != '' {tail}"
    return [_read(*row) for row in sql(query, parameters)]


def waiting(sql: Sql, now: float, session: str | None) -> list[StoredRequest]:
    """The soonest to expire first."""
    if session is None:
        return _select(sql, "requests", "AND expires > ? ORDER BY expires, requests.id", now)
    return _select(sql, "requests", "AND expires > ? AND session = ? ORDER BY expires, requests.id", now, session)


def past(sql: Sql, now: float, limit: int, *, with_answers: bool) -> list[StoredRequest]:
    """Those that no longer wait, the newest first."""
    found = [
        as_of(each, now)
        for each in _select(sql, "requests", "AND expires <= ? ORDER BY expires DESC LIMIT ?", now, limit)
    ]
    if with_answers:
        found += _select(sql, "answers", "ORDER BY at DESC, answers.id LIMIT ?", limit)
    return sorted(found, key=lambda each: each.answered_at or 0.0, reverse=True)[:limit]


def as_of(request: StoredRequest, now: float) -> StoredRequest:
    """A request expires on record only when its session next hears something."""
    if request.outcome or now < request.held.expires:
        return request
    return evolve(request, outcome="expired", answered_at=request.held.expires)


def starting_with(sql: Sql, table: str, prefix: str, session: str | None) -> list[str]:
    """The first few ids, which are all hex."""
    query = f"SELECT id FROM {table} WHERE id >= ? AND id < ? AND session = COALESCE(?, session) ORDER BY id LIMIT 6"
    return [row[0] for row in sql(query, (storable(prefix), f"{storable(prefix)}g", session))]


def one(sql: Sql, id: str, *, with_answers: bool) -> StoredRequest | None:
    found = _select(sql, "requests", "AND requests.id = ?", storable(id))
    if with_answers and not found:
        found = _select(sql, "answers", "AND answers.id = ?", storable(id))
    return found[0] if found else None


def session_of(sql: Sql, id: str) -> str | None:
    """The session of a request that is unanswered, or approved and not yet spent."""
    return next((row[0] for row in sql("SELECT session FROM requests WHERE id = ?", (storable(id),))), None)


def hold(sql: Sql, session: str, step: int, at: float, held: Held) -> None:
    _put(
        sql,
        "requests",
        "expires",
        (storable(held.request), session, held.expires, _body(StoredRequest("", "", held, at, step))),
    )


def close(sql: Sql, session: str, entry: Entry, closed: Closed, approval_seconds: float) -> None:
    id = storable(closed.request)
    if (request := one(sql, id, with_answers=True)) is not None:
        request = _after(request, entry, closed)
        _put(sql, "answers", "at", (id, session, request.answered_at, _body(request)))
    if closed.outcome in APPROVING:
        # An approval keeps a row with no body, so that it can be taken back and is not pruned.
        _put(sql, "requests", "expires", (id, session, entry.at + approval_seconds, ""))
    else:
        sql("DELETE FROM requests WHERE id = ?", (id,))


def _after(request: StoredRequest, entry: Entry, closed: Closed) -> StoredRequest:
    answer = entry.message
    if isinstance(answer, Decided):
        edit = answer.arguments if closed.outcome == "edited" else None
        return evolve(
            request, outcome=closed.outcome, by=answer.by, reason=answer.reason, answered_at=entry.at, edit=edit
        )
    if request.outcome in APPROVING and closed.outcome in ("spent", *APPROVING):
        return evolve(request, spent=closed.outcome == "spent")
    return evolve(request, outcome=closed.outcome, answered_at=entry.at)


def _put(sql: Sql, table: str, time: str, row: tuple[Any, ...]) -> None:
    insert(sql, table, [row], f"ON CONFLICT (id) DO UPDATE SET {time} = excluded.{time}, body = excluded.body")
