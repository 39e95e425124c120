"""Under enforce, a caller that finds its session idle steps the checks with a veto itself."""

import asyncio
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.runtime.test_faults import IBAN, STATEMENT, crash, sabotage
from tests.support import Bank, assert_sound, events, exported, held, write_config
from turnkeel import Denied, Keel
from turnkeel.actors.messages import Proposed
from turnkeel.actors.modes import Actor
from turnkeel.runtime.live import engine


@pytest.fixture(autouse=True)
def no_housekeeping(monkeypatch):
    """Or the engine might have the session just when the caller comes."""
    monkeypatch.setattr(engine, "GROUP_SECONDS", 1000)


def is_call(message):
    return isinstance(message, Proposed)


def idle_session(keel):
    session = keel.session("chat")
    session.user_said(STATEMENT)
    while keel._live.host.engine.inbox.sessions[session._guard.key].is_claimed:
        time.sleep(0.001)
    return session


@pytest.mark.parametrize("is_async", [False, True])
def test_the_caller_steps_the_gate_and_the_other_checks_hear_on_the_actors_thread(tmp_path, monkeypatch, is_async):
    threads = {Actor.COMMIT: [], Actor.DRIVE: []}

    async def look_up(query):
        return query

    with Keel(write_config(tmp_path)) as keel:
        session = idle_session(keel)
        for actor, seen in threads.items():
            sabotage(monkeypatch, actor, is_call, lambda seen=seen: seen.append(threading.current_thread().name))
        for number in range(2):
            asyncio.run(session.tool(look_up)(number)) if is_async else session.tool(Bank().look_up)(number)
    assert threads == {Actor.COMMIT: [threading.current_thread().name] * 2, Actor.DRIVE: ["turnkeel"] * 2}


def test_a_crash_on_the_callers_thread_denies_the_call_and_the_gate_comes_back(tmp_path, monkeypatch):
    crashes = [True]
    with Keel(write_config(tmp_path)) as keel:
        look_up = idle_session(keel).tool(Bank().look_up)
        sabotage(monkeypatch, Actor.COMMIT, lambda message: is_call(message) and crashes and crashes.pop(), crash)
        with pytest.raises(Denied, match="boom"):
            look_up("a")
        assert look_up("b") == "found b"
    assert [fault["actor"] for fault in events(tmp_path / "store.db", "Fault")] == ["commit"]
    assert_sound(tmp_path / "store.db")


def test_a_verdict_that_comes_late_allows_nothing(tmp_path, monkeypatch):
    with Keel(write_config(tmp_path, top="timeout = 0.5")) as keel:
        look_up = idle_session(keel).tool(Bank().look_up)
        sabotage(monkeypatch, Actor.COMMIT, is_call, lambda: time.sleep(0.6))
        with pytest.raises(Denied) as caught:
            look_up("a")
    assert caught.value.reasons == ("timeout",)
    assert [record["outcome"] for record in exported(tmp_path / "store.db", "Proposed")] == ["not_run"]


def test_ctrl_c_within_a_check_reaches_the_host_and_ends_what_the_user_had_said(tmp_path, monkeypatch):
    bank, presses = Bank(), [True]

    def interrupt():
        raise KeyboardInterrupt

    with Keel(write_config(tmp_path)) as keel:
        session = idle_session(keel)
        sabotage(monkeypatch, Actor.COMMIT, lambda message: is_call(message) and presses and presses.pop(), interrupt)
        with pytest.raises(KeyboardInterrupt):
            session.tool(bank.look_up)("a")
        assert session.tool(bank.look_up)("b") == "found b"
        held(session.tool(bank.send_money), IBAN, 5)
    assert "interrupted" in exported(tmp_path / "store.db", "Gap")[0]["body"]["input"]["reason"]
    assert_sound(tmp_path / "store.db")


def test_a_reversible_call_that_a_rule_holds_is_stored_before_the_caller_hears(tmp_path):
    rule = '[[rules]]\nname = "secret"\ntools = ["look_up"]\nwhen = \'args.query == "payroll"\'\nthen = "ask"'
    with Keel(write_config(tmp_path, tail=rule)) as keel:
        session = idle_session(keel)
        look_up = session.tool(Bank().look_up)
        ask = held(look_up, "payroll")
        assert [each["request"] for each in events(tmp_path / "store.db", "Held")] == [ask.id]
        session.confirm(ask.id)
        assert look_up("payroll") == "found payroll"
        held(look_up, "payroll")
    assert_sound(tmp_path / "store.db")


def test_many_threads_on_few_sessions_lose_and_reorder_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(engine, "GROUP_SECONDS", 0.001)
    monkeypatch.setattr(engine, "MAX_RESIDENT", 1)

    def work(worker):
        look_up = keel.session(f"s{worker % 3}").tool(Bank().look_up)
        return [look_up(f"{worker}-{number}") for number in range(150)]

    with Keel(write_config(tmp_path, top="timeout = 60")) as keel, ThreadPoolExecutor(6) as pool:
        found = list(pool.map(work, range(6)))
    results = [record["body"]["input"]["text"] for record in exported(tmp_path / "store.db", "Returned")]
    assert [[text for text in results if text.startswith(f"found {worker}-")] for worker in range(6)] == found
    assert exported(tmp_path / "store.db", "Gap") == []
    assert_sound(tmp_path / "store.db")
