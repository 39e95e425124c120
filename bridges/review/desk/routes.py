"""What an approver may read and do. ``approvals`` holds the documented routes, and ``desk`` those of the page."""

import glob
import hashlib
import json
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import trio
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from turnkeel.actors.clarify.approvals.messages import Closed
from turnkeel.actors.clarify.approvals.requests import is_user
from turnkeel.actors.clarify.rules.expressions import fault_in
from turnkeel.actors.settings import Settings
from turnkeel.bridges.review.desk import grants
from turnkeel.bridges.review.desk.facts import (
    RECORDS_READ,
    answer_of,
    entries_before,
    facts_of,
    grant_record,
    row_of,
    said_since,
)
from turnkeel.bridges.serving import PREFIX
from turnkeel.runtime.api.approvals import Approvals, request_record
from turnkeel.runtime.errors import BarredEdit
from turnkeel.runtime.journal.shared.grants import StoredGrant
from turnkeel.runtime.journal.shared.requests import StoredRequest
from turnkeel.runtime.journal.shared.search import Search
from turnkeel.runtime.turn.conversation import read_call

LONGEST_REASON = 2_000
_MOST_HISTORY = 10_000
_THREADS = 8


class Json(JSONResponse):
    """In ASCII, since a call's arguments may hold a lone surrogate, which UTF-8 cannot."""

    def render(self, content: Any) -> bytes:
        return json.dumps(content).encode()


class Routes:
    """The endpoints. Each finds the ``approver`` and the whole ``body`` in its request's state."""

    def __init__(self, settings: Settings, approvals: Callable[[], Approvals] | None) -> None:
        self._settings = settings
        self._open = approvals
        self._threads = trio.CapacityLimiter(_THREADS)

    def table(self) -> list[Route]:
        endpoints: dict[str, Callable[[Request], Response]] = {
            "GET approvals": self._list,
            "POST approvals/{id}/confirm": self._confirm,
            "POST approvals/{id}/reject": self._reject,
            "POST approvals/{id}/grant": self._grant,
            "POST approvals/{id}/take-back": self._take_back,
            "GET approvals/grants": self._list_grants,
            "POST approvals/grants/{id}/end": self._end_grant,
            "GET desk/approver": self._approver,
            "GET desk/requests": self._queue,
            "GET desk/requests/{id}": self._card,
            "GET desk/requests/{id}/answer": self._answer,
            "GET desk/history": self._history,
            "GET desk/grants": self._grant_rows,
        }
        return [
            Route(f"/{PREFIX}/{path}", partial(self._in_thread, endpoint), methods=[method])
            for line, endpoint in endpoints.items()
            for method, path in [line.split()]
        ]

    async def _in_thread(self, endpoint: Callable[[Request], Response], request: Request) -> Response:
        """Each blocks on the store. Starlette's own threads are trio's default ones, which the proxy needs."""
        return await trio.to_thread.run_sync(endpoint, request, limiter=self._threads)

    @property
    def _approvals(self) -> Approvals:
        if self._open is None:
            raise HTTPException(404, "no request waits for an answer: turnkeel is off")
        return self._open()

    def _waiting(self, request: Request) -> list[StoredRequest]:
        return [each for each in (self._approvals.waiting() if self._open else []) if _is_asked(request, each.session)]

    def _grants(self, request: Request) -> list[StoredGrant]:
        return [each for each in (self._approvals.grants() if self._open else []) if _is_asked(request, each.session)]

    def _list(self, request: Request) -> Response:
        return Json({"data": list(map(request_record, self._waiting(request)))})

    def _list_grants(self, request: Request) -> Response:
        return Json({"data": list(map(grant_record, self._grants(request)))})

    def _approver(self, request: Request) -> Response:
        return Json({"name": request.state.approver.name, "roles": request.state.approver.roles, "now": time.time()})

    def _queue(self, request: Request) -> Response:
        """All that wait, so that the page can tell one that is filtered out from one that is answered."""
        search = Search(request.query_params.get("q", ""))
        rows = [{"id": each.held.request, "found": each.fits(search)} for each in self._waiting(request)]
        return _rows_unless_known(request, rows)

    def _grant_rows(self, request: Request) -> Response:
        search = Search(request.query_params.get("q", ""))
        rows = [grant_record(each) | {"found": each.fits(search)} for each in self._grants(request)]
        return _rows_unless_known(request, rows)

    def _history(self, request: Request) -> Response:
        limit = request.query_params.get("limit") or "100"
        if not limit.isdecimal() or len(limit) > len(str(_MOST_HISTORY)):
            raise HTTPException(400, f"limit is a number, and at most {_MOST_HISTORY} are sent")
        words = request.query_params.get("q", "")
        found = self._approvals.history(min(int(limit), _MOST_HISTORY), words) if self._open else []
        return _rows_unless_known(request, list(map(row_of, found)))

    def _answer(self, request: Request) -> Response:
        return Json(self._standing(self._approvals.one(request.path_params["id"])))

    def _standing(self, stored: StoredRequest) -> dict[str, Any]:
        """The part of a card that changes."""
        answer = answer_of(stored)
        if answer and (grant := self._approvals.grant_of(stored)):
            in_force = grant.is_in_force(self._approvals.now())
            until = grant.expires if grant.ended_at is None else grant.ended_at
            answer["grant"] = {"in_force": in_force, "until": until, "ended_by": grant.ended_by}
            answer["revocable"] |= in_force
        return {"id": stored.held.request, "answer": answer, "since": said_since(self._approvals, stored)}

    def _card(self, request: Request) -> Response:
        stored, approver = self._approvals.one(request.path_params["id"]), request.state.approver
        held, facts = stored.held, facts_of(stored)
        for argument in facts["arguments"]:
            argument["like"] = grants.suggested(self._settings, held, argument["name"])
        more = {
            "missing_roles": approver.lacks(held.roles),
            "own": is_user(approver.name, stored.user),
            "grantable": grants.is_grantable(held),
            "entries": entries_before(self._approvals.turns(held.request, RECORDS_READ)),
        }
        return Json(facts | more | self._standing(stored))

    def _answerable(self, request: Request) -> tuple[StoredRequest, str]:
        """The request that the path names, and the name of the approver, who has the roles that it asks for.

        Its own user needs none to say no. If they say yes, the gate refuses it.
        """
        stored, approver = self._approvals.one(request.path_params["id"]), request.state.approver
        if (missing := approver.lacks(stored.held.roles)) and not is_user(approver.name, stored.user):
            who = approver.name or "the proxy's own token"
            raise HTTPException(403, f"this request needs the role {' and '.join(missing)}, which {who} lacks")
        return stored, approver.name

    def _confirm(self, request: Request) -> Response:
        stored, by = self._answerable(request)
        given = _fields(request, '{"arguments": {"amount": 10}}', arguments=dict, reason=str)
        changes, reason = given.get("arguments"), _reason(given)
        try:
            return _outcome(self._approvals.answer(stored.held.request, True, changes, by=by, reason=reason))
        except BarredEdit as error:
            raise HTTPException(400, str(error)) from None

    def _reject(self, request: Request) -> Response:
        stored, by = self._answerable(request)
        given = _fields(request, '{"reason": "wrong account"}; to edit the call, confirm it', reason=str)
        return _outcome(self._approvals.answer(stored.held.request, False, by=by, reason=_reason(given)))

    def _take_back(self, request: Request) -> Response:
        stored, by = self._answerable(request)
        reason = _reason(_fields(request, '{"reason": "wrong account"}', reason=str))
        return _outcome(self._approvals.take_back(stored.held.request, by=by, reason=reason))

    def _end_grant(self, request: Request) -> Response:
        reason = _reason(_fields(request, '{"reason": "too broad"}', reason=str))
        id = self._approvals.end_grant(request.path_params["id"], by=request.state.approver.name, reason=reason)
        return Json({"id": id, "outcome": "ended"})

    def _grant(self, request: Request) -> Response:
        stored, by = self._answerable(request)
        held, like = stored.held, _fields(request, '{"like": {"amount": "at_most"}}', like=dict).get("like", {})
        if not grants.is_grantable(held):
            raise HTTPException(400, "similar calls would still be held, so confirm this one alone")
        when = grants.condition(held.arguments, like)
        if when is not None and (fault := fault_in(when)):
            problem = f"these values cannot be kept the same ({fault}); allow any, or confirm the call alone"
            raise HTTPException(400, problem)
        return _outcome(self._approvals.confirm_and_grant(held.request, glob.escape(held.tool), when, by=by))


