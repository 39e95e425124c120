"""A model provider on loopback. Like a real one, it refuses a history in which a call lacks its result."""

import json
import select
import socket
import threading
import uuid
from collections import deque
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

from tests.bridges.agents.proxy import wires
from tests.bridges.agents.proxy.wires import Say

JSON, SSE = [("Content-Type", "application/json")], [("Content-Type", "text/event-stream")]
CUT = object()
"""In a list of chunks: drop the connection."""
STALL = object()
"""In a list of chunks: send no more, and set ``Provider.hung_up`` when the other side closes."""


class Raw(NamedTuple):
    """A reply as given. A list is sent in chunks, and an event in it is waited for. Status 0 sends no head."""

    body: bytes | list
    headers: list = JSON
    status: int = 200


class Seen(NamedTuple):
    method: str
    target: str
    headers: list
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)

    def header(self, name):
        return next((value for key, value in self.headers if key.lower() == name), None)


class Refused(Exception):
    pass


def _paired(events):
    """``events`` are ("call", id), ("result", id) and ("said", None), in order."""
    waiting = []
    for kind, ref in [*events, ("said", None)]:
        if kind == "call":
            waiting.append(ref)
        elif kind == "result" and ref in waiting:
            waiting.remove(ref)
        elif kind == "result" or waiting:
            raise Refused(f"result {ref} has no call" if kind == "result" else f"no result for {waiting}")


def _chat_events(messages):
    for message in messages:
        yield ("result", message["tool_call_id"]) if message["role"] == "tool" else ("said", None)
        yield from (("call", call["id"]) for call in message.get("tool_calls") or ())


def _messages_events(messages):
    for message in messages:
        for block in message["content"] if isinstance(message["content"], list) else [{"type": "text"}]:
            kinds = {"tool_use": ("call", block.get("id")), "tool_result": ("result", block.get("tool_use_id"))}
            yield kinds.get(block["type"], ("said", None))


def _responses_events(items):
    for item in items:
        kind = item.get("type", "")
        if kind == "item_reference" or (kind in ("message", "function_call") and "turnkeel" in item.get("id", "")):
            raise Refused(f"item {item['id']} not found")
        if kind.endswith(("_call", "_call_output")):
            yield "call" if kind.endswith("_call") else "result", item["call_id"]
        elif item.get("role") == "user":
            yield "said", None


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def _body(self):
        if "Transfer-Encoding" not in self.headers:
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        chunks = []
        while size := int(self.rfile.readline() or b"0", 16):
            chunks.append(self.rfile.read(size + 2)[:-2])
            self.server.receiving.set()
        self.rfile.readline()
        return b"".join(chunks)

    def do_POST(self):
        seen = Seen(self.command, self.requestline.split()[1], self.headers.items(), self._body())
        reply = self.server.answer(seen)
        whole = isinstance(reply.body, bytes)
        if reply.status:
            self.send_response_only(reply.status)
            framing = ("Content-Length", len(reply.body)) if whole else ("Transfer-Encoding", "chunked")
            for name, value in [*reply.headers, framing]:
                self.send_header(name, value)
            self.end_headers()
        if whole:
            self.wfile.write(b"" if self.command == "HEAD" else reply.body)
            return
        for chunk in [*reply.body, b""]:
            if chunk is STALL and select.select([self.connection], [], [], 30)[0]:
                self.server.hung_up.set()
            if chunk in (CUT, STALL) or (isinstance(chunk, threading.Event) and not chunk.wait(20)):
                self.close_connection = True
                return
            if isinstance(chunk, bytes):
                self.wfile.write(b"%x\r\n%s\r\n" % (len(chunk), chunk))

    do_GET = do_PUT = do_DELETE = do_HEAD = do_POST


class Provider(ThreadingHTTPServer):
    """Answers from ``script``, whose entries are a ``Say`` or a ``Raw``, and after that says "done"."""

    request_queue_size = 512

    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.socket = tls.wrap_socket(self.socket, server_side=True) if tls else self.socket
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.script = deque()
        self.seen = []
        self.connections = 0
        self.sent = []
        self.prompts = []
        """For Responses, each request's input together with all that was stored before it."""
        self.hung_up, self.receiving = threading.Event(), threading.Event()
        self.stored = {}
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self.shutdown()
        self.server_close()

    def verify_request(self, request, client_address):
        self.connections += 1
        return True

    def handle_error(self, request, client_address):
        with suppress(ConnectionError, socket.timeout):
            raise

    def answer(self, seen):
        self.seen.append(seen)
        try:
            reply = self.script.popleft()
        except IndexError:
            reply = Say("done")
        try:
            reply = reply if isinstance(reply, Raw) else self._reply(seen, reply.named())
        except Refused as error:
            reply = Raw(json.dumps({"error": {"message": str(error)}}).encode(), status=400)
        chunks = [reply.body] if isinstance(reply.body, bytes) else reply.body
        self.sent.append(b"".join(chunk for chunk in chunks if isinstance(chunk, bytes)))
        return reply

    def _reply(self, seen, say):
        request, path = seen.json, seen.target.partition("?")[0]
        if path.endswith("/responses"):
            return self.respond(request, wires.response_of(self.signed(say, request, [])), say.indexes)
        chat, thread = not path.endswith("/messages"), request.get("thread", {})
        messages = self._after(thread.get("previous_message_id")) + request["messages"]
        _paired((_chat_events if chat else _messages_events)(messages))
        self.prompts.append(messages)
        say = self.signed(say, request, messages)
        if thread:
            say = say._replace(id=f"msg_{uuid.uuid4().hex}")
            content = json.loads(wires.messages_body(say))["content"]
            self.stored[say.id] = [*messages, {"role": "assistant", "content": content}]
        if request.get("stream"):
            return Raw((wires.chat_frames if chat else wires.messages_frames)(say), SSE)
        return Raw((wires.chat_body if chat else wires.messages_body)(say))

    def signed(self, say, request, messages):
        return say

    def _after(self, previous):
        if previous and previous not in self.stored:
            raise Refused(f"previous reply {previous} not found")
        return self.stored.get(previous, [])

    def respond(self, request, response, indexes="plain"):
        previous, conversation = request.get("previous_response_id"), request.get("conversation")
        given = request["input"]
        items = [{"role": "user", "content": given}] if isinstance(given, str) else given
        items = self.stored.get(conversation, self._after(previous)) + items
        _paired(_responses_events(items))
        self.prompts.append(items)
        self.stored[conversation or response["id"]] = items + response["output"]
        if request.get("stream"):
            return Raw(wires.responses_frames(response, indexes), SSE)
        return Raw(json.dumps(response, indent=1).encode())
