"""The desk as an ASGI application under trio. ``turnkeel desk`` serves it, and the proxy mounts it."""

import logging
import string
from collections.abc import Awaitable, Callable, Sequence
from functools import cache
from typing import Any
from urllib.parse import parse_qs

import trio

from turnkeel.actors.settings import Settings
from turnkeel.bridges.review.desk import static
from turnkeel.bridges.review.desk.approvers import Approvers
from turnkeel.bridges.review.desk.exchange import (
    MAX_BODY,
    DeskError,
    DeskRequest,
    DeskResponse,
    error_reply,
    json_reply,
)
from turnkeel.bridges.review.desk.routes import Routes
from turnkeel.bridges.review.report.static import bundle, read
from turnkeel.runtime.api.approvals import Approvals

log = logging.getLogger("turnkeel")

Message = dict[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]

PREFIX = "_turnkeel"
_FILES = ("desk.css", "server.js", "forms.js", "request.js", "desk.js")
_BODY_SECONDS = 30
_THREADS = 8
_PRIVATE = {"cache-control": "no-store", "x-content-type-options": "nosniff", "referrer-policy": "same-origin"}


@cache
def _page() -> DeskResponse:
    """The same for everybody: all that it shows, it fetches with a token."""
    inline = bundle(static.__name__, _FILES)
    html = string.Template(read(static.__name__, "desk.html")).substitute(style=inline.style, script=inline.script)
    policy = f"{inline.policy}; connect-src 'self'; frame-ancestors 'none'"
    return DeskResponse(
        200, html.encode(), {"content-type": "text/html; charset=utf-8", "content-security-policy": policy}
    )


async def _body(receive: Receive) -> bytes:
    """All of it is taken from the server, which would otherwise wait for that before it sends the reply."""
    body, more = bytearray(), True
    with trio.move_on_after(_BODY_SECONDS):
        while more and (message := await receive())["type"] == "http.request":
            if len(body) <= MAX_BODY:
                body += message.get("body", b"")
            more = message.get("more_body", False)
    if len(body) > MAX_BODY:
        raise DeskError(413, f"the request body is over the limit of {MAX_BODY} bytes")
    if more:
        raise DeskError(408, "the request body stopped before its end")
    return bytes(body)


class Desk:
    def __init__(self, settings: Settings, approvals: Callable[[], Approvals] | None, operator_token: str = "") -> None:
        """``approvals`` may block, and is None where turnkeel is off. ``operator_token`` has no name and no role.

        Raises:
            ConfigError: if two approvers have one token.
        """
        self.approvers = Approvers(settings.approvers, operator_token)
        self._routes = Routes(settings, approvals)
        self._threads = trio.CapacityLimiter(_THREADS)

    @staticmethod
    def serves(parts: Sequence[str]) -> bool:
        """Whether the path with these segments is the desk's, where it is mounted in another application."""
        return list(parts[:2]) in ([PREFIX, "approvals"], [PREFIX, "desk"])

    async def __call__(self, scope: Message, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            await self._http(scope, receive, send)
        elif scope["type"] == "lifespan":
            for _ in ("startup", "shutdown"):
                await send({"type": f"{(await receive())['type']}.complete"})
        else:
            await send({"type": "websocket.close"})

    async def _http(self, scope: Message, receive: Receive, send: Send) -> None:
        try:
            headers = {name.decode("latin-1").lower(): value.decode("latin-1") for name, value in scope["headers"]}
            query = parse_qs(scope["query_string"].decode("latin-1"))
            exchange = DeskRequest(scope["method"], query, headers, await _body(receive))
            reply = await self._reply(exchange, [part for part in scope["path"].split("/") if part])
        except DeskError as refusal:
            reply = error_reply(refusal)
        except Exception:
            log.exception("a request to the desk failed; please report this as a bug")
            reply = error_reply(DeskError(500, "the desk failed; its log says where"))
        headers = _PRIVATE | reply.headers | {"content-length": str(len(reply.body))}
        encoded = [(name.encode(), value.encode()) for name, value in headers.items()]
        await send({"type": "http.response.start", "status": reply.status, "headers": encoded})
        await send({"type": "http.response.body", "body": reply.body})

    async def _reply(self, exchange: DeskRequest, parts: list[str]) -> DeskResponse:
        if parts in ([], [PREFIX, "desk"]):
            exchange.expect("GET")
            return _page()
        if parts == [PREFIX, "health"]:
            return json_reply({"status": "ok"})
        if not self.serves(parts):
            raise DeskError(404, f"the desk is at /, and its routes are under /{PREFIX}/approvals")
        approver = self.approvers.identify(exchange)
        return await trio.to_thread.run_sync(self._routes.reply, exchange, approver, parts[1:], limiter=self._threads)
