"""A remote server, over Streamable HTTP. The official SDK's transport does the HTTP, and gives us its messages."""

import logging
from collections.abc import Awaitable, Callable, Mapping
from typing import Any

import httpx2
import trio
from mcp.client.streamable_http import streamable_http_client
from mcp.shared import inbound
from mcp.shared.message import ClientMessageMetadata, SessionMessage
from mcp.types import INVALID_REQUEST, PROTOCOL_VERSION_META_KEY, jsonrpc_message_adapter
from pydantic import ValidationError

from turnkeel.bridges.agents.mcp.catalog import Catalog
from turnkeel.bridges.agents.mcp.peer import Message, Peer, id_of, parse, table

log = logging.getLogger("turnkeel")

_CONNECT_SECONDS = 10.0


def is_address(url: str) -> bool:
    try:
        parsed = httpx2.URL(url)
    except httpx2.InvalidURL:
        return False
    return parsed.scheme in ("http", "https") and bool(parsed.host) and (parsed.port or 0) < 65536


async def with_remote(
    url: str, headers: Mapping[str, str], patience: float, use: Callable[[Peer], Awaitable[None]]
) -> int:
    """``use`` the server at ``url`` as if it were a process, which always exits with 0."""
    near, far = (trio.SocketStream(end) for end in trio.socket.socketpair())

    async def serve() -> None:
        async with far:
            await _Remote(url, headers, Peer(far)).run(patience)

    async with trio.open_nursery() as nursery, near:
        nursery.start_soon(serve)
        await use(Peer(near))
    return 0


class _Remote:
    """Plays a stdio server to ``peer``, so that the relay need not know the difference."""

    def __init__(self, url: str, headers: Mapping[str, str], peer: Peer) -> None:
        self._url = url
        self._headers = headers
        self._peer = peer
        self._catalog = Catalog()
        self._version = ""
        """What the handshake agreed on. The current protocol has none, and each request names its version."""
        self._open: dict[str, str] = {}
        """The method of each request that has no answer yet."""
        self._answered = trio.Event()

    async def run(self, patience: float) -> None:
        """Until ``peer`` hangs up, and its requests are answered or ``patience`` seconds have passed."""
        # A tool may run for as long as its client will wait.
        timeout = httpx2.Timeout(_CONNECT_SECONDS, read=None)
        async with (
            httpx2.AsyncClient(headers=self._headers, timeout=timeout, event_hooks={"response": [_explain]}) as http,
            streamable_http_client(
                self._url, http_client=http, max_sse_event_size=None, keep_open_on_network_error=True
            ) as (incoming, outgoing),
            trio.open_nursery() as nursery,
        ):
            nursery.start_soon(self._receive, incoming)
            async for line in self._peer.lines():
                if line.strip() and (message := await self._outgoing(line)):
                    await outgoing.send(message)
            with trio.move_on_after(patience):
                while self._open:
                    self._answered = trio.Event()
                    await self._answered.wait()
            nursery.cancel_scope.cancel()

    async def _outgoing(self, line: bytes) -> SessionMessage | None:
        message = table(parse(line))
        try:
            checked = jsonrpc_message_adapter.validate_python(message, by_name=False)
        except ValidationError:
            error = {"code": INVALID_REQUEST, "message": "turnkeel: the line is not one JSON-RPC message"}
            await self._peer.send(id=message.get("id"), error=error)
            return None
        if "method" in message and "id" in message:
            self._open[id_of(message)] = message["method"]
        elif message.get("method") == "notifications/cancelled":
            self._open.pop(id_of(table(message, "params"), "requestId"), None)
        return SessionMessage(checked, ClientMessageMetadata(headers=self._headers_for(message)))

    def _headers_for(self, message: Message) -> dict[str, str]:
        """Over HTTP some of a message is repeated in headers, and a server refuses one in which the two differ."""
        method, params = message.get("method"), table(message, "params")
        version = table(params, "_meta").get(PROTOCOL_VERSION_META_KEY)
        if not (isinstance(method, str) and isinstance(version, str)):
            agreed = self._version and method != "initialize"
            return {inbound.MCP_PROTOCOL_VERSION_HEADER: self._version} if agreed else {}
        headers = {inbound.MCP_PROTOCOL_VERSION_HEADER: version, inbound.MCP_METHOD_HEADER: method}
        name = params.get("taskId" if method.startswith("tasks/") else inbound.NAME_BEARING_METHODS.get(method, ""))
        if isinstance(name, str):
            headers[inbound.MCP_NAME_HEADER] = inbound.encode_header_value(name)
            schema = self._catalog.schema(name) if method == "tools/call" else {}
            if inbound.find_invalid_x_mcp_header(schema) is None:
                headers |= inbound.mcp_param_headers(inbound.x_mcp_header_map(schema), table(params, "arguments"))
        return headers

    async def _receive(self, incoming: Any) -> None:
        async for received in incoming:
            if isinstance(received, Exception):
                log.warning("the server sent what is no JSON-RPC message (%s)", type(received).__name__)
                continue
            message = received.message.model_dump(by_alias=True, mode="json", exclude_unset=True)
            method = "" if "method" in message else self._open.get(id_of(message), "")
            if method == "initialize":
                self._version = str(table(message, "result").get("protocolVersion", ""))
            elif method == "tools/list":
                self._catalog.learn(table(message, "result"))
            await self._peer.send(**message)
            if method:
                self._open.pop(id_of(message), None)
                self._answered.set()


async def _explain(response: httpx2.Response) -> None:
    """The transport tells the client only that there was an error."""
    if response.status_code in (401, 403):
        log.warning("the server answered %d; give it a token with --header", response.status_code)
