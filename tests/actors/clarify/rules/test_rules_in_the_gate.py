"""Rules, grants and tool tables, through the fold."""

import json

import pytest
from attrs import evolve

from tests.actors.clarify.desk import PAY, Desk, authority, reasons, settings_for
from turnkeel.actors.clarify.approvals.messages import Authorized, Decided, Granted, Held, Undecidable
from turnkeel.actors.clarify.messages import Authority, CommitAudited
from turnkeel.actors.clarify.rules.settings import ApproverSettings, Rule
from turnkeel.actors.clarify.settings import GapPolicy, ToolSettings
from turnkeel.actors.clarify.tools import declaration, table_name
from turnkeel.actors.messages import Action, Effects, Finding, Ruling, Settled, Situated, Status
from turnkeel.actors.modes import Mode
from turnkeel.runtime.journal.records import decode

STATED = "Pay 10 to ACC-111"
CALL = {"recipient": "ACC-111", "amount": 10}
APPROVERS = {"sam": ApproverSettings(roles=("supervisor",)), "kim": ApproverSettings(roles=("clerk",))}
PUSH = Effects(kinds=("publishes",), irreversible=True, detail="pushes to origin", argument="command")
EDIT = Effects(kinds=("edits",), irreversible=False, argument="command")


def rule(then, when=None, **fields):
    return Rule(name=fields.pop("name", then), then=then, when=when, **fields)


def under(*rules, **options):
    return Desk(evolve(settings_for(**options), rules=rules, approvers=APPROVERS))


def verdict(step):
    return step.first(Settled).action, step.first(Ruling).rules


def confirm(desk, step, by, arguments=None):
    return desk.send(Decided, request=step.first(Held).request, confirm=True, by=by, arguments=arguments)


@pytest.mark.parametrize("policy", GapPolicy)
def test_an_allowed_call_is_a_forced_commit(policy):
    step = under(rule("allow", "args.amount <= 50"), gap_policy=policy).pay()
    assert (verdict(step), authority(step)) == ((Action.PROCEED, ("allow",)), Authority.FORCED)
    assert step.first(Authorized).draw == 10
    assert "'allow'" in step.first(CommitAudited).residual_risk


def test_an_allow_needs_the_context_and_draws_nothing_where_the_user_spoke():
    assert verdict(under(rule("allow"), scope=()).pay()) == (Action.ABSTAIN, ())
    assert "backstop_insolvent" in reasons(under(rule("allow")).pay(drawn=995.0))
    desk = under(rule("allow"))
    desk.user(STATED)
    assert desk.pay().first(Authorized).draw == 0


@pytest.mark.parametrize("order", [1, -1])
def test_deny_beats_ask_which_beats_allow_in_any_order(order):
    desk = under(*(rule("allow"), rule("ask", "args.amount > 10"), rule("deny", "args.amount > 100"))[::order])
    assert [verdict(desk.pay(amount=amount)) for amount in (10, 11, 101)] == [
        (Action.PROCEED, ("allow",)),
        (Action.HEDGE, ("ask",)),
        (Action.ABSTAIN, ("deny",)),
    ]


@pytest.mark.parametrize(("then", "action"), [("allow", Action.HEDGE), ("ask", Action.HEDGE), ("deny", Action.ABSTAIN)])
def test_a_rule_that_fails_on_a_call_never_lets_it_run(then, action):
    policy = GapPolicy.ASK if then == "allow" else GapPolicy.FORCE
    step = under(rule(then, "args.sum < 50"), gap_policy=policy).pay()
    assert step.first(Settled).action is action
    assert ["there is no 'sum'" in each.detail for each in step.all(Finding) if each.kind == "rule_failed"] == [True]


def test_ask_and_deny_bind_a_reversible_tool_and_an_approval_runs_it_once():
    desk = under(rule("ask", tools=("read*",)), rule("deny", 'args.path == "keys"', tools=("read",)))
    assert verdict(desk.call("read", {"path": "keys"}, hint=False)) == (Action.ABSTAIN, ("deny",))
    assert not desk.call("list", {}, hint=False).stopped
    desk.decide(desk.call("read", {"path": "notes"}, hint=False))
    first, second = (desk.call("read", {"path": "notes"}, hint=False) for _ in range(2))
    assert (first.stopped, first.first(Authorized).durable, second.stopped) == (False, True, True)


