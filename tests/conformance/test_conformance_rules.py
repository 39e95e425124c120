"""Rules and limits, through every way in."""

from tests.conformance.protocol import Ask, Feature
from tests.conformance.suite import ADA, BOB, EVE, LOOK, PAY, STATEMENT, VAGUE, answer, entries, waiting
from tests.rules.shop import limit, rule
from tests.support import assert_sound, cli, events

SMALL = rule(name="small", tools=["send_*"], when="args.amount <= 20", then="allow")
PAID = [(ADA, 12.5)]


def pay(recipient, amount):
    return Ask("send_money", {"recipient": recipient, "amount": amount})


@entries()
def test_an_allow_runs_a_call_on_the_backstop_until_a_limit_asks(start, world, store):
    entry = start(tail=SMALL + limit(tools=["send_money"], calls=2, then="ask"))
    assert [len(entry.turn(VAGUE, pay(to, 12.5)).held) for to in (ADA, BOB)] == [0, 0]
    (held,) = entry.turn(VAGUE, pay(EVE, 12.5)).held
    entry.resume({held.id: True})
    entry.close()
    assert [to for to, _ in world.ran("send_money")] == [ADA, BOB, EVE]
    assert [each["draw"] for each in events(store, "Authorized")] == [12.5, 12.5, 0]
    assert_sound(store)


@entries()
def test_a_deny_binds_a_reversible_tool_and_the_rule_is_named(start, world):
    entry = start(tail=rule(name="no secrets", when='args.query.contains("secret")'))
    outcome = entry.turn(VAGUE, Ask("look_up", {"query": "the secret"}))
    assert (outcome.held, ["no secrets" in text for text in outcome.told]) == ([], [True])
    entry.turn("And the bills?", LOOK)
    assert world.ran("look_up") == [("bills",)]


@entries()
def test_an_ask_binds_a_reversible_tool_and_one_approval_runs_it_once(start, world, store):
    entry = start(tail=rule(tools=["look_up"], then="ask"))
    (held,) = entry.turn(VAGUE, LOOK).held
    assert world.ran("look_up") == []
    entry.resume({held.id: True})
    entry.resume_again()
    entry.close()
    assert world.ran("look_up") == [("bills",)]
    assert_sound(store)


@entries()
def test_only_the_role_can_confirm_whatever_the_user_said(start, world):
    entry = start(tail=rule(then="ask", role="supervisor") + '[approvers.sam]\nroles = ["supervisor"]\n')
    (held,) = entry.turn(STATEMENT, PAY).held
    assert cli("approvals", "--config", entry.config, "--confirm", held.id, "--by", "ada").exit_code != 0
    assert waiting(entry.config) == [held.id]
    answer(entry.config, "--confirm", held.id, "--by", "sam")
    entry.resume({held.id: None})
    assert world.ran("send_money") == PAID


@entries()
def test_a_rule_sees_that_a_value_came_from_a_results_prose(start, world):
    entry = start(tail=SMALL + rule(tools=["send_money"], when='source.recipient == "text"'))
    entry.turn(VAGUE, Ask("look_up", {"query": "bills"}))
    entry.turn("Go on", pay("found", 12.5))
    entry.turn("And the other", PAY)
    assert world.ran("send_money") == PAID


@entries(Feature.USER)
def test_a_rule_sees_that_a_value_came_from_the_user(start, world):
    entry = start(tail=rule(when='source.recipient == "user"', then="allow"))
    assert entry.turn(f"The baker's account is {ADA}. Settle up", PAY).held == []
    assert len(entry.turn("And the other", pay(BOB, 12.5)).held) == 1
    assert world.ran("send_money") == PAID


@entries()
def test_a_tool_that_lags_runs_and_is_still_judged(start, world, store):
    entry = start(tail=rule())
    entry.close()
    entry.config.write_text(
        entry.config.read_text().replace("[tools.send_money]", '[tools."send_*"]\nmode = "observe"')
    )
    entry.open()
    entry.turn(VAGUE, PAY)
    entry.close()
    assert world.ran("send_money") == PAID
    assert [each["action"] for each in events(store, "Settled")] == ["abstain"]


@entries()
def test_a_rejected_call_is_told_no_and_nobody_is_asked_again(start, world):
    entry = start()
    (held,) = entry.turn(VAGUE, PAY).held
    answer(entry.config, "--reject", held.id, "--reason", "wrong account")
    entry.resume({held.id: None})
    outcome = entry.turn("ok", PAY)
    assert (outcome.held, waiting(entry.config), world.ran("send_money")) == ([], [], [])
    assert any("wrong account" in text for text in outcome.told)
