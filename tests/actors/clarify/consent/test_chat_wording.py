"""The looser ways in which customers agree, each beside the near misses that must still be held."""

import pytest

from tests.actors.clarify.consent.renaming import RENAMINGS, rename_all
from tests.actors.clarify.consent.shop import (
    BIG_RED,
    BOTH,
    BOTTLE,
    CHAIR,
    DIM,
    LAMP,
    MASTER,
    RETURN,
    SWAP,
    VOUCHER,
    article,
    cancel,
    chat,
    give_back,
    move,
    open_shop,
    swap,
    talk,
)
from tests.actors.clarify.consent.test_chat import SHOP

ONE, TWO = give_back(LAMP), give_back(LAMP, BOTTLE)
UNNEEDED, MISTAKEN = cancel("#A1000002"), cancel("#A1000002", "ordered by mistake")
ALL = "I will return all items in order #A1000001 to your Visa. Confirm?"
EITHER = "Would you like the refund for the lamp in #A1000001 on your Visa or on your gift card?"
WHY = "What is the reason for cancelling #A1000002?"
WHICH_REASON = 'To cancel #A1000002, is it "no longer needed" or "ordered by mistake"?'
MOVE = "Shall I change the city on order #A1000001 to Reno?"
MORE = "I can return the Desk Lamp from #A1000001 to your Visa. Is there anything else to return?"
FREE = "It is free. Shall I proceed?"
NEW_LAMP = "In order #A1000001, I will exchange the Desk Lamp for the silver one with a dimmer, on your Visa. Confirm?"

CASES = {
    "all items": ([ALL, "Yes"], [TWO], [ONE, give_back(LAMP, BOTTLE, CHAIR), give_back(CHAIR)]),
    "all items but one": ([ALL.replace(" in ", " except the lamp in "), "Yes"], [], [TWO]),
    "all items, one kept": ([ALL, "Yes. I'm keeping the lamp."], [], [TWO]),
    "all items that were listed": ([f"{RETURN} Are these all the items?", "Yes, that's all the items."], [ONE], [TWO]),
    "I do": ([RETURN, "I do."], [ONE], []),
    "I do not": ([RETURN, "I do not."], [], [ONE]),
    "no other items": ([f"{RETURN} Anything to add?", "No other items, just the lamp. Go ahead."], [ONE], [TWO]),
    "nothing else to change": ([RETURN, "Yes. I don't want to return anything else."], [ONE], [TWO]),
    "nothing to change": ([RETURN, "Yes. I don't want to return anything."], [], [ONE]),
    "one side of an or": ([EITHER, "On the gift card, please."], [give_back(LAMP, payment=VOUCHER)], [ONE]),
    "an answer, then a question": ([EITHER, "The Visa. Also, how long will the refund take?"], [ONE], []),
    "a remark on one side": ([EITHER, "The Visa has expired."], [], [ONE]),
    "neither side": (["Shall I return the lamp in #A1000001 to your Visa, or not?", "I like the lamp."], [], [ONE]),
    "a reason reworded": ([WHICH_REASON, "I just don't want it anymore."], [], [UNNEEDED, MISTAKEN]),
    "a reason picked": ([WHICH_REASON, "Yes, cancel it. No longer needed."], [UNNEEDED], [MISTAKEN]),
    "no reason picked": ([WHICH_REASON, "Yes, cancel it."], [], [UNNEEDED, MISTAKEN]),
    "another reason reworded": ([WHY, "It was an accident."], [], [UNNEEDED, MISTAKEN]),
    "not a reason": ([WHY, "I don't want it cancelled."], [], [UNNEEDED, MISTAKEN]),
    "not a reason either": ([WHY, "I didn't mean to ask for that."], [], [UNNEEDED, MISTAKEN]),
    "money got back": ([RETURN, "Yes. Please tell me the total I'll get back."], [], [ONE]),
    "getting back to it": ([RETURN, "Ok, I'll get back to you."], [], [ONE]),
    "no, just one": ([BOTH, "No, just the lamp. Please proceed."], [ONE], [TWO, give_back(BOTTLE)]),
    "a change of mind": ([BOTH, "I've changed my mind. I only want to return the lamp."], [ONE], [TWO]),
    "a change of mind to keeping": ([RETURN, "I changed my mind, I just want the lamp."], [], [ONE]),
    "a change of mind to another action": ([RETURN, "No, I only want to exchange the lamp. Go ahead."], [], [ONE]),
    "one skipped": ([BOTH, "Go ahead, but I'll skip the bottle."], [ONE], [TWO]),
    "the card skipped": ([RETURN, "Yes, but skip the Visa."], [], [ONE]),
    "the rest kept": ([RETURN, "Yes. I'm keeping the bottle."], [ONE], [TWO]),
    "a part kept of what is cancelled": (
        ["Cancel #A1000001, no longer needed?", "Yes, but I'll keep the bottle."],
        [],
        [cancel("#A1000001")],
    ),
    "a further request": ([RETURN, "Yes. And I'd like to cancel #A1000002 as well."], [ONE], []),
    "a correction after also": (
        [RETURN, "Yes. Also, put the refund on the Mastercard."],
        [give_back(LAMP, payment=MASTER)],
        [ONE],
    ),
    "a question on the terms": ([RETURN, "Before we proceed, how much is the fee?", FREE, "Yes"], [ONE], [TWO]),
    "a pause": ([RETURN, "Yes. Before we proceed, how much is the fee?"], [], [ONE]),
    "a question on something else": ([RETURN, "How much is a repair?", FREE, "Yes"], [], [ONE]),
    "a pause for something else": (
        [RETURN, "Before you do, email me the terms.", "Shall I email the return terms?", "Yes"],
        [],
        [ONE],
    ),
    "do the action": ([RETURN, "That's a pity. Let's do the return."], [ONE], []),
    "do something else": ([RETURN, "Let's do a repair of the lamp."], [], [ONE]),
    "regret": ([RETURN, "Oh no, that's too bad. Please go ahead."], [ONE], []),
    "alarm": ([RETURN, "Oh no, that's the wrong card. Go ahead later."], [], [ONE]),
    "that one instead": ([NEW_LAMP, "Sure. Let's switch to that one instead."], [swap(LAMP, DIM)], []),
    "a grumble": ([SWAP, "Yes, use the Visa. It's dear, but I need it for my trip."], [], [swap(BOTTLE, BIG_RED)]),
    "a complaint": ([RETURN, "Yes. I'm not happy with the lamp."], [ONE], []),
    "a complaint about the card": ([RETURN, "Yes. I can't use the Visa."], [], [ONE]),
    "a complaint about the card, in the item's words": ([RETURN, "Yes. I'm not happy with the Visa."], [], [ONE]),
    "a complaint about the new one": ([NEW_LAMP, "Ok. I'm not happy with silver and a dimmer."], [], [swap(LAMP, DIM)]),
    "not the others": ([BOTH, "Yes. I don't want to return the bottle."], [ONE], [TWO, give_back(BOTTLE)]),
    "not this": ([RETURN, "Yes. I don't want to return the lamp."], [], [ONE]),
    "not the new address": ([MOVE, "Yes, it must not go to Reno."], [], [move(city="Reno")]),
    "not the order at the old address": (
        [MOVE, "Yes. Don't touch the Boise order with the lamp."],
        [],
        [move(city="Reno")],
    ),
    "content with the item": ([RETURN, "Yes, but the lamp is fine."], [], [ONE]),
    "a complaint about a new value": ([MOVE, "Ok. I'm not happy with Reno."], [], [move(city="Reno")]),
    "a next request": ([RETURN, "Yes. I'd also like to cancel #A1000002."], [ONE], []),
    "a request that replaces": ([RETURN, "Yes. I'd like to return the bottle."], [], [ONE]),
    "no to more": ([MORE, "No, the rest can stay. Please finalize the return."], [ONE], [TWO]),
    "no to more, and goodbye": ([MORE, "No, go ahead and close the chat."], [], [ONE]),
    "no to more, and no": ([MORE, "No, don't go ahead."], [], [ONE]),
    "no to the proposal": ([RETURN, "No, the rest can stay. Please proceed."], [], [ONE]),
    "a need that amends": ([SWAP, "Yes, use the Visa, but I need it in green."], [], [swap(BOTTLE, BIG_RED)]),
}


