"""Actors that crash, stall or fall behind."""

import threading

import pytest
import trio

from tests.support import Bank, assert_sound, events, exported, held, write_config
from turnkeel import Denied, Keel
from turnkeel.actors.messages import Proposed, Settled, UserSaid
from turnkeel.actors.modes import Actor
from turnkeel.bench import Directory
from turnkeel.runtime.live import engine, inbox
from turnkeel.runtime.turn.plan import core_of

STATEMENT = "Send 5 to DE44500105175407324931"
IBAN = STATEMENT.split()[-1]


def sabotage(monkeypatch, actor, when, action):
    """Make a real core misbehave after it has taken a message, and so after it has changed its state."""
    core = core_of(actor)
    step = core.step

    def misbehaving(state, message):
        result = step(state, message)
        if when(message):
            action()
        return result

    monkeypatch.setattr(core, "step", misbehaving)


def crash():
    raise RuntimeError("boom")


@pytest.mark.parametrize("actor", list(Actor))
def test_under_observe_a_crash_changes_nothing_for_the_host(tmp_path, monkeypatch, actor):
    bank = Bank()
    with Keel(write_config(tmp_path, "observe")) as keel:
        sabotage(monkeypatch, actor, lambda message: type(message).__name__ not in ("Opened", "Gap"), crash)
        pay = keel.session("chat").tool(bank.send_money, effect=Directory(tmp_path / "none", lambda _: {}))
        assert [pay(IBAN, 5), pay(IBAN, 6)] == [f"sent 5 to {IBAN}", f"sent 6 to {IBAN}"]
    monkeypatch.undo()
    assert {fault["actor"] for fault in events(tmp_path / "store.db", "Fault")} == {actor}
    assert len(exported(tmp_path / "store.db", "Returned")) == 2
    assert_sound(tmp_path / "store.db")


@pytest.mark.parametrize("actor", [Actor.IDENTITY, Actor.LEDGER, Actor.COMMIT])
def test_under_enforce_a_crash_allows_no_effect_and_the_actor_restarts_with_its_past(tmp_path, monkeypatch, actor):
    bank, crashes = Bank(), [True]
    with Keel(write_config(tmp_path), encoder=Hanging()) as keel:
        session = keel.session("chat")
        pay = session.tool(bank.send_money)
        ask = held(pay, IBAN, 7)
        session.user_said(STATEMENT)
        sabotage(monkeypatch, actor, lambda message: crashes and crashes.pop(), crash)
        with pytest.raises(Denied, match=f"the {actor} actor failed"):
            pay(IBAN, 5)
        assert bank.sent == []
        session.confirm(ask.id)
        pay(IBAN, 7)
    assert bank.sent == [(IBAN, 7)]
    assert_sound(tmp_path / "store.db")


def test_a_crash_after_the_handoff_still_stops_the_call(tmp_path, monkeypatch):
    bank = Bank()
    with Keel(write_config(tmp_path, gap_policy="force")) as keel:
        sabotage(monkeypatch, Actor.COMMIT, lambda message: isinstance(message, Settled), crash)
        with pytest.raises(Denied):
            keel.session("chat").tool(bank.send_money)(IBAN, 5)
    monkeypatch.undo()
    assert bank.sent == []
    assert [record["outcome"] for record in exported(tmp_path / "store.db", "Proposed")] == ["stopped"]
    assert_sound(tmp_path / "store.db")


def test_a_statement_does_not_outlive_a_message_that_the_gate_missed(tmp_path, monkeypatch):
    with Keel(write_config(tmp_path)) as keel:
        session = keel.session("chat")
        session.user_said(STATEMENT)
        sabotage(monkeypatch, Actor.COMMIT, lambda m: isinstance(m, UserSaid) and m.text == "Stop", crash)
        session.user_said("Stop")
        assert held(session.tool(Bank().send_money), IBAN, 5).slots


def test_under_observe_a_stall_holds_nothing_up_and_overflow_is_a_gap(tmp_path, monkeypatch):
    monkeypatch.setattr(inbox, "MAX_OUTSTANDING", 10)
    release = threading.Event()
    with Keel(write_config(tmp_path, "observe")) as keel:
        sabotage(monkeypatch, Actor.IDENTITY, lambda message: True, release.wait)
        look_up = keel.session("chat").tool(Bank().look_up)
        assert [look_up(number) for number in range(50)] == [f"found {number}" for number in range(50)]
        release.set()
    records = exported(tmp_path / "store.db")
    dropped = sum(record["body"]["input"]["dropped"] for record in records if record["kind"] == "Gap")
    assert dropped >= 90
    assert dropped + sum(record["kind"] in ("Proposed", "Returned") for record in records) == 100
    assert_sound(tmp_path / "store.db")


@pytest.mark.parametrize("tool", ["send_money", "look_up"])
def test_under_enforce_a_stall_allows_no_effect_then_or_later(tmp_path, monkeypatch, tool):
    bank, release = Bank(), threading.Event()
    with Keel(write_config(tmp_path, top="timeout = 1", gap_policy="force")) as keel:
        sabotage(monkeypatch, Actor.COMMIT, lambda message: isinstance(message, Proposed), release.wait)
        with pytest.raises(Denied) as caught:
            keel.session("chat").tool(getattr(bank, tool))(*([IBAN, 5] if tool == "send_money" else ["a"]))
        release.set()
    assert (caught.value.reasons, bank.sent) == (("timeout",), [])
    assert {record["outcome"] for record in exported(tmp_path / "store.db", "Proposed")} <= {"not_run"}


