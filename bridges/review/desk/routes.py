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

from turnkeel.actors.clarify.rules.expressions import fault_in
from turnkeel.actors.settings import Settings
from turnkeel.bridges.review.desk import grants
from turnkeel.bridges.review.desk.facts import RECORDS_READ, answer_of, entries_before, facts_of, row_of
from turnkeel.bridges.serving import PREFIX
from turnkeel.runtime.api.approvals import Approvals, request_record
from turnkeel.runtime.journal.shared.requests import StoredRequest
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
            "GET desk/approver": self._approver,
            "GET desk/requests": self._queue,
            "GET desk/requests/{id}": self._card,
            "GET desk/requests/{id}/answer": self._answer,
            "GET desk/history": self._history,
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
        """The proxy knows a session as the client's name for it, an "@" and a digest of the client's key."""
        names = set(filter(None, request.query_params.getlist("session")))
        found = self._approvals.waiting() if self._open else []
        return [each for each in found if not names or {each.session, each.session.rpartition("@")[0]} & names]

    def _list(self, request: Request) -> Response:
        return Json({"data": list(map(request_record, self._waiting(request)))})

    def _approver(self, request: Request) -> Response:
        return Json({"name": request.state.approver.name, "roles": request.state.approver.roles, "now": time.time()})

    def _queue(self, request: Request) -> Response:
        return _rows_unless_known(request, self._waiting(request))

    def _history(self, request: Request) -> Response:
        limit = request.query_params.get("limit") or "100"
        if not limit.isdecimal() or len(limit) > len(str(_MOST_HISTORY)):
            raise HTTPException(400, f"limit is a number, and at most {_MOST_HISTORY} are sent")
        found = self._approvals.history(min(int(limit), _MOST_HISTORY)) if self._open else []
        return _rows_unless_known(request, found)

    def _answer(self, request: Request) -> Response:
        return Json({"answer": answer_of(self._approvals.one(request.path_params["id"]))})

    def _card(self, request: Request) -> Response:
        stored = self._approvals.one(request.path_params["id"])
        held, facts = stored.held, facts_of(stored)
        for argument in facts["arguments"]:
            argument["like"] = grants.suggested(self._settings, held, argument["name"])
        more = {
            "missing_roles": request.state.approver.lacks(held.roles),
            "grantable": grants.is_grantable(held),
            "entries": entries_before(self._approvals.turns(held.request, RECORDS_READ)),
        }
        return Json(facts | more)

    def _answerable(self, request: Request) -> tuple[StoredRequest, str]:
        """The request that the path names, and the name of the approver, who has the roles that it asks for."""
        stored, approver = self._approvals.one(request.path_params["id"]), request.state.approver
        if missing := approver.lacks(stored.held.roles):
            who = approver.name or "the proxy's own token"
            raise HTTPException(403, f"this request needs the role {' and '.join(missing)}, which {who} lacks")
        return stored, approver.name

    def _confirm(self, request: Request) -> Response:
        stored, by = self._answerable(request)
        given = _fields(request, '{"arguments": {"amount": 10}}', arguments=dict, reason=str)
        changes = given.get("arguments")
        self._approvals.answer(stored.held.request, True, changes, by=by, reason=_reason(given))
        return Json({"id": stored.held.request, "outcome": "edited" if changes else "confirmed"})

    def _reject(self, request: Request) -> Response:
        stored, by = self._answerable(request)
        given = _fields(request, '{"reason": "wrong account"}; to edit the call, confirm it', reason=str)
        self._approvals.answer(stored.held.request, False, by=by, reason=_reason(given))
        return Json({"id": stored.held.request, "outcome": "rejected"})

    def _grant(self, request: Request) -> Response:
        """The confirmation goes first, so that an approver who loses the race for it grants nothing."""
        stored, by = self._answerable(request)
        held, like = stored.held, _fields(request, '{"like": {"amount": "at_most"}}', like=dict).get("like", {})
        if not grants.is_grantable(held):
            raise HTTPException(400, "similar calls would still be held, so confirm this one alone")
        when = grants.condition(held.arguments, like)
        if when is not None and (fault := fault_in(when)):
            problem = f"these values cannot be kept the same ({fault}); allow any, or confirm the call alone"
            raise HTTPException(400, problem)
        self._approvals.answer(held.request, True, by=by)
        self._approvals.grant(stored.session, glob.escape(held.tool), when, by=by)
        return Json({"id": held.request, "outcome": "confirmed"})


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


def _rows_unless_known(request: Request, found: list[StoredRequest]) -> Response:
    """The rows, or 304 for a client that has them already."""
    reply = Json({"data": list(map(row_of, found))})
    reply.headers["etag"] = tag = f'"{hashlib.sha256(reply.body).hexdigest()[:32]}"'
    return Response(status_code=304, headers={"etag": tag}) if request.headers.get("if-none-match") == tag else reply
