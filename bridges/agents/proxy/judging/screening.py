"""Routes that the proxy has no protocol for. Their replies are searched for calls, so that none passes in silence."""

import re
from collections.abc import AsyncIterable, AsyncIterator, Callable

from turnkeel.bridges.agents.proxy.errors import ProxyError
from turnkeel.bridges.agents.proxy.routes import ProxyRoute
from turnkeel.bridges.agents.proxy.transport.client import Client, Headers, header
from turnkeel.bridges.agents.proxy.transport.codings import Decoder
from turnkeel.bridges.agents.proxy.transport.upstream import UpstreamReply, relay
from turnkeel.bridges.formats.providers.events import UnreadableBody, dump

_CALL = re.compile(
    rb'"(?:tool_?[cC]alls":(?:\[\{|\{"(?:id|function)")'
    rb'|(?:function_?[cC]all|tool_?[uU]se|tool_?[cC]all)":\{"(?:name|arg|id|input|toolUseId|functionCalls)'
    rb'|type":"(?:tool[_-]use|(?:function|tool|custom_tool|shell|local_shell|apply_patch|computer)[_-]call)")'
)
"""A call in any API's JSON, less its white space. In a string the quotes are escaped, so a model's text never fits."""
_OVERLAP = 64
_WAITING_BYTES = 4 << 20
_MEDIA = ("audio/", "image/", "video/")
_OPAQUE = ("amazon.eventstream", "grpc", "protobuf")


def carries_call(data: bytes) -> bool:
    return _CALL.search(data.translate(None, b" \t\r\n")) is not None


class ReplyScreen:
    """Searches one reply as it comes. The chunk that would complete a call is never before the one that shows it."""

    def __init__(self, headers: Headers) -> None:
        self._type = header(headers, b"content-type").lower()
        self._coding = header(headers, b"content-encoding")
        self._decoder: Decoder | None = None
        self._tail = b""

    def objection(self, chunk: bytes) -> str:
        """Why the reply cannot pass unjudged, if this chunk shows that."""
        if self._type.startswith(_MEDIA):
            return ""
        if any(kind in self._type for kind in _OPAQUE):
            return "is in a binary form that may carry tool calls"
        try:
            self._decoder = self._decoder or Decoder(self._coding, 0)
            for piece in self._decoder.pieces(chunk):
                text = self._tail + piece.translate(None, b" \t\r\n")
                if _CALL.search(text):
                    return "carries tool calls"
                self._tail = text[-_OVERLAP:]
        except UnreadableBody as error:
            return f"may carry tool calls, and cannot be read ({error})"
        return ""


async def relay_screened(reply: UpstreamReply, client: Client, route: ProxyRoute, limit: int) -> None:
    """Pass on a reply unless it carries calls. The start of a whole body waits, so that it can still be refused.

    Raises:
        ProxyError: which cuts the reply, if some of it has gone and it is no stream that can end in an error.
    """
    screen, kind = ReplyScreen(reply.headers), header(reply.headers, b"content-type").lower()
    streamed = "event-stream" in kind or "ndjson" in kind
    whole = not streamed and ("json" in kind or bool(header(reply.headers, b"content-length")))

    def watch(chunk: bytes) -> None:
        if objection := screen.objection(chunk):
            fix = "use Chat Completions, Responses or Messages, or list the route under [proxy] unjudged"
            raise ProxyError(403, f"the reply {objection}, and enforce cannot judge this route; {fix}")

    early, size = [], 0
    async for chunk in reply.chunks:
        watch(chunk)
        early.append(chunk)
        size += len(chunk)
        if not whole or size > min(limit, _WAITING_BYTES):
            break
    reply.chunks = _watched(early, reply.chunks, watch)
    try:
        await relay(reply, client)
    except ProxyError as failure:
        if not streamed or any(header(reply.headers, name) for name in (b"content-encoding", b"content-length")):
            raise
        framed = "event-stream" in kind
        error = route.protocol.error_frame(failure) if framed else dump({"error": f"turnkeel: {failure.message}"})
        await client.end(b"\n\n" + error if framed else error + b"\n")


async def _watched(
    early: list[bytes], rest: AsyncIterable[bytes], watch: Callable[[bytes], None]
) -> AsyncIterator[bytes]:
    for chunk in early:
        yield chunk
    async for chunk in rest:
        watch(chunk)
        yield chunk
