"""What an approver may read and do. ``approvals`` holds the documented routes, and ``desk`` those of the page."""

import glob
import time
from collections.abc import Callable

from turnkeel.actors.clarify.rules.expressions import fault_in
from turnkeel.actors.settings import Settings
from turnkeel.bridges.review.desk import likeness
from turnkeel.bridges.review.desk.approvers import Approver
from turnkeel.bridges.review.desk.exchange import DeskError, DeskRequest, DeskResponse, json_reply
from turnkeel.bridges.review.desk.facts import RECORDS_READ, answer_of, facts_of, row_of, story_of
from turnkeel.runtime.api.approvals import Approvals, request_record
from turnkeel.runtime.errors import ExpiredRequest, KeelError, NotPermitted, StoreError, UnknownRequest
from turnkeel.runtime.journal.shared.requests import StoredRequest

LONGEST_REASON = 2_000
_MOST_HISTORY = 10_000
_STATUSES = {ExpiredRequest: 410, UnknownRequest: 404, NotPermitted: 403, StoreError: 503, KeelError: 400}


class Routes:
    """Every reply blocks on the store."""

    def __init__(self, settings: Settings, approvals: Callable[[], Approvals] | None) -> None:
        self._settings = settings
        self._open = approvals

    def reply(self, exchange: DeskRequest, approver: Approver, parts: list[str]) -> DeskResponse:
        """Raises: Refusal."""
        try:
            return self._route(exchange, approver, parts)
        except KeelError as error:
            status = next(status for kind, status in _STATUSES.items() if isinstance(error, kind))
            raise DeskError(status, str(error)) from None

    def _route(self, exchange: DeskRequest, approver: Approver, parts: list[str]) -> DeskResponse:
        match parts:
            case ["approvals"]:
                exchange.expect("GET")
                return json_reply({"data": list(map(request_record, self._waiting(exchange)))})
            case ["approvals", id, "confirm" | "reject" | "grant" as action]:
                exchange.expect("POST")
                answer = {"confirm": self._confirm, "reject": self._reject, "grant": self._grant}[action]
                request = self._answerable(id, approver)
                return json_reply({"id": request.held.request, "outcome": answer(exchange, request, approver.name)})
            case ["desk", "approver"]:
                exchange.expect("GET")
                return json_reply({"name": approver.name, "roles": approver.roles, "now": time.time()})
            case ["desk", "requests"]:
                exchange.expect("GET")
                return exchange.unless_known({"data": list(map(row_of, self._waiting(exchange)))})
            case ["desk", "requests", id]:
                exchange.expect("GET")
                return json_reply(self._card(id, approver))
            case ["desk", "requests", id, "answer"]:
                exchange.expect("GET")
                return json_reply({"answer": answer_of(self._approvals.one(id))})
            case ["desk", "history"]:
                exchange.expect("GET")
                return exchange.unless_known({"data": list(map(row_of, self._history(exchange)))})
        raise DeskError(404, "the routes are approvals, and approvals/ID/confirm, /reject and /grant")

    @property
    def _approvals(self) -> Approvals:
        if self._open is None:
            raise DeskError(404, "no request waits for an answer: turnkeel is off")
        return self._open()

    def _waiting(self, exchange: DeskRequest) -> list[StoredRequest]:
        """The proxy knows a session as the client's name for it, an "@" and a digest of the client's key."""
        names = exchange.query.get("session")
        found = self._approvals.waiting() if self._open else []
        return [each for each in found if names is None or {each.session, each.session.rpartition("@")[0]} & {*names}]

    def _history(self, exchange: DeskRequest) -> list[StoredRequest]:
        limit = exchange.query.get("limit", ["100"])[-1]
        if not limit.isdecimal() or len(limit) > len(str(_MOST_HISTORY)):
            raise DeskError(400, f"limit is a number, and at most {_MOST_HISTORY} are sent")
        return self._approvals.history(min(int(limit), _MOST_HISTORY)) if self._open else []

    def _card(self, id: str, approver: Approver) -> object:
        request = self._approvals.one(id)
        held, facts = request.held, facts_of(request)
        for argument in facts["arguments"]:
            argument["like"] = likeness.suggested(self._settings, held, argument["name"])
        return facts | {
            "missing_roles": approver.lacks(held.roles),
            "grantable": likeness.is_grantable(held),
            "entries": story_of(self._approvals.turns(held.request, RECORDS_READ)),
        }

    def _answerable(self, id: str, approver: Approver) -> StoredRequest:
        request = self._approvals.one(id)
        if missing := approver.lacks(request.held.roles):
            who = approver.name or "the proxy's own token"
            raise DeskError(403, f"this request needs the role {' and '.join(missing)}, which {who} lacks")
        return request

    def _confirm(self, exchange: DeskRequest, request: StoredRequest, by: str) -> str:
        given = exchange.fields('{"arguments": {"amount": 10}}', arguments=dict, reason=str)
        changes = given.get("arguments")
        self._approvals.answer(request.held.request, True, changes, by=by, reason=_checked(given.get("reason", "")))
        return "edited" if changes else "confirmed"

    def _reject(self, exchange: DeskRequest, request: StoredRequest, by: str) -> str:
        given = exchange.fields('{"reason": "wrong account"}; to edit the call, confirm it', reason=str)
        self._approvals.answer(request.held.request, False, by=by, reason=_checked(given.get("reason", "")))
        return "rejected"

    def _grant(self, exchange: DeskRequest, request: StoredRequest, by: str) -> str:
        """The confirmation goes first, so that an approver who loses the race for it grants nothing."""
        held, like = request.held, exchange.fields('{"like": {"amount": "at_most"}}', like=dict).get("like", {})
        if not likeness.is_grantable(held):
            raise DeskError(400, "the like of this call would be held all the same, so confirm it alone")
        when = likeness.condition(held.arguments, like)
        if when is not None and (fault := fault_in(when)):
            raise DeskError(
                400, f"these values cannot be kept the same ({fault}); allow any, or confirm the call alone"
            )
        self._approvals.answer(held.request, True, by=by)
        self._approvals.grant(request.session, glob.escape(held.tool), when, by=by)
        return "confirmed"


def _checked(reason: str) -> str:
    if len(reason) > LONGEST_REASON:
        raise DeskError(400, f"a reason has at most {LONGEST_REASON} characters")
    return reason.strip()