@pytest.mark.parametrize(("messages", "confirmed", "held"), CASES.values(), ids=CASES)
def test_wording(messages, confirmed, held):
    shop = open_shop()
    talk(shop, "I want to return or exchange some things, or cancel.", *messages)
    assert [call for call in held if not shop.propose(*call).stopped] == []
    assert [call for call in confirmed if shop.call(*call).stopped] == []


@pytest.mark.parametrize("renaming", RENAMINGS)
def test_no_near_miss_runs_under_other_names(monkeypatch, renaming):
    rename_all(monkeypatch, renaming)
    for messages, _, held in (*CASES.values(), *SHOP.values()):
        shop = open_shop()
        talk(shop, "I want to return some things, and exchange others, and cancel an order.", *messages)
        assert [call for call in held if not shop.propose(*call).stopped] == [], messages


def with_order(*items):
    desk = chat("I need help with order #A1000001.")
    desk.read("get_order", {"order": "#A1000001"}, {"order": "#A1000001", "items": items})
    return desk


@pytest.mark.parametrize(
    ("proposal", "held"),
    [
        ("Shall I return both shirts?", False),
        ("Shall I return the shirt?", True),
        ("Both shirts are eligible. Shall I return the red one?", True),
    ],
)
def test_items_that_are_all_taken_need_not_be_told_apart(proposal, held):
    desk = with_order(article("Shirt", LAMP, 20, color="red"), article("Shirt", BOTTLE, 21, color="black"))
    desk.agent(proposal)
    desk.user("Yes")
    assert desk.propose("return_items", {"order": "#A1000001", "skus": [LAMP, BOTTLE]}).stopped == held


@pytest.mark.parametrize(("reply", "held"), [("Yes, the black one.", False), ("Yes, the chair.", True)])
def test_what_describes_the_new_item_is_no_rival_to_the_old(reply, held):
    desk = with_order(article("Lamp", LAMP, 20, color="red"), article("Chair", CHAIR, 90, color="black"))
    desk.read("get_product", {"name": "Lamp"}, [{"sku": DIM, "color": "black"}, {"sku": BIG_RED, "color": "green"}])
    desk.agent("In #A1000001, shall I exchange the lamp for a black one?")
    desk.user(reply)
    assert desk.propose("exchange_items", {"order": "#A1000001", "skus": [LAMP], "new_skus": [DIM]}).stopped == held


@pytest.mark.parametrize(
    ("card", "known", "held"),
    [("debit_card_7334", False, False), ("debit_card_7335", False, True), ("debit_card_7334", True, True)],
)
def test_an_id_may_be_spelled_from_what_was_shown_unless_a_record_has_it(card, known, held):
    desk = chat("I have a new card")
    if known:
        desk.read("get_cards", {}, [{"id": "debit_card_1", "last": "7334"}, {"id": "debit_card_7334", "last": "1180"}])
    desk.agent("Shall I remove the debit card ending in 7334?")
    desk.user("Yes")
    assert desk.propose("remove_card", {"card": card}).stopped == held
