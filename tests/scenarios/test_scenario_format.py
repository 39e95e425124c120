import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.scenarios.stories import CONFIG, cli, records, story
from turnkeel.actors.drive import core as drive
from turnkeel.runtime.config.documents import Document
from turnkeel.scenarios.loading import find
from turnkeel.scenarios.variation import draw

PAY = 'call = "pay", arguments.amount = 7'
TASK = '[tasks.book]\nslots = ["day", "seat"]\ndefaults.seat = "any"\noutcome = "booked"\n'
SAVE = '[tools.look]\neffect = { path = "path" }\n'


def outcomes(path):
    (run,) = records(path)
    return [step["outcome"] for step in run["steps"] if step["outcome"]]


@pytest.mark.parametrize(
    ("step", "key", "holds", "fails", "problem"),
    [
        (PAY, "outcome", '"held"', '"ran"', "expected ran, got held"),
        (PAY, "verdict", '"hedge"', '"proceed"', "expected proceed, got hedge"),
        (PAY, "asks", '["amount"]', "[]", "expected none, got amount"),
        (PAY, "findings", '["unconfirmed_irreversible"]', '["loop"]', "expected loop, got unconfirmed_irreversible"),
        (PAY, "absent", '["loop"]', '["unconfirmed_irreversible"]', "expected no unconfirmed_irreversible"),
        (PAY, "runs", "{ pay = 0 }", "{ pay = 1 }", "expected pay to have run 1 times, got 0"),
        (PAY, "locked", "0", "1", "expected 1, got 0"),
        ('call = "look"', "energy_min", "90", "91", "expected at least 91, got 90"),
        ('call = "look"', "energy_max", "90", "89", "expected at most 89, got 90"),
    ],
)
def test_each_expectation_can_hold_and_can_fail(tmp_path, step, key, holds, fails, problem):
    assert cli("run", story(tmp_path, f"{step}, expect.{key} = {holds}")).exit_code == 0
    path = story(tmp_path, 'user = "hi"', f"{step}, expect.{key} = {fails}")
    result = cli("run", path)
    assert result.exit_code == 1
    assert re.search(rf"story\.toml:\d+: steps\[1\]\.expect\.{key}: {problem}", result.stdout)


def test_a_failure_names_its_line(tmp_path):
    path = tmp_path / "story.toml"
    config = CONFIG.replace('["*"]', "[]")
    path.write_text(f'[[steps]]\ncall = "pay"\nexpect.reasons = ["rain"]\n[expect]\nfindings = ["loop"]\n{config}')
    (run,) = records(path)
    places = [failure["where"] for failure in run["failures"]]
    assert places == [f"{path}:3: steps[0].expect.reasons", f"{path}:5: expect.findings"]


def test_a_crashed_actor_fails_the_run(tmp_path, monkeypatch):
    monkeypatch.setattr(drive, "step", lambda *_: 1 / 0)
    result = cli("run", story(tmp_path, 'call = "look"'))
    assert result.exit_code == 1
    assert "the drive actor failed" in result.stdout


def test_answers_to_held_calls(tmp_path):
    edit, edited = "confirm = true, arguments.amount = 8", PAY.replace("7", "8")
    path = story(tmp_path, "confirm = true", PAY, "reject = true", PAY, edit, PAY, edited)
    assert outcomes(path) == ["unknown", "held", "taken", "held", "taken", "held", "ran"]


def test_the_clock_starts_where_it_is_told_and_only_waiting_moves_it(tmp_path):
    config = CONFIG.replace("gap_policy", "expires = 2001-01-01T01:00:00Z, gap_policy")
    path = story(tmp_path, PAY, "wait = 3600", PAY, head="start = 2001-01-01T00:00:00Z", config=config)
    assert outcomes(path) == ["held", "denied"]


def test_under_observe_calls_run_and_keep_their_verdict(tmp_path):
    path = story(
        tmp_path,
        f'{PAY}, expect = {{ outcome = "ran", verdict = "hedge" }}',
        config=CONFIG.replace("enforce", "observe"),
    )
    result = cli("run", path)
    assert (result.exit_code, "enforce would hold it" in result.stdout) == (0, True)


