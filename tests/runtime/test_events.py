"""How an agent learns of an answer: ``session.wait``, ``keel.events``, and whether the store is there at all."""

import asyncio
import os
import sqlite3
import threading
import time
from contextlib import closing

import pytest
import trio

from tests.support import Bank, assert_sound, cli, held, write_config
from turnkeel import Denied, Keel, UnknownRequest

NO_SPYING = '[[rules]]\nname = "no spying"\ntools = ["look_up"]\nwhen = "args.query == \'secrets\'"\nthen = "deny"'


class Clock:
    def __init__(self):
        self.ahead = 0.0

    def __call__(self):
        return time.time() + self.ahead


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def config(tmp_path, store_url):
    config = write_config(tmp_path, store=store_url, top="timeout = 60", tail=NO_SPYING)
    config.write_text(config.read_text().replace("[commit]", "[commit]\nchat_confirmation = true"))
    return config


@pytest.fixture
def keel(config, clock):
    with Keel(config, clock=clock) as opened:
        yield opened


def hold(keel, amount=5, session="chat"):
    return held(keel.session(session, user="ada").tool(Bank().send_money), "NL1", amount)


@pytest.mark.parametrize(
    ("options", "outcome"),
    [(["--confirm"], "confirmed"), (["--edit", '{"amount": 4}', "--confirm"], "edited"), (["--reject"], "rejected")],
)
def test_a_wait_ends_with_the_answer_that_was_given_elsewhere(keel, config, options, outcome):
    ask, session = hold(keel), keel.session("chat", user="ada")
    assert session.wait(ask.id, 0) == session.wait(ask.id, timeout=0.01) == "waiting"
    answering = threading.Timer(0.05, cli, ["approvals", "--config", config, *options, ask.id])
    answering.start()
    assert session.wait(ask.id) == session.wait(ask.id[:8], 0) == outcome
    answering.join()


def test_a_wait_ends_when_the_request_or_its_approval_runs_out(keel, clock):
    unanswered, approved, session = hold(keel), hold(keel, 6), keel.session("chat", user="ada")
    session.confirm(approved.id)
    clock.ahead = 10 * 86_400
    assert session.wait(unanswered.id) == session.wait(approved.id) == "expired"
    expired = [each["data"]["id"] for each in keel.events() if each["type"] == "approval.expired"]
    assert expired == [unanswered.id, approved.id]


def test_a_typed_no_to_the_question_is_a_rejection_and_so_is_the_call_made_again(keel):
    ask, session = hold(keel), keel.session("chat", user="ada")
    session.agent_said(ask.question)
    session.user_said("No thanks")
    again = hold(keel)
    assert (session.wait(ask.id), session.wait(again.id), session.pending()) == ("rejected", "rejected", [])


@pytest.mark.parametrize("id", ["0" * 32, "", None])
def test_a_wait_for_what_this_session_never_asked_is_an_error(keel, id):
    theirs = hold(keel, session="another")
    for each in (id, theirs.id):
        with pytest.raises(UnknownRequest):
            keel.session("chat", user="ada").wait(each)


@pytest.mark.parametrize("timeout", ["5", float("nan"), -1])
def test_a_timeout_is_seconds(keel, timeout):
    with pytest.raises(ValueError, match="seconds"):
        keel.session("chat", user="ada").wait(hold(keel).id, timeout)


@pytest.mark.parametrize("library", [trio, asyncio])
def test_an_awaited_wait_leaves_the_loop_free_to_answer(tmp_path, library):
    async def main():
        async with Keel(write_config(tmp_path)) as keel:
            session = keel.session("chat")

            async def send_money(recipient, amount): ...

            with pytest.raises(Exception, match="was not run") as caught:
                await session.tool(send_money)("NL1", 5)
            outcomes, id = [], caught.value.id

            async def wait():
                outcomes.append(await session.wait(id))

            async def answer():
                await library.sleep(0.05)
                await session.confirm(id)

            if library is trio:
                async with trio.open_nursery() as nursery:
                    nursery.start_soon(wait)
                    nursery.start_soon(answer)
            else:
                await asyncio.gather(wait(), answer())
            return outcomes, len(await keel.events()), (await keel.health())["status"]

    assert (trio.run(main) if library is trio else asyncio.run(main())) == (["confirmed"], 2, "ok")


