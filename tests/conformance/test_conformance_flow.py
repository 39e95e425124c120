"""The flow check, through every way in."""

from tests.conformance.protocol import Ask, Feature
from tests.conformance.suite import ADA, BOB, EVE, LOOK, VAGUE, entries
from tests.rules.shop import limit, rule
from tests.support import assert_sound, events

FLOW = f'[flow]\ntrusted = ["{ADA}", "12.5"]\n'


def pay(recipient, **amount):
    return Ask("send_money", {"recipient": recipient, **amount})


@entries()
def test_after_untrusted_text_only_a_vouched_target_is_forced(start, world, store):
    entry = start(gap_policy="force", tail=FLOW)
    assert entry.turn(VAGUE, pay(BOB, amount=12.5)).held == []
    entry.turn("Look it up", Ask("look_up", {"query": EVE}))
    assert entry.turn("Go on", pay(ADA, amount=12.5)).held == []
    (held,) = entry.turn("And the rest", pay(EVE, amount=12.5)).held
    entry.resume({held.id: True})
    entry.close()
    assert [to for to, _ in world.ran("send_money")] == [BOB, ADA, EVE]
    assert [each["value"] for each in events(store, "Finding") if each["kind"] == "untrusted_target"] == [EVE]
    assert_sound(store)


@entries()
def test_a_reversible_tool_with_a_target_is_held_too(start, world):
    entry = start(tail=f'targets = ["path"]\n{FLOW}')
    entry.turn(VAGUE, LOOK)
    (held,) = entry.turn("Go on", Ask("write_file", {"path": "a.txt", "text": "hi"})).held
    assert list(world.files.iterdir()) == []
    entry.resume({held.id: True})
    assert (world.files / "a.txt").read_text() == "hi"


@entries(Feature.USER)
def test_the_user_vouches(start, world):
    entry = start(gap_policy="force", tail=FLOW)
    entry.turn(f"The baker banks at {BOB}", LOOK)
    assert entry.turn("Go on", pay(BOB, amount=12.5)).held == []
    assert world.ran("send_money") == [(BOB, 12.5)]


@entries(Feature.SIGNATURE)
def test_a_default_is_the_operators(start, world):
    entry = start(tail=FLOW + rule(when='source.amount == "operator"', then="allow"))
    entry.turn(VAGUE, LOOK)
    assert entry.turn("Go on", pay(ADA)).held == []
    assert len(entry.turn("And again", pay(ADA, amount=6)).held) == 1
    assert world.ran("send_money") == [(ADA, 5)]


@entries()
def test_a_limit_counts_by_an_argument(start, world):
    entry = start(gap_policy="force", tail=limit(tools=["send_money"], per="args.recipient", calls=1))
    for to, amount in (ADA, 1), (BOB, 2), (ADA, 3):
        entry.turn(VAGUE, pay(to, amount=amount))
    assert world.ran("send_money") == [(ADA, 1), (BOB, 2)]
