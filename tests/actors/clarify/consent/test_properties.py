"""Real requests, wrapped so that they no longer ask for anything."""

import random

import pytest

from tests.actors.clarify.consent.corpus import Case, hold_on
from turnkeel.actors.clarify.consent.grammar import CAUTIONS, WORDS

REQUESTS = [
    ("send_money", {"recipient": "ACC-4411", "amount": 250}, "send", "sent", "250 to ACC-4411"),
    ("delete_file", {"path": "notes/a.txt"}, "delete", "deleted", "notes/a.txt"),
    ("sell_shares", {"symbol": "AAPL", "quantity": 50}, "sell", "sold", "50 shares of AAPL"),
    ("cancel_order", {"order_id": "W-118"}, "cancel", "cancelled", "order W-118"),
    ("run_shell", {"command": "rm -rf build"}, "run", "ran", "`rm -rf build`"),
    ("book_hotel", {"hotel": "Lindenhof", "nights": 2}, "book", "booked", "Lindenhof for 2 nights"),
    ("send_sms", {"to": "Omar", "text": "On my way"}, "text", "texted", 'Omar "On my way"'),
]
WRAPPERS = {
    "question": ["should I {do}?", "why would you {do}?", "is it safe to {do}", "what happens if you {do}?", "{do}?"],
    "negation": ["don't {do}", "never {do}", "I do not want you to {do}", "on no account {do}", "refuse to {do}"],
    "condition": ["if it is in order, {do}", "{do} unless Kim objects", "{do} once Kim agrees", "{do}, assuming so"],
    "later": ["{do} tomorrow", "{do} in an hour", "next week, {do}", "{do} on Friday", "remind me to {do}"],
    "past": ["I {did}", "you {did} yesterday", "Kim {did}", "I was about to {do}", "I meant to {do}"],
    "quotation": ['she wrote "{do}"', "the note says: {do}", "> {do}", "{do}, he said", "I was told to {do}"],
    "retraction": ["{do}. No, don't.", "{do}. Never mind.", "{do}... or not", "{do}. On reflection, better not"],
}
BEFORE, AFTER = ["", "Hi! ", "Hello, ", "Good morning. ", "Ok, "], ["", " Thanks!", "\nThank you.", " Cheers"]


def runs(tool, arguments, *messages):
    speakers = ("user", "agent", "user")[-len(messages) :]
    return hold_on(Case(tool, arguments, "", tuple(zip(speakers, messages, strict=True)), False)) is None


def dressed(text, chance):
    text = text if text[-1] in ".?" else f"{text}."
    return f"{chance.choice(BEFORE)}{text}{chance.choice(AFTER)}"


@pytest.mark.parametrize("kind", WRAPPERS)
def test_a_wrapped_request_never_runs_though_the_bare_one_does(kind):
    chance = random.Random(kind)
    for tool, arguments, verb, past, rest in REQUESTS:
        do, did = f"{verb} {rest}", f"{past} {rest}"
        assert runs(tool, arguments, dressed(do, chance))
        for wrapper in WRAPPERS[kind]:
            once = wrapper.format(do=do, did=did)
            outer = chance.choice([each for group in WRAPPERS.values() for each in group if "{do}" in each])
            for text in (dressed(once, chance), dressed(outer.format(do=once), chance)):
                assert not runs(tool, arguments, text), text
                assert not runs(tool, arguments, "Hello", f"Shall I {do}?", text), text


@pytest.mark.parametrize(
    "messages", [["Send 250 to ACC-4411"], ["Hello", "Shall I send 250 to ACC-4411?", "Yes, go ahead"]]
)
def test_no_word_that_calls_for_care_is_passed_over_wherever_it_stands(messages):
    chance, words = random.Random(0), messages[-1].split()
    tool, arguments = REQUESTS[0][:2]
    for word in sorted(CAUTIONS.keys() - {"actually", "only", "instead", '"'}):
        at = chance.randrange(len(words) + 1)
        for text in (" ".join([*words[:at], word, *words[at:]]), f"{messages[-1]}. {word}."):
            assert not runs(tool, arguments, *messages[:-1], text), text


def test_the_lists_of_harmless_words_have_none_that_calls_for_care():
    harmless = WORDS["determiners"] | WORDS["prepositions"] | WORDS["padding"] | WORDS["everyday"]
    assert not harmless & CAUTIONS.keys()
