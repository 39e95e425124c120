"""Stores as they are really deployed: copied, read-only, pooled, and shared with forked workers."""

import multiprocessing
import os
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import pytest

from tests.support import Bank, assert_sound, cli, exported, held, run_sql, write_config
from turnkeel import Keel


def write_a_little(folder, store):
    with Keel(write_config(folder, store=str(store))) as keel:
        keel.session("chat").user_said("Pay the café")
        return held(keel.session("chat").tool(Bank().send_money), "DE44", 5)


def test_a_copy_made_by_vacuum_into_is_put_in_wal_mode_when_it_is_used(tmp_path):
    write_a_little(tmp_path, tmp_path / "store.db")
    run_sql(tmp_path / "store.db", f"VACUUM INTO '{tmp_path / 'copy.db'}'")
    write_a_little(tmp_path, tmp_path / "copy.db")
    with closing(sqlite3.connect(tmp_path / "copy.db")) as connection:
        assert connection.execute("PRAGMA journal_mode").fetchone() == ("wal",)


def test_every_commit_is_synced_in_full(tmp_path):
    with Keel(write_config(tmp_path)) as keel, keel._store.get().extending() as sql:
        assert [sql(f"PRAGMA {name}") for name in ("synchronous", "fullfsync")] == [[(2,)], [(1,)]]


AS_NOBODY = """
import os, sys
from click.testing import CliRunner
from turnkeel.cli import main
for command in sys.argv[2:]:  # Load all that it needs, while it may still read the checkout.
    CliRunner().invoke(main, [command, sys.argv[1] + ".copy"])
if os.geteuid() == 0:
    os.setuid(65534)
print(*(CliRunner().invoke(main, [command, sys.argv[1]]).exit_code for command in sys.argv[2:]))
"""


def test_a_read_only_store_can_be_verified_and_read():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_a_little(folder, folder / "store.db")
        (folder / "store.db.copy").write_bytes((folder / "store.db").read_bytes())
        (folder / "store.db").chmod(0o444)
        folder.chmod(0o555)
        command = [sys.executable, "-c", AS_NOBODY, folder / "store.db", "verify", "export", "replay"]
        result = subprocess.run(command, capture_output=True, text=True)
        folder.chmod(0o700)
    assert result.stdout.split() == ["0", "0", "0"], result.stderr


@pytest.mark.slow
@pytest.mark.parametrize("encoding", ["utf8", "LATIN1"])
def test_a_url_may_name_a_client_encoding(tmp_path, postgres, encoding):
    store = f"{postgres.new_database()}?client_encoding={encoding}"
    write_a_little(tmp_path, store)
    assert exported(store, "UserSaid")[0]["body"]["input"]["text"] == "Pay the café"
    assert_sound(store)


@pytest.mark.slow
def test_nothing_is_left_set_on_a_pooler_s_connections(tmp_path, pgbouncer):
    import psycopg

    store = pgbouncer()
    with Keel(write_config(tmp_path, store=store)) as keel:
        keel.session("chat").user_said("Hello")
        with psycopg.connect(store, autocommit=True, prepare_threshold=None) as stranger:
            assert {stranger.execute("SHOW statement_timeout").fetchone() for _ in range(6)} == {("0",)}
        with keel._store.get().extending() as sql:
            assert sql("SHOW lock_timeout") == [("2s",)]


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("mode", ["observe", "enforce"])
def test_workers_that_are_forked_from_an_open_keel_lose_nothing(tmp_path, store_url, mode):
    def work(number):
        assert inherited(f"inherited {number}") == f"found inherited {number}"
        keel.session(f"worker-{number}").tool(Bank().send_money)("DE44", number + 1)

    with Keel(write_config(tmp_path, mode, store=store_url, gap_policy="force")) as keel:
        inherited = keel.session("shared").tool(Bank().look_up)
        inherited("before")
        workers = [multiprocessing.get_context("fork").Process(target=work, args=(n,)) for n in range(3)]
        for worker in workers:
            worker.start()
        inherited("after")
        for worker in workers:
            worker.join()
    assert [worker.exitcode for worker in workers] == [0, 0, 0]
    calls = [record["body"]["input"]["call"] for record in exported(store_url, "Proposed")]
    assert len(calls) == len(set(calls)) == len(exported(store_url, "Returned")) == 8
    assert_sound(store_url)


DAEMON = """
import os, sys, time
from turnkeel import Keel
keel = Keel("turnkeel.toml")
tool = keel.session("chat").tool(len)
tool("parent")
reader, writer = os.pipe()
if os.fork():
    sys.exit()
os.close(writer)
os.read(reader, 1)  # Until the parent has closed the store and gone.
tool("child")
"""


@pytest.mark.slow
def test_a_child_that_outlives_its_parent_keeps_the_store_sound(tmp_path):
    write_config(tmp_path, "observe")
    subprocess.run([sys.executable, "-c", DAEMON], cwd=tmp_path, check=True, stdout=subprocess.PIPE, env=os.environ)
    assert [record["body"]["input"]["text"] for record in exported(tmp_path / "store.db", "Returned")] == ["6", "5"]
    assert cli("verify", tmp_path / "store.db").exit_code == 0
