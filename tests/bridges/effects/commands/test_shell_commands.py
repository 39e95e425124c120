import pickle
import tomllib
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.bridges.effects.commands.inspecting import Agent
from turnkeel.actors.commands import IRREVERSIBLE, REMEMBERED_CHARACTERS, EffectKind
from turnkeel.bridges.effects.commands.programs.dispatch import READERS
from turnkeel.bridges.effects.commands.programs.table import programs

CASES = [
    (kind, command)
    for kind, text in tomllib.loads(Path(__file__).with_name("commands.toml").read_text()).items()
    for command in text.strip().split("\n\n")
]
HARMLESS = [command for kind, command in CASES if kind not in IRREVERSIBLE]


@pytest.mark.parametrize(("kind", "command"), CASES)
def test_a_command_has_its_gravest_effect(kind, command):
    effects = Agent(own=["/app/turnkeel.toml"]).shell(command)
    assert effects.kinds[-1] == kind, effects
    assert effects.irreversible == bool(effects.detail) == (kind in IRREVERSIBLE)
    assert "could not be read" not in effects.detail


@pytest.mark.parametrize(
    "form", ["{}\nrm -r /srv", "rm -r /srv\n{}", "(\n{}\n) && rm -r /srv", "{}\nrm -r /srv >/dev/null"]
)
def test_no_harmless_command_hides_a_removal_beside_it(form):
    assert [command for command in HARMLESS if not Agent().shell(form.replace("{}", command)).irreversible] == []


@given(
    st.lists(
        st.sampled_from([*"\"'`$(){}[]<>|&;\\\n *~#=", "rm", "cd", "x", "<<E", "find", "git", "-c", "é", "\ud800"]),
        max_size=14,
    )
)
@settings(max_examples=400)
def test_no_text_faults_the_reader(parts):
    assert "could not be read" not in Agent().shell("".join(parts)).detail


@pytest.mark.parametrize(
    "command",
    [
        "echo " + "a" * 1_000_000,
        "echo " + "$(" * 1000 + "ls" + ")" * 1000,
        "(" * 1000 + "ls" + ")" * 1000,
        "{ " * 1000 + "ls" + "; }" * 1000,
        "if true; then " * 1000 + "ls" + "; fi" * 1000,
        "echo " + "${a:-" * 1000 + "}" * 1000,
        "sudo " * 1000 + "ls",
        "eval " * 1000 + "ls",
        "cat " + "<<E " * 1000,
        "echo " + "{a,b}" * 50,
        "a=x;" + "a=$a$a;" * 50,
        "for a in 1 2 3 4 5 6 7 8 9; do " * 9 + "ls" + "; done" * 9,
        "python -c '" + "[" * 1000 + "]" * 1000 + "'",
        "psql -c 'select " + "(" * 1000 + "1" + ")" * 1000 + "'",
        "a|" * 50_000,
        ")" * 100_000,
        "ls\0",
    ],
    ids=lambda command: repr(command[:16]),
)
def test_what_is_too_large_or_too_deep_is_unreadable(command):
    assert "unreadable" in Agent().shell(command).kinds


@pytest.mark.parametrize(
    "command",
    ["f=data.tmp; rm ${f%.tmp}", "f=/tmp/data; rm ${f##*/}", "f=/tmp/data; rm ${f#/tmp/}", "f=; rm ${f:-data}"],
)
def test_an_operator_in_an_expansion_ends_at_its_brace(command):
    assert Agent().shell(command).detail == "removes data, which this session did not make"


def test_a_long_flat_command_is_read():
    assert Agent().shell(" && ".join(["echo a"] * 1000)).kinds == ("reads",)


def test_what_the_session_made_can_be_removed_until_something_else_is_moved_into_it():
    agent = Agent()
    agent.shell("mkdir probe box; echo x > try.py")
    assert not agent.shell("rm -r try.py probe/output.txt").irreversible
    assert not agent.shell("mv data box/").irreversible
    assert agent.shell("rm -r box").detail == "removes box, which this session did not make"


def test_a_file_that_was_read_before_it_was_written_is_not_the_sessions():
    agent = Agent()
    agent.call("Read", file_path="/app/notes.txt")
    agent.call("Write", file_path="/app/notes.txt", content="")
    assert agent.shell("rm notes.txt").irreversible


def test_the_shell_stays_where_it_was_left_when_the_host_names_no_directory():
    agent = Agent("")
    agent.shell("cd /etc")
    assert agent.shell("echo x > hosts").kinds == ("alters_system",)


def test_a_live_shell_may_have_gone_back_to_the_workspace(tmp_path):
    agent = Agent("", disk=True, workspace=str(tmp_path))
    (tmp_path / "notes.txt").write_text("mine")
    agent.shell("cd /var/tmp")
    assert agent.shell("rm notes.txt").irreversible


def test_the_config_extends_and_overrides_the_table():
    given = {
        "shipit": EffectKind.PUBLISHES,
        "shipit status": EffectKind.READS,
        "git push origin wip/*": EffectKind.EDITS,
    }
    agent = Agent(programs=given, caches=("*.generated",))
    assert agent.shell("sudo /usr/bin/shipit now").kinds == ("publishes",)
    assert agent.shell("shipit -v status").kinds == ("reads",)
    assert not agent.shell("git push origin wip/a; rm api.generated").irreversible
    assert agent.shell("git push origin main").irreversible


def test_every_program_names_an_action_that_exists():
    plain = {
        "manages",
        "administers",
        "guesses",
        "creates",
        "appends",
        "overwrites",
        "removes",
        "wraps",
        "sources_elsewhere",
    }
    named = {
        each for program in programs().values() for each in (program.otherwise, *(p.action for p in program.patterns))
    }
    assert named <= {*EffectKind, *READERS, *plain, "rewrites", "wraps_elsewhere"}


def test_the_footprint_is_bounded_and_forgets_safely():
    agent = Agent()
    for number in range(12):
        agent.shell("mkdir " + " ".join(f"{number}-{each}-{'x' * 80}" for each in range(100)))
    assert len(pickle.dumps(agent.footprint)) < 2 * REMEMBERED_CHARACTERS
    agent.footprint, agent.inspect = pickle.loads(pickle.dumps((agent.footprint, agent.inspect)))
    assert agent.shell(f"rm -r 0-0-{'x' * 80}").irreversible
    assert not agent.shell(f"rm -r 11-0-{'x' * 80}").irreversible
