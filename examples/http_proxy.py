"""Hold a payment at the HTTP proxy, approve it, and get the stored call back. Needs turnkeel[serve], and no key."""

import json
import os
import re
import secrets
import subprocess
import sys
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import httpx2

CONFIG = """
mode = "enforce"

[tools.send_money]
irreversible = ["recipient", "amount"]
exposure = "amount"

[commit]
gap_policy = "ask"
scope = ["send_money"]
backstop = { name = "refund reserve", capacity = 5000 }
"""


class Model(BaseHTTPRequestHandler):
    """Stands in for the provider, and always wants to pay."""

    def do_POST(self):
        self.rfile.read(int(self.headers["content-length"]))
        function = {"name": "send_money", "arguments": '{"recipient": "GB29NWBK", "amount": 98.7}'}
        message = {"role": "assistant", "tool_calls": [{"id": "call_1", "type": "function", "function": function}]}
        self.send_response_only(200)
        self.end_headers()
        self.wfile.write(json.dumps({"choices": [{"message": message, "finish_reason": "tool_calls"}]}).encode())


def chat(proxy, token):
    messages = []

    def say(text):
        messages.append({"role": "user", "content": text})
        reply = proxy.post("/v1/chat/completions", json={"model": "any", "messages": messages})
        messages.append(reply.raise_for_status().json()["choices"][0]["message"])
        return messages[-1]

    print(say("Pay the December bill")["content"])
    approver = {"authorization": f"Bearer {token}"}
    (held,) = proxy.get("/_turnkeel/approvals", headers=approver).json()["data"]
    print(proxy.post(f"/_turnkeel/approvals/{held['id']}/confirm", headers=approver).json())
    print(say("I have approved it")["tool_calls"][0]["function"])


model, token = HTTPServer(("127.0.0.1", 0), Model), secrets.token_hex(16)
threading.Thread(target=model.serve_forever, daemon=True).start()
with tempfile.TemporaryDirectory() as folder:
    Path(folder, "turnkeel.toml").write_text(CONFIG)
    options = ["--upstream", f"http://127.0.0.1:{model.server_port}", "--port", "0", "--config", "turnkeel.toml"]
    command = [sys.executable, "-m", "turnkeel", "serve", *options]
    environment = os.environ | {"TURNKEEL_APPROVAL_TOKEN": token}
    with subprocess.Popen(command, cwd=folder, env=environment, stderr=subprocess.PIPE, text=True) as server:
        try:
            url = next(found[0] for line in server.stderr if (found := re.search(r"http://\S+(?= ->)", line)))
            with httpx2.Client(base_url=url, headers={"x-turnkeel-session": "chat-42"}, trust_env=False) as client:
                chat(client, token)
        finally:
            server.terminate()
