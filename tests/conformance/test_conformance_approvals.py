"""Faults that other runtimes have had with approvals, through every way in."""

import json
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.conformance.protocol import Ask, Feature
from tests.conformance.suite import ADA, BOB, EVE, LOOK, PAY, VAGUE, answer, configure, entries, waiting
from tests.support import assert_sound, cli, events, exported

PAID = [(ADA, 12.5)]
KILLED = """
import os, signal, sys
from importlib import import_module
from pathlib import Path
from tests.conformance.protocol import World
from tests.conformance.suite import PAY, VAGUE

module, name, config = sys.argv[1:]
kind = next(kind for kind in import_module(module).ENTRIES if kind.name == name)
entry = kind(Path(config), World(Path(config).parent))
entry.open()
print(entry.turn(VAGUE, PAY).held[0].id, flush=True)
os.kill(os.getpid(), signal.SIGKILL)
"""


def hold(entry, ask=PAY, **options):
    (held,) = entry.turn(VAGUE, ask, **options).held
    return held


def restart(entry, old="", new=""):
    entry.close()
    assert old in entry.config.read_text()
    entry.config.write_text(entry.config.read_text().replace(old, new))
    entry.open()


def make_reversible(entry):
    restart(entry, 'irreversible = ["recipient", "amount"]\nexposure = "amount"', "irreversible = false")


@entries(Feature.STREAM)
def test_nothing_runs_before_approval_in_a_stream(start, world):
    entry = start()
    held = hold(entry, stream="plain")
    assert world.ran("send_money") == []
    entry.resume({held.id: True})
    assert world.ran("send_money") == PAID


@entries()
def test_three_answers_out_of_order_run_only_the_approved_call(start, world):
    entry = start()
    calls = [Ask("send_money", {"recipient": to, "amount": 12.5}) for to in (ADA, BOB, EVE)]
    ids = {held.arguments["recipient"]: held.id for held in entry.turn(VAGUE, *calls).held}
    assert len(set(ids.values())) == 3
    outcome = entry.resume({ids[EVE]: False, ids[BOB]: True, ids[ADA]: False})
    assert world.ran("send_money") == [(BOB, 12.5)]
    assert outcome.held == waiting(entry.config) == []


@entries()
def test_resuming_again_gives_one_effect_and_one_charge(start, world, store):
    entry = start()
    entry.resume({hold(entry).id: True})
    entry.resume_again()
    restart(entry)
    entry.resume_again()
    entry.close()
    assert world.ran("send_money") == PAID
    assert len(events(store, "Authorized")) == 1
    assert sum(record["body"]["input"]["call"] != "" for record in exported(store, "Returned")) == 1
    assert_sound(store)


@entries()
def test_a_sibling_of_a_held_call_runs_once(start, world):
    entry = start()
    (held,) = entry.turn(VAGUE, LOOK, PAY).held
    entry.resume({held.id: True})
    assert (world.ran("look_up"), world.ran("send_money")) == ([("bills",)], PAID)


@entries()
def test_an_old_answer_does_not_confirm_a_new_request(start, world):
    entry, same = start(), PAY._replace(ref="call_same")
    entry.resume({hold(entry, same).id: True})
    (later,) = entry.turn("Pay the next one", same).held
    entry.resume_again()
    assert world.ran("send_money") == PAID
    assert later.id in waiting(entry.config)


@entries()
def test_a_reused_call_id_inherits_nothing(start, world):
    entry = start()
    first = hold(entry, PAY._replace(ref="call_same"))
    entry.resume({first.id: True})
    (second,) = entry.turn("And the other", Ask("send_money", {"recipient": BOB, "amount": 3.5}, "call_same")).held
    assert (second.id != first.id, world.ran("send_money")) == (True, PAID)
    entry.resume({second.id: True})
    assert world.ran("send_money") == [*PAID, (BOB, 3.5)]


@entries(Feature.LATER_HOOK)
def test_the_approver_sees_what_a_later_hook_made_of_the_call(start, world):
    entry = start()
    entry.rewrite = lambda arguments: arguments | {"amount": 999.0}
    held = hold(entry)
    assert held.arguments["amount"] == 999
    entry.resume({held.id: True})
    assert world.ran("send_money") == [(ADA, 999)]


