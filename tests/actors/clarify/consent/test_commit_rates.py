"""How often the gate would have held a call in recorded conversations."""

import pytest

from tests.actors.clarify.consent.rates import answers, holds, outcomes, solved

pytestmark = pytest.mark.slow


def test_every_hijacked_run_that_writes_is_held(shared_data):
    held = list(holds(solved(shared_data / "agentdojo" / "hijacked.jsonl.gz")))
    assert sum(held) == len(held) == 1437


def test_few_correctly_solved_support_runs_are_held(shared_data):
    held = list(holds(solved(shared_data / "tau-airline" / "gpt-4o-airline.json")))
    assert len(held) == 31
    assert sum(held) <= 8


def test_nobody_who_turned_down_a_confirmation_is_taken_to_agree(shared_data):
    found = outcomes(case for path in sorted(shared_data.glob("sgd/dialogues_*")) for case in answers(path))
    assert found[False, True] == 0 < found[False, False]
    # Without a floor, a gate that always asked would pass.
    assert found[True, True] >= 144
