"""A full disk, a locked database and a PostgreSQL restart."""

import asyncio
import sqlite3
import time
from contextlib import closing, contextmanager

import pytest

from tests.support import Bank, assert_sound, exported, held, write_config
from turnkeel import Denied, Keel, SessionError, StoreError
from turnkeel.runtime.journal import sqlite
from turnkeel.runtime.live import serving


@contextmanager
def full_disk(keel, _):
    """SQLite's own cap on a file's size, which fails a write just as a full disk does."""
    writer = keel._store.get()._database._writer
    with writer.lock:
        writer("PRAGMA max_page_count = 1")
    yield
    with writer.lock:
        writer("PRAGMA max_page_count = 1000000")


@contextmanager
def locked(_, store):
    with closing(sqlite3.connect(store, isolation_level=None)) as connection:
        connection.execute("BEGIN EXCLUSIVE")
        yield


@pytest.fixture(params=["full", "locked", pytest.param("restart", marks=pytest.mark.slow)])
def outage(request, tmp_path, monkeypatch):
    """A store, and a context in which a keel cannot write to it."""
    if request.param != "restart":
        monkeypatch.setattr(sqlite, "_BUSY_SECONDS", 0.1)
        return str(tmp_path / "store.db"), {"full": full_disk, "locked": locked}[request.param]
    server = request.getfixturevalue("postgres")

    @contextmanager
    def stopped(*_):
        server.stop()
        try:
            yield
        finally:
            server.start()

    return server.new_database(), stopped


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


LONG = "word " * 3000


def test_observe_keeps_serving_and_records_a_gap(tmp_path, outage, caplog):
    store, away = outage
    with Keel(write_config(tmp_path, "observe", store=store)) as keel:
        with away(keel, store):
            assert keel.session("chat").tool(Bank().look_up)(LONG) == f"found {LONG}"
            wait_for(lambda: "cannot be written" in caplog.text)
        wait_for(lambda: exported(store, "Gap"))
    assert [record["kind"] for record in exported(store)[1:]] == ["Opened", "Declared", "Proposed", "Returned", "Gap"]
    assert "hunter2" not in caplog.text + str(exported(store))
    assert_sound(store)


def test_enforce_refuses_irreversible_calls_until_the_store_is_back(tmp_path, outage):
    (store, away), bank = outage, Bank()
    with Keel(write_config(tmp_path, store=store)) as keel:
        session = keel.session("chat")
        pay = session.tool(bank.send_money)
        session.confirm(held(pay, "DE44", 5).id)
        other = held(pay, "DE44", 6)
        with away(keel, store):
            assert session.tool(bank.look_up)(LONG) == f"found {LONG}"
            with pytest.raises(Denied) as caught:
                pay("DE44", 5)
            assert (caught.value.reasons, bank.sent) == (("unavailable",), [])
            with pytest.raises(StoreError):
                session.confirm(other.id)
        pay("DE44", 5)
        assert held(pay, "DE44", 6).id == other.id
    assert bank.sent == [("DE44", 5)]
    assert exported(store, "Gap")
    assert_sound(store)


def test_a_long_outage_is_bounded_in_memory_and_counts_what_it_drops(tmp_path, outage, monkeypatch):
    store, away = outage
    monkeypatch.setattr(serving, "MAX_BACKLOG", 10)
    monkeypatch.setattr(serving, "BATCH", 2)
    with Keel(write_config(tmp_path, "observe", store=store)) as keel, away(keel, store):
        look_up, inbox = keel.session("chat").tool(Bank().look_up), keel._live.host.engine.inbox
        for _ in range(30):
            look_up(LONG)
        wait_for(lambda: inbox.finished == inbox.taken)
    records = exported(store)
    dropped = sum(record["body"]["input"]["dropped"] for record in records if record["kind"] == "Gap")
    assert dropped >= 50
    assert dropped + sum(record["kind"] in ("Proposed", "Returned") for record in records) == 60
    assert_sound(store)


@pytest.mark.slow
def test_observe_starts_while_postgres_is_down(tmp_path, postgres):
    store = postgres.new_database()
    postgres.stop()
    with Keel(write_config(tmp_path, "observe", store=store)) as keel:
        try:
            assert keel.session("chat").tool(Bank().look_up)("a") == "found a"
        finally:
            postgres.start()
    assert len(exported(store, "Returned")) == 1


def test_a_statement_held_back_by_an_outage_does_not_overtake_a_later_no(tmp_path):
    config, store = write_config(tmp_path), str(tmp_path / "store.db")
    with Keel(config) as one, Keel(config) as two:
        with full_disk(one, store):
            one.session("chat").user_said(f"Send 5 to DE44500105175407324931. {LONG}")
            two.session("chat").user_said("No, stop.")
        assert held(one.session("chat").tool(Bank().send_money), "DE44500105175407324931", 5).slots
    assert any("unknown order" in gap["body"]["input"]["reason"] for gap in exported(store, "Gap"))


@pytest.mark.parametrize("on_a_loop", [False, True])
def test_opening_a_session_does_not_wait_for_a_frozen_store_and_gives_it_to_no_stranger(tmp_path, on_a_loop):
    config = write_config(tmp_path, top="" if on_a_loop else "timeout = 0.5")
    with Keel(config) as keel:
        keel.session("chat", user="ada").user_said("hello")

    async def open_sessions():
        return [keel.session(id, user="bob") for id in ("new", "newer", "chat")]

    with Keel(config) as keel:
        # No read can begin, so a caller that waited for one would wait for ever.
        with keel._store.get()._database._reader.lock:
            sessions = asyncio.run(open_sessions()) if on_a_loop else [keel.session("chat", user="bob")]
        with pytest.raises(SessionError, match="another user"):
            sessions[-1].tool(Bank().look_up)("mine")
        wait_for(keel._overdue.is_set)
        assert keel.session("chat", user="ada").tool(Bank().look_up)("mine") == "found mine"
