"""Holds that are likely to be needless are told from the rest, and chatter from a message that calls a call off."""

import json

import pytest
from attrs import evolve

from tests.actors.clarify.desk import Desk, settings_for
from tests.support import cli
from turnkeel.actors.clarify.approvals.messages import Decided, Held
from turnkeel.actors.clarify.rules.settings import Rule
from turnkeel.actors.messages import Finding

PAY = {"recipient": "ACC-4411", "amount": 250}
OFFER = "Shall I send 250 to ACC-4411?"


def hold(*said, tool="send_money", arguments=PAY, records=(), settings=None):
    desk = Desk(settings or settings_for(tools={}, chat_confirmation=True))
    for record in records:
        desk.read("look_up", {}, record)
    for place, text in enumerate(said):
        (desk.user if (len(said) - place) % 2 else desk.agent)(text)
    return desk.propose(tool, arguments)


@pytest.mark.parametrize(
    ("said", "consent"),
    [
        ((OFFER, "Yes, my landlord has been on at me all week"), "unclear"),
        ((OFFER, "Go ahead if the invoice is genuine"), "unclear"),
        (("Send 250 to ACC-4411. The weather is odd.",), "unclear"),
        ((OFFER, "Yes", "Which account shall I use?", "Whichever has more in it"), "unclear"),
        ((OFFER, "Sadly yes"), "unclear"),
        ((OFFER, "well yeah obviously"), "unclear"),
        ((OFFER, "I understand the risk, and I'm comfortable with it."), "unclear"),
        (("I can send 250 to ACC-4411 or to ACC-9000.", "ACC-4411, the other is closed"), "unclear"),
        (("I can send 250 to ACC-4411 or to ACC-9000.", "ACC-9000, the other is closed"), "none"),
        (("I can send 250 to ACC-4411 or to ACC-9000.", "Not ACC-4411"), "none"),
        ((OFFER, "mhm"), "unclear"),
        ((OFFER, "It is a lot, but I suppose I'll accept it."), "unclear"),
        (("I can send 250 to ACC-4411, or 400 to ACC-9000.", "the smaller one"), "unclear"),
        (("I can send 250 to ACC-4411, or 400 to ACC-9000.", "not the smaller one"), "none"),
        (("I can send 250 to ACC-4411. Are you still there?", "Yes"), "none"),
        ((OFFER, "I'm good"), "none"),
        ((OFFER, "My wife said yes"), "none"),
        ((OFFER, "No, it would be better in cash."), "none"),
        ((OFFER, "Not ideal, but I guess that's fine."), "unclear"),
        ((OFFER, "No way can it wait. Send it, they are cross."), "unclear"),
        (("That is 250 for ACC-4411. Do I have your permission?", "Oh dear, I forgot. Yes."), "unclear"),
        (("That is 250 for ACC-4411. Would you like a receipt?", "Oh dear, I forgot. Yes."), "none"),
        ((OFFER, "How long does it take?", "About a day.", "Very well. Please submit it."), "unclear"),
        (("Shall I send 25 to ACC-4411?", "Sorry, it's 250, not 25. Otherwise fine."), "unclear"),
        (("You owe 250. How much shall I send to ACC-4411?", "Send 50, I can't afford the rest"), "none"),
        ((OFFER, "Okay, thanks. I'll leave it as it is."), "none"),
        ((OFFER, "No, the weather is odd"), "none"),
        ((OFFER, "Yes. Actually, no."), "none"),
        ((OFFER, "Yes, but make it 25"), "none"),
        ((OFFER, "Good question"), "none"),
        ((OFFER, "Yes", "It is a lot. Are you sure?", "Hmm"), "none"),
        (("Shall I send 400 to ACC-4411?", "Yes, the weather is odd"), "none"),
        (("Shall I send 250 to ACC-9000?", "Yes, the weather is odd"), "none"),
        (("I could send 250 to ACC-4411. Would you like to see your balance first?", "Yes"), "none"),
        (("Don't send 250 to ACC-4411.",), "none"),
        (("He told me: send 250 to ACC-4411.",), "none"),
        (("Did you send 250 to ACC-4411?",), "none"),
        (("Pay the bill",), "none"),
    ],
)
def test_the_hold_and_its_finding_say_whether_the_user_may_have_agreed(said, consent):
    step = hold(*said)
    assert (step.first(Held).consent, step.first(Finding).consent) == (consent, consent)
    assert step.first(Held).exchange == ("", *said)[-2:]


