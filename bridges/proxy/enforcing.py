"""Enforce: no tool call reaches the client without its verdict, and what cannot be read does not pass."""

import time
from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing, suppress
from functools import partial
from typing import TypeVar
from weakref import WeakValueDictionary

import trio

from turnkeel.actors.messages import Gap
from turnkeel.bridges.proxy.callers import Caller
from turnkeel.bridges.proxy.client import Client, header, too_large, without
from turnkeel.bridges.proxy.codings import Decoder, TooLarge
from turnkeel.bridges.proxy.failure import Failure, Unreadable
from turnkeel.bridges.proxy.protocol import Protocol
from turnkeel.bridges.proxy.routes import RESPONSES
from turnkeel.bridges.proxy.sessions import Sessions, read_turn
from turnkeel.bridges.proxy.upstream import BROKEN, Reply, Upstream, relay
from turnkeel.bridges.proxy.verdicts import Judge, Judged
from turnkeel.bridges.proxy.wire import Frame, Framer, dump, frame_of, is_stream, objects_at, parse
from turnkeel.runtime.api.keel import Runtime
from turnkeel.runtime.errors import SessionError
from turnkeel.runtime.live.flows import Flow, run_async

T = TypeVar("T")

_KEEP_ALIVE_SECONDS = 5.0
"""While a long call is held back, a comment this often keeps the client's read from timing out."""
_SMALL = 100_000
"""A larger body is parsed on a thread, so that other clients' text keeps flowing."""
_OF_THE_BYTES = (b"content-length", b"content-encoding", b"etag", b"content-md5", b"digest", b"content-digest")
_OF_AN_ERROR = ("type", "error", "code", "message", "param", "sequence_number", "request_id")


async def _computed(size: int, function: Callable[[], T]) -> T:
    return function() if size <= _SMALL else await trio.to_thread.run_sync(function, abandon_on_cancel=True)


