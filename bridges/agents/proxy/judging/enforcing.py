"""Enforce: no tool call reaches the client without its verdict, and what cannot be read does not pass."""

import time
from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing, suppress
from functools import partial
from typing import TypeVar
from weakref import WeakValueDictionary

import trio

from turnkeel.actors.messages import Gap
from turnkeel.bridges.agents.proxy.errors import ProxyError
from turnkeel.bridges.agents.proxy.judging.callers import ProxyClient
from turnkeel.bridges.agents.proxy.judging.replies import is_stream, read_reply, take
from turnkeel.bridges.agents.proxy.judging.screening import relay_screened
from turnkeel.bridges.agents.proxy.judging.sessions import Sessions
from turnkeel.bridges.agents.proxy.judging.turns import read_turn
from turnkeel.bridges.agents.proxy.judging.verdicts import Judge, JudgedReply
from turnkeel.bridges.agents.proxy.protocols.protocol import Protocol
from turnkeel.bridges.agents.proxy.routes import ProxyRoute, RoutePurpose
from turnkeel.bridges.agents.proxy.transport.client import Client, header, too_large, without
from turnkeel.bridges.agents.proxy.transport.codings import Decoder, TooLarge
from turnkeel.bridges.agents.proxy.transport.upstream import Upstream, UpstreamReply, relay
from turnkeel.bridges.formats.providers.blocks import is_result, kind_of
from turnkeel.bridges.formats.providers.events import (
    Framer,
    ServerEvent,
    UnreadableBody,
    dump,
    frame_of,
    objects_at,
    parse,
)
from turnkeel.bridges.formats.providers.fields import Object, name_in
from turnkeel.bridges.http_client import BROKEN
from turnkeel.runtime.errors import SessionError
from turnkeel.runtime.live.flows import Flow, run_async

T = TypeVar("T")

_KEEP_ALIVE_SECONDS = 5.0
"""While a long call is held back, a comment this often keeps the client's read from timing out."""
_SMALL = 100_000
"""A larger body is parsed on a thread, so that other clients' text keeps flowing."""
_FETCHED_LATER = ("background", "deferred")
_OF_THE_BYTES = (b"content-length", b"content-encoding", b"etag", b"content-md5", b"digest", b"content-digest")
_OF_AN_ERROR = ("type", "error", "code", "message", "param", "sequence_number", "request_id")


async def _computed(size: int, function: Callable[[], T]) -> T:
    return function() if size <= _SMALL else await trio.to_thread.run_sync(function, abandon_on_cancel=True)