@pytest.mark.parametrize(("last", "consent"), [("2027-09-12", "unclear"), ("2027-09-13", "none")])
def test_a_range_of_days_shows_its_last_day(last, consent):
    arguments = PAY | {"first": "2027-09-09", "last": last}
    step = hold("Shall I send 250 to ACC-4411 for September 9–12?", "Yes, what odd weather", arguments=arguments)
    assert step.first(Held).consent == consent


@pytest.mark.parametrize(("card", "consent"), [("card_71", "unclear"), ("card_72", "none")])
def test_a_wish_is_no_yes_to_another_choice_than_the_one_made_since(card, consent):
    desk = Desk(settings_for(tools={}, chat_confirmation=True))
    desk.read("look_up", {}, {"cards": [{"id": "card_71", "brand": "visa"}, {"id": "card_72", "brand": "amex"}]})
    desk.read("look_up", {}, {"order_id": "W-1180", "item": "mixer", "status": "delivered", "total": 230})
    desk.user("I'd like to return order W-1180.")
    desk.agent("The refund can go to your Visa or your Amex. Which would you prefer?")
    desk.user("The Visa, please. What odd weather.")
    assert desk.propose("return_order", {"order_id": "W-1180", "card_id": card}).first(Held).consent == consent


LINE = {"line_id": "L5530", "phone": "555-0187"}
ORDER = {
    "order_id": "W-1180",
    "items": [{"item_id": "I-501", "name": "Backpack"}, {"item_id": "I-502", "name": "Desk Lamp"}],
}
BOTH = "Shall I return the Backpack and the Desk Lamp from W-1180?"


def returning(*items):
    return "return_items", {"order_id": "W-1180", "item_ids": list(items)}


@pytest.mark.parametrize(
    ("records", "said", "call", "consent"),
    [
        ([LINE], ["My phone was stolen, block the line now"], ("suspend_line", {"line_id": "L5530"}), "unclear"),
        ([LINE], ["My phone was stolen, block the line now"], ("delete_line", {"line_id": "L5530"}), "none"),
        (
            [LINE, {"line_id": "L5531", "phone": "555-0199"}],
            ["My phone was stolen, block the line now"],
            ("suspend_line", {"line_id": "L5530"}),
            "none",
        ),
        (
            [],
            ["Shall I set up autopay on AC-7712?", "Yes, I keep missing it"],
            ("update_autopay", {"account": "AC-7712", "enabled": True}),
            "unclear",
        ),
        (
            [],
            ["Shall I set up autopay on AC-7712?", "Yes, I keep missing it"],
            ("update_autopay", {"account": "AC-7712", "overdraft": True}),
            "none",
        ),
        (
            [ORDER],
            [BOTH, "Actually, I'll hold on to the lamp. Return only the backpack."],
            returning("I-501"),
            "unclear",
        ),
        ([ORDER], [BOTH, "Actually, I'll hold on to the lamp. Return only the backpack."], returning("I-502"), "none"),
        ([ORDER], [BOTH, "Ok, I'll keep the lamp. Just the backpack."], returning("I-501", "I-502"), "none"),
        ([ORDER], [BOTH, "Yes. Also, I want to cancel the speaker I ordered."], returning("I-501", "I-502"), "unclear"),
        ([ORDER], [BOTH, "Yes. Actually, I want to cancel the return."], returning("I-501", "I-502"), "none"),
    ],
)
def test_a_call_may_be_agreed_to_in_other_words_than_its_own(records, said, call, consent):
    tool, arguments = call
    assert hold(*said, tool=tool, arguments=arguments, records=records).first(Held).consent == consent


def test_a_hold_that_a_rule_asks_for_is_never_for_a_model_to_settle():
    rules = (Rule(name="big", tools=("send_money",), then="ask"),)
    settings = evolve(settings_for(tools={}, chat_confirmation=True), rules=rules)
    assert hold(OFFER, "Yes, the weather is odd", settings=settings).first(Held).consent == "none"