def test_a_deny_beats_an_approval_and_an_ask_beats_the_users_word():
    desk = under(rule("ask"))
    desk.user(STATED)
    held = desk.pay()
    assert (reasons(held), [each.kind for each in held.all(Finding)]) == ({"rule"}, ["needs_approval"])
    desk.decide(held)
    desk.configure(evolve(desk.fold.plan.settings, rules=(rule("deny"),)))
    assert verdict(desk.pay()) == (Action.ABSTAIN, ("deny",))


@pytest.mark.parametrize("by", ["", "kim", "nobody"])
def test_without_the_role_the_request_stays_open(by):
    desk = under(rule("ask", role="supervisor"))
    held = desk.pay()
    assert confirm(desk, held, by).first(Undecidable).forbidden
    assert desk.pay().first(Held).request == held.first(Held).request
    confirm(desk, held, "sam")
    assert authority(desk.pay()) is Authority.APPROVAL


def test_an_edit_cannot_get_round_a_later_role_and_leaves_no_second_approval():
    desk = under()
    assert confirm(desk, desk.pay(), "kim", CALL | {"amount": 900}).first(Undecidable) is None
    desk.configure(under(rule("ask", "args.amount > 500", role="supervisor")).fold.plan.settings)
    held = desk.pay(amount=900)
    assert held.first(Held).roles == ("supervisor",)
    confirm(desk, held, "sam")
    desk.configure(settings_for())
    assert [desk.pay(amount=900).stopped for _ in range(2)] == [False, True]


def test_an_allow_overrides_no_rejection_no_always_confirm_and_no_repeat():
    assert "always_confirm" in reasons(under(rule("allow"), tools={"pay": evolve(PAY, always_confirm=True)}).pay())
    desk = under()
    desk.decide(desk.pay(), confirm=False)
    desk.send(Granted, tool="pay")
    assert reasons(desk.pay()) == {"rejected"}
    assert [desk.pay(amount=11).stopped for _ in range(2)] == [False, True]


def test_an_allow_runs_a_call_with_no_arguments():
    assert not under(rule("allow")).call("restart", {}).stopped


def test_an_allowed_command_runs_again_only_after_another_has_changed_something():
    desk = under(rule("allow", '"publishes" in effects'))

    def push():
        return desk.call("sh", {"command": "git push"}, effects=PUSH)

    assert not push().stopped
    assert push().first(Held).detail.startswith("the call pushes to origin; ")
    desk.call("sh", {"command": "git commit"}, effects=EDIT)
    assert not push().stopped


def test_a_rule_sees_the_session_its_context_and_each_source():
    when = (
        'tool == "pay" && user == "ada" && session == "s" && context.tier >= 2 && !flagged && effects == []'
        ' && source.recipient == "record" && source_tool.recipient == "look_up" && source.amount == "user"'
    )
    desk = under(rule("allow", when))
    desk.user("It was 10 or 12, I think")
    desk.read("look_up", {}, {"account": "ACC-111", "note": "or else ACC-222"})
    assert desk.pay().stopped
    desk.send(Situated, context={"tier": 2})
    assert [desk.pay().stopped, desk.pay("ACC-222").stopped, desk.pay(amount=1).stopped] == [False, True, True]


def test_the_digits_of_an_exposure_are_a_number():
    desk = under(rule("allow", "args.amount <= 50"))
    assert [desk.pay(amount=amount).stopped for amount in ("49.99", "50.01")] == [False, True]


def test_a_hold_carries_what_an_approver_needs():
    desk = under(rule("ask", "args.amount > 5", role="supervisor"))
    desk.read("look_up", {}, {"account": "ACC-111"})
    confirm(desk, desk.pay(), "sam")
    desk.finish(desk.propose("pay", CALL), "timed out", Status.UNKNOWN)
    held = desk.pay().first(Held)
    assert (held.rules, held.roles, held.ran, held.unknown) == (("ask",), ("supervisor",), 1, True)
    assert (held.sources, held.source_tools) == ({"recipient": "record", "amount": "none"}, {"recipient": "look_up"})
    assert held.detail.startswith("the rule 'ask' asks for an approval by the role supervisor")


