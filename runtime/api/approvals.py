"""A store's requests and grants as the people who answer them see them, from any process."""

import os
import time
from collections.abc import Callable, Mapping
from typing import Any

from msgspec import structs

from turnkeel.actors.clarify.approvals.lifecycle import BY_A_PERSON
from turnkeel.actors.clarify.approvals.messages import Closed, Decided, Granted, Revoked
from turnkeel.actors.clarify.approvals.requests import late_answer
from turnkeel.actors.messages import Opened, UserSaid
from turnkeel.runtime.api.edits import edit_of
from turnkeel.runtime.api.verdicts import check_decision
from turnkeel.runtime.errors import ExpiredRequest, KeelError, StoreDamaged, StoreError, UnknownRequest
from turnkeel.runtime.journal.codec import plain
from turnkeel.runtime.journal.keys import KEY_BYTES, operator_key
from turnkeel.runtime.journal.records import PRUNED_PREFIX, read_row, since_pruning, stored_name
from turnkeel.runtime.journal.sessions import SNAPSHOT_ON_LEAVING, SessionKey, SessionLog
from turnkeel.runtime.journal.shared import grants
from turnkeel.runtime.journal.shared.grants import StoredGrant
from turnkeel.runtime.journal.shared.requests import RequestState, StoredRequest
from turnkeel.runtime.journal.shared.search import Search
from turnkeel.runtime.journal.store import Store
from turnkeel.runtime.secrets.hiding import Secrets
from turnkeel.runtime.turn.loop import Step

_RACES = 20


def request_record(request: StoredRequest) -> dict[str, Any]:
    """A held call as JSON, the same from the command line, the proxy and the desk."""
    held = plain(request.held)
    return {"id": held.pop("request"), "session": request.session, "user": request.user, **held}


def whole_id(prefix: str, ids: list[str], what: str = "request") -> str:
    """The one of ``ids`` that ``prefix`` is short for, or else ``prefix`` itself.

    Raises:
        UnknownRequest: if it is empty, or short for several.
    """
    if not isinstance(prefix, str) or not prefix.strip():
        holder = "NeedsConfirmation" if what == "request" else what
        raise UnknownRequest(f"{prefix!r} is not a {what}'s id; pass the `id` of the {holder}")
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

    def history(self, limit: int = 100, words: str = "") -> list[StoredRequest]:
        """The requests that no longer wait, the newest first. All of them are searched for ``words``."""
        return self._store.requests.past(self._clock(), limit, Search(words))

    def grants(self, session: str | None = None) -> list[StoredGrant]:
        """Those in force, the oldest first."""
        return grants.in_force(self._store.read_shared, self._clock(), session)

    def grant_of(self, request: StoredRequest) -> StoredGrant | None:
        """The grant that was given with its approval, in force or not."""
        given = grants.of_session(self._store.read_shared, request.session) if request.approved_at is not None else []
        return next((grant for grant in given if request.held.request in grant.requests), None)

    def now(self) -> float:
        return self._clock()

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

    def said_since(self, request: StoredRequest, most: int) -> list[str]:
        """The user's last messages after the hold. One may call the call off, in words that only a person reads."""
        rows = self._store.last_rows(request.session, stored_name(UserSaid), most, after=request.step)
        return [
            read_row(self._store.name, row, events=False).message.text
            for row in rows
            if not row.body.startswith(PRUNED_PREFIX)
        ]

    def answer(
        self, id: str, confirm: bool, changes: Mapping[str, Any] | None = None, *, by: str = "", reason: str = ""
    ) -> Closed:
        """Confirm, edit or reject a request. A rejection by whoever approved it is ``take_back``.

        Raises:
            UnknownRequest: or its subclass ``ExpiredRequest``. It says who answered first, if anyone did.
            NotPermitted: if ``by`` lacks a role that the call needs, or the edit could never run. It stays open.
            KeelError: if the edit cannot be used.
        """
        return self._decide(Decided(at=self._clock(), request=id, confirm=confirm, by=by, reason=reason), changes)

    def take_back(self, id: str, *, by: str = "", reason: str = "") -> Closed:
        """As ``Session.take_back``."""
        return self._decide(Decided(at=self._clock(), request=id, confirm=False, take_back=True, by=by, reason=reason))

    def confirm_and_grant(self, id: str, tool: str, when: str | None, *, by: str = "") -> Closed:
        """Both or neither, so that an approver who loses the race for the request grants nothing."""
        answer = Decided(at=self._clock(), request=id, confirm=True, by=by)
        return self._decide(answer, grant=Granted(at=answer.at, tool=tool, when=when, by=by))

    def end_grant(self, id: str, *, by: str = "", reason: str = "") -> str:
        """Returns its whole id. Raises UnknownRequest if no such grant is in force."""
        sessions = {grant.id: grant.session for grant in self.grants()}
        if (id := whole_id(id, list(sessions), "grant")) not in sessions:
            raise UnknownRequest(f"no grant {id!r} is in force; it may have expired, or been ended")
        self._append(sessions[id], Revoked(at=self._clock(), key=id, by=by, reason=reason))
        return id

    def _decide(
        self, answer: Decided, changes: Mapping[str, Any] | None = None, grant: Granted | None = None
    ) -> Closed:
        id = self.find(answer.request)
        state, found = self._one(id)
        if state is None or (answer.confirm and (found is None or found.outcome)):
            raise _too_late(id, found)
        edit = edit_of(found.held.arguments, changes) if found and changes is not None else None
        given = [structs.replace(grant, request=id)] if grant else []
        try:
            step = self._append(state.session, structs.replace(answer, request=id, arguments=edit), *given)
        except UnknownRequest as error:
            # A session remembers only its latest requests.
            _, found = self._one(id)
            raise _too_late(id, found) if found and found.outcome else error from None
        return next(closed for closed in step.all(Closed) if closed.request == id)

    def _one(self, id: str) -> tuple[RequestState | None, StoredRequest | None]:
        """A call that was declined and then approved has a state, and was never shown."""
        requests = self._store.requests
        states = [state for state in requests.starting_with(id) if state.id == id]
        return next(iter(states), None), next(iter(requests.shown(states, self._clock())), None)

    def _append(self, session: str, message: Decided | Revoked, *more: Granted) -> Step:
        """All or none, under the settings that the session last had. Returns the step of the first."""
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
        for _ in range(_RACES):
            log = SessionLog(SessionKey(session, opened.user, opened.inferred), plan, secrets)
            log.refresh(store)
            log.open(message.at)
            steps = [log.fold.apply(log.hidden(each)) for each in (message, *more)]
            for step in steps:
                check_decision(step)
                log.record(step)
            log.keep(SNAPSHOT_ON_LEAVING)
            if not store.append([log.batch()]):
                return steps[0]
        raise StoreError(f"{store.name}: other processes kept writing to session {session!r}; try again")


def _unknown(id: str) -> UnknownRequest:
    return UnknownRequest(f"no request {id!r} waits for an answer; it may have been answered, or expired")


def _too_late(id: str, request: StoredRequest | None) -> KeelError:
    if request is None:
        return _unknown(id)
    late = late_answer(id, request.outcome, request.by if request.outcome in BY_A_PERSON else "", request.spent)
    return (ExpiredRequest if late.expired else UnknownRequest)(late.detail)
