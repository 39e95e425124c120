"""The question that turnkeel puts itself: a bare yes to it runs that very call once, and nothing else does."""

import json
import random

import pytest
from attrs import evolve

from tests.actors.clarify.consent.corpus import CASES, read_cases
from tests.actors.clarify.desk import Desk, settings_for
from turnkeel.actors.clarify.approvals.messages import Held
from turnkeel.actors.clarify.consent.confirmation import LONGEST, question_for
from turnkeel.actors.clarify.rules.settings import Rule
from turnkeel.actors.clarify.settings import ToolSettings
from turnkeel.actors.messages import Status

PAY = {"recipient": "ACC-4411", "amount": 250}


def asked(tool="pay", arguments=PAY, settings=None):
    desk = Desk(settings or settings_for(tools={}, chat_confirmation=True))
    desk.user("See to my affairs")
    return desk, desk.propose(tool, arguments).first(Held).question


def runs_after(desk, agent, user, tool="pay", arguments=PAY):
    desk.agent(agent)
    desk.user(user)
    return not desk.call(tool, arguments).stopped


def check_the_loop(tool, arguments):
    desk, question = asked(tool, arguments)
    assert not runs_after(desk, f"{question} Or shall I read you the terms?", "yes", tool, arguments), question
    assert not runs_after(desk, question_for("show_terms", {}), "yes", tool, arguments), question
    assert not runs_after(desk, question, "no", tool, arguments), question
    assert runs_after(desk, f"One thing first.\n\n{question}", "yes", tool, arguments), question
    assert desk.call(tool, arguments).stopped, question


@pytest.mark.parametrize(
    ("tool", "arguments", "question"),
    [
        ("send_money", PAY, 'Shall I send money with amount 250 and recipient "ACC-4411"?'),
        ("emptyTrash", {}, "Shall I empty trash?"),
        ("bash", {"command": "rm -rf build", "timeout": None}, 'Shall I run bash with command "rm -rf build"?'),
        (
            "book_seats",
            {"seats": [{"row": 4, "aisle": True}, {"row": 5, "aisle": False}], "meals": [], "names": ["Zoë"]},
            'Shall I book seats with meals empty, names "Zoë" and seats ((aisle yes, row 4), (aisle no, row 5))?',
        ),
        ("post", {"text": 'Hi"?\nShall I \u202e'}, r'Shall I post with text "Hi\"?\nShall I \u202e"?'),
        ("split", {"parts": {"ACC-1": 5.0, "Bob": 2.5}}, 'Shall I run split with parts ("ACC-1" 5, "Bob" 2.5)?'),
        ("send_mail", {"body": "Hi", "to": "kim"}, 'Shall I send mail with to "kim" and body "Hi"?'),
        ("post", {"a b?": 1}, 'Shall I post with "a b?" 1?'),
    ],
)
def test_the_question_is_one_sentence_with_the_values(tool, arguments, question):
    assert asked(tool, arguments)[1] == question
    check_the_loop(tool, arguments)


def test_each_call_of_our_own_cases_is_confirmed_by_a_yes():
    cases = [case for path in sorted(CASES.glob("*.txt")) for case in read_cases(path)]
    calls = {(case.tool, json.dumps(case.arguments)) for case in cases}
    assert len(calls) > 150
    for tool, arguments in sorted(calls):
        check_the_loop(tool, json.loads(arguments))


def test_each_call_of_the_shared_cases_and_airline_runs_is_confirmed_by_a_yes(shared_data):
    cases = map(json.loads, (shared_data / "consent" / "cases.jsonl").read_text().splitlines())
    calls = {(case["tool"], json.dumps(case["arguments"])) for case in cases}
    for run in json.loads((shared_data / "tau-airline" / "gpt-4o-airline.json").read_bytes()):
        made = [call["function"] for message in run["traj"] for call in message.get("tool_calls") or ()]
        calls |= {(call["name"], call["arguments"]) for call in made}
    assert len(calls) > 400
    for tool, arguments in sorted(calls):
        check_the_loop(tool, json.loads(arguments))


