"""The journal through its commands, on both stores."""

import json
import re
import sqlite3
import stat
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import pytest

from tests.support import Bank, assert_sound, cli, exported, held, run_sql, write_config
from turnkeel import Denied, Keel, KeelError
from turnkeel.actors.digest import digest
from turnkeel.runtime.journal.chain import GENESIS, link
from turnkeel.runtime.journal.opening import open_store


@pytest.fixture
def journal(tmp_path, store_url):
    """Twenty records: the format, the key and the settings, then one session with its request, events and beliefs."""
    with Keel(write_config(tmp_path, store=store_url)) as keel:
        session, bank = keel.session("chat", user="ada"), Bank()
        session.user_said("Pay the December bill, café")
        session.tool(bank.look_up)("bill")
        session.confirm(held(session.tool(bank.send_money), "DE44", 98.7).id)
        session.tool(bank.send_money)("DE44", 98.7)
        session.agent_said("Paid.")
    return store_url


DAMAGE = {
    "UPDATE journal SET body = replace(body, '98.7', '9.87') WHERE seq = 10": "record 10 (session 'chat', step 6",
    "UPDATE journal SET session = 'other' WHERE seq = 4": "record 4 ",
    "UPDATE journal SET step = 0 WHERE seq = 6": "record 6 ",
    "UPDATE journal SET kind = 'Gap' WHERE seq = 4": "record 4 ",
    "UPDATE journal SET digest = 'x' WHERE seq = 20": "record 20 ",
    "UPDATE journal SET body = substr(body, 1, 20) WHERE seq = 20": "record 20 ",
    "DELETE FROM journal WHERE seq = 1": "record 1 is missing",
    "DELETE FROM journal WHERE seq IN (5, 6)": "records 5 to 6 are missing",
    "DELETE FROM journal WHERE seq > 10": "record 11 is missing",
    "DELETE FROM journal": "record 1 is missing",
    "DELETE FROM meta WHERE key = 'head'": "after record 20",
    "DROP TABLE journal": "were removed",
}


@pytest.mark.parametrize(("damage", "place"), DAMAGE.items())
def test_verify_names_the_place_of_any_damage(journal, damage, place):
    assert_sound(journal)
    run_sql(journal, damage)
    result = cli("verify", journal)
    assert (result.exit_code, place in result.output) == (1, True), result.output
    assert cli("replay", journal).exit_code == cli("prune", journal, "--older-than", 0).exit_code == 1


def test_a_noted_head_shows_a_tail_that_was_cut_along_with_the_stored_head(journal):
    with open_store(journal) as store:
        digests = [row.digest for row in store.rows()]
    assert cli("verify", journal, "--head", digests[3]).exit_code == 0
    run_sql(
        journal,
        f"""DELETE FROM journal WHERE seq > 3; DELETE FROM sessions;
        UPDATE meta SET value = '3:{digests[2]}' WHERE key = 'head'""",
    )
    assert cli("verify", journal).exit_code == 0
    assert cli("verify", journal, "--head", digests[-1]).exit_code == 1


def test_replay_finds_a_forged_verdict_in_a_chain_that_was_hashed_again(journal):
    run_sql(journal, """UPDATE journal SET body = replace(body, '"action":"hedge"', '"action":"proceed"')""")
    head = GENESIS
    with open_store(journal) as store:
        for row in list(store.rows()):
            head = link(head, row.seq, row.session, row.step, row.kind, digest(row.body))
            run_sql(journal, f"UPDATE journal SET digest = '{head}' WHERE seq = {row.seq}")
    run_sql(journal, f"UPDATE meta SET value = '{row.seq}:{head}' WHERE key = 'head'")
    result = cli("replay", journal)
    assert (cli("verify", journal).exit_code, result.exit_code) == (0, 1)
    assert "record 10 " in result.output


