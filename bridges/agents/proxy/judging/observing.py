"""Observe: every byte goes on as it comes. A copy is read afterwards, on a thread of its own."""

import queue
import threading
from collections.abc import AsyncIterable, AsyncIterator, Callable
from contextlib import suppress
from functools import partial
from itertools import chain
from typing import Any

from attrs import Factory, define

from turnkeel.actors.messages import Gap
from turnkeel.bridges.agents.proxy.errors import ProxyError, log
from turnkeel.bridges.agents.proxy.judging.callers import ProxyClient
from turnkeel.bridges.agents.proxy.judging.forwarding import UpstreamRequest
from turnkeel.bridges.agents.proxy.judging.replies import is_stream, read_reply, take
from turnkeel.bridges.agents.proxy.judging.screening import ReplyScreen
from turnkeel.bridges.agents.proxy.judging.sessions import Sessions
from turnkeel.bridges.agents.proxy.judging.turns import Turn, read_turn
from turnkeel.bridges.agents.proxy.protocols.protocol import Protocol
from turnkeel.bridges.agents.proxy.routes import ProxyRoute, RoutePurpose
from turnkeel.bridges.agents.proxy.transport.client import Client, Headers, header, without
from turnkeel.bridges.agents.proxy.transport.codings import Decoder
from turnkeel.bridges.agents.proxy.transport.upstream import Upstream, relay
from turnkeel.bridges.formats.providers.events import Framer, UnreadableBody, dump
from turnkeel.bridges.formats.providers.fields import Object
from turnkeel.bridges.serving import log_crash
from turnkeel.runtime.api.guard import Guard
from turnkeel.runtime.live.flows import Done, Flow, TimedOut, Wait, run_async, run_sync

MAX_WAITING_BYTES = 256 << 20
"""Copies that have not been read yet. Past this, an exchange is recorded as a gap."""
_OVERHEAD = 4096
_BATCH_SECONDS = 0.2


@define
class _Copy:
    protocol: Protocol
    headers: Headers
    query: bytes
    compacting: bool
    """The reply is the history again, and no turn."""
    request: list[bytes] = Factory(list)
    sent: bool = False
    """The whole request was taken from the client."""
    reply_headers: Headers | None = None
    """None unless the upstream answered with a success."""
    reply: list[bytes] = Factory(list)
    reply_size: int = 0
    whole: bool = False

    @property
    def size(self) -> int:
        return sum(map(len, self.request)) + self.reply_size + _OVERHEAD

    def keep(self, limit: int, chunk: bytes) -> None:
        if self.reply_size <= limit:
            self.reply.append(chunk)
            self.reply_size += len(chunk)


