"""What the world outside is told of: holds, their ends, denials, and a backstop that runs low.

An ``Event`` record is appended in the transaction that stores its cause, so there is never one without the other. Its
key follows from what happened, so it is recorded once however many processes notice it. Later records under the same
key say that a process is ``Sending`` it, and until when the others must leave it alone, or that it was ``Sent``.
"""

import json
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any, NamedTuple, TypeAlias

from turnkeel.actors.clarify.approvals.messages import Closed, Decided, Held
from turnkeel.actors.clarify.rules.messages import BackstopLow
from turnkeel.actors.messages import Proposed, Ruling, Settled
from turnkeel.runtime.journal.chain import ChainEnd
from turnkeel.runtime.journal.codec import plain
from turnkeel.runtime.journal.records import Entry
from turnkeel.runtime.journal.shared import keyed
from turnkeel.runtime.journal.shared.requests import RequestState
from turnkeel.runtime.journal.sql import PAGE, Sql
from turnkeel.runtime.turn.plan import Plan

Notice: TypeAlias = dict[str, Any]
"""An event as JSON: its ``id``, ``sequence``, ``type``, ``timestamp`` and ``data``."""

REQUESTED, ANSWERED, EXPIRED = "approval.requested", "approval.answered", "approval.expired"
DENIED, BACKSTOP_LOW = "call.denied", "backstop.low"

_LAST_SECOND = 253402214400
_FIRST_WEBHOOK = keyed.key_of("all", "", "webhook")
_UNSENT = f"""NOT EXISTS (SELECT 1 FROM journal AS later WHERE {keyed.IS_KEYED}
    AND {keyed.KEY} = substr(journal.body, 9, 64) AND kind || '' = 'Sent')"""


class _Event(NamedTuple):
    name: tuple[str, ...]
    """Tells it from the session's other events of its type."""
    type: str
    data: dict[str, Any]


def announce(chain: ChainEnd, session: str, step: int, entry: Entry, plan: Plan) -> None:
    """Add the events of one of a session's records. A transcript has no clock, and nobody waits for news of it."""
    for event in _events_in(entry, str(step), plan) if entry.at else ():
        _put(chain, session, entry.at, event)


def _events_in(entry: Entry, step: str, plan: Plan) -> Iterator[_Event]:
    message = entry.message
    for event in entry.indexed:
        if isinstance(event, Held):
            data = {name: value for name, value in plain(event).items() if name not in ("request", "exchange")}
            yield _Event((event.request,), REQUESTED, {"id": event.request, **data})
        elif isinstance(event, Closed) and event.outcome in ("expired", "lapsed"):
            yield _expiry(event.request)
        elif isinstance(event, Closed):
            data = {"id": event.request, "outcome": event.outcome, "by": event.by, "reason": event.reason}
            edit = {"edit": message.arguments} if isinstance(message, Decided) and event.outcome == "edited" else {}
            yield _Event((event.request, event.outcome), ANSWERED, data | edit)
        elif isinstance(event, BackstopLow):
            yield _Event((step,), BACKSTOP_LOW, plain(event))
        elif isinstance(event, Settled) and isinstance(message, Proposed):
            against = [each for each in entry.indexed if isinstance(each, Ruling) and each.actor in plan.enforcing]
            data = {
                "tool": message.tool,
                "arguments": message.arguments,
                "detail": "; ".join(dict.fromkeys(ruling.why for ruling in against)) or "a check failed",
                "reasons": [str(reason) for ruling in against for reason in ruling.reasons] or ["fault"],
                "rules": [rule for ruling in against for rule in ruling.rules],
            }
            yield _Event((step,), DENIED, data)


def _expiry(request: str) -> _Event:
    return _Event((request,), EXPIRED, {"id": request})


def _key(session: str, event: _Event) -> str:
    return keyed.owner_key("session", session) + keyed.topic_key(session, event.type, *event.name)


def _put(chain: ChainEnd, session: str, at: float, event: _Event) -> None:
    if keyed.latest(chain, key := _key(session, event)) is None:
        keyed.put(chain, "Event", key, keyed.micros(at), type=event.type, data={"session": session, **event.data})


def is_expiry_announced(sql: Sql, request: RequestState) -> bool:
    return keyed.latest(sql, _key(request.session, _expiry(request.id))) is not None


def announce_expiry(chain: ChainEnd, request: RequestState) -> None:
    """A session records an expiry only when it next hears something, which may be never."""
    _put(chain, request.session, request.expires, _expiry(request.id))


def read(sql: Sql, after: int, most: int = PAGE) -> list[Notice]:
    """The events that follow the one whose ``sequence`` is ``after``, in order."""
    query = f"SELECT seq, step, body FROM journal WHERE {keyed.IS_EVENT} AND seq > ? ORDER BY seq LIMIT {most}"
    return [_notice(*row) for row in sql(query, (after,))]


def _notice(seq: int, step: int, body: str) -> Notice:
    value, at = json.loads(body), datetime.fromtimestamp(min(max(step / 1e6, 0), _LAST_SECOND), UTC)
    id = f"msg_{value['key'][32:]}"
    return {"id": id, "sequence": seq, "type": value["type"], "timestamp": at.isoformat(), "data": value["data"]}


def unsent(sql: Sql, after: int, since: float) -> tuple[list[int], int]:
    """The events after ``after`` that are no older than ``since`` and still to be sent, and the last that there is."""
    [(last,)] = sql(f"SELECT COALESCE(MAX(seq), 0) FROM journal WHERE {keyed.IS_EVENT}")
    if last <= after:
        return [], after
    query = f"SELECT seq FROM journal WHERE {keyed.IS_EVENT} AND seq > ? AND seq <= ? AND step >= ? AND {_UNSENT}"
    return sorted(seq for (seq,) in sql(query, (after, last, keyed.micros(since)))), last


def first_delivery(sql: Sql) -> float | None:
    """From when on events are posted, if any process has had a webhook."""
    return (keyed.latest(sql, _FIRST_WEBHOOK) or {}).get("since")


def begin_delivery(chain: ChainEnd, since: float) -> None:
    if first_delivery(chain) is None:
        keyed.put(chain, "Webhook", _FIRST_WEBHOOK, 0, since=since)


class Parcel(NamedTuple):
    """An event on its way."""

    notice: Notice
    key: str
    step: int
    busy_until: float
    """Until when a process has it, by the real clock."""


def parcel(sql: Sql, seq: int) -> Parcel | None:
    """None if it was sent, or erased with its session."""
    query = f"SELECT seq, step, body FROM journal WHERE seq = ? AND {keyed.IS_EVENT} AND {_UNSENT}"
    for _, step, body in sql(query, (seq,)):
        key = json.loads(body)["key"]
        return Parcel(_notice(seq, step, body), key, step, (keyed.latest(sql, key) or {}).get("until", 0.0))
    return None


def mark_sending(chain: ChainEnd, taken: Parcel, until: float) -> None:
    keyed.put(chain, "Sending", taken.key, taken.step, until=until)


def mark_sent(chain: ChainEnd, taken: Parcel) -> None:
    keyed.put(chain, "Sent", taken.key, taken.step)
