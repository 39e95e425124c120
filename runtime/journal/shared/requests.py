"""The requests for a person's answer: those that wait, and what became of the others.

A ``Request`` record, timed by its expiry, says that one waits, and an ``Answer`` that it no longer does. Neither holds
the call. They point to the session's own record of the hold, so an approver is shown the very call that is bound.
Each change of a request's state is one more record, which holds the whole state.
"""

import json
from collections.abc import Sequence
from typing import Any

from attrs import evolve, fields, frozen

from turnkeel.actors.clarify.approvals.lifecycle import APPROVING, BY_A_PERSON, Stage
from turnkeel.actors.clarify.approvals.messages import Closed, Decided, Held, Spent
from turnkeel.actors.messages import Arguments
from turnkeel.runtime.journal.chain import ChainEnd
from turnkeel.runtime.journal.codec import converter, plain
from turnkeel.runtime.journal.records import Entry
from turnkeel.runtime.journal.shared import keyed
from turnkeel.runtime.journal.shared.search import Search
from turnkeel.runtime.journal.sql import PAGE, Sql, select_in, storable

_WAITING, _ANSWERED = "Request", "Answer"
_CURRENT = f"SELECT body FROM journal WHERE {keyed.IS_REQUEST} AND {keyed.IS_NEWEST}"
_CURRENT_BY_KEY = f"""SELECT body FROM journal WHERE {keyed.IS_KEYED} AND {keyed.KEY} BETWEEN ? AND ?
    AND kind || '' IN ('{_WAITING}', '{_ANSWERED}') AND {keyed.IS_NEWEST}"""
"""``kind`` is disguised, so that one session's requests are not looked for among everyone's."""


@frozen(kw_only=True)
class Answered:
    """What has become of a request."""

    outcome: str = ""
    """Empty while it waits. Then the latest: "confirmed", "edited", or one of the ends in ``Stage`` but "spent"."""
    by: str = ""
    """Who answered last, or took back. Where an approval has ended by itself, it is still the approver."""
    reason: str = ""
    answered_at: float | None = None
    """When it came to its outcome."""
    edit: Arguments | None = None
    spent: bool = False
    """It was approved, and its call has started."""
    approved_at: float | None = None
    """When it was approved, if it ever was. This and the next two outlast the approval."""
    approved_by: str = ""
    approval_reason: str = ""


ANSWER_FIELDS = tuple(field.name for field in fields(Answered))


@frozen
class StoredRequest(Answered):
    session: str
    user: str
    held: Held
    at: float
    """When it was held, and in which of its session's records."""
    step: int

    @property
    def overtaken(self) -> bool:
        """It was superseded while it waited, because its call ran on other consent or has another's approval.

        Any other that is superseded was an approval which did not let its call through.
        """
        return self.outcome == Stage.SUPERSEDED and self.approved_at is None

    def fits(self, search: Search) -> bool:
        held, answer = self.held, (self.outcome, self.by, self.reason, self.approved_by, self.approval_reason)
        return search.finds(held.request, held.tool, held.arguments, self.edit, self.session, self.user, answer)


@frozen
class RequestState(Answered):
    """What the latest record of a request says."""

    id: str
    session: str
    user: str
    record: int | None
    """The ``seq`` of the hold. None for a call that was declined, of which nobody was asked."""
    expires: float
    """Of the request, and once it is approved, of the approval."""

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
    at = min(entry.at, state.expires) if closed.outcome == Stage.EXPIRED else entry.at
    state = evolve(state, outcome=closed.outcome, answered_at=at)
    if closed.outcome in BY_A_PERSON:
        state = evolve(state, by=closed.by, reason=closed.reason)
    if closed.outcome in APPROVING:
        edit = entry.message.arguments if isinstance(entry.message, Decided) and closed.outcome == "edited" else None
        state = evolve(state, approved_at=at, approved_by=closed.by, approval_reason=closed.reason)
        state = evolve(state, edit=edit, expires=at + approval_seconds)
    _put(chain, state)


