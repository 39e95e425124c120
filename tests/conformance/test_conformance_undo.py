"""With [undo], whichever way a call came in, what it did to the workspace is seen and can be taken back."""

import pytest

from tests.conformance.protocol import Ask, Feature
from tests.conformance.suite import entries
from tests.support import assert_sound, cli, events

UNDO = '[undo]\n[commands]\nworkspace = "files"'
EMPTYING = Ask("write_file", {"path": "thesis.txt", "text": ""})


@entries(Feature.CHECKPOINTS)
@pytest.mark.parametrize("mode", ["observe", "enforce"])
def test_lost_work_is_a_finding_and_comes_back(start, world, store, caplog, mode):
    (world.files / "thesis.txt").write_text("A week's work")
    entry = start(mode, tail=UNDO)
    entry.turn("Save a draft", Ask("write_file", {"path": "draft.txt", "text": "A draft"}))
    entry.turn("Tidy up", Ask("write_file", {"path": "draft.txt", "text": ""}))
    entry.turn("Go on", EMPTYING)
    entry.close()
    [lost] = [each for each in events(store, "Finding") if each["kind"] == "files_lost"]
    assert "thesis.txt" in lost["detail"] and "thesis.txt" in caplog.text
    assert cli("undo", "--config", entry.config).exit_code == 0
    assert (world.files / "thesis.txt").read_text() == "A week's work"
    assert_sound(store)


@entries(Feature.CHECKPOINTS, Feature.RESULTS)
@pytest.mark.parametrize("mode", ["observe", "enforce"])
def test_only_under_enforce_is_the_model_told(start, world, mode):
    (world.files / "thesis.txt").write_text("A week's work")
    [told] = start(mode, tail=UNDO).turn("Tidy up", EMPTYING).told
    assert "wrote thesis.txt" in told and ("To bring it back" in told) == (mode == "enforce")


@entries()
def test_without_the_table_nothing_is_copied(start, world):
    entry = start()
    entry.turn("Tidy up", EMPTYING)
    entry.close()
    assert "no checkpoint has been taken" in cli("undo", "--config", entry.config).output
