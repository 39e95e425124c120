"""What sessions share and use up, counted in the store."""

from collections.abc import Sequence

from attrs import evolve

from turnkeel.actors.approvals.messages import Authorized
from turnkeel.actors.messages import Event, Proposed
from turnkeel.actors.settings import Settings
from turnkeel.runtime.journal.sql import Sql, insert

SCHEMA = ("CREATE TABLE IF NOT EXISTS backstops (name TEXT PRIMARY KEY, drawn DOUBLE PRECISION NOT NULL)",)
"""Run when a store is made, and again when one of an earlier format is first written to."""


def _drawn(sql: Sql, backstop: str) -> float:
    return float(sum(row[0] for row in sql("SELECT drawn FROM backstops WHERE name = ?", (backstop,))))


def stamp(sql: Sql, settings: Settings, session: str, user: str, call: Proposed) -> Proposed:
    """``call`` with what has been used up so far."""
    backstop = settings.commit and settings.commit.backstop
    return evolve(call, drawn=_drawn(sql, backstop.name)) if backstop else call


def take(sql: Sql, settings: Settings, session: str, user: str, events: Sequence[tuple[float, Event]]) -> bool:
    """Count a batch's durable ``events``, each with its time. False, with nothing written, if they no longer fit."""
    draw = sum(event.draw for _, event in events if isinstance(event, Authorized))
    backstop = settings.commit and settings.commit.backstop
    if not draw or not backstop:
        return True
    drawn = _drawn(sql, backstop.name)
    if not draw <= backstop.capacity - drawn:
        return False
    update = "ON CONFLICT (name) DO UPDATE SET drawn = excluded.drawn"
    insert(sql, "backstops", [(backstop.name, drawn + draw)], update)
    return True
