"""The chat service of the examples, as its reader would run it: two workers, a desk and a webhook."""

import os
import sqlite3
import subprocess
import sys
import time
import uuid
from contextlib import ExitStack, closing, suppress

import httpx2
import pytest

from tests.bridges.browsing import MARKUP, chromium, expect
from tests.postgres import free_port
from tests.support import ROOT, assert_sound

pytestmark = pytest.mark.slow
EXAMPLE = ROOT / "examples" / "chat_service"
TOKEN = "0123456789abcdef" * 2


def eventually(check):
    ends = time.monotonic() + 120
    while True:
        with suppress(httpx2.TransportError):
            if found := check():
                return found
        assert time.monotonic() < ends
        time.sleep(0.05)


class Service:
    def __init__(self, stack, folder, receiver):
        self.data, self.config = folder / "data", folder / "turnkeel.toml"
        notify = f'[notify]\nwebhook = "http://127.0.0.1:{receiver.server_port}/"\nsecret_env = "HOOK_SECRET"\n'
        self.config.write_text(f"timeout = 60\n{(EXAMPLE / 'turnkeel.toml').read_text()}\n{notify}")
        self.client = stack.enter_context(httpx2.Client(timeout=120, trust_env=False))
        self._stack, self.processes = stack, {}
        self.one, self.other = (self._start(EXAMPLE / "service.py", "--data", self.data) for _ in range(2))
        for url in (self.one, self.other):
            eventually(lambda url=url: self.client.get(f"{url}/health").is_success)
        self.desk = self._start("-m", "turnkeel", "desk", "--store", self.data / "turnkeel.db") + "/_turnkeel"
        eventually(lambda: self.client.get(f"{self.desk}/health").is_success)

    def _start(self, *command):
        port, environment = free_port(), os.environ | {"SAM_TOKEN": TOKEN, "PYTHONDONTWRITEBYTECODE": "1"}
        process = subprocess.Popen(
            [sys.executable, *command, "--config", self.config, f"--port={port}"], env=environment
        )
        self._stack.callback(process.wait, 60)
        self._stack.callback(process.terminate)
        self.processes[url := f"http://127.0.0.1:{port}"] = process
        return url

    def say(self, url, chat, text):
        return self.client.post(f"{url}/{chat}/chat", json={"text": text}).raise_for_status().json()["lines"][-1][1]

    def lines(self, url, chat):
        return [text for _, text in self.client.get(f"{url}/{chat}/chat").json()["lines"]]

    def at_the_desk(self, action, **body):
        headers = {"authorization": f"Bearer {TOKEN}"}
        [request] = self.client.get(f"{self.desk}/approvals", headers=headers).json()["data"]
        self.client.post(
            f"{self.desk}/approvals/{request['id']}/{action}", json=body, headers=headers
        ).raise_for_status()

    def refunds(self):
        with closing(sqlite3.connect(self.data / "shop.db")) as database:
            return database.execute("SELECT * FROM refunds").fetchall()


@pytest.fixture
def service(tmp_path, receiver):
    pytest.importorskip("pydantic_ai")
    receiver.start()
    with ExitStack() as stack:
        yield Service(stack, tmp_path, receiver)


@pytest.mark.parametrize("chatter", [[], ["ok I'll wait", "No rush"]], ids=["in silence", "while the customer types"])
def test_a_refund_is_made_once_though_the_worker_that_held_it_is_killed(service, receiver, chatter):
    chat = uuid.uuid4()
    assert "supervisor" in service.say(service.one, chat, "My order A-1002 arrived broken")
    requested = receiver.notice()
    service.processes[service.one].kill()
    for text in chatter:
        assert service.say(service.other, chat, text).startswith("I am here")
    assert service.refunds() == []
    service.at_the_desk("confirm")
    eventually(lambda: service.lines(service.other, chat)[-1] == "I have refunded 250 on A-1002.")
    notices = {requested["id"]: requested}
    while len(notices) < 2:
        notice = receiver.notice()
        assert notices.setdefault(notice["id"], notice) == notice
    assert [each["type"] for each in notices.values()] == ["approval.requested", "approval.answered"]
    assert service.refunds() == [("A-1002", 250)]
    assert_sound(service.data / "turnkeel.db")


def test_two_live_workers_resume_each_chat_once_whatever_the_answer(service, receiver):
    endings = {
        "I have refunded 40 on A-1001.": lambda chat: service.say(service.other, chat, "yes"),
        "I have refunded 30 on A-1001.": lambda _: service.at_the_desk("confirm", arguments={"amount": 30}),
        "I am sorry, that refund was not made.": lambda _: service.at_the_desk("reject"),
    }
    chats = {uuid.uuid4(): ending for ending in endings}
    for chat, ending in chats.items():
        question = service.say(service.one, chat, "A-1001 arrived broken")
        assert question == 'Shall I refund order with amount 40 and order "A-1001"?'
        endings[ending](chat)
        eventually(lambda chat=chat, ending=ending: service.lines(service.one, chat)[-1] == ending)
    assert len({receiver.notice()["id"] for _ in range(6)}) == 6 and receiver.posts.empty()
    assert [service.lines(service.other, chat).count(ending) for chat, ending in chats.items()] == [1, 1, 1]
    assert service.refunds() == [("A-1001", 40), ("A-1001", 30)]


def test_a_refund_that_the_customer_calls_off_no_longer_waits_at_the_desk(service):
    chat, headers = uuid.uuid4(), {"authorization": f"Bearer {TOKEN}"}
    service.say(service.one, chat, "A-1002 arrived broken")
    assert "supervisor" in service.say(service.other, chat, "Any news on A-1002?")
    service.say(service.other, chat, "Cancel that, I don't want the refund")
    assert service.client.get(f"{service.desk}/approvals", headers=headers).json()["data"] == []
    eventually(lambda: service.lines(service.one, chat)[-1] == "I am sorry, that refund was not made.")


def test_the_customer_confirms_with_a_button(service):
    with chromium() as browser:
        page = browser.new_page()
        page.goto(service.one)
        page.get_by_label("Your message").fill(f"A-1001 arrived broken {MARKUP}")
        page.keyboard.press("Enter")
        page.get_by_role("button", name="Yes").click()
        expect(page.locator("#lines p").last).to_have_text("I have refunded 40 on A-1001.")
        expect(page.get_by_role("button", name="Yes")).to_have_count(0)
        assert page.evaluate("window.ran") is None
    assert service.refunds() == [("A-1001", 40)]
