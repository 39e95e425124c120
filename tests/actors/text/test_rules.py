import pytest

from turnkeel.actors.text.rules import Rules

RULES = Rules(
    {
        "polite": "please | could you [please]",
        "order": "[<polite>] send {number}... (to | into) *\nstop $",
        "anything": "say ...",
        "opening": "^ well",
    }
)


def classes(word):
    return {"number"} if word.isdecimal() else set()


@pytest.mark.parametrize(
    ("words", "matches"),
    [
        ("send to ada", True),
        ("could you please send 1 2 into savings", True),
        ("stop", True),
        ("send one to ada", False),
        ("send {number} to ada", False),
        ("send 1 to", False),
        ("send 1 to ada now", False),
        ("stop $", False),
    ],
)
def test_a_rule_accounts_for_all_the_words_or_does_not_match(words, matches):
    assert RULES.match("order", words, classes) == matches


def test_the_longest_phrase_is_taken():
    assert RULES.after("polite", "could you please go ") == "go "
    assert RULES.strip("polite", "please could you go ") == "go "
    assert RULES.after("anything", "say it all ") == ""


def test_anchors_hold_in_a_search():
    assert RULES.find("opening", "oh well") is None
    assert RULES.find("order", "stop it") is None
    assert RULES.find("order", "do stop") == (["do"], ["stop"], [])
    assert RULES.split("polite", "a please b") == ["a ", "b "]


def test_phrases_are_rewritten_to_their_rules_names():
    idioms = Rules({"right_now": "at once | asap", "thanks": "no problem"})
    assert idioms.rewrite(["no", "problem", "go", "asap", "no"]) == ["thanks", "go", "right", "now", "no"]
