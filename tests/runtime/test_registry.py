"""A check is one file and one line of the registry."""

import json
import shutil
from pathlib import Path

import pytest

from tests.support import Bank, assert_sound, cli, events, exported, write_config
from turnkeel import ConfigError, Denied, Keel
from turnkeel.actors import registry
from turnkeel.actors.messages import Event, Input
from turnkeel.actors.registry import Check, Veto
from turnkeel.runtime.journal.records import stored_name
from turnkeel.runtime.turn.plan import core_of

CURFEW = """
from attrs import frozen

from turnkeel.actors.messages import Action, Event, Finding, Proposed, Ruling
from turnkeel.actors.modes import Mode


@frozen(kw_only=True)
class Table:
    mode: Mode | None = None
    calls: int = 2


class Tick(Event, frozen=True, kw_only=True):
    left: int


VERSION = "1"
STORED = {"CurfewTick": Tick}
HANDLES = (Proposed,)


def start(previous, opened, settings):
    return settings.of("curfew").calls if previous is None else previous


def step(left, message):
    if not isinstance(message, Proposed):
        return left, ()
    if left:
        return left - 1, [Ruling(actor="curfew", action=Action.PROCEED, binding=True), Tick(left=left - 1)]
    refusal = Ruling(actor="curfew", action=Action.ABSTAIN, binding=True, reasons=("late",), detail="it is late")
    return 0, [refusal, Finding(kind="curfew", tool=message.tool, detail="it is late")]
"""


@pytest.fixture
def add_check(tmp_path, monkeypatch):
    (tmp_path / "curfew.py").write_text(CURFEW)
    monkeypatch.syspath_prepend(tmp_path)
    line = Check("curfew", "curfew", "curfew:Table", Veto.ALWAYS)
    return lambda: monkeypatch.setattr(registry, "CHECKS", (*registry.CHECKS, line))


def test_a_new_check_runs_live_and_in_replay_and_earlier_records_replay_without_it(tmp_path, add_check):
    with Keel(write_config(tmp_path)) as keel:
        assert [keel.session("chat").tool(Bank().look_up)(n) for n in range(3)] == [f"found {n}" for n in range(3)]
    add_check()
    assert "replay exactly" in cli("replay", tmp_path / "store.db").output
    with Keel(write_config(tmp_path, tail="[curfew]\ncalls = 1")) as keel:
        look_up = keel.session("chat").tool(Bank().look_up)
        assert look_up(3) == "found 3"
        with pytest.raises(Denied, match="it is late"):
            look_up(4)
    assert events(tmp_path / "store.db", "CurfewTick") == [{"event": "CurfewTick", "left": 0}]
    assert ["curfew" in each["body"]["checks"] for each in exported(tmp_path / "store.db", "Policy")] == [False, True]
    assert "replay exactly" in cli("replay", tmp_path / "store.db").output


def test_a_new_check_runs_in_audit(tmp_path, add_check):
    add_check()
    calls = [{"id": str(n), "function": {"name": "look_up", "arguments": json.dumps({"query": n})}} for n in range(3)]
    chat = {"messages": [{"role": "user", "content": "Look"}, {"role": "assistant", "tool_calls": calls}]}
    (tmp_path / "chat.json").write_text(json.dumps(chat))
    record = json.loads(cli("audit", tmp_path / "chat.json", "--json").stdout)
    assert [finding["kind"] for finding in record["findings"]] == ["curfew"]


def test_a_new_check_s_table_is_checked_like_any_other(tmp_path, add_check):
    add_check()
    with pytest.raises(ConfigError, match=r"curfew\.cals: unknown key; did you mean 'calls'"):
        Keel(write_config(tmp_path, tail="[curfew]\ncals = 1"))


def test_the_first_release_s_journal_replays_beside_a_new_check(tmp_path, add_check):
    add_check()
    assert_sound(shutil.copy(Path(__file__).with_name("fixtures") / "release-0.1.0.db", tmp_path))


def test_a_journal_names_the_version_of_each_check_and_replay_says_which_has_changed(tmp_path, monkeypatch):
    with Keel(write_config(tmp_path)) as keel:
        keel.session("chat").tool(Bank().look_up)("a")
    (policy,) = exported(tmp_path / "store.db", "Policy")
    assert list(policy["body"]["checks"]) == ["identity", "ledger", "bench", "commit", "claims", "drive"]
    assert "default-" in policy["body"]["checks"]["identity"], "it names the encoder"
    monkeypatch.setattr(core_of("identity"), "VERSION", "next")
    result = cli("replay", tmp_path / "store.db")
    assert (result.exit_code, "(now next)" in result.output, "same verdicts" in result.output) == (0, True, True)


def test_every_message_that_is_journaled_has_one_stored_name():
    for check in registry.checks():
        core_of(check)
    kinds = [Input, Event]
    for kind in kinds:
        kinds += kind.__subclasses__()
    ours = [k for k in kinds[2:] if k.__module__.startswith("turnkeel.")]
    assert all(k.__struct_config__.frozen and not k.__match_args__ for k in ours), "frozen, with keywords only"
    answers = {"Approval", "Rejection", "SlotText"}
    names = [stored_name(k) for k in ours if getattr(k, "journaled", True) and k.__name__ not in answers]
    assert len(names) == len(set(names)) > 30
