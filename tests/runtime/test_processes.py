"""kill -9, and processes that race."""

import multiprocessing
import os
import random
import time
from collections import Counter
from contextlib import suppress

import pytest

from tests.runtime import children
from tests.support import Bank, assert_sound, exported, held, write_config
from turnkeel import Keel, NeedsConfirmation
from turnkeel.runtime.journal.opening import open_store
from turnkeel.runtime.journal.verification import verify


@pytest.fixture
def processes(request, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(request.config.rootpath), prepend=os.pathsep)
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([children.__name__, "turnkeel.runtime.journal.postgres"])
    return context


def noted(notes, word):
    return [line.split()[1:] for line in notes.read_text().splitlines() if line.startswith(word)]


@pytest.mark.slow
def test_kill_9_loses_nothing_acknowledged_and_repeats_nothing(tmp_path, store_url, processes):
    config, notes, moments = write_config(tmp_path, store=store_url), tmp_path / "notes", random.Random(9)
    rounds = [f"s{number}" for number in range(100)]
    for session_id in rounds:
        ours, theirs = processes.Pipe()
        child = processes.Process(target=children.pay_for_ever, args=(config, notes, session_id, theirs))
        child.start()
        assert ours.poll(60)
        time.sleep(moments.uniform(0, 0.03))
        child.kill()
        child.join()
        with open_store(store_url) as store:
            verify(store)

    ran = [recipient for (recipient,) in noted(notes, "effect")]
    intents = {
        record["body"]["input"]["arguments"]["recipient"]: record["outcome"]
        for record in exported(store_url, "Proposed")
        if record["outcome"] != "stopped"
    }
    assert ran
    assert set(ran) <= intents.keys()
    assert {intents[recipient] for recipient in intents.keys() - set(ran)} <= {"unknown"}
    assert "unknown" in intents.values()

    confirmed = {recipient for (recipient,) in noted(notes, "confirmed")}
    with Keel(config) as keel:
        for recipient, request in noted(notes, "held"):
            session = keel.session(recipient.partition("-")[0])
            waiting = request in [ask.id for ask in session.pending()]
            assert not (waiting and recipient in confirmed)
            if waiting:
                session.confirm(request)
            with suppress(NeedsConfirmation):
                children.paying_tool(session, notes)(recipient, 1)
    # Each has now run exactly once, apart from those interrupted between their intent and their effect.
    interrupted = intents.keys() - set(ran)
    expected = {recipient: 1 for recipient, _ in noted(notes, "held") if recipient not in interrupted}
    assert Counter(recipient for (recipient,) in noted(notes, "effect")) == expected
    assert_sound(store_url)


def run_race(processes, config, notes, *calls):
    barrier = processes.Barrier(len(calls), timeout=60)
    racers = [processes.Process(target=children.race, args=(config, notes, barrier, each)) for each in calls]
    for racer in racers:
        racer.start()
    for racer in racers:
        racer.join()
    assert [racer.exitcode for racer in racers] == [0] * len(calls)


def test_two_processes_that_race_for_one_approval_have_one_effect(tmp_path, store_url, processes):
    config, notes = write_config(tmp_path, store=store_url), tmp_path / "notes"
    calls = [(f"s{number}", f"r{number}", 1) for number in range(20)]
    with Keel(config) as keel:
        for session_id, *arguments in calls:
            session = keel.session(session_id)
            session.confirm(held(session.tool(Bank().send_money), *arguments).id)
    run_race(processes, config, notes, calls, calls)
    assert sorted(noted(notes, "effect")) == sorted([recipient] for _, recipient, _ in calls)
    assert "unavailable" not in notes.read_text()
    assert_sound(store_url)


@pytest.mark.slow
def test_two_processes_that_race_for_the_last_of_a_backstop_have_one_effect(tmp_path, store_url, processes):
    notes = tmp_path / "notes"
    for number in range(1, 6):
        config = write_config(tmp_path, store=store_url, gap_policy="force", capacity=100 * number + 50)
        run_race(processes, config, notes, *([(f"{side}{number}", f"r{number}", 100)] for side in "ab"))
    assert noted(notes, "effect") == [[f"r{number}"] for number in range(1, 6)]
    assert "unavailable" not in notes.read_text()
    assert_sound(store_url)


def test_replicas_share_a_session_and_lose_none_of_its_records(tmp_path, store_url):
    config, bank = write_config(tmp_path, store=store_url), Bank()
    with Keel(config) as one, Keel(config) as two:
        first, second = one.session("chat"), two.session("chat")
        first.user_said("Send 5 to DE44500105175407324931")
        second.user_said("Wait, do not.")
        ask = held(first.tool(bank.send_money), "DE44500105175407324931", 5)
        for number in range(20):
            (first, second)[number % 2].tool(bank.look_up)(number)
        second.confirm(ask.id)
        first.tool(bank.send_money)(**ask.arguments)
    assert len(bank.sent) == 1
    assert len(exported(store_url, "Returned")) == 21
    assert_sound(store_url)
