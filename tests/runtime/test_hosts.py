"""The same program from sync code, asyncio and trio, in each mode."""

import asyncio
import decimal
import functools
import inspect
import subprocess
import sys
import threading

import pytest
import trio

from tests.support import Bank, assert_sound, exported, held, write_config
from turnkeel import Denied, ExpiredRequest, Keel, KeelError, NeedsConfirmation, SessionError, UnknownRequest

LOOPS = pytest.mark.parametrize("run", [trio.run, lambda main: asyncio.run(main())], ids=["trio", "asyncio"])


def test_a_held_call_runs_once_after_it_is_confirmed(tmp_path, store_url):
    bank = Bank()
    with Keel(write_config(tmp_path, store=store_url)) as keel:
        session = keel.session("chat", user="ada")
        pay = session.tool(bank.send_money)
        session.user_said("Pay the December bill")
        ask = held(pay, recipient="DE44", amount=98.70)
        assert (set(ask.slots), ask.arguments) == ({"recipient", "amount"}, {"recipient": "DE44", "amount": 98.7})
        assert [each.id for each in session.pending()] == [ask.id]
        session.confirm(ask.id)
        assert pay("DE44", "98.70") == "sent 98.7 to DE44"
        assert held(pay, "DE44", 98.7).id != ask.id
    assert bank.sent == [("DE44", 98.7)]
    assert_sound(store_url)


@LOOPS
@pytest.mark.parametrize("mode", ["off", "observe", "enforce"])
def test_async_hosts_await_the_same_methods_in_every_mode(tmp_path, run, mode):
    sent = []

    async def send_money(recipient, amount):
        sent.append(amount)

    async def main():
        async with Keel(write_config(tmp_path, mode)) as keel:
            session = keel.session("chat", user="ada")
            pay = session.tool(send_money)
            await session.user_said("Pay the bill")
            if mode == "enforce":
                with pytest.raises(NeedsConfirmation) as caught:
                    await pay("DE44", 5)
                await session.confirm(caught.value.id)
            await pay("DE44", 5)
            return await session.input_slot()

    assert ("send_money" in run(main)) == (mode != "off")
    assert sent == [5]


@LOOPS
def test_the_hosts_own_exception_leaves_the_block_unwrapped(tmp_path, run):
    async def main():
        async with Keel(write_config(tmp_path)) as keel:
            await keel.session("chat").user_said("hello")
            raise KeyError("mine")

    with pytest.raises(KeyError):
        run(main)
    assert len(exported(tmp_path / "store.db", "UserSaid")) == 1


@pytest.mark.trio
async def test_a_sync_tool_under_trio_works_from_a_thread_and_says_so_on_the_loop(tmp_path):
    async with Keel(write_config(tmp_path)) as keel:
        look_up = keel.session("chat").tool(Bank().look_up)
        with pytest.raises(SessionError, match="worker thread"):
            look_up("a")
        # More callers than trio has threads: the journal must not need one of those.
        async with trio.open_nursery() as nursery:
            for number in range(60):
                nursery.start_soon(trio.to_thread.run_sync, keel.session(f"s{number}").tool(Bank().look_up), "b")
    assert len(exported(tmp_path / "store.db", "Returned")) == 60


@pytest.mark.trio
async def test_a_cancelled_irreversible_call_is_unknown(tmp_path):
    async def send_money(recipient, amount):
        scope.cancel()
        await trio.sleep_forever()

    async with Keel(write_config(tmp_path, gap_policy="force")) as keel:
        with trio.CancelScope() as scope:
            await keel.session("chat").tool(send_money)("DE44", 5)
    assert [record["outcome"] for record in exported(tmp_path / "store.db", "Proposed")] == ["unknown"]


def test_off_returns_the_same_objects_writes_nothing_and_imports_no_numba(tmp_path):
    program = """
import sys
from turnkeel import Keel
for keel in Keel(), Keel("turnkeel.toml"):
    with keel:
        session = keel.session("chat", user="ada")
        assert session.tool(print) is print and keel.wrap(len) is len
        session.user_said("hello")
        assert session.input_slot() == ""
assert "numba" not in sys.modules
"""
    config = write_config(tmp_path, "off")
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True)
    assert list(tmp_path.iterdir()) == [config]


def test_a_keel_that_is_never_closed_still_writes_its_journal(tmp_path):
    program = "from turnkeel import Keel; Keel('turnkeel.toml').session('chat').tool(len)('abc')"
    write_config(tmp_path, "observe")
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True)
    assert [record["body"]["input"]["text"] for record in exported(tmp_path / "store.db", "Returned")] == ["3"]


class Awkward:
    def __repr__(self):
        raise RuntimeError("no repr")


