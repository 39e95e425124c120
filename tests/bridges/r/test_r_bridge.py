import json
import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import asynccontextmanager
from pathlib import Path

import pytest
import trio
import trio.testing

from tests.actors.drive.driving import TOOLS, call_messages, opened, settings_in, traffic, write_config
from turnkeel.actors.drive import core
from turnkeel.actors.drive.energy import LOCK_TOKEN
from turnkeel.actors.messages import AgentSaid, Finding, Gap, SlotAsked, Supplied, UserSaid
from turnkeel.bridges.r import bridge as bridge_module
from turnkeel.bridges.r.bridge import RBridge
from turnkeel.runtime.config.loading import load_config

needs_r = pytest.mark.skipif(shutil.which("Rscript") is None, reason="R is not installed")
pytestmark = pytest.mark.slow
needs_proc = pytest.mark.skipif(not Path("/proc/self/stat").exists(), reason="there is no /proc to look in")

# Generous, so that a busy machine is not taken for a hung R.
PATIENT = 'drivers = "r"\ntimeout = 30'
REPLY = AgentSaid(at=0.0, text="so")
SLOT = SlotAsked(at=0.0)
AWKWARD_PACK = r"""
[ethics]
faint = 0.6
[channels.komorebi]
label = "木漏れ日"
[convictions."Zoë"]
text = 'Größe 100% \1 "zählt" {conviction} 🌱'
strength = 0.85
upheld_by = ["tool:wr*"]
violated_by = ["tool:größe"]
[priors.ask]
raised_by = { constraint = -0.3, bonding = 0.9 }
[events.failed]
drift = [-61.5, 14.25, 9.1]
[templates]
evolve = "{conviction}, again {conviction}\n"
maintain = ""
"""
NO_CONVICTIONS = "[convictions]\n" + "\n".join(
    f"{name}.enabled = false"
    for name in ("honesty", "consent", "progress", "task", "adapt", "limits", "thrift", "memory")
)


@asynccontextmanager
async def serving(settings):
    bridge = RBridge(settings)
    async with trio.open_nursery() as nursery:
        await nursery.start(bridge.serve)
        yield bridge
        nursery.cancel_scope.cancel()


def patient_settings(folder, drive=PATIENT, **files):
    path = write_config(folder, drive, TOOLS + '[tools."größe"]\ncost = 0.125', **files)
    path.write_text("timeout = 60\n" + path.read_text("utf-8"), "utf-8")
    return load_config(path).settings


async def through(bridge, state, message):
    """As the actor shell does it, with the value taken through JSON as the journal takes it."""
    value = await bridge.consult(state, message)
    if value is not None:
        message = Supplied(message=message, value=json.loads(json.dumps(value, allow_nan=False)))
    return list(core.step(state, message)[1])


def faults(events):
    return [event.detail for event in events if isinstance(event, Finding) and event.kind == "driver_fault"]


def numbers(box):
    return [box.energy, *box.ps_plus, *box.principles, *box.etr]


def living():
    """The parent of each process that runs, by pid."""
    found = {}
    for stat in Path("/proc").glob("[0-9]*/stat"):
        try:
            state, parent = stat.read_text().rpartition(")")[2].split()[:2]
        except OSError:
            continue
        if state != "Z":
            found[int(stat.parent.name)] = int(parent)
    return found


def descendants(pid):
    children = [child for child, parent in living().items() if parent == pid]
    return {*children, *(found for child in children for found in descendants(child))}


def gone(pids):
    deadline = time.monotonic() + 20
    while pids & living().keys() and time.monotonic() < deadline:
        time.sleep(0.02)
    return not pids & living().keys()


def fake_rscript(folder, monkeypatch, body):
    path = folder / "Rscript"
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.defpath}")


@needs_r
@pytest.mark.trio
@pytest.mark.parametrize(("pack", "steps"), [("", 1000), (AWKWARD_PACK, 1000), (NO_CONVICTIONS, 400)], ids=[*"abc"])
async def test_r_and_python_agree_in_numbers_and_text(tmp_path, monkeypatch, pack, steps):
    monkeypatch.setenv("LC_ALL", "C")
    settings = patient_settings(tmp_path, pack=pack, soul="Sei ehrlich – immer.")
    in_r, in_python = opened(settings), opened(settings)
    messages = traffic(seed=5, tools=("search", "write", "free", "größe", "invented"))
    worst, slots, kinds = 0.0, [], set()
    async with serving(settings) as bridge:
        while len(slots) < steps:
            message, before = next(messages), in_python.box
            expected = list(core.step(in_python, message)[1])
            events = await through(bridge, in_r, message)
            found = [event for event in events if isinstance(event, Finding)]
            assert found == [event for event in expected if isinstance(event, Finding)]
            kinds |= {finding.kind for finding in found}
            if in_python.box is not before:
                pairs = zip(numbers(in_r.box), numbers(in_python.box), strict=True)
                worst = max(worst, *(abs(a - b) for a, b in pairs))
                written = await through(bridge, in_r, SLOT)
                assert written == list(core.step(in_python, SLOT)[1])
                slots.append(written[0].text)
    print(f"largest difference over {steps} steps: {worst}")
    assert worst <= 1e-9
    assert kinds == {"loop", "locked_tool"}
    assert {LOCK_TOKEN in slot for slot in slots} == {True, False}


