"""What sessions share and use up, counted in the store: the backstop, and each limit.

A limit has one row for each call, which holds the running sums up to that call. What lies within a window is then
the difference between two rows, so a count costs two look-ups in the index however many calls there have been.
"""

import sqlite3
import sys
from collections.abc import Iterable, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

from attrs import evolve

from turnkeel.actors.clarify.approvals.messages import Authorized
from turnkeel.actors.clarify.rules.limits import exactly, overrun
from turnkeel.actors.clarify.rules.messages import Counted, Released
from turnkeel.actors.clarify.rules.settings import Limit, seconds_in
from turnkeel.actors.clarify.tools import limits_for
from turnkeel.actors.digest import digest
from turnkeel.actors.messages import Event, Proposed
from turnkeel.actors.settings import Settings
from turnkeel.runtime.journal.sql import Sql, insert, storable

SCHEMA = (
    "CREATE TABLE IF NOT EXISTS backstops (name TEXT PRIMARY KEY, drawn DOUBLE PRECISION NOT NULL)",
    """CREATE TABLE IF NOT EXISTS tallies (owner TEXT NOT NULL, name TEXT NOT NULL, moment DOUBLE PRECISION NOT NULL,
        place BIGINT NOT NULL, call TEXT NOT NULL, calls BIGINT NOT NULL, total TEXT NOT NULL,
        PRIMARY KEY (owner, name, moment, place))""",
)
"""Run when a store is made, and again when one of an earlier format is first written to."""


class _Row(NamedTuple):
    moment: float
    place: int
    calls: int
    total: Fraction


_BEFORE_ALL = _Row(-sys.float_info.max, 0, 0, Fraction(0))


def _owner(per: str, name: str) -> str:
    """A digest, so that the table names nobody."""
    return digest(per, name)[:32]


class _Tally:
    """One limit's count for one session, one user or all."""

    def __init__(self, sql: Sql, limit: Limit, session: str, user: str) -> None:
        self._sql = sql
        self._limit = limit
        self._session = session
        self._key = _owner(limit.per, {"session": session, "user": user, "all": ""}[limit.per]), storable(limit.name)

    def read(self, now: float) -> tuple[int, float]:
        last, window = self._last(), self._limit.window
        outside = _BEFORE_ALL if window is None else self._last(now - seconds_in(window))
        return last.calls - outside.calls, float(min(last.total - outside.total, Fraction(sys.float_info.max)))

    def add(self, call: str, exposure: float, now: float) -> None:
        last = self._last()
        # The sums run in the order of the moments, so a clock that is behind must not put a call before the last.
        place = (max(now, last.moment), last.place + 1, self._mark(call))
        insert(self._sql, "tallies", [(*self._key, *place, last.calls + 1, str(last.total + exactly(exposure)))])

    def remove(self, call: str, exposure: float, proposed: float) -> None:
        """Take the call out of its own sums and of all later ones, which are few."""
        since = "SELECT moment, place, call, total FROM tallies WHERE owner = ? AND name = ? AND moment >= ?"
        mark, found = self._mark(call), False
        for moment, place, other, total in self._sql(f"{since} ORDER BY moment, place", (*self._key, proposed)):
            if found := found or other == mark:
                self._sql(
                    "UPDATE tallies SET calls = calls - 1, total = ?, call = ?"
                    " WHERE owner = ? AND name = ? AND moment = ? AND place = ?",
                    (
                        str(Fraction(total) - exactly(exposure)),
                        "" if other == mark else other,
                        *self._key,
                        moment,
                        place,
                    ),
                )

    def _mark(self, call: str) -> str:
        return digest(self._session, call)[:16]

    def _last(self, until: float = sys.float_info.max) -> _Row:
        for moment, place, calls, total in self._sql(
            "SELECT moment, place, calls, total FROM tallies WHERE owner = ? AND name = ? AND moment <= ?"
            " ORDER BY moment DESC, place DESC LIMIT 1",
            (*self._key, until),
        ):
            return _Row(moment, place, calls, Fraction(total))
        return _BEFORE_ALL