class Observer:
    """``injecting`` is for a config in which only the drive box enforces: its slot is added, and no call is stopped."""

    def __init__(self, sessions: Sessions, upstream: Upstream, limit: int, *, injecting: bool, patience: float) -> None:
        self._sessions = sessions
        self._upstream = upstream
        self._limit = limit
        self._injecting = injecting
        self._patience = patience
        self._jobs: queue.SimpleQueue[Callable[[], None] | None] = queue.SimpleQueue()
        self._lock = threading.Lock()
        self._closing = threading.Event()
        self._waiting = 0
        self._dropped: dict[tuple[str, str], tuple[ProxyClient, int]] = {}
        self._warned = False
        self._thread = threading.Thread(target=self._work, name="turnkeel-observer", daemon=True)
        self._thread.start()

    def close(self) -> None:
        """Blocks until every copy has been read."""
        self._jobs.put(None)
        self._closing.set()
        self._thread.join()

    async def serve(self, client: Client, route: ProxyRoute) -> None:
        if route.purpose in (RoutePurpose.TURN, RoutePurpose.COMPACTION):
            await self._turn(client, route)
            return
        async with self._upstream.forward(client, client.chunks(None)) as reply:
            screen, found = ReplyScreen(reply.headers), False

            def watch(chunk: bytes) -> None:
                nonlocal found
                if not found and (objection := screen.objection(chunk)):
                    found = True
                    self.unjudged(client.headers, client.query, f"a reply on a route that is not judged {objection}")

            await relay(reply, client, watch)

    def unjudged(self, headers: Headers, query: bytes, reason: str) -> None:
        """Record a gap, and say so once in the log."""
        if not self._warned:
            self._warned = True
            log.warning("%s. Enforce would refuse it, unless its route is under [proxy] unjudged", reason)
        self._jobs.put(lambda: _gap(self._sessions.guard(ProxyClient(headers, query), None), reason, 0))

    async def _turn(self, client: Client, route: ProxyRoute) -> None:
        copy = _Copy(route.protocol, client.headers, client.query, route.purpose is RoutePurpose.COMPACTION)
        chunks = _copied(client.chunks(self._limit), copy)
        try:
            if copy.compacting or not self._injecting:
                exchange = self._upstream.forward(client, chunks)
            else:
                headers, body = await self._slotted(copy, chunks)
                exchange = self._upstream.exchange(client.method, client.path, client.query, headers, body)
            async with exchange as reply:
                copy.reply_headers = reply.headers if reply.ok else None
                await relay(reply, client, partial(copy.keep, self._limit) if reply.ok else None)
                copy.whole = True
        finally:
            self._submit(copy)

    async def _slotted(self, copy: _Copy, chunks: AsyncIterable[bytes]) -> tuple[Headers, bytes]:
        body = b"".join([chunk async for chunk in chunks])
        headers = without(self._upstream.headers_for(copy.headers), b"content-length")

        def ask() -> Flow[Any]:
            return (yield Wait(lambda done: self._jobs.put(partial(self._add_slot, copy, done)), self._patience))

        with suppress(TimedOut):
            if slotted := await run_async(ask()):
                headers, body = without(headers, b"content-encoding"), slotted
        return [*headers, (b"Content-Length", b"%d" % len(body))], body

    def _submit(self, copy: _Copy) -> None:
        if not copy.sent:
            return
        size = copy.size
        with self._lock:
            if self._waiting and self._waiting + size > MAX_WAITING_BYTES:
                caller = ProxyClient(copy.headers, copy.query)
                _, count = self._dropped.get((caller.session, caller.user), (caller, 0))
                self._dropped[caller.session, caller.user] = caller, count + 1
                return
            self._waiting += size
        self._jobs.put(partial(self._read, copy, size))

    def _work(self) -> None:
        while (job := self._next()) is not None:
            try:
                job()
            except Exception as error:
                log_crash("an exchange was not recorded", error)
            with self._lock:
                dropped, self._dropped = self._dropped, {}
            for caller, count in dropped.values():
                _gap(self._sessions.guard(caller, None), "the proxy fell behind in reading its traffic", count)

    def _next(self) -> Callable[[], None] | None:
        """Copies are read in batches. Reading takes the interpreter from the requests, and so it meets few of them."""
        if self._jobs.empty() and not self._injecting:
            self._closing.wait(_BATCH_SECONDS)
        return self._jobs.get()

    def _hear(self, copy: _Copy) -> tuple[Guard, Turn]:
        caller = ProxyClient(copy.headers, copy.query)
        turn = read_turn(copy.protocol, caller, copy.headers, b"".join(copy.request), self._limit)
        guard = self._sessions.guard(caller, turn)
        try:
            context = self._sessions.context(caller)
        except ProxyError as failure:
            _gap(guard, failure.message, 0)
            context = None
        run_sync(self._sessions.hear(guard, turn, context))
        return guard, turn

    def _add_slot(self, copy: _Copy, done: Done) -> None:
        body = b""
        try:
            with suppress(UnreadableBody, ProxyError):
                guard, turn = self._hear(copy)
                request = run_sync(UpstreamRequest(self._sessions.notes, guard, turn).send())
                body = b"" if request is turn.request else dump(request)
        finally:
            done(body)

    def _read(self, copy: _Copy, size: int) -> None:
        with self._lock:
            self._waiting -= size
        try:
            guard, turn = self._hear(copy)
        except UnreadableBody as error:
            guard = self._sessions.guard(ProxyClient(copy.headers, copy.query), None)
            _gap(guard, f"a request could not be read: {error}", 1)
            return
        if copy.reply_headers is None or copy.compacting:
            return
        try:
            reply = self._reply(copy, copy.reply_headers, turn)
            item = turn.said(reply, turn.protocol.calls(reply))
            self._sessions.answered(guard, turn, reply)
            if reply.get("status") in ("queued", "in_progress") or turn.request.get("deferred"):
                raise UnreadableBody("it is still being made in the background")
        except UnreadableBody as error:
            # If the client has this reply, it is read from the next request, unless the provider keeps the history.
            _gap(guard, f"a reply could not be read: {error}", 0)
        else:
            run_sync(guard.reply(item, turn.hints, violations=self._sessions.check))

    def _reply(self, copy: _Copy, headers: Headers, turn: Turn) -> Object:
        body = Decoder(header(headers, b"content-encoding"), self._limit).feed(b"".join(copy.reply))
        if copy.reply_size > self._limit:
            raise UnreadableBody(f"it is over the limit of {self._limit} bytes")
        if not is_stream(headers, turn.request):
            return read_reply(turn.protocol, body)
        stream, framer = turn.protocol.stream(), Framer()
        for frame in chain(framer.feed(body), framer.rest()):
            if frame.failed:
                raise UnreadableBody("it ended with an error")
            take(stream, frame)
            if stream.ended:
                return stream.whole()
        if not copy.whole:
            raise UnreadableBody("it was cut short")
        return stream.whole()


async def _copied(chunks: AsyncIterable[bytes], copy: _Copy) -> AsyncIterator[bytes]:
    async for chunk in chunks:
        copy.request.append(chunk)
        yield chunk
    copy.sent = True


def _gap(guard: Guard, reason: str, dropped: int) -> None:
    guard.tell(Gap(at=guard.clock(), reason=reason, dropped=dropped))
