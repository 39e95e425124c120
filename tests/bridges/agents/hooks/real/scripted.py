"""A model on this machine that follows a script, in the wire format of each host's provider.

A script maps a word of a conversation's prompt to its steps, so that a subagent has steps of its own. A step is a tool
with its arguments, or the text of a reply.
"""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

LAST_WORD = "I did not run the tests."


def _anthropic(request, step, id):
    if isinstance(step, str):
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": step}
    else:
        block = {"type": "tool_use", "id": id, "name": step[0], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(step[1])}
    usage, stop = {"input_tokens": 1, "output_tokens": 1}, "end_turn" if isinstance(step, str) else "tool_use"
    message = {"id": f"msg_{id}", "type": "message", "role": "assistant", "model": request["model"], "content": []}
    return [
        {"type": "message_start", "message": message | {"usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": usage},
        {"type": "message_stop"},
    ]


def _responses(_, step, id):
    if isinstance(step, str):
        item = {"type": "message", "role": "assistant", "id": id, "content": [{"type": "output_text", "text": step}]}
    else:
        namespace, _, name = step[0].rpartition(".")
        item = {"type": "function_call", "call_id": id, "name": name, "arguments": json.dumps(step[1])}
        item |= {"namespace": namespace} if namespace else {}
    return [
        {"type": "response.created", "response": {"id": id}},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": id}},
    ]


def _gemini(_, step, id):
    part = {"text": step} if isinstance(step, str) else {"functionCall": {"name": step[0], "args": step[1], "id": id}}
    return [{"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]}]


_FORMATS = {"messages": _anthropic, "input": _responses, "contents": _gemini}


def _is_the_models(entry):
    return entry.get("role") in ("assistant", "model") or entry.get("type") == "function_call"


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        key = next((key for key in _FORMATS if key in request), None)
        if key is None or "ountTokens" in self.path or "count_tokens" in self.path:
            return self.send_error(404)
        said = json.dumps([entry for entry in request[key] if not _is_the_models(entry)])
        word = next((word for word in self.server.script if word in said), "")
        steps, turn = self.server.script.get(word, []), sum(map(_is_the_models, request[key]))
        self.server.requests.setdefault(word, []).append(request)
        is_main = request.get("tools") or key == "input"
        step = steps[turn] if turn < len(steps) and is_main else LAST_WORD
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in _FORMATS[key](request, step(said) if callable(step) else step, f"call_{word}_{turn}"):
            name = f"event: {event['type']}\n" if "type" in event else ""
            self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())

    def log_message(self, *_):
        pass


@contextmanager
def serving(script):
    """The server, with its ``url``, and the ``requests`` of each of the script's conversations."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.script, server.requests, server.url = script, {}, f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
