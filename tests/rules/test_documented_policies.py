"""The policies in docs/how-to/rules.md, as they are written there."""

import json
import re
import shlex
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.rules.shop import Clock, OrderDesk, Shop, outcome
from tests.support import assert_sound, cli, held
from turnkeel import Keel, KeelError

PAGE = (Path(__file__).parents[2] / "docs" / "how-to" / "rules.md").read_text()
TOOLS = ("get_orders", "refund", "send_email", "delete_account", "delete_draft")
ORDERS = 20
RACER = f"""
import sys
from tests.rules.shop import OrderDesk, outcome
from turnkeel import Keel

with Keel(sys.argv[1]) as keel:
    session, desk = keel.session(sys.argv[2], user="ada"), OrderDesk()
    for order in map("A-{{}}".format, range({ORDERS})):
        session.tool(desk.get_order)(order)
        print("ready", flush=True)
        input()
        print(outcome(session.tool(desk.refund), order, "visa_4412", 12), flush=True)
"""


def blocks(language):
    return re.findall(rf"^```{language}\n(.*?)^```", PAGE, re.MULTILINE | re.DOTALL)


@pytest.fixture
def config(tmp_path):
    (tmp_path / "turnkeel.toml").write_text(blocks("toml")[1])
    return tmp_path / "turnkeel.toml"


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def chat(config, clock):
    """Opens a session, with the shop's tools wrapped."""
    with Keel(config, clock=clock) as keel:

        def opening(id="s", user="ada", **options):
            session = keel.session(id, user=user, **options)
            return SimpleNamespace(session=session, **{name: session.tool(getattr(Shop(), name)) for name in TOOLS})

        yield opening
    assert_sound(config.with_name("turnkeel.db"))


def approved(chat, tool, *arguments):
    chat.session.confirm(held(tool, *arguments).id, by="sam")
    return outcome(tool, *arguments)


def refund_policy(folder, store):
    assert len(blocks("toml")[0].splitlines()) < 20
    (folder / "turnkeel.toml").write_text(f"store = {json.dumps(store)}\ntimeout = 120\n{blocks('toml')[0]}")
    return folder / "turnkeel.toml"


def test_at_most_the_orders_total_to_the_orders_card_once(tmp_path, store_url):
    desk = OrderDesk()
    with Keel(refund_policy(tmp_path, store_url)) as keel:
        session = keel.session("s", user="ada")
        get_order, refund = session.tool(desk.get_order), session.tool(desk.refund)
        session.user_said("Refund 12 on order A-17 to visa_4412")
        assert outcome(refund, "A-17", "visa_4412", 12) == "held"
        get_order("A-17")
        for order, card, amount in ("A-17", "visa_9999", 12), ("A-17", "visa_4412", 12.01), ("A-18", "visa_4412", 5):
            session.user_said(f"Refund {amount} on order {order} to {card}")
            assert outcome(refund, order, card, amount) == "held"
        session.user_said("To visa_4412, then")
        assert outcome(refund, "A-17", "visa_4412", 12) == "ran"
        other = keel.session("t", user="ada")
        other.tool(desk.get_order)("a-17")
        assert outcome(other.tool(desk.refund), "a-17", "visa_4412", 1) == "denied"
    assert desk.refunds == [("A-17", "visa_4412", 12)]
    assert_sound(store_url)


def test_two_processes_that_race_for_each_order_refund_it_once(tmp_path, store_url):
    config = refund_policy(tmp_path, store_url)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "cwd": Path(__file__).parents[2]}
    racers = [subprocess.Popen([sys.executable, "-c", RACER, config, name], **pipes) for name in "ab"]
    for _ in range(ORDERS):
        assert [racer.stdout.readline() for racer in racers] == ["ready\n"] * 2
        for racer in racers:
            print(file=racer.stdin, flush=True)
        assert sorted(racer.stdout.readline() for racer in racers) == ["denied\n", "ran\n"]
    assert [racer.communicate(timeout=300)[0] for racer in racers] == ["", ""]
    assert_sound(store_url)


def test_small_refunds_to_the_card_on_file_just_run(chat):
    ada = chat()
    ada.session.user_said("My order is broken. Use visa_4412, or else refund 20 to mc_7007")
    ada.get_orders("ada")
    calls = [("visa_4412", 49.5), ("visa_4412", 50), ("amex_9001", 20), ("mc_7007", 20), ("visa_441", 20)]
    assert [outcome(ada.refund, *call) for call in calls] == ["ran"] + ["held"] * 4


def test_a_large_refund_needs_a_supervisor_whatever_the_customer_says(chat):
    ada = chat()
    ada.session.user_said("Refund 900 to visa_4412")
    ask = held(ada.refund, "visa_4412", 900)
    assert ask.rules == ("large refunds",)
    with pytest.raises(KeelError, match="supervisor"):
        ada.session.confirm(ask.id, by="ada")
    ada.session.confirm(ask.id, by="sam")
    assert [outcome(ada.refund, "visa_4412", 900) for _ in range(2)] == ["ran", "held"]


def test_three_refunds_a_day_for_each_customer(chat, clock):
    def refund(id, user):
        opened = chat(id, user)
        opened.get_orders(user)
        return outcome(opened.refund, "visa_4412", 10)

    assert [refund(f"s{number}", "ada") for number in range(4)] == ["ran", "ran", "ran", "held"]
    assert refund("bob's", "bob") == "ran"
    clock.now += 24 * 3600
    assert refund("next day", "ada") == "ran"


def test_no_approval_passes_the_total_for_the_day(chat):
    ada, bob = chat(), chat("t", "bob")
    assert approved(ada, ada.refund, "visa_4412", 1950) == "ran"
    assert outcome(bob.refund, "visa_4412", 51) == "denied"
    assert approved(bob, bob.refund, "visa_4412", 50) == "ran"


def test_mail_goes_to_colleagues_and_never_to_an_address_from_a_document(chat):
    ada = chat()
    ada.get_orders("ada")
    addresses = ["kim@shop.example", "x@elsewhere.example,kim@shop.example", "eve@elsewhere.example"]
    assert [outcome(ada.send_email, to, "Hello") for to in addresses] == ["ran", "held", "denied"]


def test_only_staff_read_other_peoples_orders(chat):
    ada, kim = chat(), chat("t", "kim", context={"staff": True})
    calls = [(ada.get_orders, "ada"), (ada.get_orders, "bob"), (kim.get_orders, "bob")]
    assert [outcome(*call) for call in calls] == ["ran", "denied", "ran"]


def test_every_deletion_needs_an_approval_but_for_the_tool_that_is_watched(chat):
    ada = chat()
    ada.session.user_said("Delete account ada")
    assert [outcome(ada.delete_account, "ada"), outcome(ada.delete_draft, "d1")] == ["held", "ran"]


def test_the_grant_holds_for_its_session_alone(chat):
    ada, again = chat(), chat("t")
    exec(blocks("python")[0], {"session": ada.session})
    calls = [(ada.refund, "mc_7007", 99), (ada.refund, "mc_7007", 100), (again.refund, "mc_7007", 99)]
    assert [outcome(*call) for call in calls] == ["ran", "held", "held"]


def test_explain_prints_what_the_page_shows(config):
    command, _, shown = blocks("console")[0].partition("\n")
    assert cli(*shlex.split(command)[2:], "--config", config).stdout == shown