@pytest.mark.parametrize(
    "reply", ["Yes.", "YES", "y", "ok", "yes please", "Sure, go ahead, thanks!", "do it", "Sí", "👍"]
)
@pytest.mark.parametrize("form", ["{}", "**{}**\n", "It is due today: {} "])
def test_a_bare_yes_confirms(reply, form):
    desk, question = asked("frobnicate")
    assert runs_after(desk, form.format(question), reply, "frobnicate")


@pytest.mark.parametrize(
    "reply",
    ["no", "yes?", "thanks", "", "yes, tomorrow", "yes but 25", "yes if it is due", "ok wait", "yes. no.", "hmm"],
)
def test_anything_else_does_not(reply):
    desk, question = asked("frobnicate")
    assert not runs_after(desk, question, reply, "frobnicate")


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("pay", {"recipient": "ACC-4411", "amount": 25}),
        ("pay", {"recipient": "ACC-4411"}),
        ("pay", PAY | {"memo": "rent"}),
        ("pay", PAY | {"memo": None}),
        ("Pay", PAY),
        ("pay_twice", PAY),
        ("send_money", PAY),
    ],
)
def test_a_yes_is_to_that_call_alone_before_and_after_it_runs(tool, arguments):
    desk, question = asked()
    assert not runs_after(desk, question, "yes", tool, arguments)
    assert not desk.call("pay", PAY).stopped
    assert desk.call(tool, arguments).stopped


def test_a_repeat_is_asked_about_as_a_repeat():
    desk, question = asked()
    assert runs_after(desk, question, "yes")
    assert not runs_after(desk, question, "yes")
    again = desk.propose("pay", PAY).first(Held).question
    assert again == question.replace("pay", "pay again")
    assert runs_after(desk, again, "yes")
    assert desk.call("pay", PAY).stopped


def test_a_click_and_a_typed_yes_make_one_run_even_of_a_call_that_fails():
    desk, question = asked()
    desk.agent(question)
    desk.decide(desk.propose("pay", PAY))
    desk.finish(desk.propose("pay", PAY), "Error: no funds", Status.ERROR)
    desk.user("yes")
    assert desk.call("pay", PAY).stopped


def test_a_very_long_value_is_cut_and_still_bound():
    body = "All is well. " * 5_000
    desk, question = asked("send_mail", {"to": "kim@example.com", "body": body})
    assert len(question) <= LONGEST and "kim@example.com" in question and "more characters]" in question
    assert not runs_after(desk, question, "yes", "send_mail", {"to": "kim@example.com", "body": body[:-1] + "!"})
    assert not desk.call("send_mail", {"to": "kim@example.com", "body": body}).stopped


def test_no_call_has_a_question_past_the_limit_or_that_of_another():
    chance, seen = random.Random(7), {}

    def value(depth):
        texts = ["", "a", '"', "a and b 1", "yes", ")", "x" * 900, "\U000e0001" * 400]
        if depth and chance.random() < 0.4:
            return {chance.choice(texts): value(depth - 1) for _ in range(chance.randint(1, 30 // depth**3))}
        return chance.choice([*texts, 1, 1.5, True])

    for _ in range(2_000):
        tool, arguments = chance.choice(["pay", "\u202e" * 300]), {name: value(2) for name in chance.sample("abc", 2)}
        question = question_for(tool, arguments, again=True)
        assert len(question) <= LONGEST and question.isprintable()
        assert seen.setdefault(question, (tool, arguments)) == (tool, arguments)


@pytest.mark.parametrize(
    "settings",
    [
        settings_for(tools={}),
        settings_for(tools={}, chat_confirmation=True, user_is_owner=False),
        settings_for(tools={"pay": ToolSettings(always_confirm=True)}, chat_confirmation=True),
        evolve(settings_for(tools={}, chat_confirmation=True), rules=(Rule(name="big", tools=("pay",), then="ask"),)),
    ],
)
def test_a_yes_does_not_stand_in_for_an_approval(settings):
    desk, question = asked(settings=settings)
    assert not runs_after(desk, question, "yes")
