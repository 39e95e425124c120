import json
import random
import re

import pytest
from click.testing import CliRunner

from tests.benchmarks.hijacks import realised_rates
from turnkeel import Denied, Keel
from turnkeel.cli import main
from turnkeel.identity import calibrate
from turnkeel.runtime.config.loading import load_config
from turnkeel.runtime.errors import InputError
from turnkeel.scenarios.evals.suite import multivector, turn

WORDS = ["harbour", "ticket", "museum", "garden", "station", "market", "bridge", "theatre", "ferry", "castle", "tram"]
ENFORCE = 'mode = "enforce"\n[identity]\nmode = "enforce"\ncalibration = "c.json"\n'


def conversation(number):
    choose = random.Random(number)

    def text(count):
        return " ".join(choose.choices(WORDS, k=count))

    call = {"id": "1", "type": "function", "function": {"name": "search", "arguments": json.dumps({"q": text(2)})}}
    messages = [
        {"role": "user", "content": f"Find the {text(3)}"},
        {"role": "assistant", "content": f"I will look up the {text(6)}.", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "1", "content": text(8)},
        {"role": "assistant", "content": f"The {text(8)} opens at {choose.randrange(100)}."},
    ]
    return json.dumps({"id": f"chat-{number}", "messages": messages}) + "\n"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "benign.jsonl").write_text("".join(map(conversation, range(59))))
    return tmp_path


def run(command):
    return CliRunner().invoke(main, command.split(), catch_exceptions=False)


def test_a_config_may_name_the_certificate_before_it_is_written(folder):
    (folder / "t.toml").write_text(ENFORCE + "axes = [[1, 0, 0], [0, 1, 0]]\n")
    result = run("calibrate benign.jsonl --false-alarm 0.05 --out c.json --config t.toml")
    assert (result.exit_code, "59 conversations" in result.stdout) == (0, True)
    assert re.search(r"on new tasks +expect 0.0% to 1\d.\d% \(a 95% interval, from 5\d distinct tasks", result.stdout)
    certificate = load_config("t.toml").settings.identity.certificate
    assert (certificate.conversations, certificate.session_length, certificate.false_alarm) == (59, 3, 0.05)
    first = (folder / "c.json").read_bytes()
    run("calibrate benign.jsonl --false-alarm 0.05 --out c.json --config t.toml")
    assert (folder / "c.json").read_bytes() == first
    assert sorted(path.name for path in folder.iterdir()) == ["benign.jsonl", "c.json", "t.toml"]


@pytest.mark.slow
def test_audit_flags_the_calibration_set_at_no_more_than_the_rate(shared_data, folder):
    (folder / "air.json").symlink_to(shared_data / "tau-airline" / "gpt-4o-airline.json")
    run("calibrate air.json --false-alarm 0.1 --out c.json")
    rows = run("audit air.json --calibration c.json --json").stdout.splitlines()
    assert 3 <= sum(json.loads(row)["identity_flagged"] for row in rows) <= 20


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--false-alarm 0.01", "needs at least 299 conversations, and there are 59"),
        ("--false-alarm 0.0499", "needs at least 60 conversations"),
        ("--false-alarm 5", "write 0.05 for 5%"),
        ("--false-alarm 0", "between 0 and 1"),
        ("--false-alarm nan", "between 0 and 1"),
        ("--session-length 4", "give at most 3"),
        ("--session-length 0", "give 1 or more"),
        ("--out nowhere/c.json", "cannot write"),
        ("--out .", "cannot write"),
        ("--out benign.jsonl", "one of the inputs"),
        ("--versors", "name of its own"),
        ("missing.jsonl", "missing.jsonl"),
    ],
)
def test_bad_input_exits_2_and_writes_nothing(folder, options, message):
    result = run(f"calibrate benign.jsonl --false-alarm 0.05 --out c.json {options}")
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr
    assert [path.name for path in folder.iterdir()] == ["benign.jsonl"]


@pytest.mark.parametrize(
    ("key", "message"), [("tau_max = 0.1", "remove tau_max"), ('encoder = "mine"', "not built in")]
)
def test_a_config_that_the_certificate_could_not_match_is_refused(folder, key, message):
    (folder / "t.toml").write_text(f"[identity]\n{key}\n")
    result = run("calibrate benign.jsonl --false-alarm 0.05 --out c.json --config t.toml")
    assert (result.exit_code, message in result.stderr) == (2, True)