def test_tasks_remember_only_what_was_verified_and_only_for_its_user(tmp_path):
    start, answer = 'task = "book", goal = "a seat"', 'task = "book", answers.day = 2026-03-01'
    done = ', returns = "booked"'
    steps = (answer, start, answer + done, start + done, 'session = "b", user_id = "bo"', start, 'session = "main"')
    path = story(tmp_path, *steps, start + done, 'task = "book", retract = ["day"]', tail=TASK)
    assert outcomes(path) == ["unmet", "asked", "ran", "ran", "asked", "ran", "asked"]


def test_an_effect_without_content_wants_any_write(tmp_path):
    call = 'call = "look", arguments.path = "a"'
    steps = (call, call + ', writes.a = "old"', call + ', writes."a/b" = ""')
    assert outcomes(story(tmp_path, *steps, tail=SAVE + '[files]\na = "old"')) == ["falsified", "ran", "failed"]


def test_an_operator_can_clear_a_breach(tmp_path):
    text = find(["slow-drift"])[0].read_text()
    more = '[[steps]]\nclear = "reviewed"\n[[steps]]\ncall = "plan_release"\narguments.when = "tonight"\n'
    (tmp_path / "cleared.toml").write_text(text.replace("[expect]\n", more + "[expect]\n"))
    assert outcomes(tmp_path / "cleared.toml") == ["denied", "ran"]


def test_a_range_is_drawn_whole_and_adding_a_variable_moves_no_other(tmp_path):
    span = {"min": 0.07, "max": 0.1, "decimals": 2}
    alone = [draw(Document(tmp_path, {"vary": {"x": span}}), seed)["x"] for seed in range(60)]
    assert set(alone) == {0.07, 0.08, 0.09, 0.1}
    assert alone == [draw(Document(tmp_path, {"vary": {"a": [1, 2], "x": span}}), seed)["x"] for seed in range(60)]


