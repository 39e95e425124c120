"""WebSockets, which are passed on unread, or refused under enforce."""

from contextlib import suppress
from typing import Any

import httpcore2
import trio
from starlette.types import Receive, Scope, Send
from wsproto import events
from wsproto.connection import CLIENT, Connection
from wsproto.utilities import ProtocolError

from turnkeel.bridges.agents.proxy.errors import ProxyError
from turnkeel.bridges.agents.proxy.protocols.protocol import Protocol
from turnkeel.bridges.agents.proxy.transport.client import header, without
from turnkeel.bridges.agents.proxy.transport.upstream import Upstream, UpstreamReply
from turnkeel.bridges.formats.providers.events import dump

_OF_THE_HANDSHAKE = (b"sec-websocket-accept", b"sec-websocket-protocol", b"sec-websocket-extensions")
_NO_CODE, _BROKEN, _BAD_GATEWAY = 1005, 1006, 1011


async def refuse(send: Send, protocol: Protocol, failure: ProxyError) -> None:
    body = dump(protocol.error(failure))
    await _answer(send, failure.status, [(b"content-type", b"application/json")], body)


async def _answer(send: Send, status: int, headers: list[tuple[bytes, bytes]], body: bytes) -> None:
    await send({"type": "websocket.http.response.start", "status": status, "headers": headers})
    await send({"type": "websocket.http.response.body", "body": body})


async def tunnel(upstream: Upstream, scope: Scope, receive: Receive, send: Send, limit: int) -> int:
    """Join the client to the upstream until either closes, and return the status of the handshake.

    Raises:
        ProxyError: before the client has had any answer.
    """
    headers = without(upstream.headers_for(list(scope["headers"])), b"sec-websocket-extensions")
    headers += [(b"Connection", b"Upgrade"), (b"Upgrade", b"websocket")]
    async with upstream.exchange("GET", scope["raw_path"], scope["query_string"], headers, b"") as reply:
        if reply.status != 101:
            await _answer(send, reply.status, reply.headers, b"".join([chunk async for chunk in reply.chunks]))
            return reply.status
        chosen = header(reply.headers, b"sec-websocket-protocol") or None
        kept = without(reply.headers, *_OF_THE_HANDSHAKE)
        await send({"type": "websocket.accept", "subprotocol": chosen, "headers": kept})
        await _Tunnel(reply, receive, send, limit).run()
    return 101


class _Tunnel:
    def __init__(self, reply: UpstreamReply, receive: Receive, send: Send, limit: int) -> None:
        self._reply = reply
        self._receive = receive
        self._send = send
        self._limit = limit
        self._connection = Connection(CLIENT)
        self._writing = trio.Lock()

    async def run(self) -> None:
        async with trio.open_nursery() as nursery:
            nursery.start_soon(self._downwards)
            await self._upwards()
            nursery.cancel_scope.cancel()

    async def _write(self, event: events.Event) -> None:
        """A broken connection shows itself to the reader, which then closes the client's."""
        with suppress(httpcore2.NetworkError, ProtocolError):
            async with self._writing:
                await self._reply.wire.write(self._connection.send(event))
                await self._reply.wire.flush()

    async def _upwards(self) -> None:
        while (message := await self._receive())["type"] != "websocket.disconnect":
            if message.get("text") is not None:
                await self._write(events.TextMessage(message["text"]))
            elif message.get("bytes") is not None:
                await self._write(events.BytesMessage(message["bytes"]))
        code = message.get("code", _NO_CODE)
        await self._write(events.CloseConnection(1000 if code in (_NO_CODE, _BROKEN) else code))

    async def _downwards(self) -> None:
        pieces: list[Any] = []
        size, closing = 0, None
        with suppress(httpcore2.NetworkError, ProtocolError):
            while closing is None and size <= self._limit:
                self._connection.receive_data(await self._reply.upgraded.read(1 << 16) or None)
                for event in self._connection.events():
                    if isinstance(event, events.Ping):
                        await self._write(event.response())
                    elif isinstance(event, events.CloseConnection):
                        closing = event
                    elif isinstance(event, events.Message):
                        pieces.append(event.data)
                        size += len(event.data)
                        if event.message_finished:
                            text = isinstance(event, events.TextMessage)
                            whole = {"text": "".join(pieces)} if text else {"bytes": b"".join(pieces)}
                            await self._send({"type": "websocket.send", **whole})
                            pieces, size = [], 0
        code = _BAD_GATEWAY if closing is None or closing.code == _BROKEN else closing.code
        await self._send({"type": "websocket.close", "code": int(code), "reason": closing.reason if closing else ""})
