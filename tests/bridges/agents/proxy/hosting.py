"""The proxy, running: on a thread of this process, or as the command."""

import os
import re
import signal
import subprocess
import sys
import threading
import time
from functools import cache

import httpx2
import trio

from turnkeel import Keel
from turnkeel.bridges.agents.proxy.app import Proxy
from turnkeel.bridges.agents.proxy.server import serve
from turnkeel.bridges.agents.proxy.transport.upstream import Upstream
from turnkeel.bridges.serving import listen

TOKEN = "approval-token-for-tests"
KEY = "sk-test-0123456789abcdefghij"
TURNKEEL = [sys.executable, "-c", "from turnkeel.cli import main; main()"]


@cache
def http():
    """One plain client for all tests, since making one loads every certificate."""
    return httpx2.Client(trust_env=False, timeout=30, limits=httpx2.Limits(max_keepalive_connections=0))


def eventually(condition):
    deadline = time.monotonic() + 15
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def assert_at_rest(proxy):
    eventually(lambda: not proxy.request_tasks())
    assert "turnkeel_open_requests 0.0" in proxy.admin("metrics").text


class Running:
    url: str

    def admin(self, path, body=None, token=TOKEN):
        method = "POST" if path.endswith(("confirm", "reject")) else "GET"
        headers = {"authorization": f"Bearer {token}"} if token else {}
        return http().request(method, f"{self.url}/_turnkeel/{path}", json=body, headers=headers)

    def waiting(self):
        return self.admin("approvals").raise_for_status().json()["data"]

    def answer(self, request, answer):
        """True confirms, False rejects, and a dict edits."""
        body = {"arguments": answer} if isinstance(answer, dict) else None
        return self.admin(f"approvals/{request}/{'reject' if answer is False else 'confirm'}", body)


class Threaded(Running):
    def __init__(self, upstream, config=None, *, limit=1 << 20, timeout=20, drain=5, token=TOKEN, **keel):
        self.keel = Keel(config, **keel).__enter__()
        self._proxy = Proxy(self.keel, Upstream(upstream, timeout), limit=limit, timeout=timeout, token=token)
        listener = listen("127.0.0.1", 0)
        self.port = listener.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"
        self._stop, started = trio.Event(), threading.Event()

        async def main():
            self._token, self._root = trio.lowlevel.current_trio_token(), trio.lowlevel.current_task()
            started.set()
            await serve(self._proxy, listener, self._stop.wait, drain)

        self._thread = threading.Thread(target=trio.run, args=(main,), daemon=True)
        self._thread.start()
        started.wait()

    def request_tasks(self):
        """The names of the tasks that serve a request, or a connection that is not idle."""

        def below(task):
            return [each for n in task.child_nurseries for child in n.child_tasks for each in (child, *below(child))]

        names = trio.from_thread.run_sync(lambda: [task.name for task in below(self._root)], trio_token=self._token)
        return [name for name in names if name.endswith(("task_group._handle", "Client.watch"))]

    def begin_closing(self):
        self._token.run_sync_soon(self._stop.set)

    def close(self):
        if self._thread.is_alive():
            self.begin_closing()
            self._thread.join(30)
            assert not self._thread.is_alive()
        self._proxy.close()
        self.keel.close()


class Command(Running):
    def __init__(self, upstream, *options, cwd=None, token=TOKEN):
        arguments = [*TURNKEEL, "serve", "--upstream", upstream, "--port", "0", *map(str, options)]
        environment = os.environ | {"TURNKEEL_APPROVAL_TOKEN": token}
        self.process = subprocess.Popen(arguments, stderr=subprocess.PIPE, text=True, cwd=cwd, env=environment)
        self.log = ""
        while not (found := re.search(r"http://127\.0\.0\.1:(\d+) ->", self.log)):
            line = self.process.stderr.readline()
            assert line, self.log
            self.log += line
        self.port = int(found[1])
        self.url = f"http://127.0.0.1:{self.port}"

    def close(self, number=signal.SIGTERM):
        if not self.process.stderr.closed:
            self.process.send_signal(number)
            self.log += self.process.communicate(timeout=60)[1]
        return self.process.returncode


BROKEN_HTTP = [
    b"\x16\x03\x01\x02\x00\x01" + bytes(range(256)),
    b"POST /v1/messages HTTP/1.1\r\nHost: x\r\nTransfer-Encoding: chunked\r\n\r\nzz\r\n",
    b"GET /x HTTP/1.1\r\nHost: x\r\nConnection: Upgrade\r\nUpgrade: h2c\r\nHTTP2-Settings: !!!a\r\n\r\n",
    b"GET /x HTTP/1.1\r\nHost: x\r\nConnection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Protocol: \xff\r\n\r\n",
]
