import json

from tests.bridges.agents.hooks.playing import outcome_of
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
