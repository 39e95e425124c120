"""The desk as an ASGI application under trio. ``turnkeel desk`` serves it, and the proxy mounts it."""

import string
from collections.abc import Awaitable, Callable, Sequence
from functools import cache, partial

import trio
from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import HTMLResponse, Response
from starlette.routing import Route, Router
from starlette.types import Message, Receive, Scope, Send

from turnkeel.actors.settings import Settings
from turnkeel.bridges.review.desk import static
from turnkeel.bridges.review.desk.approvers import Approvers
from turnkeel.bridges.review.desk.routes import Json, Routes
from turnkeel.bridges.review.report.static import bundle, read
from turnkeel.bridges.serving import PREFIX, log_crash
from turnkeel.runtime.api.approvals import Approvals
from turnkeel.runtime.api.health import Health, for_strangers
from turnkeel.runtime.errors import ExpiredRequest, KeelError, NotPermitted, StoreError, UnknownRequest
from turnkeel.runtime.live.flows import Flow, run_async

MAX_BODY = 1 << 20
_BODY_SECONDS = 30
_FILES = ("desk.css", "server.js", "forms.js", "request.js", "desk.js")
_PRIVATE = {"cache-control": "no-store", "x-content-type-options": "nosniff", "referrer-policy": "same-origin"}
_STATUSES = {ExpiredRequest: 410, UnknownRequest: 404, NotPermitted: 403, StoreError: 503, KeelError: 400}


@cache
def _html() -> tuple[str, str]:
    """The page and its content security policy."""
    inline = bundle(static.__name__, _FILES)
    html = string.Template(read(static.__name__, "desk.html")).substitute(style=inline.style, script=inline.script)
    return html, f"{inline.policy}; connect-src 'self'; frame-ancestors 'none'"


async def _page(_: Request) -> Response:
    """The same for everybody: all that it shows, it fetches with a token."""
    html, policy = _html()
    return HTMLResponse(html, headers={"content-security-policy": policy})


async def _health(check: Callable[[], Flow[Health]], _: Request) -> Response:
    status, body = for_strangers(await run_async(check()))
    return Json(body, status)


async def _not_found(*_: object) -> None:
    routes = "approvals, approvals/ID/confirm, /reject, /take-back and /grant, and approvals/grants and its ID/end"
    raise HTTPException(404, f"the desk is at /{PREFIX}/desk, and the routes under /{PREFIX}/ are {routes}")


async def _body(request: Request) -> bytes:
    """Hypercorn sends no reply until the whole body is taken, and Starlette's own limit would leave the rest unread."""
    body = bytearray()
    with trio.move_on_after(_BODY_SECONDS) as waiting:
        try:
            async for chunk in request.stream():
                if len(body) <= MAX_BODY:
                    body += chunk
        except ClientDisconnect:
            waiting.cancel()
    if len(body) > MAX_BODY:
        raise HTTPException(413, f"the request body is over the limit of {MAX_BODY} bytes")
    if waiting.cancel_called:
        raise HTTPException(408, "the request body stopped before its end")
    return bytes(body)


def _error_reply(error: Exception) -> Response:
    """In the shape of the proxy's other errors."""
    headers = None
    if isinstance(error, HTTPException):
        status, problem, headers = error.status_code, error.detail, error.headers
        if status == 405 and headers:
            problem = f"this route takes {'POST' if 'POST' in headers['Allow'] else 'GET'}"
    elif isinstance(error, KeelError):
        status, problem = next(status for kind, status in _STATUSES.items() if isinstance(error, kind)), str(error)
    else:
        log_crash("a request to the desk failed", error)
        status, problem = 500, "the desk failed; its log says where"
    kind = "server_error" if status >= 500 else "invalid_request_error"
    body = {"message": f"turnkeel: {problem}", "type": kind, "param": None, "code": "turnkeel"}
    return Json({"error": body}, status, headers)


class Desk:
    def __init__(
        self,
        settings: Settings,
        approvals: Callable[[], Approvals] | None,
        health: Callable[[], Flow[Health]],
        operator_token: str = "",
    ) -> None:
        """``approvals`` may block, and is None where turnkeel is off. ``operator_token`` has no name and no role.

        Raises:
            ConfigError: if two approvers have one token.
        """
        self.approvers = Approvers(settings.approvers, operator_token)
        public: dict[str, Callable[[Request], Awaitable[Response]]] = {"/": _page, f"/{PREFIX}/desk": _page}
        public[f"/{PREFIX}/health"] = partial(_health, health)
        self._public = frozenset(public)
        routes = [Route(path, endpoint) for path, endpoint in public.items()] + Routes(settings, approvals).table()
        self._router = Router(routes, redirect_slashes=False, default=_not_found)

    @staticmethod
    def serves(parts: Sequence[str]) -> bool:
        """Whether the path with these segments is the desk's, where it is mounted in another application."""
        return list(parts[:2]) in ([PREFIX, "approvals"], [PREFIX, "desk"])

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await Router()(scope, receive, send)
            return

        async def send_privately(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_PRIVATE)
            await send(message)

        # Inside an "app", the router raises its refusals and does not word them itself.
        scope = {**scope, "app": self, "state": {}, "path": "/" + "/".join(filter(None, scope["path"].split("/")))}
        request = Request(scope, receive)
        try:
            request.state.body = await _body(request)
            # Before routing, so that a stranger learns nothing from a 404 or a 405.
            if scope["path"].startswith(f"/{PREFIX}/") and scope["path"] not in self._public:
                request.state.approver = self.approvers.identify(request.headers)
            await self._router(scope, receive, send_privately)
        except Exception as error:
            await _error_reply(error)(scope, receive, send_privately)
