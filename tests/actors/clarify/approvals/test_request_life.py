"""A request from its hold to its end, through the fold."""

import pickle

import pytest
from attrs import evolve

from tests.actors.clarify.desk import PAY, Desk, authority, reasons, settings_for
from turnkeel.actors.clarify.approvals.grants import MAX_GRANTS
from turnkeel.actors.clarify.approvals.lifecycle import TRANSITIONS, Cause, Stage
from turnkeel.actors.clarify.approvals.messages import (
    Approval,
    ApprovalsAsked,
    Authorized,
    Closed,
    Decided,
    Declined,
    GrantClosed,
    Granted,
    GrantOpened,
    Held,
    Rejection,
    Spent,
    Undecidable,
)
from turnkeel.actors.clarify.messages import Authority
from turnkeel.actors.clarify.rules.messages import Released
from turnkeel.actors.clarify.rules.settings import Limit
from turnkeel.actors.clarify.runs import MAX_RECENT, Runs, Unfinished
from turnkeel.actors.clarify.settings import GapPolicy, ToolSettings
from turnkeel.actors.digest import digest, fingerprint
from turnkeel.actors.messages import Action, Ruling, Settled, Status
from turnkeel.actors.modes import Mode
from turnkeel.runtime.journal import snapshots

STATED = "Pay 10 to ACC-111"
CALL = {"recipient": "ACC-111", "amount": 10}


def approved():
    desk = Desk()
    held = desk.pay()
    desk.decide(held)
    return desk, held


def rejected():
    desk = Desk()
    desk.send(Decided, request=desk.pay().first(Held).request, confirm=False, by="sam", reason="wrong account")
    return desk


def test_every_live_stage_expires_and_only_a_confirmation_or_a_cancelled_call_approves():
    assert all(ways[Cause.EXPIRE] not in TRANSITIONS for ways in TRANSITIONS.values())
    approving = {cause for ways in TRANSITIONS.values() for cause, stage in ways.items() if stage is Stage.APPROVED}
    assert approving == {Cause.CONFIRM, Cause.CANCEL}


def test_an_id_is_derived_as_journals_of_the_first_release_have_it():
    desk = rejected()
    desk.pay()
    expected = digest(digest("s", "ada"), 2, "c2", fingerprint("pay", CALL | {"amount": 11}))[:32]
    assert desk.pay(amount=11).first(Held).request == expected


@pytest.mark.parametrize("today", ["stated", "reversible", "rejected"])
def test_a_recorded_hold_keeps_its_approval_whatever_is_said_of_the_call_today(today):
    desk = rejected() if today == "rejected" else Desk()
    if today == "stated":
        desk.user(STATED)
    elif today == "reversible":
        desk.configure(settings_for(tools={"pay": ToolSettings(irreversible=False)}))
    held = desk.again("pay", CALL, Action.HEDGE)
    desk.configure(settings_for())
    desk.decide(held)
    assert [authority(desk.pay()), desk.pay().stopped] == [Authority.APPROVAL, True]


def test_an_approval_that_a_journal_shows_to_have_been_asked_for_twice_runs_once():
    desk, _ = approved()
    desk.finish(desk.propose("pay", CALL), status=Status.NOT_RUN)
    desk.decide(desk.again("pay", CALL, Action.HEDGE))
    assert [desk.pay().stopped, desk.pay().stopped] == [False, True]


@pytest.mark.parametrize("status", Status)
def test_only_a_call_that_never_began_keeps_its_approval(status):
    desk, _ = approved()
    desk.finish(desk.propose("pay", CALL), status=status)
    assert [desk.pay().stopped, desk.pay().stopped] == [status is not Status.NOT_RUN, True]


@pytest.mark.parametrize("meanwhile", ["rejection", "expiry", "message"])
def test_an_approval_does_not_come_back_past_what_would_have_ended_it(meanwhile):
    desk, held = approved()
    step = desk.propose("pay", CALL)
    match meanwhile:
        case "rejection":
            assert desk.decide(held, confirm=False).first(Undecidable)
        case "expiry":
            desk.now += 3600
        case "message":
            desk.user("No, stop, don't send it")
    desk.finish(step, status=Status.NOT_RUN)
    assert desk.pay().stopped


def test_an_approval_that_comes_back_closes_the_request_of_a_racing_twin():
    desk, _ = approved()
    first, twin = desk.propose("pay", CALL), desk.pay()
    assert desk.finish(first, status=Status.NOT_RUN).first(Closed).request == twin.first(Held).request


@pytest.mark.parametrize(("status", "draw"), [(Status.NOT_RUN, 10), (Status.ERROR, None), (Status.UNKNOWN, None)])
def test_only_a_forced_call_that_never_began_gives_its_draw_back(status, draw):
    desk = Desk(settings_for(gap_policy=GapPolicy.FORCE))
    released = desk.finish(desk.propose("pay", CALL), status=status).first(Released)
    assert (released and released.draw) == draw


@pytest.mark.parametrize(("said", "kept"), [("Go on", True), ("Thanks", True), ("No wait, cancel that", False)])
def test_the_users_next_message_can_call_an_approval_off(said, kept):
    desk, _ = approved()
    closed = desk.user(said).all(Closed)
    assert [each.outcome for each in closed] == ([] if kept else ["withdrawn"])
    assert (bool(desk.send(ApprovalsAsked).all(Approval)), desk.pay().stopped) == (kept, not kept)


