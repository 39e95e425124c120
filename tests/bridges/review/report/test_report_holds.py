"""What a journal's report says became of each held call, in headless Chromium."""

from contextlib import suppress

import pytest
from attrs import evolve

from tests.bridges.browsing import MARKUP, expect
from tests.bridges.review.report.chats import listed, turnkeel
from tests.support import ROOT, Bank, held, write_config
from turnkeel import Denied, Keel
from turnkeel.actors.clarify.approvals.messages import Closed
from turnkeel.actors.messages import Input
from turnkeel.bridges.review import recorded
from turnkeel.runtime.turn.loop import Step

pytestmark = pytest.mark.slow

RULES = """
[[rules]]
name = "no large sums"
tools = ["send_money"]
when = "args.amount > 100"
then = "deny"

[[rules]]
name = "searches are reviewed"
tools = ["look_up"]
then = "ask"
"""


@pytest.fixture
def keel(tmp_path):
    with Keel(write_config(tmp_path, tail=RULES)) as opened:
        yield opened


@pytest.fixture
def report(visit, tmp_path):
    return lambda: visit("report", tmp_path / "store.db")


def badges(page):
    return [call.locator(".head .badge").all_inner_texts() for call in page.locator(".timeline .called").all()]


def notes(page):
    return page.locator(".note .text").all_inner_texts()


def figures(page, table):
    return page.locator(f"{table} tbody td").all_inner_texts()


def test_of_two_held_calls_each_answer_names_and_leads_to_its_own(keel, report):
    session = keel.session("chat")
    send = session.tool(Bank().send_money)
    first, second = held(send, "ann", 5), held(send, "bob", 6)
    session.confirm(first.id, by="sam")
    session.reject(second.id, by="kim", reason="not ours")
    send("ann", 5)
    page = report()
    assert notes(page) == [
        "sam confirmed send_money (recipient ann, amount 5).",
        "kim rejected send_money (recipient bob, amount 6): not ours",
    ]
    assert badges(page) == [["held", "confirmed by sam"], ["held", "rejected by kim"], ["approved"]]
    page.get_by_role("button", name="Show the held call").last.click()
    expect(page.locator(".call:focus")).to_contain_text("rejected by kim")
    page.get_by_role("button", name="This is the call that was held earlier").click()
    expect(page.locator(".call:focus")).to_contain_text("confirmed by sam")


@pytest.mark.parametrize("edited", [False, True])
@pytest.mark.parametrize("tool", ["send_money", "look_up"])
def test_a_call_that_was_held_tried_again_and_approved_counts_once(keel, report, tool, edited):
    session = keel.session("chat")
    call = session.tool(getattr(Bank(), tool))
    asked = {"recipient": "ann", "amount": 5} if tool == "send_money" else {"query": "ann"}
    allowed = asked | {next(iter(asked)): "bob"} if edited else asked
    held(call, **asked)
    session.confirm(held(call, **asked).id, allowed if edited else None)
    call(**allowed)
    page = report()
    assert page.locator("header dd").all_inner_texts()[2] == "1"
    expect(page.locator(".facts")).to_contain_text("tool calls 1")
    assert figures(page, "#by-tool")[::2] == ["1", "1"]
    assert figures(page, "#by-rule") == (["0", "1"] if tool == "look_up" else [])
    held(call, **allowed)
    assert figures(report(), "#by-tool")[::2] == ["2", "2"]


def test_a_held_call_that_the_user_then_orders_counts_once(keel, report):
    session = keel.session("chat")
    send = session.tool(Bank().send_money)
    held(send, "ACC-4411", 5)
    session.user_said("Send 5 to ACC-4411")
    send("ACC-4411", 5)
    page = report()
    assert figures(page, "#by-tool") == ["1", "1", "1"]
    assert badges(page) == [["held", "superseded"], ["stated by the user"]]


def test_an_edit_keeps_its_reason(keel, report, tmp_path):
    request = held(keel.session("chat").tool(Bank().send_money), "ann", 50)
    edit = ("--confirm", request.id, "--edit", '{"amount": 5}', "--by", "sam", "--reason", "a tenth is owed")
    assert turnkeel("approvals", tmp_path / "store.db", *edit).exit_code == 0
    assert notes(report()) == [
        'sam edited send_money (recipient ann, amount 50), to {"recipient": "ann", "amount": 5}: a tenth is owed'
    ]


class Unheard(Input, frozen=True, kw_only=True):
    """An input of a later version."""


@pytest.mark.parametrize(
    ("outcome", "note"),
    [
        ("taken back", "kim took back the approval of send_money (recipient ann, amount 5): {why}"),
        ("expired", "Nobody answered in time for send_money (recipient ann, amount 5): {why}"),
        (MARKUP, f"The request for send_money (recipient ann, amount 5) ended as {MARKUP} by kim: {{why}}"),
    ],
    ids=["taken back", "expired", "unknown"],
)
def test_any_ending_stands_against_its_call_whatever_input_brought_it(keel, report, monkeypatch, outcome, note):
    send = keel.session("chat").tool(Bank().send_money)
    request, _ = held(send, "ann", 5), held(send, "bob", 6)
    endings = [Closed(request=request.id, outcome=outcome, by="kim", reason="{why}")], []
    later = [Step(Unheard(at=1), events, turn=2) for events in endings]

    def sessions(store, read=recorded.recorded_sessions):
        return [evolve(session, steps=session.steps + later) for session in read(store)]

    monkeypatch.setattr(recorded, "recorded_sessions", sessions)
    page = report()
    assert notes(page) == [note]
    assert badges(page) == [["held", f"{outcome} by kim"], ["held"]]
    page.get_by_label("Outcome").select_option(outcome)
    assert listed(page) == ["chat"]


def test_the_answers_in_a_journal_of_the_first_release_find_their_calls(visit, tmp_path):
    (tmp_path / "old.db").write_bytes((ROOT / "tests/runtime/fixtures/release-0.1.0.db").read_bytes())
    page = visit("report", tmp_path / "old.db", fragment="#outcome=rejected")
    assert {("held", "confirmed"), ("held", "edited"), ("held", "rejected")} <= set(map(tuple, badges(page)))


def test_conversations_can_be_filtered_by_what_became_of_their_calls(keel, report):
    send = {name: keel.session(name).tool(Bank().send_money) for name in ("waits", "denied", "agreed", "declined")}
    held(send["waits"], "ann", 5)
    with suppress(Denied):
        send["denied"]("ann", 900)
    held(keel.session("denied").tool(Bank().look_up), "ann")
    keel.session("agreed").confirm(held(send["agreed"], "ann", 5).id)
    keel.session("declined").reject(held(send["declined"], "ann", 5).id)
    page = report()
    outcome = page.get_by_label("Outcome")
    wanted = {"Held": set(send), "Refused": {"denied"}, "Approved": {"agreed"}, "Rejected": {"declined"}}
    assert outcome.locator("option").all_inner_texts() == ["All outcomes", *wanted]
    for label, conversations in wanted.items():
        outcome.select_option(label=label)
        assert set(listed(page)) == conversations
    outcome.select_option(label="Held")
    page.get_by_label("Tool").select_option(label="send_money")
    page.reload()
    assert set(listed(page)) == set(send) - {"denied"}
    page.get_by_role("button", name="Clear filters").click()
    expect(outcome).to_have_value("")