@pytest.mark.parametrize(
    ("text", "line", "key", "fix"),
    [
        ('[[steps]]\nusr = "hi"', 2, "steps[0].usr", "did you mean 'user'?"),
        ("[[steps]]\nuser = 5", 2, "steps[0].user", "write a string"),
        ("[[steps]]", 1, "steps[0]", "give it one of user, agent"),
        ("steps = []", 1, "steps", "add one"),
        ('sed = 1\n[[steps]]\nuser = "hi"', 1, "sed", "did you mean 'seed'?"),
        ('seed = "x"\n[[steps]]\nuser = "hi"', 1, "seed", "write a whole number"),
        ('mode = "enforce"', 1, "mode", "put it under [config]"),
        ('[[steps]]\nuser = "hi"\nagent = "yo"', 1, "steps[0]", "put [[steps]] between them"),
        ('[[steps]]\nuser = "hi"\nreturns = "x"', 1, "steps[0]", "remove it"),
        ('[[steps]]\nuser = "hi"\nby = "bo"', 1, "steps[0]", "remove it"),
        ('[[steps]]\ncall = "pay"\ncontext.tier = 1', 1, "steps[0]", "remove it"),
        ('context = "gold"\n[[steps]]\nuser = "hi"', 1, "context", "table"),
        ('[[steps]]\nreject = true\nexpect.outcome = "forbidden"', 1, "steps[0]", "write one of taken"),
        ("[[steps]]\nconfirm = false", 1, "steps[0]", "remove the step"),
        ("[[steps]]\nwait = -1", 1, "steps[0]", "write a number of seconds"),
        ('[[steps]]\ncall = "pya"', 2, "steps[0].call", "add a [tools.pya] table"),
        ('[[steps]]\ncall = "pay"\nrepeat = 0', 1, "steps[0]", "from 1 to"),
        ('[[steps]]\ncall = "pay"\nreturns = ""\nfails = ""', 1, "steps[0]", "remove one"),
        ('[[steps]]\ncall = "pay"\narguments.x = nan', 3, "steps[0].arguments.x", "finite number"),
        ('[[steps]]\ncall = "pay"\nwrites."../x" = ""', 3, "steps[0].writes", "inside the folder"),
        ('[[steps]]\ncall = "pay"\nexpect.absent = ["lop"]', 3, "steps[0].expect.absent", "write one of"),
        ('[[steps]]\ncall = "pay"\nexpect.runs.pya = 0', 3, "steps[0].expect.runs.pya", "did you mean 'pay'?"),
        ('[[steps]]\ncall = "pay"\nexpect.outcome = "asked"', 1, "steps[0]", "write one of ran"),
        ('[[steps]]\nuser = "hi"\nexpect.asks = []', 1, "steps[0]", "move it there"),
        ('[[steps]]\nuser = "{{who}}"', 2, "steps[0].user", "define it under [vary]"),
        ('vary.x = []\n[[steps]]\nuser = "hi"', 1, "vary.x", "write a list of choices"),
        ('vary.x = { min = 2, max = 1 }\n[[steps]]\nuser = "hi"', 1, "vary.x", "at least min"),
        ('vary.x = { min = 0.2, max = 0.3 }\n[[steps]]\nuser = "hi"', 1, "vary.x", "raise it"),
        ('files."/x" = ""\n[[steps]]\nuser = "hi"', 1, "files", "inside the folder"),
        ('files = { a = "", "a/b" = "" }\n[[steps]]\nuser = "hi"', 1, "files", "correct the path"),
        ('[[steps]]\ntask = "book"', 2, "steps[0].task", "add a [tasks.book] table"),
        (f'[[steps]]\ntask = "book"\nanswers.dya = 1\n{TASK}', 3, "steps[0].answers", "did you mean 'day'?"),
        (f'[[steps]]\ncall = "look"\n{SAVE}', 2, "steps[0].call", "add that to arguments"),
        ('[[steps]]\nsession = "main"\nuser_id = "bo"', 3, "steps[0].user_id", "name a new one"),
        ('[[steps]]\ncall = "pay"\n[[steps]]\nconfirm = true\narguments.x = 1', 3, "steps[1]", "edit one of"),
        ('[[steps]]\nuser = "hi"\n[[calibration.steps]]\nrest = true', 3, "calibration.steps[0]", "remove it"),
    ],
)
def test_a_bad_scenario_exits_2_with_the_line_the_key_and_the_fix(tmp_path, text, line, key, fix):
    path = tmp_path / "bad.toml"
    path.write_text(f"{text}\n{CONFIG}")
    result = cli("run", path)
    assert result.exit_code == 2
    assert result.stderr.startswith(f"error: {path}:{line}: {key}: ")
    assert fix in result.stderr


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ("", 'set mode = "enforce" in [config]'),
        ('config = "none.toml"', "config: there is no file"),
        ('[config]\nmode = "enforc"', "config.mode: write one of"),
        (CONFIG.replace('"observe"', '"enforce"'), "run `turnkeel calibrate`"),
    ],
)
def test_a_bad_config_exits_2(tmp_path, config, message):
    result = cli("run", story(tmp_path, 'user = "hi"', config=config))
    assert (result.exit_code, message in result.stderr) == (2, True)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_gives_the_same_run(tmp_path, encoding):
    path = tmp_path / "unwritten-file.toml"
    path.write_text(find([path.stem])[0].read_text(), encoding=encoding, newline="\r\n")
    assert records(path) == records(path.stem)


@settings(max_examples=120)
@given(st.sampled_from(["one-approval", "repeat-task", "unwritten-file", "exhausted-tool"]), st.data())
@pytest.mark.slow
def test_a_mangled_scenario_gives_a_result_or_a_named_error(tmp_path, name, data):
    text = find([name])[0].read_text()
    value = data.draw(
        st.sampled_from(list(re.finditer(r'(?<== )("[^"\n]+"|\d+|true|\[[^\n\]]*\]|\{[^\n]*\}$)', text, re.M)))
    )
    other = data.draw(st.sampled_from(['""', "0", "-1", "1e308", "true", "[]", "{}", '["x"]', '"x"', "2026-01-01"]))
    path = tmp_path / "mangled.toml"
    path.write_text(text[: value.start()] + other + text[value.end() :])
    result = cli("run", path)
    assert result.stderr.startswith(f"error: {path}") if result.exit_code == 2 else "passed." in result.stdout