class Enforcer:
    def __init__(self, keel: Runtime, upstream: Upstream, limit: int) -> None:
        self._sessions = Sessions(keel)
        self._upstream = upstream
        self._limit = limit
        self._locks: WeakValueDictionary[str, trio.Lock] = WeakValueDictionary()

    async def turn(self, client: Client, protocol: Protocol) -> None:
        body = await client.body(self._limit)
        try:
            caller = Caller(client.headers, client.query)
            turn = await _computed(len(body), partial(read_turn, protocol, caller, client.headers, body, self._limit))
            if protocol is RESPONSES and turn.request.get("background"):
                raise Failure(400, "a background response is fetched unjudged, so enforce refuses it; unset background")
            judge = Judge(self._sessions, turn)
            approved = await self._alone(judge, self._open(judge, client))
            request = turn.request if approved else await run_async(judge.outgoing())
        except TooLarge:
            raise too_large(self._limit) from None
        except Unreadable as error:
            raise Failure(400, f"the request cannot be read, so it is not passed on: {error}") from None
        if approved:
            await self._answer(client, judge, approved)
            return
        headers = without(self._upstream.headers_for(client.headers), b"accept-encoding", b"content-length")
        if request is not turn.request:
            headers, body = without(headers, *_OF_THE_BYTES), dump(request)
        headers += [(b"Accept-Encoding", b"identity"), (b"Content-Length", b"%d" % len(body))]
        async with self._upstream.exchange(client.method, client.path, client.query, headers, body) as reply:
            if await _passed_as_error(reply, client):
                return
            judge.chain.delivered()
            streamed = is_stream(header(reply.headers, b"content-type"), turn.request)
            try:
                await (self._stream if streamed else self._whole)(client, judge, reply)
            except Unreadable as error:
                reason = f"the upstream's reply cannot be read, so it is not passed on: {error}"
                judge.guard.tell(Gap(at=judge.guard.clock(), reason=reason, dropped=0))
                raise Failure(502, reason) from None

    async def retrieval(self, client: Client, protocol: Protocol) -> None:
        """A stored reply still holds the calls that were stopped, and names no session in which to judge them."""
        async with self._upstream.forward(client, client.chunks(self._limit)) as reply:
            if await _passed_as_error(reply, client):
                return
            try:
                if is_stream(header(reply.headers, b"content-type"), {}):
                    raise Failure(403, "a stored reply cannot be streamed under enforce; fetch it whole")
                body = await self._read(reply)
                stored = await _computed(len(body), partial(parse, body))
                calls = any(protocol.calls(each) for each in (stored, *objects_at(stored, "data")))
            except Unreadable as error:
                raise Failure(502, f"the stored reply cannot be read, so it is not passed on: {error}") from None
            if calls:
                raise Failure(403, "this stored reply holds tool calls, which enforce passes only as they are made")
            await client.answer(reply.status, without(reply.headers, *_OF_THE_BYTES), body)

    def _open(self, judge: Judge, client: Client) -> Flow[Judged | None]:
        yield from judge.hear()
        # An approval is not spent on a client that has gone.
        return None if client.gone else (yield from judge.approved())

    async def _alone(self, judge: Judge, flow: Flow[T]) -> T:
        """Run ``flow`` to its end, which the checks' own time limit bounds, even if the client hangs up."""
        async with self._locks.setdefault(judge.guard.key.id, trio.Lock()):
            with trio.CancelScope(shield=True):
                try:
                    result = await run_async(flow)
                except SessionError as error:
                    raise Failure(403, str(error)) from None
            return result

    async def _answer(self, client: Client, judge: Judge, judged: Judged) -> None:
        """Give a reply of our own."""
        turn, reply = judge.turn, judged.amended or judged.reply
        streamed = bool(turn.request.get("stream"))
        headers = [(b"content-type", b"text/event-stream" if streamed else b"application/json")]
        if _deliverable(client, judge, judged):
            await client.answer(200, headers, turn.protocol.frames(turn.request, reply) if streamed else dump(reply))

    async def _whole(self, client: Client, judge: Judge, reply: Reply) -> None:
        body = await self._read(reply)
        judged = await self._alone(judge, judge.judge(await _computed(len(body), partial(parse, body))))
        if _deliverable(client, judge, judged):
            headers = without(reply.headers, *_OF_THE_BYTES)
            await client.answer(reply.status, headers, body if judged.amended is None else dump(judged.amended))

    async def _stream(self, client: Client, judge: Judge, reply: Reply) -> None:
        stream, written = judge.turn.protocol.stream(), time.monotonic()
        decoder = Decoder(header(reply.headers, b"content-encoding"), self._limit)
        await client.begin(reply.status, without(reply.headers, *_OF_THE_BYTES))
        client.streaming, reply.wire.before_waiting = True, client.flush
        async with aclosing(_frames(reply, decoder)) as frames:
            async for frame in frames:
                if frame.failed:
                    await client.end(_error_alone(frame))
                    return
                passes = stream.take(frame)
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
            with trio.move_on_after(1), suppress(Unreadable, *BROKEN):
                async for frame in frames:
                    client.write(b"" if frame.event else frame.raw)
        await client.end()

    async def _read(self, reply: Reply) -> bytes:
        decoder = Decoder(header(reply.headers, b"content-encoding"), self._limit)
        return b"".join([decoder.feed(chunk) async for chunk in reply.chunks])


async def _frames(reply: Reply, decoder: Decoder) -> AsyncGenerator[Frame, None]:
    framer = Framer()
    async for chunk in reply.chunks:
        for frame in framer.feed(decoder.feed(chunk)):
            yield frame
    for frame in framer.rest():
        yield frame


def _error_alone(frame: Frame) -> bytes:
    """Some gateways put their error beside the choices of a chunk, which may hold a piece of a call as well."""
    error = {key: value for key, value in frame.event.items() if key in _OF_AN_ERROR}
    if error == frame.event:
        return frame.raw
    return frame_of(error | {"type": "error"} if "type" in error else error, frame.name and "error")


async def _passed_as_error(reply: Reply, client: Client) -> bool:
    """The upstream's own errors go on as they are. A redirect would lead the client round the proxy."""
    if reply.status >= 400:
        await relay(reply, client)
    elif not reply.ok:
        raise Failure(502, f"the upstream redirected with status {reply.status}; give --upstream the final address")
    return not reply.ok


def _deliverable(client: Client, judge: Judge, judged: Judged) -> bool:
    """If the client went while its calls were being judged, the record says that they did not run."""
    for ticket in judged.tickets if client.gone else ():
        judge.guard.withdraw(ticket)
    return not client.gone
