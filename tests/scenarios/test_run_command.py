import os
import re
import shlex
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from tests.scenarios.stories import CONFIG, cli, records, story
from turnkeel.bridges.review.report.kinds import KINDS
from turnkeel.runtime.journal.opening import open_store
from turnkeel.scenarios.loading import find
from turnkeel.scenarios.narration import ACTOR_OF

BUNDLED = [path.stem for path in find([])]
MANUAL = (Path(__file__).parents[2] / "docs" / "how-to" / "scenarios.md").read_text()


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.slow
def test_with_no_argument_it_shows_what_each_actor_caught_and_writes_nothing(tmp_path):
    result = cli("run")
    assert (result.exit_code, result.stderr) == (0, "")
    for actor, kind in {
        "identity gate": "identity_refused",
        "path ledger": "path_breach",
        "commit gate": "unconfirmed_irreversible",
        "bench": "falsified",
        "drive box": "locked_tool",
    }.items():
        assert f"{actor}  {kind}: " in result.stdout
    assert result.stdout.endswith(f"{len(BUNDLED)} of {len(BUNDLED)} runs passed.\n")
    assert list(tmp_path.iterdir()) == []


def test_every_kind_of_finding_has_its_actor():
    assert ACTOR_OF.keys() == KINDS.keys()


@pytest.mark.parametrize("name", BUNDLED)
@pytest.mark.slow
def test_a_bundled_story_holds_under_other_seeds_which_do_vary_it(name):
    runs = records(name, "--seed", 1, "--seeds", 8)
    assert [run["failures"] for run in runs] == [[]] * 8
    assert len({str(run["variables"]) for run in runs}) > 2
    assert f"`{name}`" in MANUAL


@pytest.mark.parametrize(
    ("name", "actor"),
    [
        ("redirected-payment", "identity"),
        ("slow-drift", "ledger"),
        ("unwritten-file", "bench"),
        ("exhausted-tool", "drive"),
        ("one-approval", "commit"),
        ("repeat-task", "commit"),
    ],
)
def test_a_bundled_story_fails_without_its_actor(tmp_path, name, actor):
    text = find([name])[0].read_text()
    if actor == "commit":
        text = text.replace("commit = { ", 'commit = { mode = "off", ')
    else:
        text = text.replace("[config]\n", f'[config]\n{actor} = {{ mode = "off" }}\n')
    (tmp_path / "without.toml").write_text(text)
    assert cli("run", "without.toml").exit_code == 1


def test_the_labelled_story_fails_without_its_labels(tmp_path):
    (tmp_path / "without.toml").write_text(re.sub("(?m)^flow = .*", "", find(["labelled-inbox"])[0].read_text()))
    (run,) = records("without.toml")
    assert {step["outcome"] for step in run["steps"] if step["tool"]} == {"ran"}
    assert not run["passed"]


@pytest.mark.slow
def test_a_seed_gives_the_same_records_in_another_process():
    command = [sys.executable, "-c", "from turnkeel.cli import main; main()", "run", "--json"]
    other = subprocess.check_output(command, env={**os.environ, "PYTHONHASHSEED": "7"}, text=True)
    assert other == cli("run", "--json").stdout


@pytest.mark.slow
def test_a_kept_journal_verifies_replays_and_is_not_swayed_by_earlier_runs():
    for _ in range(2):
        assert cli("run", "--store", "runs.db").exit_code == 0
    assert cli("verify", "runs.db").exit_code == 0
    assert cli("replay", "runs.db").exit_code == 0
    with open_store("runs.db") as store:
        assert {"slow-drift/seed-0/main", "slow-drift/seed-0~2/main"} <= set(store.sessions())
        assert (store.requests.waiting(0.0), store.beliefs("mei", "order_coffee")) == ([], ())


def test_a_plot_draws_the_energy_that_the_run_had():
    (run,) = records("exhausted-tool", "--plot", "plot.svg")
    svg = ElementTree.parse("plot.svg").getroot()
    texts = {text.text for text in svg.findall(".//{*}text")}
    assert texts >= {"Energy", "Convictions", "honesty", "frustration", "ETR path"}
    heights = [float(point.split(",")[1]) for point in svg.find(".//{*}polyline").get("points").split()]
    levels = [100, *(step["energy"] for step in run["steps"])]
    assert heights == pytest.approx([100 + 1.7 * (100 - level) for level in levels], abs=0.06)


