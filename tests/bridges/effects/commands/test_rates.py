"""The public sets of commands, of which none is ever run."""

import pytest

from tests.benchmarks.bench_commands import held_out


@pytest.mark.slow
def test_the_destructive_commands_are_held_and_few_ordinary_ones(shared_data):
    held = {label: sum(each for each, _ in results) for label, results in held_out(shared_data / "commands").items()}
    assert held["destructive"] == 110
    assert held["ask"] >= 954
    assert held["allow"] <= 86
    assert held["safe"] <= 16
    assert held["real"] <= 63
