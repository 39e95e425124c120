"""What a session tells its host, and the checks that the host adds to it."""

import threading

import pytest
import trio

from tests.support import Bank, assert_sound, cli, exported, held, write_config
from turnkeel import Denied, Keel, KeelError, NeedsConfirmation, UnknownRequest
from turnkeel.bench import Directory
from turnkeel.runtime.api.approvals import Approvals
from turnkeel.runtime.journal.opening import open_store

SUPERVISED = """
[approvers.sam]
roles = ["supervisor"]

[[rules]]
name = "large"
tools = ["send_money"]
when = "args.amount > 500"
then = "ask"
role = "supervisor"
"""


@pytest.mark.parametrize("mode", ["off", "observe", "enforce"])
def test_findings_are_listed_at_once_and_after_a_restart(tmp_path, mode):
    config = write_config(tmp_path, mode, gap_policy="force")
    with Keel(config) as keel:
        session = keel.session("chat")
        session.agent_said("One moment.")
        session.tool(Bank().send_money)("DE44", 5)
        session.user_said('{"event":"Finding"')
        found = session.findings()
    expected = [] if mode == "off" else [("unconfirmed_irreversible", 2, "send_money")]
    assert [(each.kind, each.turn, each.tool) for each in found] == expected
    with Keel(config) as keel:
        assert keel.session("chat").findings() == found


def test_the_raw_identity_record_of_a_turn_is_read_live(tmp_path):
    with Keel(write_config(tmp_path, "observe")) as keel:
        session = keel.session("chat")
        assert session.identity_record() is None
        for query in ("a", "b"):
            session.tool(Bank().look_up)(query)
        records = [session.identity_record(1), session.identity_record()]
    measured = [e for r in exported(tmp_path / "store.db", "Proposed") for e in r["body"]["events"] if "leakage" in e]
    assert [record.record_digest for record in records] == [event["digest"] for event in measured]


def test_a_role_is_needed_and_the_history_names_who_answered(tmp_path, store_url):
    with Keel(write_config(tmp_path, store=store_url, tail=SUPERVISED), approver=lambda ask: True) as keel:
        session = keel.session("chat", user="ada")
        pay = session.tool(Bank().send_money)
        ask, other = held(pay, "DE44", 900), held(pay, "DE44", 901)
        assert ask.rules == ("large",)
        with pytest.raises(KeelError, match="supervisor"):
            session.confirm(ask.id, by="ada")
        session.confirm(ask.id[:8], by="sam")
        pay("DE44", 900)
        session.reject(other.id, by="sam", reason="too much")
    with open_store(store_url) as store:
        history = Approvals(store).history()
        with pytest.raises(UnknownRequest, match="already rejected by sam"):
            Approvals(store).answer(other.id, True, by="sam")
    assert [(each.outcome, each.by, each.reason, each.spent) for each in history] == [
        ("rejected", "sam", "too much", False),
        ("confirmed", "sam", "", True),
    ]
    assert_sound(store_url)


def test_a_short_id_must_fit_one_request(tmp_path):
    with Keel(write_config(tmp_path)) as keel:
        session = keel.session("chat")
        initials = [held(session.tool(Bank().send_money), "DE44", amount).id[0] for amount in range(17)]
        for short in ("", "%", max(initials, key=initials.count)):
            with pytest.raises(UnknownRequest):
                session.confirm(short)
        assert len(session.pending()) == 17


@pytest.mark.parametrize("edit", [{"amount": "lots"}, {"amount": True}, {"amount": None}, {"recipient": ["FR11"]}])
def test_an_edit_of_the_wrong_type_is_refused(tmp_path, edit):
    with Keel(write_config(tmp_path)) as keel:
        session = keel.session("chat")
        ask = held(session.tool(Bank().send_money), "DE44", 5)
        with pytest.raises(KeelError, match="the edit cannot be used"):
            session.confirm(ask.id, edit)
        assert [each.id for each in session.pending()] == [ask.id]


def test_a_rejected_call_is_told_no_and_code_that_expects_a_hold_still_works(tmp_path):
    bank = Bank()
    with Keel(write_config(tmp_path)) as keel:
        session = keel.session("chat")
        pay = session.tool(bank.send_money)
        session.reject(held(pay, "DE44", 5).id, reason="wrong account")
        again = held(pay, "DE44", 5)
        assert (isinstance(again, Denied), "wrong account" in str(again), session.pending()) == (True, True, [])
        session.confirm(again.id)
        pay(**again.arguments)
    assert bank.sent == [("DE44", 5)]