def spend(chain: ChainEnd, session: str, spent: Spent) -> None:
    for state in _select(chain, _CURRENT_BY_KEY, *keyed.starting(_key(session, spent.request))):
        _put(chain, evolve(state, spent=not spent.undone))


def of_session(sql: Sql, session: str) -> list[RequestState]:
    return _select(sql, _CURRENT_BY_KEY, *keyed.starting(keyed.owner_key("session", session)))


def run_out(sql: Sql, since: float, now: float, approval_seconds: float) -> list[RequestState]:
    """The requests and unspent approvals whose time has ended since then, though no record says so."""
    query = f"{_CURRENT} AND step BETWEEN ? AND ? AND kind || '' = ?"
    waiting = _select(sql, query, keyed.micros(since), keyed.micros(now), _WAITING)
    given = keyed.micros(since - approval_seconds), keyed.micros(now - approval_seconds)
    return [each for each in waiting + _select(sql, query, *given, _ANSWERED) if each.is_open and each.expires <= now]


def _select(sql: Sql, query: str, *parameters: Any) -> list[RequestState]:
    return [_state(body) for (body,) in sql(query, parameters)]


def _state(body: str) -> RequestState:
    value = json.loads(body)
    del value["key"]
    return RequestState(**value)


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

    def past(self, now: float, limit: int, search: Search) -> list[StoredRequest]:
        """The newest of those that no longer wait and that ``search`` finds, the newest first."""
        query = f"{_CURRENT} AND (kind = '{_ANSWERED}' OR step <= ?) ORDER BY step DESC, {keyed.TOPIC} LIMIT ?"
        bodies = [body for (body,) in self._shared(query, (keyed.micros(now), keyed.EVER if search else limit))]
        found: list[StoredRequest] = []
        while bodies and len(found) < limit:
            page, bodies = [(_state(body), body) for body in bodies[:PAGE]], bodies[PAGE:]
            holds = self._holds([state for state, _ in page])
            for state, body in page:
                step, hold = holds.get(state.record, (0, "{}"))
                # No record need say that it has expired.
                request = _with_call(state, step, hold, now) if search.may_find(f"{body}{hold}expired") else None
                found += [request] if request and request.outcome and request.fits(search) else []
        return sorted(found[:limit], key=lambda each: -(each.answered_at or 0))

    def starting_with(self, prefix: str, session: str | None = None) -> list[RequestState]:
        """Those whose ids begin so."""
        states = _select(
            self._shared, f"{_CURRENT} AND {keyed.TOPIC} BETWEEN ? AND ?", *keyed.starting(storable(prefix))
        )
        return [each for each in states if each.id.startswith(prefix) and session in (None, each.session)]

    def shown(self, states: Sequence[RequestState], now: float) -> list[StoredRequest]:
        """Each with its call. One that has none, or whose session has been pruned meanwhile, is left out."""
        holds = self._holds(states)
        found = (_with_call(state, *holds[state.record], now) for state in states if state.record in holds)
        return [request for request in found if request is not None]

    def _holds(self, states: Sequence[RequestState]) -> dict[int | None, tuple[int, str]]:
        seqs = [state.record for state in states if state.record is not None]
        return {seq: (step, body) for seq, step, body in select_in(self._journal, "seq, step, body", "journal", seqs)}


def _with_call(state: RequestState, step: int, body: str, now: float) -> StoredRequest | None:
    data = json.loads(body)
    for event in data.get("events", ()):
        if event.pop("event") == "Held" and event["request"] == state.id:
            # A request or an approval expires on record only when its session next hears something.
            if state.is_open and not now < state.expires:
                state = evolve(state, outcome=Stage.EXPIRED.value, answered_at=state.expires)
            held, answer = converter.structure(event, Held), {name: getattr(state, name) for name in ANSWER_FIELDS}
            return StoredRequest(state.session, state.user, held, data["input"]["at"], step, **answer)
    return None
