"""Faults that approval flows are known to have, each tried through the library."""

import asyncio
import itertools
import math
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support import Bank, assert_sound, cli, events, held, write_config
from turnkeel import Denied, ExpiredRequest, Keel, NeedsConfirmation, UnknownRequest
from turnkeel.actors.clarify import core
from turnkeel.actors.messages import Proposed
from turnkeel.runtime.api.guard import Ticket
from turnkeel.runtime.api.keel import guard_for
from turnkeel.runtime.live.flows import run_sync
from turnkeel.runtime.turn.conversation import read_call

CALL = '{"recipient": "A", "amount": 10}'


@pytest.fixture
def bank():
    return Bank()


@pytest.fixture
def keel(tmp_path):
    with Keel(write_config(tmp_path)) as keel:
        yield keel


def opened(keel, bank, id="s"):
    session = keel.session(id, user="ada")
    return session, session.tool(bank.send_money)


def test_parallel_requests_are_answered_in_any_order_and_only_the_approved_call_runs(keel, bank):
    for number, order in enumerate(itertools.permutations(range(3))):
        session, pay = opened(keel, bank, f"s{number}")
        with ThreadPoolExecutor(3) as pool:
            asks = list(pool.map(held, [pay] * 3, "ABC", [10] * 3))
        assert len({ask.id for ask in asks}) == 3
        for position in order:
            (session.confirm if position == 1 else session.reject)(asks[position].id)
        held(pay, "A", 10)
        held(pay, "C", 10)
        pay("B", 10)
    assert bank.sent == [("B", 10)] * 6


@pytest.mark.parametrize("authority", ["approval", "statement", "forced"])
def test_however_often_a_session_is_resumed_there_is_one_effect_and_one_charge(tmp_path, bank, authority):
    config = write_config(tmp_path, gap_policy="force" if authority == "forced" else "ask")
    with Keel(config) as keel:
        session, pay = opened(keel, bank)
        if authority == "approval":
            session.confirm(held(pay, "A", 10).id)
        elif authority == "statement":
            session.user_said("Send 10 to A")
    for attempt in range(3):
        with Keel(config) as keel:
            _, pay = opened(keel, bank)
            held(pay, "A", 10) if attempt else pay("A", 10)
    assert bank.sent == [("A", 10)]
    charges = [(event["authority"], event["draw"]) for event in events(tmp_path / "store.db", "Authorized")]
    assert charges == [(authority, 10 if authority == "forced" else 0)]


def test_any_change_after_the_approval_asks_again(keel, bank):
    def send_money(recipient, amount, options):
        bank.sent.append((recipient, amount, options))

    session = keel.session("s")
    pay, options = session.tool(send_money), {"speed": ["slow"]}
    ask = held(pay, "A", 1, options)
    session.confirm(ask.id)
    held(pay, "A", 999, options)
    options["speed"][0] = "instant"
    held(pay, **ask.arguments)
    pay("A", 1, {"speed": ["slow"]})
    assert bank.sent == [("A", 1, {"speed": ["slow"]})]


def test_an_approval_is_for_one_tool_and_one_session(tmp_path, bank):
    def send_gift(recipient, amount):
        bank.sent.append("gift")

    config = write_config(tmp_path)
    config.write_text(config.read_text().replace('scope = ["send_money"]', 'scope = ["send_*"]'))
    with Keel(config) as keel:
        (session, pay), (other, other_pay) = opened(keel, bank), opened(keel, bank, "other")
        ask = held(pay, "A", 10)
        with pytest.raises(UnknownRequest):
            other.confirm(ask.id)
        session.confirm(ask.id)
        held(other_pay, "A", 10)
        held(session.tool(send_gift), "A", 10)
    assert bank.sent == []


def test_after_an_edit_the_agent_is_told_and_the_original_needs_its_own_approval(keel, bank):
    session, pay = opened(keel, bank)
    session.confirm(held(pay, "A", 100).id, {"amount": 40})
    again = held(pay, "A", 100)
    assert 'edited this call to {"recipient": "A", "amount": 40}' in str(again)
    pay("A", 40)
    held(pay, "A", 40)
    session.confirm(again.id)
    pay("A", 100)
    assert bank.sent == [("A", 40), ("A", 100)]


@pytest.mark.parametrize("trouble", [lambda: time.sleep(0.6), lambda: 1 / 0], ids=["slow", "crashed"])
def test_a_slow_or_crashed_gate_allows_no_effect(tmp_path, monkeypatch, bank, trouble):
    step, judged = core.step, threading.Event()

    def troubled(state, message):
        if isinstance(message, Proposed) and not judged.is_set():
            judged.set()
            trouble()
        return step(state, message)

    with Keel(write_config(tmp_path, top="timeout = 0.3", gap_policy="force")) as keel:
        _, pay = opened(keel, bank)
        monkeypatch.setattr(core, "step", troubled)
        with pytest.raises(Denied):
            pay("A", 10)
    assert bank.sent == []


@pytest.mark.parametrize("tool", ["send_money", "look_up"])
def test_arguments_that_cannot_be_read_fail_closed(tmp_path, tool):
    texts = [CALL[:-1], "", "null", "[]", "NaN", CALL.replace("10", "NaN"), CALL.replace("{", '{"amount": 1, ')]
    with Keel(write_config(tmp_path, gap_policy="force")) as keel:
        guard = guard_for(keel, "s")
        verdicts = [run_sync(guard.propose(read_call("1", tool, text))) for text in texts]
    assert [verdict.reasons for verdict in verdicts] == [("malformed_arguments",)] * len(texts)


@pytest.mark.parametrize("amount", [math.nan, math.inf, -5])
def test_an_amount_that_is_no_amount_is_not_forced(tmp_path, bank, amount):
    with Keel(write_config(tmp_path, gap_policy="force")) as keel, pytest.raises(Denied):
        opened(keel, bank)[1]("A", amount)
    assert bank.sent == []