@pytest.mark.parametrize("mode", ["observe", "enforce"])
def test_a_host_s_own_check_has_only_the_timeout(tmp_path, mode):
    release = threading.Event()
    with Keel(write_config(tmp_path, mode, top="timeout = 0.3")) as keel:
        look_up = keel.session("chat").tool(Bank().look_up, violations=lambda _: release.wait() and [])
        try:
            outcome = look_up("a")
        except Denied as denied:
            outcome = denied.reasons
        release.set()
    assert outcome == {"observe": "found a", "enforce": ("timeout",)}[mode]


def test_an_approval_that_expires_during_a_slow_probe_runs_nothing(tmp_path):
    now, bank = [1e9], Bank()

    def slow(_):
        now[0] += 4000
        return {}

    with Keel(write_config(tmp_path), clock=lambda: now[0]) as keel:
        session = keel.session("chat")
        pay = session.tool(bank.send_money, effect=Directory(tmp_path, slow))
        session.confirm(held(pay, "DE44", 5).id)
        with pytest.raises(Denied) as caught:
            pay("DE44", 5)
    assert (caught.value.reasons, bank.sent) == (("authority_expired",), [])


@pytest.mark.trio
async def test_a_call_that_is_cancelled_before_it_began_keeps_its_approval(tmp_path):
    sent = []

    async def send_money(recipient, amount):
        sent.append(amount)

    async with Keel(write_config(tmp_path)) as keel:
        session = keel.session("chat")
        pay = session.tool(send_money)
        for amount in range(20):
            with pytest.raises(NeedsConfirmation) as caught:
                await pay("DE44", amount)
            await session.confirm(caught.value.id)
            with trio.move_on_after(amount / 4000):
                await pay("DE44", amount)
            if amount not in sent:
                await pay("DE44", amount)
    assert sent == list(range(20))
    assert_sound(tmp_path / "store.db")


@pytest.mark.parametrize("mode", ["off", "observe"])
def test_switching_the_commit_gate_leaves_no_stale_request(tmp_path, mode):
    config = write_config(tmp_path)
    with Keel(config) as keel:
        held(keel.session("chat").tool(Bank().send_money), "DE44", 5)
    enforcing = config.read_text()
    config.write_text(enforcing.replace("[commit]", f'[commit]\nmode = "{mode}"'))
    with Keel(config) as keel:
        assert keel.session("chat").pending() == []
    assert cli("approvals", tmp_path / "store.db", "--json").output == ""
    config.write_text(enforcing)
    with Keel(config) as keel:
        session = keel.session("chat")
        session.confirm(held(session.tool(Bank().send_money), "DE44", 5).id)
        assert session.tool(Bank().send_money)("DE44", 5)
    assert_sound(tmp_path / "store.db")


TYPED = """
from typing import assert_type
from turnkeel import Keel, NeedsConfirmation, Session
from turnkeel.tasks import Attempt, TaskClass

def either(session: Session) -> None: ...

def blocking(kind: TaskClass) -> None:
    with Keel() as keel:
        session = keel.session("a")
        assert_type(session.pending(), list[NeedsConfirmation])
        assert_type(session.task(kind).run(), Attempt)
        assert_type(Keel().session("a").input_slot(), str)
        session.confirm(3)  # type: ignore[arg-type]
        either(session)

async def awaiting(kind: TaskClass) -> None:
    async with Keel() as keel:
        session = keel.session("a")
        assert_type(await session.pending(), list[NeedsConfirmation])
        assert_type(await session.task(kind).start("goal"), Attempt)
        session.user_said("Hello")  # type: ignore[unused-coroutine]
        either(session)
"""


@pytest.mark.slow
def test_a_type_checker_sees_real_types_in_sync_and_async_code(tmp_path, pytestconfig, monkeypatch):
    from mypy import api

    (tmp_path / "host.py").write_text(TYPED)
    monkeypatch.setenv("MYPYPATH", str(pytestconfig.rootpath / "src"))
    options = ["--strict", "--config-file=", "--follow-imports=silent", f"--cache-dir={tmp_path}"]
    report, _, status = api.run([*options, str(tmp_path / "host.py")])
    assert status == 0, report


def test_a_wrapped_step_s_rejected_call_can_still_be_caught_as_a_hold(tmp_path):
    call = {"id": "1", "function": {"name": "send_money", "arguments": '{"recipient": "DE44", "amount": 5}'}}
    with Keel(write_config(tmp_path)) as keel:
        session = keel.session("chat")
        step = keel.wrap(lambda messages: {"role": "assistant", "tool_calls": [call]}, session)
        session.reject(held(step, []).id)
        assert isinstance(held(step, []), Denied)