class Hanging:
    name = "hanging"

    def __init__(self):
        self.release = threading.Event()

    def encode(self, evidence):
        if "slow" in str(evidence.arguments):
            self.release.wait()
        return [1.0] + [0.0] * 31


def test_a_hung_encoder_stops_its_own_call_and_no_other_sessions(tmp_path):
    encoder, refusals = Hanging(), []

    def slow():
        with pytest.raises(Denied) as caught:
            keel.session("slow").tool(Bank().look_up)("slow")
        refusals.append(caught.value)

    with Keel(write_config(tmp_path, top="timeout = 2"), encoder=encoder) as keel:
        thread = threading.Thread(target=slow)
        thread.start()
        assert keel.session("quick").tool(Bank().look_up)("quick") == "found quick"
        thread.join()
    encoder.release.set()
    assert len(refusals) == 1
    assert "no answer" in events(tmp_path / "store.db", "Fault")[0]["detail"]
    assert_sound(tmp_path / "store.db")


def test_closing_does_not_wait_for_ever_and_records_what_it_gave_up(tmp_path, monkeypatch):
    monkeypatch.setattr(engine, "STALL_SECONDS", 0.5)
    encoder = Hanging()
    with Keel(write_config(tmp_path, "observe", top="timeout = 1000"), encoder=encoder) as keel:
        assert keel.session("chat").tool(Bank().look_up)("slow") == "found slow"
    encoder.release.set()
    assert [gap["body"]["input"]["dropped"] for gap in exported(tmp_path / "store.db", "Gap")] == [2]
    assert_sound(tmp_path / "store.db")


@pytest.mark.trio
async def test_idle_sessions_leave_memory_and_come_back_from_the_store(tmp_path, monkeypatch):
    monkeypatch.setattr(engine, "IDLE_SECONDS", 0)

    async def send_money(recipient, amount):
        return amount

    async with Keel(write_config(tmp_path)) as keel:
        session = keel.session("chat")
        await session.user_said(STATEMENT)
        before = await session.input_slot()
        with trio.fail_after(60):
            while keel._live.host.engine.inbox.sessions:
                await trio.sleep(0.05)
        assert await session.input_slot() == before
        assert await session.tool(send_money)(IBAN, 5) == 5


@pytest.mark.trio
async def test_on_the_hosts_own_loop_a_call_that_queues_too_long_is_refused(tmp_path):
    encoder = Hanging()

    async def look_up(query):
        pytest.fail("it ran")

    async def refused(reason):
        with pytest.raises(Denied) as caught:
            await keel.session("chat").tool(look_up)("slow")
        assert caught.value.reasons == (reason,)

    async with Keel(write_config(tmp_path, top="timeout = 2"), encoder=encoder) as keel:
        await keel.session("chat").user_said("Hello")
        async with trio.open_nursery() as nursery:
            nursery.start_soon(refused, "fault")
            await trio.lowlevel.checkpoint()
            await trio.lowlevel.checkpoint()
            await refused("timeout")
        encoder.release.set()


@pytest.mark.trio
async def test_a_hosts_test_clock_causes_no_time_out(tmp_path, autojump_clock):
    async def send_money(recipient, amount):
        return amount

    async with Keel(write_config(tmp_path)) as keel:
        await keel.session("chat").user_said(STATEMENT)
        assert await keel.session("chat").tool(send_money)(IBAN, 5) == 5


@pytest.mark.parametrize("check", ["claims", "drive"])
def test_a_crash_in_a_check_with_no_veto_denies_nothing(tmp_path, monkeypatch, check):
    bank = Bank()
    with Keel(write_config(tmp_path, gap_policy="force")) as keel:
        sabotage(monkeypatch, check, lambda message: True, crash)
        monkeypatch.setattr(core_of(check), "start", lambda *_: crash())
        session = keel.session("chat")
        for amount in (1, 2, 3):
            session.user_said("Go on")
            assert session.tool(bank.look_up)(amount) == f"found {amount}"
            session.tool(bank.send_money)(IBAN, amount)
    monkeypatch.undo()
    assert len(bank.sent) == 3
    assert {fault["actor"] for fault in events(tmp_path / "store.db", "Fault")} == {check}
    assert_sound(tmp_path / "store.db")


def test_a_reversible_call_does_not_wait_for_the_checks_with_no_veto(tmp_path, monkeypatch):
    heard = []
    monkeypatch.setattr(engine, "GROUP_SECONDS", 1000)
    with Keel(write_config(tmp_path)) as keel:
        sabotage(monkeypatch, Actor.DRIVE, lambda message: isinstance(message, Proposed), lambda: heard.append(1))
        look_up = keel.session("chat").tool(Bank().look_up)
        assert ([look_up(1), look_up(2)], heard) == (["found 1", "found 2"], [])
    assert heard == [1, 1]


@pytest.mark.trio
async def test_an_idle_keel_sleeps(tmp_path):
    class Counter(trio.abc.Instrument):
        steps = 0

        def before_task_step(self, task):
            self.steps += "turnkeel" in task.name

    async with Keel(write_config(tmp_path)) as keel:
        await keel.session("chat").user_said("Hello")
        with trio.fail_after(60):
            while not keel._live.host.engine.asleep:
                await trio.sleep(0.3)
        trio.lowlevel.add_instrument(counter := Counter())
        await trio.sleep(1.1)
        assert counter.steps == 0
