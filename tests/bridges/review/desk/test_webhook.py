"""The webhook, against a real receiver that checks signatures with the standardwebhooks package."""

import base64
import queue
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.support import Bank, exported, held, write_config
from turnkeel import ConfigError, Keel

standardwebhooks = pytest.importorskip("standardwebhooks")

SECRET = "whsec_" + base64.b64encode(bytes(range(32))).decode()
SCRIPT = """
import sys, turnkeel
def send_money(recipient, amount): ...
try:
    turnkeel.Keel(sys.argv[1]).session("script").tool(send_money)("NL1", 5)
except turnkeel.NeedsConfirmation as ask:
    print(ask.id)
"""


class Receiver(ThreadingHTTPServer):
    """It has its port from the start, and refuses connections until ``start``."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler, bind_and_activate=False)
        self.server_bind()
        self.posts, self.statuses, self.may_reply = queue.Queue(), [], threading.Event()
        self.may_reply.set()
        self.thread = threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True)

    def start(self):
        self.server_activate()
        self.thread.start()

    def notice(self):
        body, headers = self.posts.get(timeout=60)
        return standardwebhooks.Webhook(SECRET).verify(body, headers)


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.posts.put((self.rfile.read(int(self.headers["content-length"])), dict(self.headers)))
        self.server.may_reply.wait(60)
        self.send_response(self.server.statuses.pop(0) if self.server.statuses else 204)
        self.send_header("location", "/elsewhere")
        self.end_headers()

    def do_GET(self):
        self.send_response(200)
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def receiver(monkeypatch):
    monkeypatch.setenv("HOOK_SECRET", SECRET)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with Receiver() as server:
        yield server
        if server.thread.is_alive():
            server.shutdown()


@pytest.fixture
def config(tmp_path, receiver):
    url = f"http://127.0.0.1:{receiver.server_port}/private-path"
    return write_config(tmp_path, tail=f'[notify]\nwebhook = "{url}"\nsecret_env = "HOOK_SECRET"')


def test_each_request_is_told_of_once_in_a_signed_notice(config, receiver):
    receiver.start()
    with Keel(config) as keel:
        send = keel.session("chat", user="ada").tool(Bank().send_money)
        asks = [held(send, "Zoë", amount) for amount in (5, 5, 6)]
        first, second = receiver.notice(), receiver.notice()
    assert receiver.posts.empty()
    assert first["type"] == "approval.requested"
    assert [first["data"]["id"], second["data"]["id"]] == [asks[0].id, asks[2].id]
    assert (first["data"]["session"], first["data"]["arguments"]) == ("chat", {"recipient": "Zoë", "amount": 5})
    journal = str(exported(config.parent / "store.db"))
    assert SECRET not in journal and "private-path" not in journal


def test_a_receiver_that_hangs_delays_no_call(config, receiver):
    receiver.may_reply.clear()
    receiver.start()
    with Keel(config) as keel:
        send = keel.session("chat").tool(Bank().send_money)
        held(send, "NL1", 1)
        receiver.notice()
        later = held(send, "NL1", 2)
        assert receiver.posts.empty()
        receiver.may_reply.set()
        assert receiver.notice()["data"]["id"] == later.id


@pytest.mark.parametrize("status", [500, 302])
def test_a_notice_that_was_not_taken_comes_again_under_its_id(config, receiver, status, caplog):
    receiver.statuses.append(status)
    receiver.start()
    with Keel(config) as keel:
        held(keel.session("chat").tool(Bank().send_money), "NL1", 5)
        (body, headers), (again, headers_again) = (receiver.posts.get(timeout=60) for _ in range(2))
    assert (body, headers["Webhook-Id"]) == (again, headers_again["Webhook-Id"])
    assert f"status {status}" in caplog.text
    assert "private-path" not in caplog.text


def test_all_that_waited_for_a_receiver_arrive_once_it_is_back(config, receiver):
    with Keel(config) as keel:
        send = keel.session("chat").tool(Bank().send_money)
        requests = {held(send, "NL1", amount).id for amount in range(12)}
        receiver.start()
        assert {receiver.notice()["data"]["id"] for _ in requests} == requests


@pytest.mark.parametrize("seconds_down", [0, pytest.param(60, marks=pytest.mark.slow)])
def test_a_script_that_has_exited_still_reaches_a_receiver_that_was_down(config, receiver, seconds_down):
    script = subprocess.run([sys.executable, "-c", SCRIPT, config], capture_output=True, text=True, timeout=300)
    time.sleep(seconds_down)
    receiver.start()
    assert receiver.notice()["data"]["id"] == script.stdout.strip()


@pytest.mark.parametrize(
    ("table", "secret", "problem"),
    [
        ('webhook = "example.com/x"', SECRET, "must be a URL"),
        ('webhook = "file:///x"', SECRET, "must be a URL"),
        ('webhook = "https://me:pw@example.com"', SECRET, "cannot hold a user"),
        ("", SECRET, "no effect alone"),
        ('webhook = "https://example.com"', "", "HOOK_SECRET is not set"),
        ('webhook = "https://example.com"', "two words!", "HOOK_SECRET is not base64"),
    ],
)
def test_a_webhook_that_could_not_work_is_a_config_error(tmp_path, monkeypatch, table, secret, problem):
    monkeypatch.setenv("HOOK_SECRET", secret)
    with (
        pytest.raises(ConfigError, match=problem),
        Keel(write_config(tmp_path, tail=f'[notify]\nsecret_env = "HOOK_SECRET"\n{table}')),
    ):
        pass