def _drawn(sql: Sql, backstop: str) -> float:
    return float(sum(row[0] for row in sql("SELECT drawn FROM backstops WHERE name = ?", (backstop,))))


def _set_drawn(sql: Sql, backstop: str, drawn: float) -> None:
    insert(sql, "backstops", [(backstop, drawn)], "ON CONFLICT (name) DO UPDATE SET drawn = excluded.drawn")


def stamp(sql: Sql, settings: Settings, session: str, user: str, call: Proposed) -> Proposed:
    """``call`` with what has been used up so far."""
    backstop = settings.commit and settings.commit.backstop
    tallies = {each.name: _Tally(sql, each, session, user).read(call.at) for each in limits_for(settings, call.tool)}
    return evolve(call, drawn=_drawn(sql, backstop.name) if backstop else 0.0, tallies=tallies)


def take(sql: Sql, settings: Settings, session: str, user: str, events: Sequence[tuple[float, Event]]) -> bool:
    """Count a batch's durable ``events``, each with its time. False, with nothing written, if they no longer fit."""
    counts = [
        (at, event)
        for at, event in events
        if isinstance(event, (Counted, Released)) or (isinstance(event, Authorized) and event.draw)
    ]
    if not counts:
        return True
    sql("SAVEPOINT budgets")
    fits = all(_count(sql, settings, session, user, at, event) for at, event in counts)
    if not fits:
        sql("ROLLBACK TO SAVEPOINT budgets")
    sql("RELEASE SAVEPOINT budgets")
    return fits


def _count(
    sql: Sql, settings: Settings, session: str, user: str, at: float, event: Authorized | Counted | Released
) -> bool:
    if isinstance(event, Authorized):
        return _draw(sql, settings, event.draw)
    if isinstance(event, Released) and event.draw:
        _set_drawn(sql, event.backstop, max(0.0, _drawn(sql, event.backstop) - event.draw))
    for limit in settings.limits:
        if limit.name not in event.limits:
            continue
        tally = _Tally(sql, limit, session, user)
        if isinstance(event, Released):
            tally.remove(event.call, event.exposure, event.proposed)
        elif limit.name in event.within and overrun(limit, tally.read(at), event.exposure):
            return False
        else:
            tally.add(event.call, event.exposure, at)
    return True


def _draw(sql: Sql, settings: Settings, draw: float) -> bool:
    backstop = settings.commit and settings.commit.backstop
    if not backstop:
        return True
    drawn = _drawn(sql, backstop.name)
    _set_drawn(sql, backstop.name, drawn + draw)
    return draw <= backstop.capacity - drawn


def forget(sql: Sql, user: str | None, sessions: Iterable[str]) -> None:
    """Erase the counts of ``sessions``, and of ``user`` if there is one. Those that all share name nobody."""
    for owner in [_owner("session", each) for each in sessions] + ([] if user is None else [_owner("user", user)]):
        sql("DELETE FROM tallies WHERE owner = ?", (owner,))


class Offline:
    """The same counts in memory, from zero, for calls that are judged after the fact."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._connection = sqlite3.connect(":memory:", isolation_level=None, check_same_thread=False)
        for statement in SCHEMA:
            self._sql(statement)

    def __del__(self) -> None:
        self._connection.close()

    def stamp(self, session: str, user: str, call: Proposed) -> Proposed:
        return stamp(self._sql, self._settings, session, user, call)

    def take(self, session: str, user: str, at: float, events: Iterable[Event]) -> None:
        """Count what has happened, whether or not it fits."""
        happened = [evolve(event, within=()) if isinstance(event, Counted) else event for event in events]
        take(self._sql, self._settings, session, user, [(at, event) for event in happened])

    def _sql(self, statement: str, parameters: Sequence[Any] = (), /) -> list[Any]:
        return self._connection.execute(statement, parameters).fetchall()
