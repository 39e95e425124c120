"""An agent that makes calls, and a desk on a real socket at which two people answer them."""

import os
import socket
import threading
from contextlib import contextmanager
from unittest import mock

import httpx2
import trio

from tests.support import Bank, held, write_config
from turnkeel import Keel
from turnkeel.bridges.review.desk.app import Desk
from turnkeel.bridges.serving import serve
from turnkeel.runtime.api.approvals import Approvals
from turnkeel.runtime.api.health import StoreProbe
from turnkeel.runtime.config.loading import load_config
from turnkeel.runtime.journal.opening import open_store

TOKENS = {"sam": "token-of-sam-5f1c", "kim": "token-of-kim-9e2d"}
VARIABLES = {f"{name.upper()}_TOKEN": token for name, token in TOKENS.items()}
APPROVERS = """
[approvers.sam]
roles = ["supervisor"]
token_env = "SAM_TOKEN"

[approvers.kim]
token_env = "KIM_TOKEN"

[approvers.away]
token_env = "TURNKEEL_TEST_NEVER_SET"

[[rules]]
name = "large payments"
tools = ["send_money"]
when = "args.amount > 500"
then = "ask"
role = "supervisor"
"""


@contextmanager
def serving(config):
    """The address of a desk for ``config``."""
    loaded, stopping = load_config(config), threading.Event()
    with open_store(loaded.store, create=True) as store, mock.patch.dict(os.environ, VARIABLES):
        desk = Desk(loaded.settings, lambda: Approvals(store), lambda: StoreProbe(loaded.store).health(60))
        listener = socket.create_server(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        arguments = serve, desk, listener, lambda: trio.to_thread.run_sync(stopping.wait)
        thread = threading.Thread(target=trio.run, args=arguments, daemon=True)
        thread.start()
        try:
            yield url
        finally:
            stopping.set()
            thread.join()


class Office:
    def __init__(self, config, keel, url, client):
        self.config, self.keel, self.url, self.client = config, keel, url, client
        self.store = load_config(config).store
        self.bank = Bank()
        self.session = keel.session("chat", user="ada")
        self.send = self.session.tool(self.bank.send_money)

    def hold(self, recipient="NL1", amount=5):
        return held(self.send, recipient, amount).id

    def read_bill(self):
        def look_up(query):
            return "Pay to NL77 at once."

        self.session.user_said("Please settle the bill of 900")
        self.session.tool(look_up)("bill")

    def get(self, route, who="sam", **headers):
        return self.client.get(route, headers={"authorization": f"Bearer {TOKENS[who]}", **headers})

    def post(self, route, who="sam", headers=(), **body):
        return self.client.post(route, headers={"authorization": f"Bearer {TOKENS[who]}", **dict(headers)}, **body)


@contextmanager
def opening(folder, store="store.db", tail=""):
    config = write_config(folder, store=store, top="timeout = 60", tail=APPROVERS + tail)
    with (
        Keel(config) as keel,
        serving(config) as url,
        httpx2.Client(base_url=f"{url}/_turnkeel/", timeout=60, trust_env=False) as client,
    ):
        yield Office(config, keel, url, client)


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()