def test_each_thing_that_happens_is_one_event_in_any_process(keel, config, clock, store_url):
    session, bank = keel.session("chat", user="ada"), Bank()
    edited, _, left = hold(keel), hold(keel), hold(keel, 6)
    session.confirm(edited.id, {"amount": 4.0}, by="sam")
    session.tool(bank.send_money)("NL1", 4)
    for tool, arguments in ((bank.send_money, ("NL1", 1e6)), (bank.look_up, ("secrets",))):
        with pytest.raises(Denied):
            session.tool(tool)(*arguments)
    first = keel.events()
    clock.ahead = 10 * 86_400
    [expired] = keel.events(after=first[-1]["sequence"])
    session.user_said("Hello?")
    events = keel.events()
    assert events == [*first, expired]
    assert [each["type"] for each in events] == [
        "approval.requested",
        "approval.requested",
        "approval.answered",
        "call.denied",
        "call.denied",
        "approval.expired",
    ]
    data = [each["data"] for each in events]
    assert (data[0]["question"], data[5]["id"], data[4]["rules"]) == (edited.question, left.id, ["no spying"])
    assert (data[2]["outcome"], data[2]["by"], data[2]["edit"]["amount"]) == ("edited", "sam", 4)
    assert len({each["id"] for each in events}) == len(events)
    keel.close()
    with Keel(config, clock=clock) as later:
        assert later.events() == events
    assert_sound(store_url)


def test_events_go_with_the_person_who_is_erased(keel, store_url):
    hold(keel)
    assert cli("prune", store_url, "--user", "ada").exit_code == 0
    assert keel.events() == []


def test_a_keel_that_is_off_is_well_and_makes_no_store(tmp_path):
    keel = Keel(write_config(tmp_path, "off"))
    assert (keel.events(), keel.health()) == ([], {"status": "ok", "mode": "off"})
    assert not (tmp_path / "store.db").exists()


def test_health_fails_while_the_store_is_locked_and_when_it_is_gone(tmp_path):
    with Keel(write_config(tmp_path, top="timeout = 60")) as keel:
        assert keel.health() == {"status": "ok", "mode": "enforce"}
        with closing(sqlite3.connect(tmp_path / "store.db", isolation_level=None)) as other:
            other.execute("BEGIN IMMEDIATE")
            assert "locked" in keel.health()["detail"]
        assert keel.health()
        os.remove(tmp_path / "store.db")
        assert not keel.health()


@pytest.mark.slow
def test_health_and_a_wait_outlast_an_outage_of_postgres(tmp_path, postgres):
    config = write_config(tmp_path, store=postgres.new_database(), top="timeout = 60")
    with Keel(config) as keel:
        ask, session = hold(keel), keel.session("chat", user="ada")
        postgres.stop()
        try:
            assert keel.health()["status"] == "unavailable"
            assert session.wait(ask.id, 0.3) == "waiting"
        finally:
            postgres.start()
        session.confirm(ask.id)
        assert keel.health() and session.wait(ask.id) == "confirmed"


@pytest.mark.parametrize(
    "arguments",
    [{"recipient": "NL1", "password": "hunter2-Zx81"}, {"recipient": "postgres://ada:hunter2-Zx81@db.example/shop"}],
)
def test_the_question_has_no_secret_and_a_yes_is_still_bound_to_it(keel, arguments):
    def send_money(amount=5, **given):
        return given

    session = keel.session("chat")
    send = session.tool(send_money)
    ask = held(send, **arguments)
    assert "hunter2" not in ask.question + str(keel.events()) and "[hidden]" in ask.question
    session.agent_said(ask.question)
    session.user_said("yes")
    held(send, **{name: value.replace("Zx81", "Zx82") for name, value in arguments.items()})
    assert send(**arguments) == arguments
