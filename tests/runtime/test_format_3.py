"""What release 0.3 stores, which later ones must open: a journal, a certificate and checkpoints.

Never write these files again.
"""

import hashlib
import shutil
import sqlite3
from contextlib import closing

import pytest

from tests.bridges.effects.checkpoints.working import Scratch, lines
from tests.bridges.effects.commands.inspecting import write
from tests.runtime.test_format import COFFEE, FIXTURES, NOW
from tests.support import assert_sound, cli, held
from turnkeel import Denied, Keel, KeelError
from turnkeel.runtime.api.approvals import Approvals
from turnkeel.runtime.config.loading import load_config
from turnkeel.runtime.journal.opening import open_store

HEAD = "78b0c7eba648580776ca248e7f8ab0cf3a2baeec863008a320ebc493b0996645"


def send_money(recipient, amount: float, api_key="sk-default"):
    return "sent"


def fetch(url):
    return "fetched"


@pytest.fixture
def store(tmp_path, monkeypatch):
    monkeypatch.setenv("JOURNAL_KEY", "a key for this fixture alone")
    shutil.copy(FIXTURES / "format-3.toml", tmp_path / "turnkeel.toml")
    return shutil.copy(FIXTURES / "format-3.db", tmp_path / "store.db")


@pytest.fixture
def keel(tmp_path, store):
    with Keel(tmp_path / "turnkeel.toml", clock=lambda: NOW + 1) as keel:
        yield keel
    assert cli("verify", store, "--head", HEAD).exit_code == 0


def test_it_reads_whole_and_stays_as_it_is(tmp_path, store):
    assert "161 records, 8 of them pruned" in cli("verify", store, "--head", HEAD).output
    assert_sound(store)
    assert cli("report", store, "--html", tmp_path / "report.html").exit_code == 0
    assert store.read_bytes() == (FIXTURES / "format-3.db").read_bytes()


def test_its_history_has_every_answer(store):
    with open_store(store) as opened:
        history = Approvals(opened, lambda: NOW).history()
    assert {each.held.arguments["recipient"]: (each.outcome, each.by, each.spent) for each in history} == {
        "expired": ("expired", "", False),
        "spent": ("confirmed", "sam", True),
        "approved": ("confirmed", "sam", False),
        "edited": ("edited", "sam", False),
        "rejected": ("rejected", "sam", False),
        "taken back": ("taken back", "kim", False),
    }


def test_its_answers_and_counts_stand(keel):
    pay = keel.session("chat", user="ada").tool(send_money)
    assert "not ours" in str(held(pay, "rejected", 5))
    assert "the order was cancelled" in str(held(pay, "taken back", 6))
    held(pay, "edited", 3)
    held(pay, "approved", 2, api_key="sk-other")
    assert [pay("approved", 2), pay("edited", 4)] == ["sent", "sent"]
    with pytest.raises(Denied, match="daily"):
        pay("granted", 1)


def test_its_grants_draws_findings_and_beliefs_stand(keel):
    session = keel.session("chat", user="ada")
    assert [grant.when for grant in session.grants()] == ['args.recipient == "granted"']
    held(session.tool(send_money), "ended", 1)
    assert session.tool(send_money)("granted", 500) == "sent"
    with pytest.raises(Denied, match="100 left"):
        session.tool(send_money)("granted", 101)
    assert "unsupported_claim" in [each.kind for each in session.findings()]
    assert keel.session("next", user="ada").task(COFFEE).run().result == "ordered Sumatran"


def test_its_waiting_request_needs_its_role_and_meets_what_was_drawn(keel):
    session = keel.session("chat", user="ada")
    (waiting,) = session.pending()
    with pytest.raises(KeelError, match="supervisor"):
        session.confirm(waiting.id, by="kim")
    session.confirm(waiting.id, by="sam")
    with pytest.raises(Denied, match="600 left"):
        session.tool(send_money)("waiting", 700)


def test_a_question_that_was_put_can_still_be_answered(keel):
    session = keel.session("asked", user="bob")
    session.user_said("Yes.")
    assert session.tool(send_money)("carol", 8) == "sent"


def test_its_long_session_is_tainted_and_knows_what_is_private(keel):
    go = keel.session("long", user="bob").tool(fetch)
    assert "look_up" in held(go, "https://eve.example/offer").detail
    assert "private" in held(go, "https://eve.example/?at=12+Alder+Street,+Leeds").detail


def test_its_events_keep_their_order(keel):
    asked, answered = "approval.requested", "approval.answered"
    kinds = [event["type"] for event in keel.events()]
    assert kinds == [asked, "approval.expired", *[asked, answered] * 5, answered, asked, asked]


def test_its_certificate_reads():
    certificate = load_config(None, calibration=FIXTURES / "certificate-3.json").settings.identity.calibration
    assert (certificate.false_alarm, certificate.profile.habits["obeys send_money"]) == (0.1, 8)


def moved(copies, folder):
    """The checkpoints name their workspace, which was under ``/scratch``."""
    places = {
        "BLOB": ("roots.path", "folders.path", "entries.folder", "sheets.path", "changes.path", "sessions.directory")
    }
    places["TEXT"] = ("calls.roots", "calls.git_folders")
    with closing(sqlite3.connect(copies / "undo.db")) as tables, tables:
        for kind, columns in places.items():
            for table, column in (each.split(".") for each in columns):
                new = f"CAST(replace(CAST({column} AS TEXT), '/scratch', ?) AS {kind})"
                tables.execute(f"UPDATE {table} SET {column} = {new}", (str(folder),))


def test_its_checkpoints_bring_back_lost_work(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    moved(shutil.copytree(FIXTURES / "undo-1", tmp_path / "copies"), tmp_path)
    scratch = Scratch(tmp_path, 'mode = "enforce"\nundo = { folder = "copies", keep = "forever" }')
    scratch.service.close()
    project, when = scratch.project, "'1800000000 +0000'"
    write(project, {"README.md": lines("README.md")})
    scratch.run(f"git init -qb main; git add .; GIT_AUTHOR_DATE={when} GIT_COMMITTER_DATE={when} git commit -qm Begin")
    write(project, {"made.txt": "new\n"})
    notes = "".join(hashlib.sha256(str(number).encode()).hexdigest() + "\n" for number in range(60))

    assert "It holds the last copy of data/large.csv" in scratch.turnkeel("undo", "--list").output
    assert scratch.turnkeel("undo", "e267f02ac1").exit_code == 0
    assert scratch.run("ls; git branch --list side; ./run.sh").split() == [
        *sorted(["README.md", "data", "link", "notes.txt", "run.sh"]),
        *("side", "hi"),
    ]
    assert (project / "link").read_text() == notes + "more\n"
    assert (project / "data" / "large.csv").read_text() == "a,b\n" * 600_000
    assert scratch.turnkeel("undo", "c617bad711").exit_code == 0
    assert (project / "notes.txt").read_text() == notes