@pytest.mark.parametrize("form", ["statement", "approval"])
@pytest.mark.parametrize("seen_by", ["call", "reply"])
def test_a_clock_that_steps_back_revives_nothing(form, seen_by):
    desk = approved()[0] if form == "approval" else Desk()
    if form == "statement":
        desk.user(STATED)
    desk.now += 4000
    desk.call("look", {}, hint=False) if seen_by == "call" else desk.agent("")
    desk.now -= 3990
    assert desk.send(ApprovalsAsked).events == []
    assert desk.pay().stopped


def test_time_goes_on_after_a_clock_has_stepped_back():
    desk = Desk()
    desk.user("Hello")
    desk.now -= 900
    assert desk.pay(amount=5).first(Held).expires == desk.now + 3600
    desk.user(STATED)
    assert desk.pay().first(Authorized).until == desk.now + 600
    desk.user("Pay 20 to ACC-111")
    desk.now += 600
    assert desk.pay(amount=20).stopped


@pytest.mark.parametrize("said", [None, "ok", "continue", "What now?"])
def test_a_rejected_call_is_told_no_and_opens_no_request(said):
    desk = rejected()
    if said:
        desk.user(said)
    step = desk.pay()
    assert (step.first(Settled).action, step.first(Held), reasons(step)) == (Action.ABSTAIN, None, {"rejected"})
    assert "sam rejected this call (wrong account)" in step.first(Ruling).detail
    assert [(each.by, each.arguments) for each in desk.send(ApprovalsAsked).all(Rejection)] == [("sam", CALL)]


def test_a_rejected_call_is_asked_about_again_once_the_user_asks_for_it():
    desk = rejected()
    desk.user("I changed my mind, please pay it after all")
    held = desk.pay().first(Held)
    desk.user("ok")
    assert desk.pay().first(Held).request == held.request


def test_the_caller_of_a_rejected_call_may_still_confirm_it_once():
    desk = rejected()
    first, second = (desk.pay().first(Declined).request for _ in range(2))
    assert first == second
    desk.send(Decided, request=first, confirm=True)
    assert [desk.pay().stopped, desk.pay().stopped] == [False, True]


@pytest.mark.parametrize(
    ("changed", "approval_stands"),
    [
        (settings_for(Mode.OBSERVE), True),
        (settings_for(tools={"pay": evolve(PAY, mode=Mode.OBSERVE)}), True),
        (evolve(settings_for(), commit=evolve(settings_for().commit, mode=Mode.OFF)), False),
    ],
)
def test_no_request_waits_once_the_gate_stops_enforcing(changed, approval_stands):
    desk, _ = approved()
    waiting = desk.pay(amount=11)
    assert Closed(request=waiting.first(Held).request, outcome="lapsed") in desk.configure(changed).events
    desk.configure(settings_for())
    assert desk.decide(waiting).first(Undecidable)
    assert desk.pay().stopped is not approval_stands


def test_what_has_run_is_remembered_in_bounded_space_and_never_forgotten():
    runs, keys = Runs(), [fingerprint(number) for number in range(5 * MAX_RECENT)]
    for key in keys:
        runs.begin(key[:20], Unfinished(key=key, released=None, imagined=0.0))
    saved = pickle.dumps(runs)
    assert len(saved) < 150_000
    assert all(map(pickle.loads(saved).count, keys))
    assert not any(runs.count(fingerprint(-number)) for number in range(1, 1000))


def test_all_that_the_gate_keeps_comes_back_from_a_snapshot():
    limit = Limit(name="cap", per="all", calls=10**6)
    desk = rejected()
    desk.configure(evolve(settings_for(), limits=(limit,)))
    desk.decide(desk.pay(amount=11))
    desk.send(Granted, tool="wire", when="args.number >= 0")
    for number in range(MAX_RECENT + 1):
        desk.propose("wire", {"number": number})
    desk.fold = snapshots.restore(snapshots.take(desk.fold, 0), desk.fold.plan)
    steps = [desk.pay(), desk.pay(amount=11), desk.call("wire", {"number": 0}), desk.call("wire", {"number": 0.5})]
    assert [step.first(Settled).action for step in steps] == ["abstain", "proceed", "hedge", "proceed"]


def test_the_store_is_told_that_an_approval_is_spent_and_that_it_has_come_back():
    desk, held = approved()
    step, id = desk.propose("pay", CALL), held.first(Held).request
    assert step.all(Spent) + desk.finish(step, status=Status.NOT_RUN).all(Spent) == [
        Spent(request=id),
        Spent(request=id, undone=True),
    ]


def test_the_store_is_told_of_a_grant_that_ends_early():
    desk = Desk()
    steps = [desk.send(Granted, tool=f"tool{number}") for number in range(MAX_GRANTS + 1)]
    first, *rest = (step.first(GrantOpened).grant for step in steps)
    assert [each.grant for step in steps for each in step.all(GrantClosed)] == [first]
    off = desk.configure(evolve(settings_for(), commit=evolve(settings_for().commit, mode=Mode.OFF)))
    assert [each.grant for each in off.all(GrantClosed)] == rest