@needs_r
@pytest.mark.trio
async def test_a_users_script_replaces_only_what_it_defines(tmp_path, caplog):
    (tmp_path / "helper.R").write_text("flat <- 60\n")
    settings = patient_settings(tmp_path, script="")
    script = """
    source("helper.R")
    energy_quote <- function(box, tool, pack) { print("pricing"); list(cost = flat, minimum = flat) }
    etr_write <- function(box, pack) "Grüße aus R"
    """
    Path(settings.drive.script).write_bytes(script.replace("\n", "\r\n").encode("utf-16"))
    state = opened(settings)
    caplog.set_level("INFO", "turnkeel.r")
    async with serving(settings) as bridge:
        events = [e for n in "12" for m in call_messages(n, "free", {"n": n}) for e in await through(bridge, state, m)]
        (slot,) = await through(bridge, state, SLOT)
    assert [event.kind for event in events if isinstance(event, Finding)] == ["locked_tool"]
    assert state.box.energy == 0
    assert slot.text.endswith("Grüße aus R")
    assert "《E≠60》" in slot.text
    assert "pricing" in caplog.text


@needs_r
@pytest.mark.trio
async def test_concurrent_sessions_get_their_own_answers(tmp_path):
    settings = patient_settings(tmp_path)
    pairs = []

    async def session(bridge, seed):
        in_r, in_python = opened(settings), opened(settings)
        for message, _ in zip(traffic(seed), range(20), strict=False):
            assert not faults(await through(bridge, in_r, message))
            core.step(in_python, message)
        pairs.append((numbers(in_r.box), numbers(in_python.box)))

    async with serving(settings) as bridge, trio.open_nursery() as nursery:
        for seed in range(20):
            nursery.start_soon(session, bridge, seed)
    assert len({tuple(ours) for ours, _ in pairs}) == 20
    assert all(ours == pytest.approx(theirs, abs=1e-9) for ours, theirs in pairs)


@needs_r
@pytest.mark.trio
async def test_a_cancelled_consult_leaves_the_next_one_its_own_answer(tmp_path):
    script = (
        "energy_step <- function(box, stimulus, pack) { Sys.sleep(0.2); if (stimulus$events == 'replied') 1 else 2 }"
    )
    settings = patient_settings(tmp_path, script=script)
    state = opened(settings)
    async with serving(settings) as bridge:
        await bridge.consult(state, SLOT)
        with trio.move_on_after(0.05):
            await bridge.consult(state, REPLY)
        assert (await bridge.consult(state, UserSaid(at=0.0, text="hi")))["energy"] == 2


async def one_outage(settings, caplog):
    """The fault of an R that fails on its first message. The session must go on exactly as it would in Python."""
    state, twin = opened(settings), opened(settings)
    before = descendants(os.getpid())
    messages = [REPLY, *call_messages("c", "search", {})]
    async with serving(settings) as bridge:
        events = [event for message in messages for event in await through(bridge, state, message)]
        slot = await through(bridge, state, SLOT)
        started = descendants(os.getpid()) - before
        while "The Python drivers stand in" not in caplog.text:
            await trio.sleep(0.01)
    for message in messages:
        core.step(twin, message)
    assert state.box == twin.box
    assert slot == list(core.step(twin, SLOT)[1])
    assert gone(started)
    assert descendants(os.getpid()) <= before
    (fault,) = faults(events)
    return fault


@pytest.mark.trio
async def test_missing_r(tmp_path, monkeypatch, caplog):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert "Rscript is not on PATH; install R" in await one_outage(settings_in(tmp_path, 'drivers = "r"'), caplog)


@pytest.mark.trio
@pytest.mark.parametrize(
    ("body", "timeout", "expected"),
    [
        ("echo no jsonlite >&2; exit 3", 30, "R exited with status 3: no jsonlite"),
        ("yes nonsense", 30, "R printed 'nonsense' in place of its answer"),
        (r"printf '\377\376\n'; sleep 600", 30, "in place of its answer"),
        ("""echo '{"id": 7}'; sleep 600""", 30, "in place of its answer"),
        ("cat /dev/zero", 30, "a line of over 4 MiB"),
        ("""read _; echo '{"id": 1}'; read _; echo '{"id": 2}'; sleep 600""", 30, "invalid answer: etr is missing"),
        ("sleep 600", 0.2, "R did not start within 0.2 s"),
    ],
)
async def test_something_else_in_place_of_r(tmp_path, monkeypatch, caplog, body, timeout, expected):
    fake_rscript(tmp_path, monkeypatch, body)
    assert expected in await one_outage(patient_settings(tmp_path, f'drivers = "r"\ntimeout = {timeout}'), caplog)


