"""The webhook, against a real receiver that checks signatures with the standardwebhooks package."""

import subprocess
import sys
import time

import httpx2
import pytest

from tests.receiver import SECRET
from tests.support import Bank, assert_sound, exported, held, write_config
from turnkeel import ConfigError, Denied, Keel

SCRIPT = """
import sys, turnkeel
def send_money(recipient, amount): ...
try:
    turnkeel.Keel(sys.argv[1]).session("script").tool(send_money)("NL1", 5)
except turnkeel.NeedsConfirmation as ask:
    print(ask.id)
"""


def configured(folder, receiver, more="", **options):
    url = f"http://127.0.0.1:{receiver.server_port}/private-path"
    return write_config(folder, tail=f'[notify]\nwebhook = "{url}"\nsecret_env = "HOOK_SECRET"\n{more}', **options)


@pytest.fixture
def config(tmp_path, receiver):
    return configured(tmp_path, receiver)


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


def test_what_a_script_could_not_deliver_is_posted_by_the_next_keel(config, receiver):
    script = subprocess.run([sys.executable, "-c", SCRIPT, config], capture_output=True, text=True, timeout=300)
    receiver.start()
    with Keel(config):
        assert receiver.notice()["data"]["id"] == script.stdout.strip()
    with Keel(config):
        pass
    assert receiver.posts.empty()
    assert_sound(config.parent / "store.db")


def test_keels_that_share_a_store_post_each_event_once_between_them(tmp_path, store_url, receiver):
    config = configured(tmp_path, receiver, store=store_url)
    receiver.start()
    with Keel(config) as one, Keel(config) as other, Keel(config):
        for amount in range(1, 11):
            ask = held(one.session("chat").tool(Bank().send_money), "NL1", amount)
            other.session("chat").reject(ask.id)
        posted = [receiver.notice() for _ in range(20)]
        assert sorted(posted, key=lambda each: each["sequence"]) == one.events()
    assert receiver.posts.empty()
    assert_sound(store_url)


def test_an_expiry_is_posted_though_nobody_touches_the_session(config, receiver):
    receiver.start()
    ahead = []
    with Keel(config, clock=lambda: time.time() + sum(ahead)) as keel:
        ask = held(keel.session("chat").tool(Bank().send_money), "NL1", 5)
        receiver.notice()
        ahead.append(ask.expires - time.time() + 1)
        notice = receiver.notice()
    assert (notice["type"], notice["data"]) == ("approval.expired", {"session": "chat", "id": ask.id})


def test_a_stores_first_webhook_is_not_sent_its_whole_past(tmp_path, receiver):
    with Keel(write_config(tmp_path), clock=lambda: time.time() - 3 * 86_400) as keel:
        session = keel.session("old")
        session.reject(held(session.tool(Bank().send_money), "NL1", 5).id)
    with Keel(write_config(tmp_path)) as keel:
        waiting = held(keel.session("new").tool(Bank().send_money), "NL1", 5)
    receiver.start()
    with Keel(configured(tmp_path, receiver)):
        assert receiver.notice()["data"]["id"] == waiting.id
    assert receiver.posts.empty()


def test_slack_gets_the_question_as_plain_text_and_a_link_to_the_desk(tmp_path, receiver):
    config = configured(tmp_path, receiver, 'format = "slack"\ndesk = "https://desk.example.com/"')
    receiver.start()
    with Keel(config) as keel:
        session = keel.session("<@U1>")
        send = session.tool(Bank().send_money)
        ask = held(send, "<!channel> <https://evil.example|pay> & co" * 200, 5)
        session.reject(ask.id, by="sam", reason="<!here>")
        with pytest.raises(Denied):
            send("NL1", 1e9)
        session.grant("send_money")
        send("NL1", 4_500)
        messages = [receiver.notice() for _ in range(4)]
    first = messages[0]
    assert first["text"] == f"A call waits for approval. <https://desk.example.com/#{ask.id}|Answer at the desk>"
    assert first["blocks"][1]["text"]["text"].startswith('Shall I send money with amount 5 and recipient "&lt;!')
    assert len({message["text"].partition(".")[0] for message in messages}) == 4
    for theirs in (message["blocks"][1]["text"] for message in messages):
        assert theirs["type"] == "plain_text" and "<" not in theirs["text"] and len(theirs["text"]) <= 3_000


@pytest.mark.parametrize(
    ("table", "secret", "problem"),
    [
        ('webhook = "example.com/x"', SECRET, "must be a URL"),
        ('webhook = "file:///x"', SECRET, "must be a URL"),
        ('webhook = "https://me:pw@example.com"', SECRET, "cannot hold a user"),
        ('webhook = "https://example.com"\nformat = "teams"', SECRET, "slack"),
        ('webhook = "https://example.com"\ndesk = "https://example.com"', SECRET, "links in Slack"),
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


def test_a_desk_posts_what_no_keel_is_left_to_post_and_its_health_follows_the_store(tmp_path, receiver):
    config = configured(tmp_path, receiver, '[approvers.sam]\ntoken_env = "HOOK_SECRET"')
    with Keel(config) as keel:
        ask = held(keel.session("chat").tool(Bank().send_money), "NL1", 5)
    receiver.start()
    command = [sys.executable, "-m", "turnkeel", "desk", "--config", config, "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as desk:
        try:
            health = next(line for line in desk.stderr if "desk:" in line).split()[2] + "_turnkeel/health"
            assert receiver.notice()["data"]["id"] == ask.id
            assert httpx2.get(health, trust_env=False, timeout=60).json() == {"status": "ok"}
            (tmp_path / "store.db").unlink()
            reply = httpx2.get(health, trust_env=False, timeout=60)
            assert (reply.status_code, reply.json()) == (503, {"status": "unavailable"})
        finally:
            desk.terminate()
