"""Packs, decks and the ``[drive]`` table, as people write them."""

import json

import pytest

from tests.actors.drive.driving import Agent, settings_in, traffic, write_config
from turnkeel import ConfigError
from turnkeel.actors.settings import Settings
from turnkeel.drive import Choice, drive_box_commit, drive_box_input_slot, drive_snapshot, init_drive_box
from turnkeel.runtime.journal.codec import converter, plain

PRIORS = ("listen", "small_steps", "read_the_error", "same_answer", "look", "ask", "pause")
CARD = '[[cards]]\nname = "A"\nupright = "a"\n'


def test_a_pack_need_only_hold_what_it_changes(tmp_path):
    pack = """
    energy.default_cost = 7
    events.praised = { rest = 3 }
    channels.pride = { label = "Stolz", moved_by = { praised = 0.5 } }
    """
    box = drive_box_commit(init_drive_box(write_config(tmp_path, pack=pack)), Choice("other", events="praised"))
    assert box.energy == 96
    assert drive_snapshot(box).sensates["Stolz"] == 0.5
    assert "Stolz 0.50" in drive_box_input_slot(box)


def test_the_order_of_tables_in_the_journal_changes_nothing(tmp_path):
    def backwards(pairs):
        return dict(reversed(pairs))

    settings = settings_in(tmp_path, deck=CARD, soul="Be kind.")
    stored = converter.structure(json.loads(json.dumps(plain(settings)), object_pairs_hook=backwards), Settings)
    ours, theirs = Agent(settings), Agent(stored)
    for message, _ in zip(traffic(6), range(300), strict=False):
        ours.send(message)
        theirs.send(message)
        assert ours.slot() == theirs.slot()
    assert (ours.box, ours.events) == (theirs.box, theirs.events)


@pytest.mark.parametrize(
    ("key", "text", "expected"),
    [
        ("pack", "[energy]\nminimum_ratio = 0.5", r"my.pack:2: energy.minimum_ratio: .*from 1 to 100"),
        ("pack", "[energy]\ndefault_cots = 2", r"my.pack:2.*did you mean 'default_cost'"),
        ("pack", "[ethics]\nsteepness = nan", r"my.pack:2: ethics.steepness"),
        ("pack", "[etr]\nedges = [7, 17, 35]", r"my.pack:2.*four magnitudes"),
        ("pack", "[etr]\ncentre = 40", r"my.pack:2.*inside the resting band"),
        ("pack", "[etr]\ninner_landing = 3", r"my.pack:2.*snap for ever"),
        ("pack", "[watch]\nfailure = '('", r"my.pack:2.*not a regular expression"),
        ("pack", "\n[events.rested]\nrest = 0", r"my.pack:[23].*rest recovers every state"),
        ("pack", "[events.failed]\ndrift = [1]", r"my.pack:2.*three numbers"),
        ("pack", "\n[events.faild]\nrest = 1", r"my.pack:2.*did you mean 'failed'"),
        ("pack", "\n[channels.panik]", r"my.pack.*30 channels, not 31"),
        ("pack", "[channels.panic]\nlabel = 'pride'", r"my.pack.*same label"),
        ("pack", "[channels.panic]\nmoved_by.faild = 0.5", r"my.pack.*channels.panic.*did you mean 'failed'"),
        ("pack", "[channels.panic]\nmoved_by.failed = 2", r"my.pack:2.*from -1 to 1"),
        ("pack", "[priors.ask]\nraised_by.panik = 1", r"my.pack.*did you mean 'panic'"),
        ("pack", "".join(f"priors.{name}.enabled = false\n" for name in PRIORS), r"my.pack.*two priors"),
        ("pack", "[convictions.new]\nstrength = 1", r"my.pack:1: convictions.new.text: this key is missing"),
        ("pack", '[convictions.task]\ntext = "a\\nb"', r"my.pack:2.*one line"),
        ("pack", "[convictions.task]\nviolated_by = ['rm']", r"my.pack.*write tool:PATTERN"),
        ("pack", "[convictions.task]\nupheld_by = ['standing:loop']", r"my.pack.*did you mean 'looping'"),
        ("pack", "[templates]\nevolve = 'Hello {user}'", r"my.pack:2.*only placeholder"),
        ("deck", "cards = []", r"my.deck.*deck is empty"),
        ("deck", "draw = 2\n" + CARD, r"my.deck:1.*from 1 to 1"),
        ("deck", CARD * 2, r"my.deck.*two cards are named 'A'"),
        ("script", "", r'turnkeel.toml:\d.*add drivers = "r"'),
    ],
)
def test_a_bad_file_is_named_with_its_fix(tmp_path, key, text, expected):
    with pytest.raises(ConfigError, match=expected):
        settings_in(tmp_path, **{key: text})


@pytest.mark.parametrize("line", ["energy = 101", "energy = -1", "drivers = 'julia'", "timeout = 0", "soul = 'no.md'"])
def test_a_bad_drive_table_is_named(tmp_path, line):
    with pytest.raises(ConfigError, match=f"turnkeel.toml:3: drive.{line.split()[0]}"):
        settings_in(tmp_path, line)


@pytest.mark.parametrize("cost", ["-1", "101", "nan"])
def test_a_cost_that_energy_cannot_pay_is_refused(tmp_path, cost):
    with pytest.raises(ConfigError, match=r"tools\.a\.cost"):
        settings_in(tmp_path, tools=f"[tools.a]\ncost = {cost}")
