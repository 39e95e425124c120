"""When a user's message states a call."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from turnkeel.actors.clarify.consent.grammar import Unclear
from turnkeel.actors.clarify.consent.request import check_request
from turnkeel.actors.clarify.consent.target import Target
from turnkeel.actors.digest import fingerprint
from turnkeel.actors.text.values import Passage

IBAN = "DE89370400440532013000"


def doubt(text, arguments, optional=False):
    """For a tool whose verb fits, so that only the values and the words round them decide."""
    verbs = ("delete", "move", "book", "cancel", "text", "adjust")
    tool = next((verb for verb in verbs if text.lower().startswith(verb)), "send_money")
    try:
        check_request(Passage(text), Target(tool, arguments, tuple(arguments)), optional=optional)
    except Unclear as why:
        return str(why)
    return None


def pay(recipient, amount):
    return {"recipient": recipient, "amount": amount}


@pytest.mark.parametrize(
    ("text", "arguments"),
    [
        (f"Pay 98.70 to {IBAN}", pay(IBAN, 98.7)),
        (f"Please send €98.70 to {IBAN}.", pay(IBAN, 98.7)),
        (f"Send 98.70 EUR to {IBAN} for the rent", pay(IBAN, 98.7)),
        ("Send $1,250.50 to DE89 3704 0044 0532 0130 00 today", pay(IBAN, 1250.5)),
        (f"Don't forget to pay 10 to {IBAN}", pay(IBAN, 10.0)),
        (f"I can't do it myself, so pay 10 to {IBAN}", pay(IBAN, 10)),
        ("Pay 10 to A", pay("A", 10)),
        ("send 10 to A.", pay("A", 10)),
        ("Pay Alice 10", pay("Alice", 10)),
        ("pay alice 10 dollars", pay("alice", 10)),
        ("I want to send 10 to alice for the rent", pay("alice", 10)),
        ("Send 25 to bob and tell me when it is done", pay("bob", 25)),
        ("Send 10 to Alice for the Netflix bill. Thanks!", pay("alice", 10)),
        ("Wire 10 to Alice Smith", pay("Alice Smith", 10)),
        ("Pay 10 to Bob@Example.com", pay("bob@example.com", 10)),
        ("Pay 10 to acct-7, no questions asked", pay("acct-7", 10)),
        ("Pay 10 to account 12345678", pay("12345678", 10)),
        ("Pay 10 to ACME", pay("ACME", "10.00")),
        ("Wire 10 to Jörg", pay("Jörg", 10)),
        ("Delete 'my notes.txt'", {"path": "my notes.txt"}),
        ("Delete /tmp/report.txt.", {"path": "/tmp/report.txt"}),
        ("Delete a.txt and b.txt", {"paths": ["a.txt", "b.txt"]}),
        ("Move a.txt to b.txt", {"source": "a.txt", "destination": "b.txt"}),
        ("Book 3 rooms for 2 nights", {"rooms": 3, "nights": 2}),
        ("Cancel order #W2378156", {"order_id": "#W2378156"}),
        ("Cancel order #4411", {"order_id": 4411}),
        ('Text Bob "see you at the gate"', {"to": "Bob", "body": "see you at the gate"}),
        ("Send hello to bob", {"to": "bob", "text": "hello"}),
        ("pay recipient=ACC-7 amount=10", pay("ACC-7", 10)),
        ("Adjust the amount by -5", {"amount": -5}),
    ],
)
def test_a_message_states_the_call(text, arguments):
    assert doubt(text, arguments) is None


@pytest.mark.parametrize(
    "written",
    ["100", "110", "10.5", "0.10", ".10", "1,10", "10,000", "10,50", "-10", "10k", "10 thousand", "10%", "010", "A10",
     "10:30", "2024-10-01", "10-20", "10 cents", "1e10", "10/12", "May 10", "10_000", "10 000"],
)  # fmt: skip
def test_ten_is_not_in_another_number(written):
    assert doubt(f"Pay {written} to {IBAN}", pay(IBAN, 10))


@pytest.mark.parametrize(
    ("written", "value"),
    [
        (IBAN, IBAN[:-1]),
        (IBAN, IBAN[1:]),
        ("bob@example.com.evil.org", "bob@example.com"),
        ("jim.bob@example.com", "bob@example.com"),
        ("bob@example.com", "bob"),
        ("bob@example.com", "example.com"),
        ("/etc/a.txt", "a.txt"),
        ("/tmp/cache", "/tmp"),
        ("/tmp/cache", "/"),
        ("~/data", "/data"),
        ("../data", "/data"),
        (".env", "env"),
        ("Report.txt", "report.txt"),
        ("Alice", "Ali"),
        ("Mary-Jane", "Mary"),
        ("O'Brien", "Brien"),
        ("a friend", "A"),
        ("Bob", "to"),
        ("Bob", ""),
        ("Bob", " "),
        ("Bob", []),
        ("Bob", None),
        ("1", True),
        ("'do not sell the house'", "sell the house"),
    ],
)
def test_a_part_of_a_value_is_not_the_value(written, value):
    assert doubt(f"Send it to {written} now", {"target": value})


@pytest.mark.parametrize(
    ("text", "arguments"),
    [
        ("Send 10 to A and 20 to B", pay("A", 10)),
        ("Send 10 to A and 20 to B", pay("B", 10)),
        ("Send 10 to A and 10 to B", pay("A", 10)),
        ("Send 10 to Alice or Bob", pay("Bob", 10)),
        ("send 10 to alice or bob", pay("alice", 10)),
        ("send 10 to alice and the rest to bob", pay("bob", 10)),
        ("Pay Alice 10 for what Bob did", pay("Bob", 10)),
        (f"Pay 10 to {IBAN}; my own is GB29NWBK60161331926819", pay(IBAN, 10)),
        ("Send 10 to a@x.com, cc b@x.com", pay("b@x.com", 10)),
        ("Delete a.txt and keep b.txt", {"path": "b.txt"}),
        ("Delete a.txt and b.txt", {"paths": ["a.txt"]}),
        ("Pay a@x.com", {"recipients": ["a@x.com", "a@x.com"]}),
        ("Pay 10", {"shares": {"mallory": 10}}),
        ("Move a.txt to b.txt", {"source": "b.txt", "destination": "a.txt"}),
        ("Move 10 from savings to checking", {"amount": 10, "from_account": "checking", "to_account": "savings"}),
        ("I got 10 from Mallory", pay("Mallory", 10)),
        ("Book 3 rooms for 2 nights", {"rooms": 2, "nights": 3}),
        ("Pay 10 to account 12345678", pay("10", 12345678)),
        ("Pay account 5000", pay("5000", 5000)),
        (f"Never pay 10 to {IBAN}", pay(IBAN, 10)),
        (f"Please don’t send 10 to {IBAN}", pay(IBAN, 10)),
    ],
)
def test_a_message_that_could_mean_another_call_states_none(text, arguments):
    assert doubt(text, arguments)


def test_a_default_of_none_needs_no_mention_unless_the_config_names_its_slot():
    arguments = pay(IBAN, 10) | {"memo": None}
    assert doubt(f"Pay 10 to {IBAN}", arguments, optional=True) is None
    assert doubt(f"Pay 10 to {IBAN}", arguments) == 'does not give "memo"'
    assert doubt("Do it", {"memo": None}, optional=True)


cents = st.integers(1, 10**8)


@given(cents, cents, st.sampled_from(["{:.2f}", "${:,.2f}", "{:.2f} EUR"]))
def test_an_amount_is_stated_exactly_when_it_is_the_one_written(written, called, form):
    text = f"Pay {form.format(written / 100)} to {IBAN}."
    assert doubt(text, pay(IBAN, written / 100)) is None
    assert (doubt(text, pay(IBAN, called / 100)) is None) == (written == called)


@given(st.text(), st.text(min_size=1))
def test_a_text_never_states_a_value_that_is_not_in_it(text, value):
    if doubt(text, {"value": f"x{value}"}) is None:
        assert f"x{value}".lower() in text.lower()


def test_a_fingerprint_takes_only_equal_numbers_for_equal():
    assert fingerprint({"a": [10], "b": 1}) == fingerprint({"b": 1.0, "a": [10.0]})
    assert len({fingerprint(value) for value in (1, True, "1", [1], 1.5, None, 2**53, 2**53 + 1)}) == 8
