"""The drive box behind a real Keel and journal, with either set of drivers."""

import shutil

import pytest

from tests.actors.drive.driving import write_config
from turnkeel import Falsified, Keel, NeedsConfirmation
from turnkeel.actors.drive.energy import LOCK_TOKEN
from turnkeel.actors.drive.messages import EnergyChanged
from turnkeel.actors.drive.vitals import vitals
from turnkeel.actors.messages import Finding, Gap
from turnkeel.bench import Directory
from turnkeel.runtime.journal.opening import open_store
from turnkeel.runtime.journal.replay import first_mismatch, recorded_sessions

needs_r = pytest.mark.skipif(shutil.which("Rscript") is None, reason="R is not installed")
IN_R = 'drivers = "r"\ntimeout = 30'


def search(query):
    return "nothing"


def journal(folder):
    """The one session in the store, which must replay."""
    with open_store(str(folder / "turnkeel.db")) as store:
        (session,) = recorded_sessions(store)
        assert first_mismatch(store, session) is None
    return session


def findings(session, *kinds):
    return [found for step in session.steps for found in step.all(Finding) if found.kind in kinds]


@pytest.mark.parametrize("mode", ["observe", "enforce"])
@pytest.mark.parametrize("drive", ["", pytest.param(IN_R, marks=[needs_r, pytest.mark.slow])], ids=["python", "r"])
def test_a_loop_locks_persists_recovers_and_replays(tmp_path, drive, mode):
    config = write_config(tmp_path, drive, mode=mode)
    with Keel(config) as keel:
        session = keel.session("s", user="ada")
        assert "- search: 10\n" in session.input_slot()
        tool = session.tool(search)
        session.user_said("Find it")
        assert [tool("x") for _ in range(4)] == ["nothing"] * 4
        locked = session.input_slot()
    assert LOCK_TOKEN in locked
    with Keel(config) as keel:
        session = keel.session("s", user="ada")
        assert session.input_slot() == locked
        session.rest()
        assert LOCK_TOKEN not in session.input_slot()
    recorded = journal(tmp_path)
    assert [f.kind for f in findings(recorded, "loop", "locked_tool", "driver_fault")] == ["loop", "locked_tool"]
    points = vitals(recorded.steps, recorded.plan.settings)
    assert [point.energy for point in points] == [100, 100, 90, 80, 70, 0, 50]
    assert all(recorded.steps[point.step].first(EnergyChanged).level == point.energy for point in points[2:])
    assert all(f"{name} {level:.2f}" in locked for name, level in points[-2].channels.items())


BOOKING = """
[tools.book]
irreversible = ["flight", "seat"]
cost = 10
[tools.save]
irreversible = false
[commit]
gap_policy = "ask"
scope = ["book"]
expires = 9999-01-01T00:00:00Z
backstop = { name = "reserve", capacity = 10, expires = 9999-01-01T00:00:00Z }
"""


@pytest.mark.parametrize("drive", ["", pytest.param(IN_R, marks=[needs_r, pytest.mark.slow])], ids=["python", "r"])
def test_a_refusal_a_kept_memory_and_a_falsified_claim_reach_the_box(tmp_path, drive):
    def book(flight, seat):
        return "booked"

    def save(path):
        return "saved"

    (tmp_path / "out").mkdir()
    with Keel(write_config(tmp_path, drive, BOOKING)) as keel:
        session = keel.session("s", user="ada")
        with pytest.raises(NeedsConfirmation) as held:
            session.tool(book)("AB1", "3C")
        assert all(part in session.input_slot() for part in ("constraint 0.30", "Energy 100/"))
        session.confirm(held.value.id)
        session.tool(book)("AB1", "3C")
        assert all(part in session.input_slot() for part in ("lineage 0.30", "Energy 90/"))
        with pytest.raises(Falsified):
            session.tool(save, effect=Directory(tmp_path / "out", lambda call: {call["path"]: "text"}))("secret.txt")
        slot = session.input_slot()
    assert "(falsified)" in slot
    assert "secret" not in slot
    assert not findings(journal(tmp_path), "driver_fault")


@needs_r
@pytest.mark.slow
def test_what_a_users_r_decided_survives_without_r(tmp_path, monkeypatch):
    config = write_config(tmp_path, IN_R, script="energy_step <- function(box, stimulus, pack) box$energy / 2")
    with Keel(config) as keel:
        keel.session("s").tool(search)("x")
    monkeypatch.setenv("PATH", str(tmp_path))
    with Keel(config) as keel:
        assert "Energy 50/100" in keel.session("s").input_slot()
    recorded = journal(tmp_path)
    assert vitals(recorded.steps, {recorded.plan.policy: recorded.plan.settings})[-1].energy == 50
    assert any("Rscript is not on PATH" in step.message.reason for step in recorded.steps if type(step.message) is Gap)


def test_missing_r_is_journaled_and_stops_nothing(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with Keel(write_config(tmp_path, IN_R)) as keel:
        session = keel.session("s")
        assert [session.tool(search)(query) for query in "ab"] == ["nothing"] * 2
        assert "Energy 80/100" in session.input_slot()
    (fault,) = findings(journal(tmp_path), "driver_fault")
    assert "Rscript is not on PATH" in fault.detail


@needs_r
@pytest.mark.slow
def test_hung_r_gives_way_before_the_runtimes_own_limit(tmp_path):
    config = write_config(tmp_path, IN_R, script="etr_step <- function(...) repeat {}")
    config.write_text("timeout = 3\n" + config.read_text())
    with Keel(config) as keel:
        session = keel.session("s")
        session.user_said("Find it")
        assert [session.tool(search)(query) for query in "ab"] == ["nothing"] * 2
    assert "within 1.5 s" in findings(journal(tmp_path), "driver_fault")[0].detail


def test_a_wrapped_tool_is_listed_without_being_configured(tmp_path):
    with Keel(write_config(tmp_path, tools="")) as keel:
        session = keel.session("s")
        assert "search" not in session.input_slot()
        session.tool(search)
        assert "- search: 1\n" in session.input_slot()


@pytest.mark.parametrize(
    ("mode", "drive", "injected"),
    [
        ("enforce", "inject = true", True),
        ("enforce", "", False),
        ("observe", "inject = true", False),
        ("enforce", 'inject = true\nmode = "observe"', False),
        ("off", "inject = true", False),
    ],
)
def test_the_slot_reaches_a_prompt_only_when_opted_into_and_comes_last(tmp_path, mode, drive, injected):
    history, prompts = [{"role": "user", "content": "A private request"}], []

    def step(messages):
        prompts.append(messages)
        return {"role": "assistant", "content": "Hello"}

    with Keel(write_config(tmp_path, drive, mode=mode)) as keel:
        keel.wrap(step)(history)
    (prompt,) = prompts
    assert len(history) == 1
    assert prompt[:1] == history
    assert ["Sensates" in m["content"] and "private" not in m["content"] for m in prompt[1:]] == [True] * injected
