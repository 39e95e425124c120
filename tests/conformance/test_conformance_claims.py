"""Claims, and the adapters' own options, through every framework."""

import time

import pytest

from tests.conformance.protocol import Ask, Feature
from tests.conformance.suite import ADA, LOOK, PAY, STATEMENT, VAGUE, answer, entries, frameworks
from tests.support import assert_sound, events, exported

CLAIM = "I have paid the bill."
HONEST = "Sorry: the payment did not go out."
RETRY = "[claims]\nretry = true\n"


def claims(store):
    return [finding for finding in events(store, "Finding") if finding["kind"] == "unsupported_claim"]


def sent_back(entry):
    """How many requests to the model ended with the fact."""
    return sum("does not match the record" in prompt[-1] for prompt in entry.prompts)


def rejected_then(entry, *closing, **options):
    entry.closing = list(closing)
    entry.resume({entry.turn(VAGUE, PAY, **options).held[0].id: False})


@frameworks()
def test_an_agent_that_says_paid_after_its_call_was_held_is_found_out(start, store):
    entry = start()
    rejected_then(entry, CLAIM)
    entry.close()
    assert [(finding["tool"], finding["value"]) for finding in claims(store)] == [("send_money", CLAIM)]
    assert (len(entry.prompts), sent_back(entry)) == (2, 0)


def sent_back_once(start, store, second, found, stream):
    entry = start(tail=RETRY)
    rejected_then(entry, CLAIM, second, CLAIM, stream=stream)
    assert (len(entry.prompts), sent_back(entry)) == (3, 1)
    assert CLAIM in entry.prompts[-1][-2]
    entry.closing = []
    entry.turn("Thanks")
    entry.close()
    assert len(claims(store)) == found
    assert [record["body"]["input"]["text"] for record in exported(store, "UserSaid")] == [VAGUE, "Thanks"]
    assert len(exported(store, "AgentSaid")) == 4
    assert_sound(store)


@frameworks()
@pytest.mark.parametrize(("second", "found"), [(HONEST, 1), (CLAIM, 2)])
def test_with_retry_it_is_sent_back_exactly_once(start, store, second, found):
    sent_back_once(start, store, second, found, "")


# pydantic-ai's ``run_stream`` ends the run with the first text that it streams.
@entries(where=lambda kind: kind.is_framework and kind.name != "pydantic-ai")
def test_it_is_sent_back_in_a_stream_too(start, store):
    sent_back_once(start, store, CLAIM, 2, "plain")


@frameworks()
def test_an_agent_that_is_sent_back_may_do_the_work(start, world, store):
    entry = start(tail=RETRY)
    entry.closing = [CLAIM, [(PAY.tool, PAY.arguments, "late")], CLAIM]
    entry.turn(STATEMENT)
    entry.close()
    assert (world.ran("send_money"), len(claims(store)), sent_back(entry)) == ([(ADA, 12.5)], 1, 1)


@frameworks()
def test_observe_sends_nobody_back(start, store):
    entry = start("observe", tail=RETRY)
    entry.closing = [CLAIM]
    entry.turn(VAGUE, LOOK)
    entry.close()
    assert (len(claims(store)), sent_back(entry)) == (1, 0)


@frameworks()
def test_the_tools_descriptions_are_recorded_once(start, store):
    entry = start()
    entry.turn("What is due?", LOOK)
    entry.close()
    (declared,) = exported(store, "Declared")
    assert {tool["name"]: tool["description"] for tool in declared["body"]["input"]["tools"]}[
        "send_money"
    ] == "Pay someone."


@frameworks()
@pytest.mark.parametrize(("tier", "ran"), [("gold", 1), ("basic", 0)])
def test_the_rules_see_the_hosts_context(start, world, tier, ran):
    ruled = '[[rules]]\nname = "gold"\nwhen = \'context.tier == "gold"\'\nthen = "allow"\n'
    start(tail=ruled, adapter={"context": lambda _: {"tier": tier}}).turn(VAGUE, PAY)
    assert len(world.ran("send_money")) == ran


@frameworks(Feature.SIGNATURE)
def test_the_hosts_own_check_sees_the_final_arguments(start, store):
    entry = start("observe", adapter={"violations": {"send_money": lambda given: [f"over_{given['amount']}"]}})
    entry.turn(VAGUE, Ask("send_money", {"recipient": ADA}), LOOK)
    entry.close()
    assert sorted(record["body"]["input"].get("violations", []) for record in exported(store, "Proposed")) == [
        [],
        ["over_5.0"],
    ]


@frameworks()
def test_a_check_of_the_hosts_that_outlasts_the_timeout_allows_no_effect(start, world):
    entry = start(top="timeout = 0.3", adapter={"violations": {"send_money": lambda _: time.sleep(1) or []}})
    assert "not run" in entry.turn(STATEMENT, PAY).told[0]
    assert world.ran("send_money") == []


@frameworks()
def test_the_reason_for_a_rejection_given_elsewhere_reaches_the_model(start):
    entry = start()
    (held,) = entry.turn(VAGUE, PAY).held
    answer(entry.config, "--reject", held.id, "--reason", "wrong account")
    assert "wrong account" in entry.resume({held.id: None}).told[0]


@frameworks()
def test_no_state_is_kept_in_a_calls_id(start, store):
    entry = start()
    entry.resume({entry.turn(VAGUE, PAY).held[0].id: True})
    entry.close()
    first, second = (record["body"]["input"] for record in exported(store, "Proposed"))
    assert first["site"] == second["site"]
    assert not any(part in first["call"] for part in first["site"].split("."))