def test_replay_shows_what_another_config_would_change(tmp_path, journal):
    assert cli("replay", journal, "--config", write_config(tmp_path)).output == "No verdict would change.\n"
    result = cli("replay", journal, "--config", write_config(tmp_path, capacity=10), "--json")
    changes = [json.loads(line) for line in result.stdout.splitlines()]
    assert [(each["before"].split()[0], each["after"].split()[0]) for each in changes] == [
        ("ask", "deny"),
        ("run", "deny"),
    ]


def test_pruning_erases_old_sessions_and_the_rest_still_verifies(tmp_path, journal):
    config, head = write_config(tmp_path, store=journal), exported(journal)[-1]["digest"]
    with Keel(config, clock=lambda: time.time() + 3600) as keel:
        keel.session("recent").user_said("Keep me")
    with Keel(config) as keel:
        held(keel.session("waiting").tool(Bank().send_money), "FR11", 1)
        session = keel.session("chat", user="ada")
        assert session.input_slot()
        assert cli("prune", journal, "--older-than", 0).output == "pruned 1 sessions\n"
        assert "December" not in cli("export", journal).output
        assert cli("verify", journal, "--head", head).exit_code == 0
        session.tool(Bank().look_up)("again")
    assert all(text in cli("export", journal).output for text in ("Keep me", "FR11", "again"))
    assert_sound(journal)


def test_pruning_keeps_an_approval_until_it_is_spent_or_expires(tmp_path, store_url):
    bank, config = Bank(), write_config(tmp_path, store=store_url)
    for name, age in ("live", 3000), ("expired", 4000):
        with Keel(config, clock=lambda age=age: time.time() - age) as keel:
            session = keel.session(name)
            session.confirm(held(session.tool(bank.send_money), name, 1).id)
    assert cli("prune", store_url, "--older-than", 0).output == "pruned 1 sessions\n"
    with Keel(config) as keel:
        keel.session("live").tool(bank.send_money)("live", 1)
    assert bank.sent == [("live", 1)]
    assert cli("prune", store_url, "--older-than", 0).output == "pruned 1 sessions\n"


def test_emptying_a_record_without_pruning_shows(journal):
    with open_store(journal) as store:
        body = list(store.rows())[9].body
    run_sql(journal, f"""UPDATE journal SET body = '{{"pruned":"{digest(body)}"}}' WHERE seq = 10""")
    result = cli("verify", journal)
    assert (result.exit_code, "record 10 " in result.output) == (1, True)


def test_a_newer_format_is_refused_by_name(tmp_path, journal):
    run_sql(journal, "UPDATE meta SET value = '4' WHERE key = 'format'")
    result = cli("verify", journal)
    assert (result.exit_code, "format version 4" in result.stderr, "hunter2" in result.output) == (2, True, False)
    with pytest.raises(KeelError, match="format version 4"), Keel(write_config(tmp_path, "observe", store=journal)):
        pass


def test_approvals_answers_from_outside_while_the_agent_runs(tmp_path, store_url):
    bank = Bank()
    with Keel(write_config(tmp_path, store=store_url)) as keel:
        session = keel.session("chat", user="ada")
        pay = session.tool(bank.send_money)
        asks = [held(pay, f"DE44\x1b[2J{number}", 10) for number in range(3)]
        listing = cli("approvals", store_url).output
        assert all(ask.id in listing for ask in asks)
        assert "\x1b" not in listing
        session.tool(bank.look_up)("a record that the store does not have yet")
        assert cli("approvals", store_url, "--confirm", asks[2].id, "--edit", '{"amount": 9}').exit_code == 0
        assert cli("approvals", store_url, "--reject", asks[0].id).exit_code == 0
        assert cli("approvals", store_url, "--confirm", asks[0].id).exit_code == 2
        assert cli("approvals", store_url, "--confirm", asks[1].id, "--edit", "{").exit_code == 2
        assert cli("approvals", "--config", tmp_path / "turnkeel.toml", "--confirm", asks[1].id).exit_code == 0
        assert cli("approvals", store_url, "--json").output == ""
        for ask in asks[0], asks[2]:
            with pytest.raises(KeelError):
                pay(**ask.arguments)
        pay(**asks[1].arguments)
        pay(asks[2].arguments["recipient"], 9)
    assert [(recipient[-1], amount) for recipient, amount in bank.sent] == [("1", 10), ("2", 9)]
    assert len(exported(store_url, "Returned")) == 3
    assert_sound(store_url)