def _is_asked(request: Request, session: str) -> bool:
    """The proxy knows a session as the client's name for it, an "@" and a digest of the client's key."""
    names = set(filter(None, request.query_params.getlist("session")))
    return not names or not names.isdisjoint({session, session.rpartition("@")[0]})


def _outcome(closed: Closed) -> Response:
    return Json({"id": closed.request, "outcome": closed.outcome})


def _fields(request: Request, example: str, **types: type) -> dict[str, Any]:
    """The body: empty, or one JSON object with no keys but those of ``types``."""
    try:
        read = read_call("", "", request.state.body.decode("utf-8-sig").strip() or "{}")
    except UnicodeDecodeError:
        raise HTTPException(400, "the body cannot be read: it is not UTF-8") from None
    if read.malformed or not all(isinstance(value, types.get(key, ())) for key, value in read.arguments.items()):
        raise HTTPException(400, f"send no body, or one JSON object as in {example}")
    return read.arguments


def _reason(fields: dict[str, Any]) -> str:
    reason: str = fields.get("reason", "")
    if len(reason) > LONGEST_REASON:
        raise HTTPException(400, f"a reason has at most {LONGEST_REASON} characters")
    return reason.strip()


def _rows_unless_known(request: Request, rows: list[dict[str, Any]]) -> Response:
    """The rows, or 304 for a client that has them already."""
    reply = Json({"data": rows})
    reply.headers["etag"] = tag = f'"{hashlib.sha256(reply.body).hexdigest()[:32]}"'
    return Response(status_code=304, headers={"etag": tag}) if request.headers.get("if-none-match") == tag else reply