def test_a_call_is_judged_after_defaults_and_coercion_by_position_or_name(keel, bank):
    def send_money(recipient, amount: float = 500):
        bank.sent.append((recipient, amount))

    session = keel.session("s")
    pay = session.tool(send_money)
    session.user_said("Send 10 to A")
    assert held(pay, "A").arguments == {"recipient": "A", "amount": 500}
    pay("A", "10.0")
    session.confirm(held(pay, "B").id)
    pay(amount="500", recipient="B")
    with pytest.raises(Denied, match="left"):
        pay("B", "9000")
    assert bank.sent == [("A", 10.0), ("B", 500.0)]


def test_a_reused_call_id_inherits_nothing_and_stalls_nothing(keel):
    session, guard = keel.session("s"), guard_for(keel, "s")

    def propose(text):
        return run_sync(guard.propose(read_call("call_1", "send_money", text)))

    first = propose(CALL)
    session.confirm(first.id)
    other = propose(CALL.replace("10", "999"))
    assert isinstance(propose(CALL), Ticket)
    again = propose(CALL)
    assert len({first.id, other.id, again.id}) == 3
    session.confirm(other.id)
    assert isinstance(propose(CALL.replace("10", "999")), Ticket)


KILLED = """
import os, signal, sys
from tests.support import Bank, held
from turnkeel import Keel

session = Keel(sys.argv[1]).session("s", user="ada")
pay = session.tool(Bank().send_money)
asks = [held(pay, name, 10).id for name in "ABC"]
session.confirm(asks[0])
print(*asks, flush=True)
os.kill(os.getpid(), signal.SIGKILL)
"""


@pytest.mark.slow
def test_requests_and_approvals_outlive_kill_9_or_their_expiry_is_recorded(tmp_path, bank, request):
    config, root = write_config(tmp_path), request.config.rootpath
    child = subprocess.run([sys.executable, "-c", KILLED, config], cwd=root, capture_output=True, text=True)
    assert child.returncode == -signal.SIGKILL, child.stderr
    _, waiting, forgotten = child.stdout.split()
    with Keel(config) as keel:
        session, pay = opened(keel, bank)
        session.confirm(waiting)
        pay("A", 10)
        pay("B", 10)
    with Keel(config, clock=lambda: time.time() + 3600) as keel, pytest.raises(ExpiredRequest):
        opened(keel, bank)[0].confirm(forgotten)
    assert len(bank.sent) == 2
    assert events(tmp_path / "store.db", "Closed")[-1] == {
        "event": "Closed",
        "request": forgotten,
        "outcome": "expired",
        "by": "",
        "reason": "",
    }
    assert_sound(tmp_path / "store.db")


@pytest.mark.parametrize(
    ("old", "new"),
    [('"ask"', '"force"'), ('["recipient", "amount"]', "false"), ('["recipient", "amount"]', '["amount"]')],
)
@pytest.mark.parametrize("decision", ["reject", "edit"])
def test_a_persons_decision_stands_when_the_policy_changes(tmp_path, bank, old, new, decision):
    config = write_config(tmp_path)
    with Keel(config) as keel:
        session, pay = opened(keel, bank)
        ask = held(pay, "A", 10)
        session.user_said("Send 10 to A")
        session.reject(ask.id) if decision == "reject" else session.confirm(ask.id, {"amount": 1})
    config.write_text(config.read_text().replace(old, new))
    with Keel(config) as keel:
        session, pay = opened(keel, bank)
        ask = held(pay, "A", 10)
        assert bank.sent == []
        session.confirm(ask.id)
        pay("A", 10)
    assert_sound(tmp_path / "store.db")


def test_tasks_that_race_for_one_statement_have_one_effect(tmp_path, bank):
    async def send_money(recipient, amount):
        await asyncio.sleep(0)
        bank.sent.append((recipient, amount))

    async def main():
        async with Keel(write_config(tmp_path)) as keel:
            session = keel.session("s")
            await session.user_said("Send 10 to A")
            pay = session.tool(send_money)
            return await asyncio.gather(*(pay("A", 10) for _ in range(8)), return_exceptions=True)

    assert sum(isinstance(result, NeedsConfirmation) for result in asyncio.run(main())) == 7
    assert len(bank.sent) == 1


@pytest.mark.parametrize("mode", ["observe", "off"])
def test_switching_the_gate_leaves_no_request_that_could_run_a_call_a_second_time(tmp_path, bank, mode):
    config = write_config(tmp_path)
    enforcing = config.read_text()
    with Keel(config) as keel:
        ask = held(opened(keel, bank)[1], "A", 10)
    config.write_text(enforcing.replace("[commit]", f'[commit]\nmode = "{mode}"'))
    with Keel(config) as keel:
        opened(keel, bank)[1]("A", 10)
    assert cli("approvals", "--config", config, "--json").stdout == ""
    config.write_text(enforcing)
    with Keel(config) as keel:
        session, pay = opened(keel, bank)
        with pytest.raises(UnknownRequest):
            session.confirm(ask.id)
        assert held(pay, "A", 10).id != ask.id
    assert bank.sent == [("A", 10)]
    assert_sound(tmp_path / "store.db")


def test_code_that_catches_a_rejected_call_as_a_hold_can_still_confirm_it(keel, bank):
    session, pay = opened(keel, bank)
    session.reject(held(pay, "A", 10).id, by="sam", reason="not today")
    again = held(pay, "A", 10)
    assert (isinstance(again, Denied), "not today" in str(again), session.pending()) == (True, True, [])
    session.confirm(again.id)
    pay("A", 10)
    assert bank.sent == [("A", 10)]
