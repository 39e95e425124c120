"""Answering a held call from outside the process that holds it."""

from collections.abc import Mapping
from typing import Any

from turnkeel.actors.approvals.messages import Decided
from turnkeel.actors.messages import Opened
from turnkeel.runtime.api.calls import edit_of
from turnkeel.runtime.api.guard import check_decision
from turnkeel.runtime.errors import ExpiredRequest, StoreDamaged, StoreError, UnknownRequest
from turnkeel.runtime.journal.codec import plain
from turnkeel.runtime.journal.records import read_row
from turnkeel.runtime.journal.sessions import Lane, SessionKey
from turnkeel.runtime.journal.store import Request, Store


def request_record(request: Request) -> dict[str, Any]:
    """A held call as JSON, the same from the command line and from the proxy."""
    held = plain(request.held)
    return {"id": held.pop("request"), "session": request.session, "user": request.user, **held}


def decide(store: Store, request: str, confirm: bool, changes: Mapping[str, Any] | None, at: float) -> None:
    """Append the decision to the request's session, under the settings that the session last had. Blocks.

    A rejection also takes back an approval that is not yet spent.

    Raises:
        UnknownRequest: or its subclass ``ExpiredRequest``.
    """
    found = store.request(request)
    session = store.session_of(request)
    if session is None or (confirm and found is None):
        raise UnknownRequest(f"no request {request!r} waits for an answer; it may have been answered, or expired")
    if found and found.held.expires <= at:
        raise ExpiredRequest(f"request {request!r} has expired; the agent must make the call again")
    arguments = edit_of(found.held.arguments, changes) if found and changes is not None else None
    openings = [row for row in store.session_rows(session) if row.kind == Opened.__name__]
    if not openings:
        raise StoreDamaged(f"{store.name}: session {session!r} lacks its first record")
    opened = read_row(store.name, openings[-1]).message
    key = SessionKey(session, store.owner(session) or "", opened.inferred)
    for _ in range(20):
        lane = Lane(key, store.plan(opened.policy))
        lane.refresh(store, at)
        step = lane.fold.apply(Decided(at=at, request=request, confirm=confirm, arguments=arguments))
        lane.record(step)
        if not store.append([lane.batch()]):
            check_decision(step)
            return
    raise StoreError(f"{store.name}: other processes kept writing to session {session!r}; try again")
