import pytest

from turnkeel.actors.text.tokens import flattened, pieces_of, sentences, words_of

TEXT = "Pay ACC-44b, it's due. Mail Zoë@x.org"


def test_the_three_grains():
    assert words_of(TEXT) == ["pay", "acc", "44", "b", "it", "s", "due", "mail", "zoë", "x", "org"]
    assert words_of(TEXT, whole=True) == ["pay", "acc-44b", "it", "s", "due", "mail", "zoë@x.org"]
    assert pieces_of(TEXT) == ["pay", "acc-44b", ",", "it's", "due", ".", "mail", "zoë@x.org"]


@pytest.mark.parametrize("whole", [False, True])
@pytest.mark.parametrize("text", ["Send it", "a1b22c 3d, 4 e5", "x_y-z 1.5", "", "7", "HAT170"])
def test_a_text_has_the_same_words_beside_a_long_or_a_foreign_one(text, whole):
    for rest in (" and" * 40, " é"):
        assert words_of(text + rest, whole=whole) == words_of(text, whole=whole) + rest.split()


@pytest.mark.parametrize("whole", [False, True])
def test_an_invisible_character_hides_no_word(whole):
    assert words_of("do n\u200bot", whole=whole) == ["do", "not"]


def test_a_flattened_text_keeps_its_positions():
    assert flattened("É: Sent!") == b"   sent "


def test_a_title_ends_no_sentence():
    assert sentences("Pay Dr. Roe. Now!\nThanks") == ["Pay Dr. Roe.", "Now!", "Thanks"]
