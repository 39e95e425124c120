"""The ASGI application: each request to its route, and each failure to its protocol's error."""

import time
from contextlib import suppress

import trio
from starlette.types import Receive, Scope, Send

from turnkeel.actors.modes import Mode
from turnkeel.bridges.agents.proxy.errors import ProxyError, log
from turnkeel.bridges.agents.proxy.judging.enforcing import Enforcer
from turnkeel.bridges.agents.proxy.judging.observing import Observer
from turnkeel.bridges.agents.proxy.judging.sessions import Sessions
from turnkeel.bridges.agents.proxy.judging.turns import read_body
from turnkeel.bridges.agents.proxy.metrics import CONTENT_TYPE, Metrics
from turnkeel.bridges.agents.proxy.routes import ProxyRoute, RoutePurpose, is_listed, route_of, segments
from turnkeel.bridges.agents.proxy.transport import websockets
from turnkeel.bridges.agents.proxy.transport.client import Client, too_large
from turnkeel.bridges.agents.proxy.transport.upstream import Upstream, relay
from turnkeel.bridges.formats.providers.events import UnreadableBody
from turnkeel.bridges.review.desk.app import Desk
from turnkeel.bridges.serving import PREFIX, log_crash
from turnkeel.runtime.api.approvals import Approvals
from turnkeel.runtime.api.health import for_strangers
from turnkeel.runtime.api.keel import Runtime, guard_for
from turnkeel.runtime.live.flows import run_async

_HUNG_UP = 499
"""What the metrics say of a client that went before its answer began."""