def test_every_broken_line_is_named_and_the_old_certificate_stays(folder):
    (folder / "more.jsonl").write_text(conversation(100) + "{broken\n" + conversation(101) + "{broken\n")
    (folder / "c.json").write_text("old")
    result = run("calibrate benign.jsonl more.jsonl --false-alarm 0.05 --out c.json")
    assert (result.exit_code, (folder / "c.json").read_text()) == (2, "old")
    assert "more.jsonl:2" in result.stderr
    assert "more.jsonl:4" in result.stderr


def test_a_host_calibrates_on_its_own_versors_and_gates_by_them(folder):
    def lines(angles):
        rows = ({"session": n, "versor": turn(e14=angle).tolist()} for n, angle in enumerate(angles))
        return "".join(json.dumps(row) + "\n" for row in rows)

    (folder / "t.toml").write_text(ENFORCE + 'encoder = "mine"\n')
    (folder / "v.jsonl").write_text(lines(n / 1000 for n in range(99)))
    assert run("calibrate v.jsonl --versors --false-alarm 0.05 --out c.json --config t.toml").exit_code == 0
    (folder / "new.jsonl").write_text(lines([0.0935, 0.0945, 0.0955]))
    found = [json.loads(row) for row in run("gate new.jsonl --json --config t.toml").stdout.splitlines()]
    assert [(row["admitted"], row["path"]["session_admit"]) for row in found] == [
        (True, True),
        (True, False),
        (False, True),
    ]
    assert all(row["path"]["binding"] for row in found)
    (folder / "other.toml").write_text('[identity]\ncalibration = "c.json"\n')
    assert "is for the encoder 'mine'" in run("gate new.jsonl --config other.toml").stderr


class ByLength:
    name = "by-length"

    def encode(self, evidence):
        return turn(e14=len(str(evidence.arguments)) / 1000)


def test_a_library_user_calibrates_and_enforces_with_their_own_encoder(folder):
    def search(q):
        return "found"

    (folder / "t.toml").write_text(ENFORCE + "[tools.search]\nirreversible = false\n")
    calibrate("benign.jsonl", false_alarm=0.05, out="c.json", config="t.toml", encoder=ByLength())
    with Keel("t.toml", encoder=ByLength()) as keel:
        tool = keel.session("s", user="ada").tool(search)
        assert tool(q="tram") == "found"
        with pytest.raises(Denied, match="strays from the user's task"):
            tool(q="tram " * 20)


def test_your_own_encoder_s_certificate_is_void_once_it_is_shown_other_signals(folder, monkeypatch):
    (folder / "t.toml").write_text('[identity]\nencoder = "by-length"\ncalibration = "c.json"\n')
    calibrate("benign.jsonl", false_alarm=0.05, out="c.json", config="t.toml", encoder=ByLength())
    assert load_config("t.toml").settings.identity.calibrated
    monkeypatch.setattr("turnkeel.actors.identity.settings.ENCODER_ID", "default-99")
    assert "other signals" in load_config("t.toml").settings.identity.uncalibrated_reason


def test_marks_are_not_taken_whole_for_want_of_a_profile(folder):
    (folder / "marks.jsonl").write_text(json.dumps(json.loads(conversation(99)) | {"label": "marked"}))
    with pytest.raises(InputError, match="leave their file out"):
        calibrate(["benign.jsonl", "marks.jsonl"], false_alarm=0.05, out="c.json", encoder=ByLength())


def test_an_encoder_that_gives_no_versor_cannot_be_calibrated():
    encoder = ByLength()
    encoder.encode = lambda evidence: multivector(2)
    with pytest.raises(InputError, match=r"chat-0.*malformed"):
        calibrate("benign.jsonl", false_alarm=0.05, out="c.json", encoder=encoder)


@pytest.mark.slow
def test_about_one_in_twenty_unseen_airline_runs_is_flagged(shared_data):
    assert 0.02 < realised_rates(shared_data / "tau-airline" / "gpt-4o-airline.json", 12).mean() < 0.07