def test_observe_passes_every_value_and_every_exception_through_untouched(tmp_path):
    loop = []
    loop.append(loop)
    values = [float("nan"), loop, Awkward(), "\ud800\0", 10**400, b"\xff", {1: 2, "1": 3}, decimal.Decimal("1.10")]

    def echo(value: float):
        if isinstance(value, BaseException):
            raise value
        return value

    with Keel(write_config(tmp_path, "observe")) as keel:
        session = keel.session("chat\0", user="ada")
        wrapped = session.tool(echo)
        session.user_said(None)
        assert inspect.signature(wrapped) == inspect.signature(echo)
        for value in [*values, "12"]:
            assert wrapped(value) is value
        for error in ValueError("mine"), StopIteration(), KeyboardInterrupt():
            with pytest.raises(type(error)) as caught:
                wrapped(error)
            assert caught.value is error
        with pytest.raises(TypeError, match="missing 1 required positional"):
            wrapped()
    assert wrapped(1) == 1
    assert len(exported(tmp_path / "store.db", "Returned")) == len(values) + 5
    assert_sound(tmp_path / "store.db")


def test_enforce_allows_nothing_after_the_keel_has_closed(tmp_path):
    bank = Bank()
    with Keel(write_config(tmp_path, gap_policy="force")) as keel:
        pay = keel.session("chat").tool(bank.send_money)
    with pytest.raises(SessionError, match="closed"):
        pay("DE44", 5)
    assert bank.sent == []


def test_a_session_cannot_be_reopened_as_another_user(tmp_path, store_url):
    config = write_config(tmp_path, store=store_url)
    with Keel(config) as keel:
        keel.session("chat", user="ada")
        with pytest.raises(SessionError):
            keel.session("chat", user="bob")
    with Keel(config) as keel, pytest.raises(SessionError):
        keel.session("chat", user="bob")
    with Keel(config, mode="observe") as keel:
        keel.session("chat", user="bob").user_said("hello")
    (said,) = exported(store_url, "UserSaid")
    assert (said["session"].startswith("chat~"), "bob" in said["session"]) == (True, False)


def test_unknown_foreign_and_expired_requests_are_typed_errors(tmp_path):
    now = [1e9]
    with Keel(write_config(tmp_path), clock=lambda: now[0]) as keel:
        session = keel.session("chat", user="ada")
        ask = held(session.tool(Bank().send_money), "DE44", 5)
        with pytest.raises(UnknownRequest):
            session.confirm("nothing")
        with pytest.raises(UnknownRequest):
            keel.session("other", user="ada").confirm(ask.id)
        with pytest.raises(KeelError, match="no argument 'amonut'"):
            session.confirm(ask.id, {"amonut": 1})
        now[0] = ask.expires + 1
        with pytest.raises(ExpiredRequest):
            session.confirm(ask.id)


@pytest.mark.parametrize(
    ("answer", "sent", "error"),
    [
        (True, [("DE44", 5)], None),
        ({"amount": 4}, [("DE44", 4)], None),
        (False, [], Denied),
        (None, [], NeedsConfirmation),
        ("no", [], TypeError),
    ],
)
def test_an_approver_confirms_edits_rejects_or_defers(tmp_path, answer, sent, error):
    bank, raised = Bank(), None
    with Keel(write_config(tmp_path), approver=lambda ask: answer) as keel:
        try:
            keel.session("chat").tool(bank.send_money)("DE44", 5)
        except Exception as caught:
            raised = type(caught)
    assert (bank.sent, raised) == (sent, error)


@LOOPS
def test_an_async_tool_takes_a_sync_or_an_async_approver(tmp_path, run):
    threads = []

    async def send_money(recipient, amount):
        return amount

    async def editing(ask):
        return {"amount": 4}

    def blocking(ask):
        threads.append(threading.current_thread())
        return True

    async def pay(approver):
        async with Keel(write_config(tmp_path), approver=approver) as keel:
            return await keel.session(approver.__name__).tool(send_money)("DE44", 5)

    assert [run(functools.partial(pay, approver)) for approver in (editing, blocking)] == [4, 5]
    assert threads != [threading.current_thread()]


def test_an_approver_that_changes_the_arguments_in_place_approves_nothing(tmp_path):
    bank = Bank()

    def approver(ask):
        ask.arguments["recipient"].append("FR99")
        return True

    with Keel(write_config(tmp_path), approver=approver) as keel:
        held(keel.session("chat").tool(bank.send_money), ["DE44"], 5)
    assert bank.sent == []


def test_a_credential_among_the_arguments_stays_out_of_the_journal(tmp_path):
    def look_up(query, api_key="sk-default", headers=None):
        return query

    with Keel(write_config(tmp_path)) as keel:
        keel.session("chat").tool(look_up)("a", headers={"Authorization": "Bearer sk-header"})
    assert b"sk-" not in (tmp_path / "store.db").read_bytes()
    assert exported(tmp_path / "store.db", "Proposed")[0]["body"]["input"]["arguments"]["query"] == "a"
