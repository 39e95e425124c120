"""The sessions' grants, so that they can be listed with no session folded.

A ``Grant`` record is timed by the grant's end: its expiry, or the moment at which it was ended.
"""

import json
from typing import Any

from attrs import evolve, frozen

from turnkeel.actors.clarify.approvals.messages import GrantClosed, GrantOpened
from turnkeel.runtime.journal.chain import ChainEnd
from turnkeel.runtime.journal.codec import converter, plain
from turnkeel.runtime.journal.shared import keyed
from turnkeel.runtime.journal.shared.search import Search
from turnkeel.runtime.journal.sql import Sql

_KIND = "Grant"
_CURRENT = f"SELECT body FROM journal WHERE {keyed.IS_GRANT} AND {keyed.IS_NEWEST} AND step >= ?"
_CURRENT_BY_KEY = f"""SELECT body FROM journal WHERE {keyed.IS_KEYED} AND {keyed.KEY} BETWEEN ? AND ?
    AND kind || '' = '{_KIND}' AND {keyed.IS_NEWEST}"""


@frozen(kw_only=True)
class StoredGrant:
    """Leave for the calls of ``tool`` for which ``when`` holds to run unasked in one session, until it ``expires``."""

    id: str
    session: str
    user: str
    tool: str
    when: str | None
    by: str
    at: float
    expires: float
    requests: tuple[str, ...]
    """The approvals that it was given with. Taking back any of them ends it."""
    ended_at: float | None = None
    ended_by: str = ""
    reason: str = ""

    def is_in_force(self, now: float) -> bool:
        return self.ended_at is None and now < self.expires

    def fits(self, search: Search) -> bool:
        return search.finds(self.id, self.tool, self.when, self.session, self.user, self.by)


def _put(chain: ChainEnd, grant: StoredGrant) -> None:
    end = grant.expires if grant.ended_at is None else grant.ended_at
    keyed.put(chain, _KIND, keyed.owner_key("session", grant.session) + grant.id, keyed.micros(end), **plain(grant))


def give(chain: ChainEnd, session: str, user: str, at: float, opened: GrantOpened) -> None:
    terms = plain(opened) | {"requests": opened.requests}
    _put(chain, StoredGrant(id=terms.pop("grant"), session=session, user=user, at=at, **terms))


def end(chain: ChainEnd, session: str, at: float, closed: GrantClosed) -> None:
    for grant in of_session(chain, session, closed.grant):
        _put(chain, evolve(grant, ended_at=at, ended_by=closed.by, reason=closed.reason))


def of_session(sql: Sql, session: str, id: str = "") -> list[StoredGrant]:
    """In force or not."""
    return _select(sql, _CURRENT_BY_KEY, *keyed.starting(keyed.owner_key("session", session) + id))


def in_force(sql: Sql, now: float, session: str | None = None) -> list[StoredGrant]:
    """In one session or in all, the oldest first."""
    found = _select(sql, _CURRENT, keyed.micros(now)) if session is None else of_session(sql, session)
    return sorted((each for each in found if each.is_in_force(now)), key=lambda each: (each.at, each.id))


def _select(sql: Sql, query: str, *parameters: Any) -> list[StoredGrant]:
    values = (json.loads(body) for (body,) in sql(query, parameters))
    return [converter.structure({name: it[name] for name in it if name != "key"}, StoredGrant) for it in values]
