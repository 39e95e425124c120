"""The requests for a person's answer: those that wait, and what became of the others.

A ``Request`` record, timed by its expiry, says that one waits, and an ``Answer`` that it no longer does. Neither holds
the call. They point to the session's own record of the hold, so an approver is shown the very call that is bound.
"""

import json
from collections.abc import Sequence
from typing import Any

from attrs import evolve, frozen

from turnkeel.actors.clarify.approvals.messages import Closed, Decided, Held
from turnkeel.actors.messages import Arguments
from turnkeel.runtime.journal.chain import ChainEnd
from turnkeel.runtime.journal.codec import converter, plain
from turnkeel.runtime.journal.records import Entry
from turnkeel.runtime.journal.shared import keyed
from turnkeel.runtime.journal.sql import Sql, select_in, storable

APPROVING = ("confirmed", "edited")
_WAITING, _ANSWERED = "Request", "Answer"
_CURRENT = f"SELECT body FROM journal WHERE {keyed.IS_REQUEST} AND {keyed.IS_NEWEST}"
_CURRENT_BY_KEY = f"""SELECT body FROM journal WHERE {keyed.IS_KEYED} AND {keyed.KEY} BETWEEN ? AND ?
    AND kind || '' IN ('{_WAITING}', '{_ANSWERED}') AND {keyed.IS_NEWEST}"""
"""``kind`` is disguised, so that one session's requests are not looked for among everyone's."""


@frozen
class StoredRequest:
    session: str
    user: str
    held: Held
    at: float
    """When it was held, and in which of its session's records."""
    step: int
    outcome: str = ""
    """Empty while it waits."""
    by: str = ""
    reason: str = ""
    answered_at: float | None = None
    edit: Arguments | None = None
    spent: bool = False
    """It was approved, and its call has started."""


@frozen
class RequestState:
    """What the latest record of a request says. The fields that ``StoredRequest`` also has mean the same."""

    id: str
    session: str
    user: str
    record: int | None
    """The ``seq`` of the hold. None for a call that was declined, of which nobody was asked."""
    expires: float
    """Of the request, and once it is approved, of the approval."""
    outcome: str = ""
    by: str = ""
    reason: str = ""
    answered_at: float | None = None
    edit: Arguments | None = None
    spent: bool = False

    @property
    def is_open(self) -> bool:
        """It is unanswered, or approved and not yet spent."""
        return not self.outcome or (self.outcome in APPROVING and not self.spent)


def _key(session: str, id: str) -> str:
    return keyed.owner_key("session", session) + id


def _put(chain: ChainEnd, state: RequestState) -> None:
    kind, at = (_WAITING, state.expires) if state.answered_at is None else (_ANSWERED, state.answered_at)
    keyed.put(chain, kind, _key(state.session, state.id), keyed.micros(at), **plain(state))


def hold(chain: ChainEnd, session: str, user: str, record: int, held: Held) -> None:
    _put(chain, RequestState(held.request, session, user, record, held.expires))


def close(chain: ChainEnd, session: str, user: str, entry: Entry, closed: Closed, approval_seconds: float) -> None:
    found = _select(chain, _CURRENT_BY_KEY, *keyed.starting(_key(session, closed.request)))
    state = found[0] if found else RequestState(closed.request, session, user, None, entry.at)
    if closed.outcome in APPROVING:
        state = evolve(state, expires=entry.at + approval_seconds)
    _put(chain, _after(state, entry, closed))


def _after(state: RequestState, entry: Entry, closed: Closed) -> RequestState:
    answer = entry.message
    if isinstance(answer, Decided):
        edit = answer.arguments if closed.outcome == "edited" else None
        return evolve(
            state, outcome=closed.outcome, by=answer.by, reason=answer.reason, answered_at=entry.at, edit=edit
        )
    if state.outcome in APPROVING and closed.outcome in ("spent", *APPROVING):
        return evolve(state, spent=closed.outcome == "spent")
    return evolve(state, outcome=closed.outcome, answered_at=entry.at)


def of_session(sql: Sql, session: str) -> list[RequestState]:
    return _select(sql, _CURRENT_BY_KEY, *keyed.starting(keyed.owner_key("session", session)))


def _select(sql: Sql, query: str, *parameters: Any) -> list[RequestState]:
    values = (json.loads(body) for (body,) in sql(query, parameters))
    return [RequestState(**{name: each for name, each in value.items() if name != "key"}) for value in values]


class RequestLog:
    """Reads the states through ``shared``, and the holds through ``journal``."""

    def __init__(self, shared: Sql, journal: Sql) -> None:
        self._shared = shared
        self._journal = journal

    def waiting(self, now: float, session: str | None = None) -> list[StoredRequest]:
        """In one session or in all, the soonest to expire first."""
        unexpired = f"AND step >= ? AND kind || '' = '{_WAITING}'"
        if session is None:
            states = _select(self._shared, f"{_CURRENT} {unexpired}", keyed.micros(now))
        else:
            own = keyed.starting(keyed.owner_key("session", session))
            states = _select(self._shared, f"{_CURRENT_BY_KEY} {unexpired}", *own, keyed.micros(now))
        states.sort(key=lambda each: (each.expires, each.id))
        return [each for each in self.shown(states, now) if not each.outcome]

    def past(self, now: float, limit: int) -> list[StoredRequest]:
        """Those that no longer wait, the newest first."""
        query = f"{_CURRENT} AND (kind = '{_ANSWERED}' OR step <= ?) ORDER BY step DESC, {keyed.TOPIC} LIMIT ?"
        return [
            each for each in self.shown(_select(self._shared, query, keyed.micros(now), limit), now) if each.outcome
        ]

    def starting_with(self, prefix: str, session: str | None = None) -> list[RequestState]:
        """Those whose ids begin so."""
        states = _select(
            self._shared, f"{_CURRENT} AND {keyed.TOPIC} BETWEEN ? AND ?", *keyed.starting(storable(prefix))
        )
        return [each for each in states if each.id.startswith(prefix) and session in (None, each.session)]

    def shown(self, states: Sequence[RequestState], now: float) -> list[StoredRequest]:
        """Each with its call. One that has none, or whose session has been pruned meanwhile, is left out."""
        seqs = [state.record for state in states if state.record is not None]
        holds = {seq: (step, body) for seq, step, body in select_in(self._journal, "seq, step, body", "journal", seqs)}
        found = (_with_call(state, *holds[state.record], now) for state in states if state.record in holds)
        return [request for request in found if request is not None]


def _with_call(state: RequestState, step: int, body: str, now: float) -> StoredRequest | None:
    data = json.loads(body)
    for event in data.get("events", ()):
        if event.pop("event") == "Held" and event["request"] == state.id:
            held = converter.structure(event, Held)
            # A request expires on record only when its session next hears something.
            if not (state.outcome or now < held.expires):
                state = evolve(state, outcome="expired", answered_at=held.expires)
            answer = state.outcome, state.by, state.reason, state.answered_at, state.edit, state.spent
            return StoredRequest(state.session, state.user, held, data["input"]["at"], step, *answer)
    return None
