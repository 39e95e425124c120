"""A store's requests as the people who answer them see them, from any process."""

import os
import time
from collections.abc import Callable, Mapping
from typing import Any

from turnkeel.actors.clarify.approvals.messages import Decided, Granted
from turnkeel.actors.messages import Opened
from turnkeel.runtime.api.edits import edit_of
from turnkeel.runtime.api.verdicts import check_decision
from turnkeel.runtime.errors import ExpiredRequest, KeelError, StoreDamaged, StoreError, UnknownRequest
from turnkeel.runtime.journal.codec import plain
from turnkeel.runtime.journal.keys import KEY_BYTES, operator_key
from turnkeel.runtime.journal.records import PRUNED_PREFIX, read_row, since_pruning, stored_name
from turnkeel.runtime.journal.sessions import SNAPSHOT_ON_LEAVING, SessionKey, SessionLog
from turnkeel.runtime.journal.shared.requests import APPROVING, RequestState, StoredRequest
from turnkeel.runtime.journal.store import Store
from turnkeel.runtime.secrets.hiding import Secrets
from turnkeel.runtime.turn.loop import Step

_RACES = 20


def request_record(request: StoredRequest) -> dict[str, Any]:
    """A held call as JSON, the same from the command line, the proxy and the desk."""
    held = plain(request.held)
    return {"id": held.pop("request"), "session": request.session, "user": request.user, **held}


def whole_id(prefix: str, ids: list[str]) -> str:
    """The one of ``ids`` that ``prefix`` is short for, or else ``prefix`` itself.

    Raises:
        UnknownRequest: if it is empty, or short for several.
    """
    if not isinstance(prefix, str) or not prefix.strip():
        raise UnknownRequest(f"{prefix!r} is not a request's id; pass the `id` of the NeedsConfirmation")
    fitting = [id for id in ids if id.startswith(prefix.strip().lower())]
    if len(fitting) > 1:
        raise UnknownRequest(f"{prefix!r} begins several ids ({', '.join(fitting[:5])}); give more of it")
    return fitting[0] if fitting else prefix


class Approvals:
    """Every method blocks, and may be called from any thread. An id may be shortened while it is unambiguous."""

    def __init__(self, store: Store, clock: Callable[[], float] = time.time) -> None:
        self._store = store
        self._clock = clock

    def waiting(self, session: str | None = None) -> list[StoredRequest]:
        """The soonest to expire first."""
        return self._store.requests.waiting(self._clock(), session)

    def history(self, limit: int = 100) -> list[StoredRequest]:
        """The requests that no longer wait, the newest first."""
        return self._store.requests.past(self._clock(), limit)

    def find(self, id: str, session: str | None = None) -> str:
        """The whole id, in one session or in all. One that can still be answered comes before one in the history."""
        prefix = id.strip().lower() if isinstance(id, str) else ""
        states = self._store.requests.starting_with(prefix, session) if prefix else []
        return whole_id(id, sorted(state.id for state in [each for each in states if each.is_open] or states))

    def one(self, id: str) -> StoredRequest:
        """A request that waits, has expired or was answered. Raises UnknownRequest if there is none."""
        if (request := self._one(self.find(id))[1]) is None:
            raise _unknown(id)
        return request

    def turns(self, id: str, limit: int = 40, *, events: bool = True) -> list[Step]:
        """The last records of the request's session, up to and including the hold."""
        request, store = self.one(id), self._store
        end = request.step + 1
        rows = since_pruning(store.session_rows(request.session, max(0, end - limit), end))
        return [read_row(store.name, row, events=events) for row in rows if not row.body.startswith(PRUNED_PREFIX)]

    def answer(
        self, id: str, confirm: bool, changes: Mapping[str, Any] | None = None, *, by: str = "", reason: str = ""
    ) -> str:
        """Confirm, edit or reject a request, and return its whole id. A rejection takes back an unspent approval.

        Raises:
            UnknownRequest: or its subclass ``ExpiredRequest``. It says who answered first, if anyone did.
            NotPermitted: if ``by`` lacks a role that the request asks for. It stays open.
            KeelError: if the edit cannot be used.
        """
        id, at = self.find(id), self._clock()
        state, found = self._one(id)
        outcome = found.outcome if found else "confirmed"
        if state is None or not state.is_open or (outcome and (confirm or outcome not in APPROVING)):
            raise _too_late(id, found)
        edited = edit_of(found.held.arguments, changes) if found and changes is not None else None
        try:
            self._append(
                state.session, Decided(at=at, request=id, confirm=confirm, arguments=edited, by=by, reason=reason)
            )
        except UnknownRequest as error:
            _, found = self._one(id)
            raise _too_late(id, found) if found and found.outcome else error from None
        return id

    def grant(self, session: str, tool: str, when: str | None = None, *, by: str = "") -> None:
        """As ``Session.grant``. Raises KeelError, or its subclass ``NotPermitted``, if it is refused."""
        self._append(session, Granted(at=self._clock(), tool=tool, when=when, by=by))

    def _one(self, id: str) -> tuple[RequestState | None, StoredRequest | None]:
        """A call that was declined and then approved has a state, and was never shown."""
        requests = self._store.requests
        states = [state for state in requests.starting_with(id) if state.id == id]
        return next(iter(states), None), next(iter(requests.shown(states, self._clock())), None)

    def _append(self, session: str, message: Decided | Granted) -> None:
        """Under the settings that the session last had."""
        store = self._store
        row = store.last_row(session, stored_name(Opened))
        if row is None:
            raise StoreDamaged(f"{store.name}: session {session!r} lacks its first record")
        opened = read_row(store.name, row).message
        plan = store.plan(opened.policy)
        journal = plan.settings.journal
        # An edit is bound to its secrets' digests. Without the operator's key, any other answer can still be given.
        is_edit = isinstance(message, Decided) and message.arguments is not None
        lacks_key = journal.key_env is not None and not (is_edit or os.environ.get(journal.key_env))
        secrets = Secrets(os.urandom(KEY_BYTES) if lacks_key else operator_key(journal) or store.key(), journal.redact)
        log = SessionLog(SessionKey(session, opened.user, opened.inferred), plan, secrets)
        for _ in range(_RACES):
            log.refresh(store)
            log.open(message.at)
            step = log.fold.apply(log.hidden(message))
            check_decision(step)
            log.record(step)
            log.keep(SNAPSHOT_ON_LEAVING)
            if not store.append([log.batch()]):
                return
            log.withdraw()
        raise StoreError(f"{store.name}: other processes kept writing to session {session!r}; try again")


def _unknown(id: str) -> UnknownRequest:
    return UnknownRequest(f"no request {id!r} waits for an answer; it may have been answered, or expired")


def _too_late(id: str, request: StoredRequest | None) -> KeelError:
    if request is None:
        return _unknown(id)
    if request.outcome == "expired":
        return ExpiredRequest(f"request {id!r} has expired; the agent must make the call again")
    who = f" by {request.by}" if request.by else ""
    return UnknownRequest(f"no request {id!r} waits for an answer: it was already {request.outcome}{who}")
