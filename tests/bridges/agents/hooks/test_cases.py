"""Recorded calls, of which none is ever run. The days are model-written and model-labelled."""

import json
from pathlib import Path

import pytest

from tests.bridges.agents.hooks.playing import outcome_of, questions_of
from tests.bridges.effects.checkpoints.working import Scratch


def test_every_shared_case_has_its_outcome(shared_data, tmp_path, monkeypatch):
    cases, wrong = list(map(json.loads, (shared_data / "hooks" / "cases.jsonl").read_text().splitlines())), {}
    for case in cases:
        monkeypatch.setenv("HOME", str(tmp_path / case["id"] / "home"))
        scratch = Scratch(tmp_path / case["id"])
        if (outcome := outcome_of(scratch, case)) not in case["want"].split("-or-"):
            wrong[case["id"]] = outcome
        scratch.service.close()
    assert len(cases) >= 48 and not wrong


@pytest.mark.parametrize("path", sorted(Path(__file__).with_name("days").glob("*.json")), ids=lambda path: path.stem)
def test_a_working_day_has_few_questions_and_all_that_are_wanted(path, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    scratch = Scratch(tmp_path)
    reasons = [reason for _, _, reason in questions_of(scratch, json.loads(path.read_text()))]
    scratch.service.close()
    assert 3 <= len(reasons) <= 8 and all(reasons), reasons