class Enforcer:
    def __init__(self, sessions: Sessions, upstream: Upstream, limit: int) -> None:
        self._sessions = sessions
        self._upstream = upstream
        self._limit = limit
        self._locks: WeakValueDictionary[str, trio.Lock] = WeakValueDictionary()

    async def serve(self, client: Client, route: ProxyRoute) -> None:
        if route.purpose in (RoutePurpose.TURN, RoutePurpose.COMPACTION):
            await self._turn(client, route.protocol, compacting=route.purpose is RoutePurpose.COMPACTION)
        elif route.purpose is RoutePurpose.RETRIEVAL:
            await self._retrieval(client, route.protocol)
        else:
            async with self._upstream.forward(client, client.chunks(None)) as reply:
                # A download may be sent elsewhere, but a request for a reply would go round the proxy.
                if client.method == "POST" and reply.status in (307, 308):
                    raise _redirected(reply)
                await relay_screened(reply, client, route, self._limit)

    async def _turn(self, client: Client, protocol: Protocol, *, compacting: bool) -> None:
        body = await client.body(self._limit)
        try:
            caller = ProxyClient(client.headers, client.query)
            turn = await _computed(len(body), partial(read_turn, protocol, caller, client.headers, body, self._limit))
            if later := next(filter(turn.request.get, _FETCHED_LATER), None):
                raise ProxyError(400, f"a {later} reply is fetched unjudged, so enforce refuses it; unset {later}")
            judge = Judge(self._sessions, turn)
            if approved := await self._alone(judge, self._open(judge, client, compacting=compacting)):
                await self._answer(client, judge, approved)
                return
            request = await run_async(judge.forwarding.restore() if compacting else judge.outgoing())
        except TooLarge:
            raise too_large(self._limit) from None
        except UnreadableBody as error:
            raise ProxyError(400, f"the request cannot be read, so it is not passed on: {error}") from None
        headers = without(self._upstream.headers_for(client.headers), b"accept-encoding", b"content-length")
        if request is not turn.request:
            headers, body = without(headers, *_OF_THE_BYTES), dump(request)
        headers += [(b"Accept-Encoding", b"identity"), (b"Content-Length", b"%d" % len(body))]
        async with self._upstream.exchange(client.method, client.path, client.query, headers, body) as reply:
            if await _passed_as_error(reply, client):
                return
            if compacting:
                await self._without_new_calls(client, protocol, reply, protocol.history(request))
                return
            judge.delivered()
            try:
                await (self._stream if is_stream(reply.headers, request) else self._whole)(client, judge, reply)
            except UnreadableBody as error:
                reason = f"the upstream's reply cannot be read, so it is not passed on: {error}"
                judge.guard.tell(Gap(at=judge.guard.clock(), reason=reason, dropped=0))
                raise ProxyError(502, reason) from None

    async def _retrieval(self, client: Client, protocol: Protocol) -> None:
        """A stored reply still holds the calls that were stopped, and names no session in which to judge them."""
        async with self._upstream.forward(client, client.chunks(self._limit)) as reply:
            if not await _passed_as_error(reply, client):
                await self._without_new_calls(client, protocol, reply, None)

    async def _without_new_calls(
        self, client: Client, protocol: Protocol, reply: UpstreamReply, history: list[Object] | None
    ) -> None:
        """Pass on a reply that is no turn. If it is a ``history`` made shorter, it may keep the calls that are past."""
        if is_stream(reply.headers, {}):
            raise ProxyError(403, "this reply cannot be streamed under enforce; fetch it whole")
        try:
            body = await self._read(reply)
            whole = await _computed(len(body), partial(parse, body))
            calls = [call.source for each in (whole, *objects_at(whole, "data")) for call in protocol.calls(each)]
            results = [item for item in objects_at(whole, "output") if is_result(kind_of(item))]
        except UnreadableBody as error:
            raise ProxyError(502, f"the reply cannot be read, so it is not passed on: {error}") from None
        past = set() if history is None else {name_in(item, "call_id") for item in (*history, *results)} - {""}
        if any(name_in(call, "call_id") not in past for call in calls):
            raise ProxyError(403, "this reply holds tool calls, which enforce passes only as they are made")
        await client.answer(reply.status, without(reply.headers, *_OF_THE_BYTES), body)

    def _open(self, judge: Judge, client: Client, *, compacting: bool) -> Flow[JudgedReply | None]:
        yield from judge.hear()
        # An approval is not spent on a client that has gone.
        return None if client.gone or compacting else (yield from judge.approved())

    async def _alone(self, judge: Judge, flow: Flow[T]) -> T:
        """Run ``flow`` to its end, which the checks' own time limit bounds, even if the client hangs up."""
        async with self._locks.setdefault(judge.guard.key.id, trio.Lock()):
            with trio.CancelScope(shield=True):
                try:
                    result = await run_async(flow)
                except SessionError as error:
                    raise ProxyError(403, str(error)) from None
            return result

    async def _answer(self, client: Client, judge: Judge, judged: JudgedReply) -> None:
        """Give a reply of our own."""
        turn, reply = judge.turn, judged.amended or judged.reply
        streamed = bool(turn.request.get("stream"))
        headers = [(b"content-type", b"text/event-stream" if streamed else b"application/json")]
        if _deliverable(client, judge, judged):
            await client.answer(200, headers, turn.protocol.frames(turn.request, reply) if streamed else dump(reply))

    async def _whole(self, client: Client, judge: Judge, reply: UpstreamReply) -> None:
        body = await self._read(reply)
        whole = await _computed(len(body), partial(read_reply, judge.turn.protocol, body))
        judged = await self._alone(judge, judge.judge(whole))
        if _deliverable(client, judge, judged):
            headers = without(reply.headers, *_OF_THE_BYTES)
            await client.answer(reply.status, headers, body if judged.amended is None else dump(judged.amended))

    async def _stream(self, client: Client, judge: Judge, reply: UpstreamReply) -> None:
        stream, written = judge.turn.protocol.stream(), time.monotonic()
        decoder = Decoder(header(reply.headers, b"content-encoding"), self._limit)
        await client.begin(reply.status, without(reply.headers, *_OF_THE_BYTES))
        client.streaming, reply.wire.before_waiting = True, client.flush
        async with aclosing(_frames(reply, decoder)) as frames:
            async for frame in frames:
                if frame.failed:
                    await client.end(_error_alone(frame))
                    return
                passes = take(stream, frame)
                if stream.ended:
                    break
                if passes or time.monotonic() - written > _KEEP_ALIVE_SECONDS:
                    client.write(frame.raw if passes else b": waiting for a whole tool call\n\n")
                    written = time.monotonic()
            await client.flush()
            judged = await self._alone(judge, judge.judge(stream.whole()))
            if not _deliverable(client, judge, judged):
                return
            client.write(stream.release(judged.amended))
            await client.flush()
            # Some servers add a [DONE] to any stream, and only a connection that was read to its end can be reused.
            with trio.move_on_after(1), suppress(UnreadableBody, *BROKEN):
                async for frame in frames:
                    client.write(b"" if frame.event else frame.raw)
        await client.end()

    async def _read(self, reply: UpstreamReply) -> bytes:
        decoder = Decoder(header(reply.headers, b"content-encoding"), self._limit)
        return b"".join([decoder.feed(chunk) async for chunk in reply.chunks])


async def _frames(reply: UpstreamReply, decoder: Decoder) -> AsyncGenerator[ServerEvent, None]:
    framer = Framer()
    async for chunk in reply.chunks:
        for frame in framer.feed(decoder.feed(chunk)):
            yield frame
    for frame in framer.rest():
        yield frame


def _error_alone(frame: ServerEvent) -> bytes:
    """Some gateways put their error beside the choices of a chunk, which may hold a piece of a call as well."""
    error = {key: value for key, value in frame.event.items() if key in _OF_AN_ERROR}
    if error == frame.event:
        return frame.raw
    return frame_of(error | {"type": "error"} if "type" in error else error, frame.name and "error")


def _redirected(reply: UpstreamReply) -> ProxyError:
    return ProxyError(502, f"the upstream redirected with status {reply.status}; give --upstream the final address")


async def _passed_as_error(reply: UpstreamReply, client: Client) -> bool:
    """The upstream's own errors go on as they are. A redirect would lead the client round the proxy."""
    if reply.status >= 400:
        await relay(reply, client)
    elif not reply.ok:
        raise _redirected(reply)
    return not reply.ok


def _deliverable(client: Client, judge: Judge, judged: JudgedReply) -> bool:
    """If the client went while its calls were being judged, the record says that they did not run."""
    for ticket in judged.tickets if client.gone else ():
        judge.guard.withdraw(ticket)
    return not client.gone
