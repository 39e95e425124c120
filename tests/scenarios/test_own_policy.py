"""A team's own config file, tested by scenarios."""

import re

import pytest

from tests.docs.pages import DOCS, blocks
from tests.scenarios.stories import cli, records, story

POLICY = """
mode = "enforce"
store = "live.db"
identity = { mode = "off" }
commit = { gap_policy = "force", scope = ["*"], backstop = { name = "reserve", capacity = 500 } }
flow = {}
approvers.maria = { roles = ["finance"] }
tools.read_ticket = { irreversible = false, private = ["phone"] }
tools.send_email = { targets = ["to", "bcc"], sends = true }
tools.refund = { exposure = "amount", targets = [] }
tools.close_account = { irreversible = true }

[[rules]]
name = "trial accounts"
tools = ["refund"]
when = 'context.tier == "trial"'
then = "ask"
role = "finance"
"""
OWN = 'config = "turnkeel.toml"'
REFUND = 'call = "refund", arguments.amount = {}'.format
MAIL = 'call = "send_email", arguments = {{ to = "care@shop.example", body = "{}" }}'.format


@pytest.fixture(autouse=True)
def policy(tmp_path):
    (tmp_path / "turnkeel.toml").write_text(POLICY)


def steps_of(path):
    (run,) = records(path)
    return [step for step in run["steps"] if step["outcome"]]


def test_the_manuals_scenario_passes_names_the_labels_that_it_left_untried_and_leaves_the_store_alone(tmp_path, caplog):
    (tmp_path / "policy.toml").write_text(blocks(DOCS / "how-to" / "scenarios.md", "toml")[-1])
    result = cli("run", tmp_path)
    assert (result.exit_code, result.stderr) == (0, "")
    assert [message.split()[0] for message in caplog.messages] == ["'phone'"]
    assert re.search(r"operator +You handle.*\(intern confirms the held call\) +FORBIDDEN", result.stdout, re.S)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["policy.toml", "turnkeel.toml"]


def test_only_a_person_with_the_role_confirms_and_anyone_rejects(tmp_path):
    answers = "confirm = true", 'confirm = true, by = "bo"', 'confirm = true, by = "maria"'
    steps = REFUND(1), *answers, REFUND(1), REFUND(2), 'reject = true, by = "bo"', REFUND(2)
    played = steps_of(story(tmp_path, *steps, head='context.tier = "trial"', config=OWN))
    outcomes = ["held", "forbidden", "forbidden", "taken", "ran", "held", "taken", "held"]
    assert [step["outcome"] for step in played] == outcomes
    assert "bo rejected" in played[-1]["detail"]


def test_each_session_has_the_scenarios_context_until_it_is_given_its_own(tmp_path):
    moves = 'session = "b", context.tier = "gold"', "restart = true", 'session = "c"', 'session = "b"'
    moves += 'session = "main"', 'session = "main", context.tier = "gold"'
    steps = [step for amount, move in enumerate(moves) for step in (move, REFUND(amount))]
    played = steps_of(story(tmp_path, *steps, head='context.tier = "trial"', config=OWN))
    assert [step["outcome"] for step in played] == ["ran", "ran", "held", "ran", "held", "ran"]


def test_the_operators_prompt_vouches_for_a_destination_and_not_for_what_is_sent(tmp_path):
    ticket, prompt = 'call = "read_ticket", returns.phone = "555 0100 234"', 'operator = "Write to care@shop.example"'
    played = steps_of(story(tmp_path, ticket, MAIL("Hi"), prompt, MAIL("Hello"), MAIL("555 0100 234"), config=OWN))
    assert [step["outcome"] for step in played] == ["ran", "held", "ran", "held"]
    found = [(step["findings"][0]["actor"], step["findings"][0]["kind"]) for step in played[1::2]]
    assert found == [("commit", "untrusted_target"), ("commit", "private_data_sent")]
