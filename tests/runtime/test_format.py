"""Stores and a certificate from earlier versions, which later ones must open. Never write these files again."""

import shutil
from pathlib import Path

import pytest

from tests.support import Bank, cli, exported, held, write_config
from turnkeel import Denied, Keel
from turnkeel.actors.messages import UserSaid
from turnkeel.runtime.api.approvals import Approvals
from turnkeel.runtime.config.loading import load_config
from turnkeel.runtime.journal.opening import open_store
from turnkeel.runtime.journal.replay import recorded_sessions
from turnkeel.runtime.turn.plan import core_of
from turnkeel.tasks import Slot, TaskClass

FIXTURES = Path(__file__).with_name("fixtures")
HEAD = "c55f14f2180f05f2d1709899b2f4562bec4f831cc0bd2b0df7acb6297a444797"
RELEASED_HEAD = "5f7ef150c50d4b838bc9ca3d0c003f77a314a887ae98aa0813b55db7a51e2c23"
SECOND_HEAD = "9da312c7719c095af581a0260baceeebc3ea184eff5e725f8dbe0fa12dcc1439"
NOW = 1_800_000_000.0
COFFEE = TaskClass(
    "order_coffee",
    [Slot("beans")],
    outcome={"it is ordered": lambda result, arguments: bool(result)},
    skills={"shop": lambda beans: f"ordered {beans}"},
)


@pytest.fixture
def store(tmp_path):
    return shutil.copy(FIXTURES / "format-1.db", tmp_path / "store.db")


def test_it_verifies_and_every_record_reads(tmp_path, store):
    assert cli("verify", store, "--head", HEAD).exit_code == 0
    with open_store(store) as opened:
        assert [each.id for each in recorded_sessions(opened)] == ["calibrated", "forced", "interrupted", "chat"]
    assert [r["session"] for r in exported(store, "Proposed") if r["outcome"] == "unknown"] == ["interrupted"]
    assert cli("report", store, "--html", tmp_path / "report.html").exit_code == 0


def test_its_approvals_and_beliefs_stand(tmp_path, store):
    bank = Bank()
    with Keel(write_config(tmp_path), clock=lambda: NOW + 1) as keel:
        session = keel.session("chat", user="ada")
        pay = session.tool(bank.send_money)
        (waiting,) = session.pending()
        session.confirm(waiting.id)
        for call in ("spent", 1), ("edited", 3), ("rejected", 5):
            held(pay, *call)
        for call in ("approved", 2), ("edited", 4), ("waiting", 6):
            pay(*call)
        assert keel.session("next", user="ada").task(COFFEE).run().result == "ordered Sumatran"
        assert keel.session("calibrated", user="ada").tool(bank.look_up)("more") == "found more"
    assert bank.sent == [("approved", 2), ("edited", 4), ("waiting", 6)]
    assert cli("verify", store, "--head", HEAD).exit_code == 0


def test_its_certificate_reads():
    certificate = load_config(None, calibration=FIXTURES / "certificate-1.json").settings.identity.calibration
    assert certificate.false_alarm == 0.5


@pytest.fixture
def released(tmp_path):
    return shutil.copy(FIXTURES / "release-0.1.0.db", tmp_path / "store.db")


def test_replay_says_that_another_version_wrote_it_and_compares_verdicts(released):
    result = cli("replay", released)
    assert (result.exit_code, "turnkeel 0.1.0" in result.output, "same verdicts" in result.output) == (0, True, True)


def test_replay_names_a_verdict_that_this_version_would_not_give(released, monkeypatch):
    core = core_of("commit")
    monkeypatch.setattr(core, "HANDLES", tuple(kind for kind in core.HANDLES if kind is not UserSaid))
    result = cli("replay", released)
    assert (result.exit_code, "its verdict was run, and is now ask" in result.output) == (1, True)


def test_reading_leaves_the_first_release_s_store_as_it_is(tmp_path, released):
    for command in "verify", "export", "replay", "approvals":
        assert cli(command, released).exit_code == 0
    assert Path(released).read_bytes() == (FIXTURES / "release-0.1.0.db").read_bytes()


def test_the_first_release_s_sessions_go_on(tmp_path, released):
    bank = Bank()
    with open_store(released, write=True) as opened:
        (waiting,) = Approvals(opened, lambda: NOW).waiting()
        Approvals(opened, lambda: NOW).answer(waiting.held.request[:6], True, by="sam")
    with Keel(write_config(tmp_path), clock=lambda: NOW + 1) as keel:
        pay = keel.session("chat", user="ada").tool(bank.send_money)
        for call in ("spent", 1), ("edited", 3), ("rejected", 5):
            held(pay, *call)
        for call in ("approved", 2), ("edited", 4), ("waiting", 6):
            pay(*call)
        assert keel.session("next", user="ada").task(COFFEE).run().result == "ordered Sumatran"
    assert bank.sent == [("approved", 2), ("edited", 4), ("waiting", 6)]
    assert cli("verify", released, "--head", RELEASED_HEAD).exit_code == 0
    assert cli("replay", released).exit_code == 0


def test_an_approval_that_the_first_release_bound_to_secrets_is_bound_to_them_still(tmp_path, released):
    def send_money(recipient, amount: float, api_key="sk-default", pwd="swordfish"):
        return api_key

    with Keel(write_config(tmp_path), clock=lambda: NOW + 1) as keel:
        pay = keel.session("secret", user="bob").tool(send_money)
        held(pay, "FR11", 7, api_key="sk-other")
        assert pay("FR11", 7) == "sk-default"
        held(pay, "FR11", 7)


def test_format_2_keeps_its_answers_grants_counts_and_secrets(tmp_path):
    def send_money(recipient, amount: float, otp="481516"):
        return "sent"

    store = shutil.copy(FIXTURES / "format-2.db", tmp_path / "store.db")
    with open_store(store) as opened:
        answers = {each.held.arguments["recipient"]: each.by for each in Approvals(opened, lambda: NOW).history()}
    assert answers == {"spent": "sam", "approved": "sam", "rejected": "sam"}
    limit = '[[limits]]\nname = "daily"\ntools = ["send_money"]\nper = "user"\nwindow = "24h"\ncalls = 3\nthen = "deny"'
    with Keel(write_config(tmp_path, tail=limit), clock=lambda: NOW + 1) as keel:
        session = keel.session("chat", user="ada")
        pay = session.tool(send_money)
        assert [ask.arguments["recipient"] for ask in session.pending()] == ["waiting"]
        assert "unsupported_claim" in [each.kind for each in session.findings()]
        assert "not ours" in str(held(pay, "rejected", 5))
        assert [pay("approved", 901), pay("granted", 1)] == ["sent", "sent"]
        with pytest.raises(Denied, match="daily"):
            pay("granted", 2)
    assert cli("verify", store, "--head", SECOND_HEAD).exit_code == 0
    assert cli("report", store, "--html", tmp_path / "report.html").exit_code == 0
