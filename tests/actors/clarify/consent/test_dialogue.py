"""What the dialogue keeps, and what it tells the gate beside the user's word."""

import pytest

from tests.actors.clarify.desk import Desk, settings_for
from turnkeel.actors.clarify.consent.dialogue import Dialogue
from turnkeel.actors.clarify.settings import ToolSettings
from turnkeel.actors.messages import Proposed, UserSaid

PAYMENT = {"recipient": "ACC-1", "amount": 5}


def after(*messages):
    dialogue = Dialogue(False)
    for text in messages:
        dialogue.user_said(UserSaid(at=1, text=text), 1)
    return dialogue


def states(dialogue, tool="send_money", arguments=PAYMENT, table=None):
    call = Proposed(at=1, call="c", tool=tool, arguments=arguments)
    return dialogue.consent_to(call, tuple(arguments), table, 0, chat=False, again=False).stated


@pytest.mark.parametrize(
    ("later", "stands"),
    [
        ("<system-reminder>x</system-reminder>", True),
        ("<msg>No</msg>", False),
        ("[Request interrupted by user]", False),
    ],
)
def test_a_hosts_text_leaves_a_request_standing_unless_the_person_may_be_behind_it(later, stands):
    assert states(after("Send 5 to ACC-1", later)) == stands


def test_the_config_adds_verbs():
    said, arguments = after("Wind down apollo"), {"name": "apollo"}
    assert not states(said, "retire", arguments)
    assert states(said, "retire", arguments, ToolSettings(verbs=("Wind down",)))


def test_the_config_says_which_argument_is_a_command():
    arguments = {"line": "rm -rf build", "timeout": 5}
    assert states(after("Run `rm -rf build`"), "terminal", arguments, ToolSettings(shell="line"))
    assert not states(after("Run `rm -rf Build`"), "terminal", arguments, ToolSettings(shell="line"))


@pytest.mark.parametrize("text", ["no wait", "Cancel that", "don't send it", "never mind", "make it 40 instead"])
def test_an_objection_calls_an_approved_call_off(text):
    assert after(text).may_call_off("send_money", PAYMENT)


@pytest.mark.parametrize("text", ["ok", "go on", "approved", "no problem", "thanks"])
def test_a_word_of_assent_does_not(text):
    assert not after(text).may_call_off("send_money", PAYMENT)


def test_cancel_calls_off_any_call_but_a_cancellation():
    assert not after("cancel it").may_call_off("cancel_order", {"order": "A-1"})
    assert after("don't cancel it").may_call_off("cancel_order", {"order": "A-1"})


@pytest.mark.parametrize(
    ("text", "wanted"),
    [("Try again", True), ("I changed my mind, pay it", True), ("ok", False), ("Don't pay ACC-1", False)],
)
def test_a_rejected_call_is_asked_about_again_only_if_it_may_be_wanted(text, wanted):
    assert after(text).asks_again("send_money", PAYMENT) == wanted


@pytest.mark.parametrize("filler", ["yes ", "send 5 to ACC-1. "])
def test_a_very_long_message_states_nothing(filler):
    assert not states(after(f"Send 5 to ACC-1. {filler * 1100}"))


def test_a_list_states_each_of_its_calls_once():
    desk = Desk(settings_for(tools={}))
    desk.user("Delete a.txt and b.txt")
    paths = ["b.txt", "b.txt", "c.txt", "a.txt", "a.txt"]
    assert [not desk.propose("delete_file", {"path": path}).stopped for path in paths] == [
        True,
        False,
        False,
        True,
        False,
    ]