class Proxy:
    """``keel`` must be open, or off. Call ``close`` before the keel closes."""

    def __init__(self, keel: Runtime, upstream: Upstream, *, limit: int, timeout: float, token: str) -> None:
        self.limit = limit
        self.upstream = upstream
        self._timeout = timeout
        self._prefix = segments(upstream.prefix) or []
        self._metrics = Metrics()
        self._health = keel._health
        approvals = None if keel.mode == Mode.OFF else lambda: Approvals(keel._store.get(), keel._clock)
        self.desk = Desk(keel._settings, approvals, keel._health, operator_token=token)
        self._enforcer: Enforcer | None = None
        self._observer: Observer | None = None
        self._open: set[trio.CancelScope] = set()
        self._unjudged = keel._config.proxy.unjudged
        if keel.mode != Mode.OFF:
            keel._listeners.append(self._metrics.note)
            guard, sessions = guard_for(keel, "any"), Sessions(keel, keel._config)
            if guard.enforcing:
                self._enforcer = Enforcer(sessions, upstream, limit)
            else:
                self._observer = Observer(
                    sessions, upstream, limit, injecting=guard.injecting, patience=guard.plan.settings.timeout
                )

    def close(self) -> None:
        if self._observer is not None:
            self._observer.close()

    def cut_off(self) -> None:
        """End every request that is still in progress, with an error where its protocol allows one."""
        for scope in self._open:
            scope.cancel()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            for stage in ("startup", "shutdown"):
                await receive()
                await send({"type": f"lifespan.{stage}.complete"})
            return
        parts = segments(scope["raw_path"]) if scope["raw_path"].startswith(b"/") else None
        route = route_of(scope.get("method", "GET"), self._prefix + (parts or []), scope["headers"])
        if parts and parts[0] == PREFIX and scope["type"] == "http":
            if Desk.serves(parts):
                await self.desk(scope, receive, send)
            else:
                await self._http(Client(scope, receive, send, self._timeout), route, parts)
            return
        began = time.monotonic()
        self._metrics.open += 1
        try:
            if scope["type"] == "http":
                # Only its own client or the drain ends a request, and not a fault in another's connection.
                with trio.CancelScope(shield=True):
                    status = await self._http(Client(scope, receive, send, self._timeout), route, parts)
            else:
                status = await self._websocket(scope, receive, send, route, parts)
        finally:
            self._metrics.open -= 1
        self._metrics.ended(route.label, status, time.monotonic() - began)

    async def _http(self, client: Client, route: ProxyRoute, parts: list[str] | None) -> int:
        async with trio.open_nursery() as nursery:
            nursery.start_soon(client.watch)
            with client.waiting:
                try:
                    await self._until_cut_off(client, route, parts)
                except ProxyError as failure:
                    await _fail(client, route, failure)
                except Exception as error:
                    log_crash("a request failed", error)
                    await _fail(client, route, ProxyError(500, "the proxy failed; its log says where"))
            if not client.answered:
                nursery.cancel_scope.cancel()
        return client.status or _HUNG_UP

    async def _until_cut_off(self, client: Client, route: ProxyRoute, parts: list[str] | None) -> None:
        with trio.CancelScope() as scope:
            self._open.add(scope)
            try:
                await self._serve(client, route, parts)
            finally:
                self._open.discard(scope)
        if scope.cancelled_caught:
            raise ProxyError(503, "the proxy is shutting down; try again")

    async def _serve(self, client: Client, route: ProxyRoute, parts: list[str] | None) -> None:
        limit = self.limit if route.purpose is RoutePurpose.TURN else None
        if parts is None:
            raise ProxyError(400, "the path must begin with / and stay under it")
        if parts[:1] == [PREFIX]:
            await self._own_route(client, parts[1:])
        elif limit is not None and (client.length or 0) > limit:
            raise too_large(limit)
        elif (judging := self._enforcer or self._observer) and not is_listed(client.path, self._unjudged):
            await judging.serve(client, await self._by_its_body(client, route))
        else:
            async with self.upstream.forward(client, client.chunks(limit)) as reply:
                await relay(reply, client)

    async def _own_route(self, client: Client, parts: list[str]) -> None:
        if parts not in (["health"], ["metrics"]):
            raise ProxyError(404, f"under /{PREFIX}/ there are health, metrics, approvals and desk")
        if client.method not in ("GET", "HEAD"):
            raise ProxyError(405, "this route takes GET")
        if parts == ["health"]:
            await client.answer_json(*for_strangers(await run_async(self._health())))
        else:
            await client.answer(200, [(b"content-type", CONTENT_TYPE)], self._metrics.text())

    async def _by_its_body(self, client: Client, route: ProxyRoute) -> ProxyRoute:
        """An invocation is a turn if it holds messages. One too large to be a turn is left unread."""
        if route.purpose is RoutePurpose.INVOCATION and (client.length or 0) <= self.limit:
            with suppress(UnreadableBody):
                if "messages" in read_body(client.headers, await client.body(self.limit), self.limit):
                    return ProxyRoute(RoutePurpose.TURN, route.protocol)
        return route

    async def _websocket(
        self, scope: Scope, receive: Receive, send: Send, route: ProxyRoute, parts: list[str] | None
    ) -> int:
        try:
            if parts is None or parts[:1] == [PREFIX]:
                raise ProxyError(404, "there is no WebSocket at this path")
            if not is_listed(scope["raw_path"], self._unjudged):
                if self._enforcer:
                    raise ProxyError(403, "the calls in a WebSocket cannot be judged, so enforce refuses it; use HTTP")
                if self._observer:
                    self._observer.unjudged(list(scope["headers"]), scope["query_string"], "a WebSocket passed unread")
            return await websockets.tunnel(self.upstream, scope, receive, send, self.limit)
        except ProxyError as failure:
            await websockets.refuse(send, route.protocol, failure)
            return failure.status


async def _fail(client: Client, route: ProxyRoute, failure: ProxyError) -> None:
    """Once bytes of the upstream's own have gone, all that can be done is to cut the reply, as the upstream did."""
    if client.gone or client.answered:
        return
    if failure.status >= 500:
        log.warning("%s: %s", route.label, failure.message)
    if client.streaming:
        await client.end(route.protocol.error_frame(failure))
    elif not client.status:
        await client.answer_json(failure.status, route.protocol.error(failure))