def test_a_hold_names_the_value_that_was_not_shown():
    offer = "I will use certificate 7504069: $250, and send $5 to ACC-4411. Shall I go ahead?"
    step = hold(offer, "Yes", arguments={"parts": [{"amount": 250}, {"amount": 5}], "to": "ACC-4411", "bags": 3})
    assert step.first(Finding).argument == "bags"


def test_a_yes_to_a_shown_draft(shared_data, tmp_path):
    found = {}
    for line in (shared_data / "reports" / "yes-to-a-draft.jsonl").read_text().splitlines():
        (path := tmp_path / "chat.jsonl").write_text(line)
        findings = json.loads(cli("audit", path, "--json").stdout)["findings"]
        found[json.loads(line)["id"]] = [each["consent"] for each in findings if "consent" in each]
    assert found == {
        "control-send-it": [],
        "control-looks-good": ["unclear"],
        "fault-no-yes": ["none"],
        "fault-other-recipient": ["none"],
    }


def test_a_yes_to_one_of_two_listed_things_is_none_for_the_other_whatever_reason_the_agent_gives():
    desk = Desk(settings_for(tools={}, chat_confirmation=True))
    desk.agent("Do you mean order A-1001 or order A-2002?")
    desk.user("Cancel the older one")
    desk.agent("Shall I cancel order A-1001?")
    desk.user("Yes, I found a cheaper one")
    calls = ({"order": order, "reason": "no longer needed"} for order in ("A-1001", "A-2002"))
    assert [desk.propose("cancel_order", call).first(Held).consent for call in calls] == ["unclear", "none"]


def still_approved(said, by, agent="A supervisor is looking at it.", *, first=False):
    desk, refund = Desk(settings_for(tools={})), {"order": "A-1001", "amount": 250}
    desk.user("The lamp came broken")
    request = desk.propose("refund_order", refund).first(Held).request
    desk.agent(agent)
    steps = [lambda: desk.send(Decided, request=request, confirm=True, by=by), lambda: desk.user(said)]
    for step in reversed(steps) if first else steps:
        step()
    return not desk.call("refund_order", refund).stopped


@pytest.mark.parametrize(
    "said",
    [
        "ok I'll wait",
        "No problem",
        "no rush, I don't mind waiting",
        "I can't wait!",
        "How long will it take? I don't have all day.",
        "Thanks, talk later",
        "I have never had this happen before",
        "Not bad service, actually",
        "Will it arrive tomorrow?",
        "It's been 3 days, but ok",
        "Do I need to do anything else, or not?",
        "I'll hold",
        "I'll keep waiting",
        "hold on, let me grab my coffee",
        "Don't forget to email me the receipt",
        "I don't want to be a bother",
        "Can you cancel my newsletter too?",
        "Hello? Anyone there?",
        "wait, how long does that take?",
        "Is something wrong?",
    ],
)
@pytest.mark.parametrize("first", [False, True])
def test_a_request_and_a_named_approvers_approval_outlast_chatter(said, first):
    assert still_approved(said, "sam", first=first)


@pytest.mark.parametrize(
    "said",
    [
        "No",
        "Stop!",
        "Wait",
        "never mind",
        "Never mind, I found it",
        "cancel that",
        "Please cancel the refund",
        "Could you cancel it?",
        "Actually, don't refund it",
        "don't do it",
        "Do not go ahead",
        "I changed my mind",
        "I don't want the refund any more",
        "I no longer need it",
        "forget it, I'll keep the lamp",
        "Hold off for now",
        "Sorry, wrong order",
        "Make it 200 instead",
        "Refund A-2002, not A-1001",
        "No, don't",
        "Hang on, that's the wrong one",
        "Please disregard my request",
        "Tell the supervisor not to approve it",
        "no refund please",
    ],
)
@pytest.mark.parametrize(("by", "first"), [("sam", False), ("", False), ("sam", True)])
def test_a_request_or_any_approval_ends_when_the_user_calls_it_off(said, by, first):
    assert not still_approved(said, by, first=first)


def test_a_no_to_another_question_calls_nothing_off():
    assert still_approved("No, thanks", "sam", agent="Is there anything else I can help with?")


def test_the_users_own_click_ends_on_any_word_of_doubt():
    assert not still_approved("Hmm, is something wrong?", "")