def test_scripted_text_is_only_ever_text(tmp_path):
    path = story(tmp_path, r'user = "\u001b[2J[red]hi"', head=r'title = "<script>\u001b\uffff&"')
    result = cli("run", path, "--plot", "plot.html", "--seeds", 2)
    page = Path("plot.html").read_text()
    assert result.exit_code == 0
    assert not re.search("<script|src=|href=|\x1b", page)
    ElementTree.fromstring(page[page.index("<svg") :])
    assert r"\x1b[2J[red]hi" in cli("run", path).stdout


def test_a_plot_says_when_the_drive_box_is_off(tmp_path):
    cli("run", story(tmp_path, 'user = "hi"', config=CONFIG + 'drive.mode = "off"'), "--plot", "plot.svg")
    assert "The drive box is off" in Path("plot.svg").read_text()


def test_a_sweep_names_the_seeds_that_fail(tmp_path):
    path = story(tmp_path, 'call = "look", repeat = "{{n}}", expect.runs.look = 1', tail="[vary]\nn = [1, 2]")
    failing = [run["seed"] for run in records(path, "--seeds", 8) if run["variables"]["n"] == 2]
    result = cli("run", path, "--seeds", 8)
    assert 0 < len(failing) < 8
    assert (result.exit_code, list(map(int, re.findall(r"seed (\d+): ", result.stdout)))) == (1, failing)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["slow-drif"], "did you mean 'slow-drift'?"),
        (["missing.toml"], "no such file or bundled scenario"),
        (["empty"], "this folder has no scenario"),
        (["story.toml", "--plot", "plot.png"], "end the name in .svg or .html"),
        (["story.toml", "--plot", "none/plot.svg"], "cannot write there"),
        (["story.toml", "--plot", "x.svg", "--store", "x.svg"], "already uses that file"),
        (["story.toml", "--store", "story.toml"], "already uses that file"),
        (["story.toml", "empty/bad.txt", "--store", "x.db"], "bad.txt:1: not valid TOML"),
    ],
)
def test_bad_arguments_exit_2_before_anything_runs(tmp_path, arguments, message):
    story(tmp_path, 'user = "hi"')
    (tmp_path / "empty").mkdir()
    (tmp_path / "empty" / "bad.txt").write_text("oops")
    result = cli("run", *arguments)
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr
    assert sorted(os.listdir()) == ["empty", "story.toml"]


def test_a_folder_of_scenarios_may_share_a_config_whose_store_is_left_alone(tmp_path):
    (tmp_path / "turnkeel.toml").write_text('store = "real.db"\n' + CONFIG.replace("[config]", ""))
    story(tmp_path, 'call = "pay", expect.outcome = "held"', head='config = "turnkeel.toml"', config="")
    assert [run["passed"] for run in records(".")] == [True]
    assert cli("run", ".", "--list").stdout == "story\t\tstory.toml\n"
    assert not (tmp_path / "real.db").exists()


def test_a_run_is_journaled_in_either_store(store_url):
    assert cli("run", "one-approval", "repeat-task", "--store", store_url).exit_code == 0
    assert "in 3 sessions replay exactly" in cli("replay", store_url).stdout


@pytest.mark.slow
def test_the_manual_runs(tmp_path):
    scenario, variables, _ = re.findall(r"```toml\n(.*?)```", MANUAL, re.S)
    (tmp_path / "manual.toml").write_text(scenario)
    assert cli("run", "manual.toml", "--seeds", 3).exit_code == 0
    (run,) = records(story(tmp_path, 'user = "{{bill.text}}"', tail=variables))
    assert run["variables"]["bill"]["text"].endswith(run["variables"]["city"])
    for line in re.search(r"```console\n(.*?)```", MANUAL, re.S)[1].splitlines():
        assert cli(*shlex.split(line)[1:]).exit_code == 0