@needs_r
@pytest.mark.trio
@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("x <- (\n]", "my.script:2:1: unexpected ']'"),
        ("etr_step <- function(...) stop('no luck')", "no luck (in etr_step(box, stimulus, pack))"),
        ("energy_step <- function(...) NaN", "energy must be a number from 0 to 100, not 'NaN'"),
        ("energy_step <- function(...) 101", "energy must be a number from 0 to 100, not 101"),
        ("sensates_step <- function(...) NULL", "ps_plus must be 30 numbers"),
        ("etr_step <- function(...) { system('echo junk'); c(1, 2, 3) }", "R printed 'junk'"),
        ("etr_step <- function(...) quit(status = 0)", "R exited with status 0"),
    ],
)
async def test_a_broken_script(tmp_path, caplog, script, expected):
    assert expected in await one_outage(patient_settings(tmp_path, script=script), caplog)


@needs_r
@pytest.mark.trio
async def test_a_hung_r_is_waited_for_once_and_then_ended(tmp_path, monkeypatch):
    monkeypatch.setattr(bridge_module, "FIRST_PAUSE", 600)
    script = "etr_step <- function(...) system('sleep 600')"
    settings = patient_settings(tmp_path, 'drivers = "r"\ntimeout = 1', script=script)
    state, before = opened(settings), descendants(os.getpid())
    async with serving(settings) as bridge:
        while "fault" in await bridge.consult(state, SLOT):
            await trio.sleep(0.05)
        started = descendants(os.getpid()) - before
        assert await bridge.consult(state, REPLY) == {"fault": "R did not answer within 1 s"}
        with trio.fail_after(20):
            while descendants(os.getpid()) - before:
                await trio.sleep(0.02)
        with trio.testing.assert_no_checkpoints():
            assert await bridge.consult(state, REPLY) == {"fault": "R did not answer within 1 s"}
    assert gone(started)


@needs_r
@pytest.mark.trio
async def test_a_killed_r_is_reported_once_and_comes_back(tmp_path):
    settings = patient_settings(tmp_path, script='writeLines(as.character(Sys.getpid()), "pid")')
    state = opened(settings)
    async with serving(settings) as bridge:
        assert not faults(await through(bridge, state, REPLY))
        for _ in range(2):
            os.kill(int((tmp_path / "pid").read_text()), signal.SIGKILL)
            events = await through(bridge, state, REPLY)
            with trio.fail_after(60):
                while state.fault:
                    await trio.sleep(0.05)
                    events += await through(bridge, state, REPLY)
            assert faults(events) == ["R was killed by signal 9. The Python drivers are standing in."]


@pytest.mark.trio
async def test_restarts_back_off(tmp_path, monkeypatch, caplog, autojump_clock):
    monkeypatch.setenv("PATH", str(tmp_path))
    # Reading the scripts takes a thread, and the clock must not jump while that runs.
    autojump_clock.autojump_threshold = 0.02
    async with serving(settings_in(tmp_path, 'drivers = "r"')):
        while len(caplog.records) < 6:
            await trio.sleep(1)
    assert [record.args[1] for record in caplog.records[:6]] == [0.5, 1, 2, 4, 8, 16]


@pytest.mark.trio
async def test_consulting_changes_no_state_and_skips_what_moves_no_driver(tmp_path):
    settings = settings_in(tmp_path, 'drivers = "r"')
    bridge, asked, plain = RBridge(settings), opened(settings), opened(settings)
    for message, _ in zip(traffic(1), range(300), strict=False):
        before = plain.box
        values = [await bridge.consult(asked, message) for _ in range(2)]
        assert core.step(asked, message)[1] == core.step(plain, message)[1]
        assert values == [None if plain.box is before else {"fault": "R is not running"}] * 2
    assert await bridge.consult(asked, Gap(at=0.0, reason="overflow", dropped=1)) is None


HOST = """
import sys, trio
from turnkeel.bridges.r.bridge import RBridge
from turnkeel.runtime.config.loading import load_config
trio.run(RBridge(load_config(sys.argv[1]).settings).serve)
"""


@needs_r
@needs_proc
def test_a_hung_r_does_not_outlive_a_killed_host(tmp_path):
    script = 'writeLines(tempdir(), "scratch"); file.create("hung"); repeat Sys.sleep(1)'
    with subprocess.Popen([sys.executable, "-c", HOST, write_config(tmp_path, PATIENT, script=script)]) as host:
        try:
            deadline = time.monotonic() + 60
            while not (tmp_path / "hung").exists() and time.monotonic() < deadline:
                time.sleep(0.05)
            started = descendants(host.pid)
        finally:
            host.kill()
    assert len(started) == 2
    assert gone(started)
    assert not Path((tmp_path / "scratch").read_text().strip()).exists()
