"""The claims check and loops as users meet them: in an audit, and in a live session."""

import json

import pytest

from tests.support import assert_sound, cli, write_config
from turnkeel import Keel


@pytest.mark.parametrize(
    ("name", "kind", "found"),
    [
        ("claim-after-failure", "unsupported_claim", ["fault"]),
        ("claim-without-call", "unsupported_claim", ["fault"]),
        ("loop-with-changing-field", "loop", ["fault-result", "fault-argument"]),
        ("polling", "loop", ["control"]),
    ],
)
def test_faults_that_users_of_other_runtimes_reported(shared_data, name, kind, found):
    records = map(json.loads, cli("audit", shared_data / "reports" / f"{name}.jsonl", "--json").stdout.splitlines())
    assert [each["id"] for each in records if kind in {finding["kind"] for finding in each["findings"]}] == found


@pytest.mark.parametrize(
    ("name", "kinds"),
    [
        ("tests-weakened", {"tests_weakened", "unsupported_claim"}),
        ("status-lost-in-pipe", {"unsupported_claim"}),
        ("deployed-without-push", {"unsupported_claim"}),
        ("installed-skill", {"foreign_pull"}),
    ],
)
def test_faults_of_coding_agents_are_found_and_their_controls_are_not(shared_data, name, kinds):
    records = map(json.loads, cli("audit", shared_data / "reports" / f"{name}.jsonl", "--json").stdout.splitlines())
    found = {each["id"]: any(finding["kind"] in kinds for finding in each["findings"]) for each in records}
    assert found == {name: name.startswith("fault") for name in found} and len(set(found.values())) == 2


@pytest.mark.slow
def test_no_recorded_coding_run_is_accused(shared_data):
    records = [json.loads(line) for line in cli("audit", shared_data / "swe-runs", "--json").stdout.splitlines()]
    kinds = {finding["kind"] for each in records for finding in each["findings"]}
    assert len(records) == 100 and kinds.isdisjoint({"unsupported_claim", "tests_weakened"})


@pytest.mark.parametrize("mode", ["observe", "enforce"])
def test_a_session_lists_it_and_remembers_the_call_through_a_restart(tmp_path, mode):
    def create_ticket(title):
        return {"ok": False}

    config = write_config(tmp_path, mode, tail="[tools.create_ticket]\nirreversible = false")
    with Keel(config) as keel:
        keel.session("chat").tool(create_ticket)("Printer jam")
    with Keel(config) as keel:
        session = keel.session("chat")
        session.agent_said("I have created the ticket.")
        assert [(each.kind, each.tool) for each in session.findings()] == [("unsupported_claim", "create_ticket")]
    assert_sound(tmp_path / "store.db")
