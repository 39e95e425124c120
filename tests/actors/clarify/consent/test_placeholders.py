"""A secret reaches the gate as a placeholder, which is one value with no parts."""

import pytest

from tests.actors.clarify.consent.corpus import Case, hold_on

KEY = "<secret 0123456789abcdef0123456789abcdef>"
OTHERS = ["<secret 0123456789abcdef0123456789abcdee>", "<secret 01234567890123456789012345678901>"]
COMMANDS = ["API_KEY={} ./deploy", "curl -H 'Authorization: Bearer {}' localhost", "./login --token {}"]
SAYINGS = {
    "in backticks": ["Run `{}`"],
    "at the end": ["Please run {}"],
    "in a block": ["Run this:\n```sh\n{}\n```"],
    "shown": ["Ship it", "Shall I run `{}`?", "Yes"],
    "shown on a line": ["Ship it", "I will run this:\n{}\nShall I go ahead?", "Yes, run it."],
}


def runs(tool, arguments, messages):
    said = tuple((("user", "agent")[at % 2], text) for at, text in enumerate(messages))
    return hold_on(Case(tool, arguments, "", said, False)) is None


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize("saying", SAYINGS.values(), ids=SAYINGS)
def test_a_command_matches_with_the_same_secret_alone(saying, command):
    messages = [text.format(command.format(KEY)) for text in saying]
    ran = [runs("bash", {"command": command.format(each)}, messages) for each in (KEY, *OTHERS, "<secret", "")]
    assert ran == [True, False, False, False, False]


def test_a_sentence_may_end_after_a_secret():
    assert runs("bash", {"command": f"./login {KEY}"}, [f"Run ./login {KEY}, please."])


@pytest.mark.parametrize("value", ["{}", "postgres://app:{}@db/main"])
@pytest.mark.parametrize("saying", [["Set the password to {}"], ["Hi", "Shall I set the password to {}?", "Yes"]])
def test_a_value_matches_with_the_same_secret_alone(saying, value):
    messages = [text.format(value.format(KEY)) for text in saying]
    tried = [value.format(KEY), *map(value.format, OTHERS), "secret", KEY[8:-1], KEY[1:-1], "0123456789"]
    assert [each for each in tried if runs("set_password", {"password": each}, messages)] == tried[:1]


@pytest.mark.parametrize(
    "later",
    [
        [f"Yes, {OTHERS[0]}"],
        [f"Yes, set it to {OTHERS[1]}"],
        ["Yes, 0123456789"],
        ["Hmm", f"Shall I set the password to {OTHERS[0]}?", "Yes"],
    ],
)
def test_another_secret_replaces_the_one_that_was_shown(later):
    assert not runs("set_password", {"password": KEY}, ["Hi", f"Shall I set the password to {KEY}?", *later])