def test_approvals_takes_back_an_approval_until_it_is_spent(tmp_path, store_url):
    bank = Bank()
    with Keel(write_config(tmp_path, store=store_url)) as keel:
        session = keel.session("chat", user="ada")
        pay = session.tool(bank.send_money)
        regretted, spent = held(pay, "DE44", 10), held(pay, "FR11", 20)
        session.confirm(regretted.id)
        session.confirm(spent.id)
        assert session.pending() == []
        assert cli("approvals", store_url, "--confirm", regretted.id).exit_code == 2
        pay(**spent.arguments)
        assert cli("approvals", store_url, "--reject", spent.id).exit_code == 2
        assert cli("approvals", store_url, "--reject", regretted.id).exit_code == 0
        assert "rejected" in str(held(pay, **regretted.arguments))
    assert bank.sent == [("FR11", 20)]
    assert_sound(store_url)


@pytest.mark.parametrize("removed", ["seq > 13", "session = 'chat' AND step > 7"])
def test_removing_the_record_that_spent_an_approval_does_not_revive_it(tmp_path, journal, removed):
    run_sql(journal, f"DELETE FROM journal WHERE {removed}")
    bank = Bank()
    with Keel(write_config(tmp_path, store=journal)) as keel, pytest.raises(Denied):
        keel.session("chat", user="ada").tool(bank.send_money)("DE44", 98.7)
    assert bank.sent == []


@pytest.mark.parametrize("store_url", ["sqlite"], indirect=True)
class TestTheFile:
    def test_it_is_private_and_in_wal_mode(self, journal):
        assert stat.S_IMODE(Path(journal).stat().st_mode) == 0o600
        with closing(sqlite3.connect(journal)) as connection:
            assert connection.execute("PRAGMA journal_mode").fetchone() == ("wal",)

    def test_a_cut_file_fails_verification(self, journal):
        Path(journal).write_bytes(Path(journal).read_bytes()[:-5000])
        assert cli("verify", journal).exit_code == 1

    @pytest.mark.parametrize("damage", [None, *DAMAGE])
    def test_the_script_in_the_docs_verifies_it_with_the_standard_library(self, journal, damage):
        page = (Path(__file__).parents[2] / "docs" / "how-to" / "journal.md").read_text()
        script = re.search(r"```python\n(.*?)```", page, re.DOTALL)[1]
        if damage:
            run_sql(journal, damage)
        result = subprocess.run([sys.executable, "-I", "-S", "-c", script, journal], capture_output=True)
        assert result.returncode == (1 if damage else 0)


@pytest.mark.parametrize("command", ["verify", "export", "replay", "approvals"])
@pytest.mark.parametrize("content", [None, b"", b"not a database, though long enough to have a header" * 9])
def test_what_is_not_a_journal_exits_2_and_is_left_alone(tmp_path, command, content):
    path = tmp_path / "other.db"
    if content is not None:
        path.write_bytes(content)
    result = cli(command, path)
    assert (result.exit_code, "other.db" in result.stderr) == (2, True)
    assert (path.read_bytes() if path.exists() else None) == content


def test_another_programs_database_is_not_taken_over(tmp_path):
    run_sql(tmp_path / "store.db", "CREATE TABLE customers (name)")
    with pytest.raises(KeelError, match="not a turnkeel journal"), Keel(write_config(tmp_path)):
        pass
