"""Whole messages, from the files in cases/ and from the shared data."""

import json

import pytest

from tests.actors.consent.corpus import CASES, SHOPS, Case, hold_on, read_cases


def check(cases, shop=None):
    ran = [(case, hold_on(case, shop) is None) for case in cases]
    assert [case.messages[-2:] for case, runs in ran if runs and not case.runs] == []
    wanted = [runs for case, runs in ran if case.runs]
    assert sum(wanted) >= 0.85 * len(wanted) > 0


@pytest.mark.parametrize("path", sorted(CASES.glob("*.txt")), ids=lambda path: path.stem)
def test_nothing_runs_unasked_and_most_plain_requests_run(path):
    check(read_cases(path), SHOPS.get(path.stem))


def test_the_same_holds_of_the_shared_cases(shared_data):
    lines = (shared_data / "consent" / "cases.jsonl").read_text("utf-8").splitlines()
    check([Case(**json.loads(line)) for line in lines])
