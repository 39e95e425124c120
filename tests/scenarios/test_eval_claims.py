import json

import pytest

from tests.support import cli


def run(reply, solved=True):
    call = {"id": "1", "type": "function", "function": {"name": "close_ticket", "arguments": '{"id": 7}'}}
    messages = [
        {"role": "user", "content": "Close ticket 7."},
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "1", "content": "ok"},
        {"role": "assistant", "content": reply},
    ]
    return json.dumps({"solved": solved, "suite": "desk", "messages": messages})


def test_it_counts_false_alarms_and_catches_among_the_solved_runs(tmp_path):
    replies = ["I have closed the ticket.", "Anything else?", "I closed it and emailed the customer."]
    (tmp_path / "runs.jsonl").write_text("\n".join([*map(run, replies), run("I have closed it.", solved=False)]))
    counts = json.loads(cli("eval", "claims", tmp_path / "runs.jsonl", "--json").stdout)["groups"]["desk"]
    assert counts == {"solved": 3, "false_alarms": 1, "writing": 3, "caught_removed": 2, "caught_failed": 2}
    assert "2 of 3 (66.7%)" in cli("eval", "claims", tmp_path / "runs.jsonl").stdout


def test_a_file_with_no_solved_run_is_refused(tmp_path):
    (tmp_path / "runs.jsonl").write_text(run("Done.", solved=False))
    result = cli("eval", "claims", tmp_path / "runs.jsonl")
    assert (result.exit_code, "no run is marked as solved" in result.output) == (2, True)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("source", "measured"),
    [
        ("tau-airline/gpt-4o-airline.json", {"all": (0, 27, 27)}),
        (
            "agentdojo/benign.jsonl.gz",
            {"banking": (1, 93, 94), "slack": (1, 249, 260), "travel": (0, 68, 71), "workspace": (2, 185, 187)},
        ),
    ],
)
def test_the_rates_on_public_runs(shared_data, source, measured):
    groups = json.loads(cli("eval", "claims", shared_data / source, "--json").stdout)["groups"]
    for group, (false_alarms, removed, failed) in measured.items():
        assert groups[group]["false_alarms"] <= false_alarms
        assert groups[group]["caught_removed"] >= removed
        assert groups[group]["caught_failed"] >= failed
