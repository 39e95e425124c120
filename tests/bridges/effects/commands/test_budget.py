import subprocess
import sys
import threading

import pytest

from tests.bridges.effects.commands.inspecting import Agent, git, make_repository, write
from tests.bridges.effects.commands.sizes import COSTLY, LARGE, effects_of, joins, numbered
from tests.support import ROOT
from turnkeel.bridges.effects.commands import budget, disk
from turnkeel.bridges.effects.commands.budget import UNITS, Budget, Unreadable
from turnkeel.bridges.effects.commands.shell.parsing import parse
from turnkeel.bridges.effects.commands.sql.grammar import parses


@pytest.fixture(autouse=True)
def no_clock(monkeypatch):
    """It is the count that must end the work."""
    monkeypatch.setattr(budget, "MAX_SECONDS", 3600)


@pytest.mark.parametrize("name", COSTLY)
def test_a_costly_call_is_unreadable_and_its_work_has_ended(name):
    before = set(threading.enumerate()), sys.gettrace()
    effects = effects_of(*COSTLY[name])
    assert "unreadable" in effects.kinds
    assert "could not be read" not in effects.detail
    assert set(threading.enumerate()) <= before[0] and sys.gettrace() is before[1]


@pytest.mark.parametrize("name", LARGE)
def test_a_call_that_is_only_large_is_read(name):
    effects = effects_of(*LARGE[name])
    assert "unreadable" not in effects.kinds, effects.detail


@pytest.mark.parametrize("item", ["f(", "1 1", "(1,", "DELETE FROM t"])
def test_a_long_list_hides_nothing_in_its_middle(item):
    assert effects_of("query", "SELECT a IN (" + "1, " * 100 + item + ", 1" * 100 + ")").irreversible


def test_the_same_text_costs_the_same():
    first, second = Budget(), Budget()
    for each in (first, second):
        parse("for a in 1 2; do echo $a; done", each)
        assert parses(joins(6), "postgres", each)
    assert first.spent == second.spent > 0


def test_the_budget_may_end_anywhere_in_a_text():
    for left in range(0, 20_000, 100):
        nearly_spent = Budget()
        nearly_spent.spend(UNITS - left)
        with pytest.raises(Unreadable):
            parse("echo " + "日本 é😀" * 1500, nearly_spent)


def test_the_clock_ends_work_that_is_counted_too_low(monkeypatch):
    monkeypatch.setattr(budget, "MAX_SECONDS", 0)
    assert Agent().shell("ls").kinds == ("unreadable",)


def test_a_compiled_sqlglot_is_passed_over_for_its_source():
    script = """
import sqlglot.parser
from importlib.machinery import ExtensionFileLoader
sqlglot.parser.__loader__ = ExtensionFileLoader("sqlglot.parser", "")
sqlglot.parser.Parser.parse = None
from tests.bridges.effects.commands.sizes import effects_of, joins
for text in ("SELECT TOP 1 [a] FROM t", joins(40), "SELECT 1; DROP TABLE t"):
    print(effects_of("query", text).kinds[0])
"""
    done = subprocess.run([sys.executable, "-c", script], cwd=ROOT, capture_output=True, text=True)
    assert done.stdout.split() == ["reads", "unreadable", "destroys"], done.stderr


@pytest.fixture
def runs(monkeypatch):
    """The runs of git."""
    seen, run = [], subprocess.run

    def counted(command, **options):
        seen.extend([command] if "core.fsmonitor=false" in command else [])
        return run(command, **options)

    monkeypatch.setattr(subprocess, "run", counted)
    return seen


def test_git_is_asked_each_question_once(tmp_path, runs):
    write(make_repository(tmp_path), {f"dist/{number}.js": "x" for number in range(300)})
    assert Agent(tmp_path, disk=True).shell("rm dist/*").kinds == ("edits",)
    assert len(runs) == 1
    runs.clear()
    assert "unreadable" not in Agent(tmp_path, disk=True).shell("git clean -f; git reset --hard;" * 100).kinds
    assert len(runs) == len(set(map(tuple, runs))) <= 5


def test_a_changed_file_that_git_tracks_is_not_ignored_with_its_folder(tmp_path):
    git(make_repository(tmp_path), "add", "-f", "dist/app.js")
    write(tmp_path, {"dist/app.js": "by hand"})
    assert Agent(tmp_path, disk=True).shell("rm dist/*").irreversible


def test_git_is_run_only_so_often(tmp_path, runs, monkeypatch):
    monkeypatch.setattr(disk, "MAX_RUNS", 5)
    effects = Agent(make_repository(tmp_path), disk=True).shell(numbered("mv notes.txt build/#/a;", 20))
    assert "names more files than can be checked" in effects.detail
    assert len(runs) == 5