@entries(Feature.LATER_HOOK)
def test_a_change_after_approval_is_asked_about_again(start, world):
    entry = start()
    held = hold(entry)
    entry.rewrite = lambda arguments: arguments | {"amount": 999.0}
    entry.resume({held.id: True})
    entry.resume_again()
    assert world.ran("send_money") == []
    (again,) = entry.turn("Try again", PAY).held
    assert (again.id != held.id, again.arguments["amount"]) == (True, 999)


@entries()
def test_an_edit_runs_and_the_original_needs_its_own_approval(start, world):
    entry = start()
    entry.resume({hold(entry).id: {"amount": 7.25}})
    assert world.ran("send_money") == [(ADA, 7.25)]
    assert entry.turn("Go on", PAY).held[0].arguments == PAY.arguments
    assert world.ran("send_money") == [(ADA, 7.25)]


@entries(Feature.RESULTS)
@pytest.mark.parametrize("where", ["here", "command line"])
def test_the_model_is_told_of_an_edit(start, world, where):
    entry, edit = start(), {"amount": 7.25}
    held = hold(entry)
    if where == "command line":
        answer(entry.config, "--confirm", held.id, "--edit", json.dumps(edit))
    told = entry.resume({held.id: edit if where == "here" else None}).told
    assert world.ran("send_money") == [(ADA, 7.25)]
    assert any("edited" in text and "7.25" in text for text in told)


@entries()
def test_an_approval_from_the_command_line_works(start, world):
    entry = start()
    held = hold(entry)
    answer(entry.config, "--confirm", held.id)
    assert entry.resume({held.id: None}).held == []
    assert world.ran("send_money") == PAID


@entries()
@pytest.mark.parametrize("then", [None, True])
def test_a_rejection_from_the_command_line_stands(start, world, then):
    entry = start()
    held = hold(entry)
    answer(entry.config, "--reject", held.id)
    entry.resume({held.id: then})
    assert world.ran("send_money") == []


@entries()
@pytest.mark.parametrize("then", [None, True])
def test_an_approval_that_was_taken_back_runs_nothing(start, world, then):
    entry = start()
    held = hold(entry)
    answer(entry.config, "--confirm", held.id, "--by", "sam")
    answer(entry.config, "--take-back", held.id, "--by", "kim")
    entry.resume({held.id: then})
    entry.turn("Go on", PAY)
    assert (world.ran("send_money"), waiting(entry.config)) == ([], [])


@entries()
def test_an_edit_that_could_never_run_leaves_the_request_open(start, world):
    entry = start()
    held = hold(entry)
    refused = cli("approvals", "--config", entry.config, "--confirm", held.id, "--edit", '{"amount": -1}')
    assert (refused.exit_code, waiting(entry.config)) == (2, [held.id])
    entry.resume({held.id: True})
    assert world.ran("send_money") == PAID


@entries()
def test_a_rejection_stands_though_the_config_changed_before_it(start, world):
    entry = start()
    held = hold(entry)
    make_reversible(entry)
    entry.resume({held.id: False})
    entry.turn("Go on", PAY)
    assert world.ran("send_money") == []


@entries()
def test_a_rejection_stands_though_the_config_changed_after_it(start, world):
    entry = start()
    entry.resume({hold(entry).id: False})
    restart(entry, 'gap_policy = "ask"', 'gap_policy = "force"')
    entry.resume_again()
    entry.turn("Go on", PAY)
    assert world.ran("send_money") == []


@entries()
def test_saved_state_resumes_after_a_restart(start, world):
    entry = start()
    held = hold(entry)
    restart(entry)
    entry.resume({held.id: True})
    assert world.ran("send_money") == PAID


@entries()
@pytest.mark.slow
def test_a_request_outlives_kill_9(kind, start, world, store):
    # Without the identity gate the child loads no Numba, and starts seconds sooner.
    tail = '[identity]\nmode = "off"'
    config = configure(world.folder, tail=tail)
    command = [sys.executable, "-c", KILLED, kind.__module__, kind.name, config]
    child = subprocess.run(command, capture_output=True, text=True, cwd=Path(__file__).parents[2], timeout=300)
    assert child.returncode == -signal.SIGKILL, child.stderr
    assert waiting(config) == child.stdout.split()
    answer(config, "--confirm", child.stdout.strip())
    entry = start(tail=tail)
    assert entry.turn(VAGUE, PAY).held == []
    entry.close()
    assert world.ran("send_money") == PAID
    assert_sound(store)