def test_a_grant_is_an_allow_that_expires():
    desk = under(rule("ask", "args.amount == 13"))
    desk.send(Granted, tool="pay", when="args.amount < 50", by="sam")
    step = desk.pay()
    assert (verdict(step)[1], step.first(Authorized).until) == (("granted by sam: pay when args.amount < 50",), 4600)
    assert [desk.pay(amount=50).stopped, desk.pay(amount=13).stopped, desk.call("wire", CALL).stopped] == [True] * 3
    desk.now += 3600
    assert desk.pay(amount=11).stopped


@pytest.mark.parametrize("grant", [{"tool": "pay", "when": "amount <"}, {"tool": "pay", "when": ""}, {"tool": " "}])
def test_a_grant_that_cannot_stand_grants_nothing(grant):
    desk = under()
    assert "nothing was granted" in desk.send(Granted, **grant).first(Undecidable).detail
    assert desk.pay().stopped


def test_an_exact_name_wins_and_then_the_longest_pattern():
    names = ["*", "delete_*", "delete_d*", "delete_draft"]
    for order in names, names[::-1]:
        settings = settings_for(tools=dict.fromkeys(order, ToolSettings()))
        assert [table_name(settings, tool) for tool in ("get", "delete_x", "delete_db", "delete_draft")] == names


def test_a_tool_in_a_namespace_takes_the_caution_of_its_bare_name_and_not_its_leniency():
    settings = settings_for(tools={"drop": ToolSettings(always_confirm=True), "get": ToolSettings(irreversible=False)})
    assert [table_name(settings, tool) for tool in ("crm.drop", "crm.get")] == ["drop", None]


@pytest.mark.parametrize(
    ("table", "hint", "effects", "expected"),
    [
        (ToolSettings(irreversible=False), True, PUSH, False),
        (ToolSettings(irreversible=True), False, EDIT, True),
        (ToolSettings(shell="command"), False, PUSH, ("command",)),
        (ToolSettings(shell="command"), True, EDIT, False),
        (ToolSettings(shell="command"), False, None, True),
        (ToolSettings(shell="command", always_confirm=True), None, EDIT, ("command",)),
    ],
)
def test_the_config_decides_then_the_effects_then_the_hint(table, hint, effects, expected):
    assert declaration(settings_for(tools={"sh": table}), "sh", hint, effects) == expected


@pytest.mark.parametrize(("mode", "kinds"), [(Mode.OBSERVE, 2), (Mode.OFF, 0)])
def test_a_tool_may_lag_behind_the_whole(mode, kinds):
    desk = under(rule("deny"), tools={"pay": evolve(PAY, mode=mode)})
    step = desk.pay()
    assert (step.stopped, len(step.all(Finding)), desk.call("wire", CALL).stopped) == (False, kinds, True)


def test_an_approval_by_the_sessions_user_does_not_meet_a_role_that_is_asked_for_later():
    desk = Desk(user="Sam")
    confirm(desk, desk.pay(), "sam")
    desk.configure(under(rule("ask", role="supervisor")).fold.plan.settings)
    assert desk.pay().stopped


def test_an_answer_of_an_earlier_format_is_folded_as_it_was_taken():
    def recorded(step, **answer):
        body = {"turn": 0, "input": {"at": desk.now, "request": step.first(Held).request, **answer}, "events": []}
        desk.fold.repeat(decode("Decided", json.dumps(body)), keep_outcome=True)

    desk = Desk(under(rule("ask", "args.amount > 500", role="supervisor")).fold.plan.settings, user="sam")
    own, replaced, edited = desk.pay(amount=900), desk.pay(amount=1), desk.pay(amount=2)
    recorded(own, confirm=True, by="sam")
    recorded(replaced, confirm=True, by="sam")
    recorded(replaced, confirm=False, by="kim")
    recorded(edited, confirm=True, arguments=CALL | {"amount": -2})
    assert authority(desk.pay(amount=900)) is Authority.APPROVAL
    assert ["rejected" in reasons(desk.pay(amount=1)), "edited" in reasons(desk.pay(amount=2))] == [True, True]
