"""Stores of formats 1 and 2 become format 3 when they are opened for writing. On PostgreSQL they are copies."""

import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from tests.runtime.tables import contents, fill
from tests.support import Bank, cli, held, run_sql, write_config
from turnkeel import Denied, Keel, SessionError, StoreError
from turnkeel.runtime.api.approvals import Approvals
from turnkeel.runtime.journal import keys, migration
from turnkeel.runtime.journal.opening import open_store

FIXTURES = Path(__file__).with_name("fixtures")
NOW = 1_800_000_000.0
FIRST = {"waiting": "", "approved": "confirmed", "edited": "edited", "rejected": "rejected", "spent": "confirmed"}
OUTCOMES = {
    "format-1.db": FIRST,
    "release-0.1.0.db": FIRST | {"FR11": "confirmed"},
    "format-2.db": {name: outcome for name, outcome in FIRST.items() if name != "edited"},
}


def copy_of(name, folder, store):
    source = shutil.copy(FIXTURES / name, folder / "source.db" if "://" in store else store)
    if "://" in store:
        with closing(sqlite3.connect(source)) as connection:
            schema = [sql for (sql,) in connection.execute("SELECT sql FROM sqlite_master WHERE sql IS NOT NULL")]
        run_sql(store, ";".join(schema).replace("seq INTEGER", "seq BIGINT").replace("BLOB", "BYTEA"))
        fill(store, contents(str(source)))
    return store


@pytest.fixture(params=OUTCOMES)
def name(request):
    return request.param


@pytest.fixture
def old(name, tmp_path, store_url):
    return copy_of(name, tmp_path, store_url)


def requests_in(location, **opening):
    with open_store(location, **opening) as store:
        approvals = Approvals(store, lambda: NOW)
        return {each.held.arguments["recipient"]: each for each in approvals.waiting() + approvals.history()}


def test_it_shows_the_same_before_and_after_and_no_record_changes(name, old):
    tables, before = contents(old), requests_in(old)
    assert {payee: each.outcome for payee, each in before.items()} == OUTCOMES[name]
    assert [payee for payee, each in before.items() if each.spent] == ["spent"]
    assert "only once it is opened for writing" in cli("verify", old).output
    assert contents(old) == tables

    assert requests_in(old, write=True) == before
    after = contents(old)
    assert after.keys() == {"journal", "meta", "sessions", "snapshots"}
    assert all(row in after["journal"] for row in tables["journal"])
    assert cli("verify", old, "--head", tables["journal"][-1]["digest"]).exit_code == 0
    assert (requests_in(old, write=True), contents(old)) == (before, after)


def test_waiting_is_still_waiting_approved_runs_once_and_spent_is_spent(tmp_path, name, old):
    ran = []

    def send_money(recipient, amount: float, **secret):
        ran.append(recipient)

    requests = requests_in(old)
    calls = {payee: requests[payee].held.arguments for payee in ("waiting", "approved", "spent")}
    calls = {payee: each | {"otp": "481516"} if "otp" in each else each for payee, each in calls.items()}
    with Keel(write_config(tmp_path, store=old), clock=lambda: NOW + 1) as keel:
        session = keel.session("chat", user="ada")
        pay = session.tool(send_money)
        assert held(pay, **calls["waiting"]).id == requests["waiting"].held.request
        session.confirm(requests["waiting"].held.request)
        pay(**calls["waiting"])
        pay(**calls["approved"])
        for arguments in calls.values():
            held(pay, **arguments)
    assert ran == ["waiting", "approved"]
    assert cli("verify", old).exit_code == 0


def test_an_edited_request_of_an_earlier_format_shows_the_payee_on_record(name, old):
    before = requests_in(old)
    run_sql(old, "UPDATE requests SET body = replace(body, 'waiting', 'another')")
    assert requests_in(old) == requests_in(old, write=True) == before


def test_a_migration_that_fails_at_its_end_leaves_the_store_as_it_was(tmp_path, store_url, monkeypatch):
    old = copy_of("format-2.db", tmp_path, store_url)
    tables = contents(old)
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(keys, "put_on_record", lambda *_: 1 / 0)
        open_store(old, write=True)
    assert contents(old) == tables
    assert requests_in(old, write=True).keys() == OUTCOMES["format-2.db"].keys()


def test_of_several_that_open_it_together_one_migrates(old):
    with ThreadPoolExecutor(4) as pool:
        for store in pool.map(lambda _: open_store(old, write=True), range(4)):
            store.close()
    assert [row["kind"] for row in contents(old)["journal"]].count("Format") == 1
    assert cli("verify", old).exit_code == 0


def test_one_that_is_open_for_reading_cannot_be_written_to(old):
    with open_store(old) as store, pytest.raises(StoreError, match="only to be read"):
        store.append([])


def test_an_earlier_store_cannot_pass_for_a_migrated_one_with_no_counts(old):
    run_sql(old, f"UPDATE meta SET value = '{migration.FORMAT}' WHERE key = 'format'")
    result = cli("verify", old)
    assert (result.exit_code, "table meta, row 'format'" in result.output) == (1, True)
    with pytest.raises(StoreError, match="row 'format'"):
        open_store(old, write=True)


def test_its_draws_and_its_pruned_session_s_owner_stand_and_a_person_can_still_be_erased(tmp_path, store_url):
    old = copy_of("format-1.db", tmp_path, store_url)
    with Keel(write_config(tmp_path, store=old, gap_policy="force", capacity=100), clock=lambda: NOW + 1) as keel:
        with pytest.raises(SessionError):
            keel.session("old", user="bob")
        with pytest.raises(Denied, match="25 left"):
            keel.session("old", user="ada").tool(Bank().send_money)("CH93", 26)
    assert cli("prune", old, "--user", "ada").output == "pruned 5 sessions\n"
    assert [word for word in ("ada", "Sumatran", "waiting") if f'"{word}"' in str(contents(old))] == []
    assert cli("verify", old).exit_code == 0
