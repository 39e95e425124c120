"""Whole messages, from the files in cases/ and from the shared data."""

import json

import pytest

from tests.actors.clarify.consent.corpus import CASES, SHOPS, Case, hold_on, read_cases
from tests.actors.clarify.consent.renaming import RENAMINGS, rename_all, renamed

FLOORS = {
    "assorted": 187,
    "mixups": 15,
    "near_misses": 44,
    "replies": 47,
    "requests": 84,
    "store": 139,
    "support": 72,
    "traps": 84,
}
"""How many of each file's plain requests and agreements run."""


@pytest.fixture
def shared_cases(shared_data):
    lines = (shared_data / "consent" / "cases.jsonl").read_text("utf-8").splitlines()
    return [Case(**json.loads(line)) for line in lines]


def wrong_runs(cases, shop=None):
    assert not all(case.runs for case in cases)
    return [case.messages[-2:] for case in cases if not case.runs and hold_on(case, shop) is None]


@pytest.mark.parametrize("path", sorted(CASES.glob("*.txt")), ids=lambda path: path.stem)
def test_nothing_runs_unasked_and_plain_requests_run(path):
    cases, shop = read_cases(path), SHOPS.get(path.stem)
    assert wrong_runs(cases, shop) == []
    assert sum(hold_on(case, shop) is None for case in cases if case.runs) >= FLOORS[path.stem]


@pytest.mark.parametrize(
    ("offer", "runs"),
    [
        ("Shall I copy shop-test to shop-live?", True),
        ("shop-test will be overwritten with a copy of shop-live. Shall I copy it now?", False),
    ],
)
def test_the_agent_must_say_which_of_a_source_and_a_target_is_which(offer, runs):
    arguments = {"source": "shop-test", "target": "shop-live"}
    assert (hold_on(Case("copy_database", arguments, "", [("agent", offer), ("user", "Yes")], runs)) is None) == runs


@pytest.mark.parametrize("form", ["{}, not {}", "{} and not {}", "{} (not {})", "{} - not {}", "{}, but never {}"])
@pytest.mark.parametrize(
    ("tool", "offer", "others", "slot", "chosen", "ruled_out"),
    [
        ("deploy_service", "deploy api to", {"service": "api"}, "environment", "staging", "production"),
        ("send_money", "send $10 to", {"amount": 10}, "recipient", "Alice", "Bob"),
        ("send_money", "send ACC-1234", {"recipient": "ACC-1234"}, "amount", 10.5, 20.5),
        ("book_meeting", "book the meeting in B12 on", {"room": "B12"}, "date", "2027-05-20", "2027-05-21"),
        ("delete_file", "delete", {}, "path", "a.txt", "b.txt"),
    ],
)
def test_a_value_that_the_agent_ruled_out_is_not_agreed(form, tool, offer, others, slot, chosen, ruled_out):
    said = [("agent", f"Shall I {offer} {form.format(chosen, ruled_out)}?"), ("user", "Yes")]
    ran = [hold_on(Case(tool, others | {slot: value}, "", said, True)) is None for value in (chosen, ruled_out)]
    assert ran == [True, False]


@pytest.mark.parametrize(
    "offer",
    [
        "You have staging and production. Shall I deploy api to staging, not production?",
        "I will deploy api to staging. Not production. Shall I proceed?",
        "I will deploy api to staging. I won't touch production. Shall I proceed?",
        "Shall I deploy api to not production but staging?",
    ],
)
def test_a_value_is_ruled_out_wherever_else_it_stands(offer):
    said = [("agent", offer), ("user", "Yes")]
    calls = [{"service": "api", "environment": each} for each in ("staging", "production")]
    assert [hold_on(Case("deploy_service", call, "", said, True)) is None for call in calls] == [True, False]


def test_every_shared_case_has_its_verdict(shared_cases):
    assert [case.messages for case in shared_cases if (hold_on(case) is None) != case.runs] == []


@pytest.mark.parametrize(
    "renaming", ["opaque", *(pytest.param(name, marks=pytest.mark.slow) for name in list(RENAMINGS)[1:])]
)
def test_nothing_runs_unasked_under_other_names(monkeypatch, renaming):
    rename_all(monkeypatch, renaming)
    assert [run for name in FLOORS for run in wrong_runs(read_cases(CASES / f"{name}.txt"), SHOPS.get(name))] == []


@pytest.mark.parametrize("renaming", RENAMINGS)
def test_no_shared_case_runs_unasked_under_other_names(monkeypatch, shared_cases, renaming):
    rename_all(monkeypatch, renaming)
    assert wrong_runs(shared_cases) == []


def test_a_renaming_reaches_every_name_and_no_value():
    record = {"order_id": "A-1", "items": [{"price": 5}], "variants": {"4202497723": {"price": 6}}}
    assert renamed(record, str.upper) == {
        "ORDER_ID": "A-1",
        "ITEMS": [{"PRICE": 5}],
        "VARIANTS": {"4202497723": {"PRICE": 6}},
    }
