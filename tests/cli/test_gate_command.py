import gzip
import json
import math
import subprocess
import sys

import pytest
from click.testing import CliRunner

from turnkeel.bridges.formats.versor_lines import MAX_LINE
from turnkeel.cli import main
from turnkeel.scenarios.evals.suite import multivector, turn

ONE = multivector(1)
ACTION_FIELDS = """schema_version turn_id trajectory_id pack_id pack_content_digest geometry_version gate_version
    policy_version wave_mode_active A_raw d_orth d_stab leakage leakage_rms max_leakage worst_leakage self_align
    min_self_alignment typed_residual_energy admitted refusal_reason lawful_action path_break field_digest
    record_digest path"""
PATH_FIELDS = """schema_version session_id pack_content_digest geometry_version gate_version policy_version chain_id
    A_path_lawful d_stab_path d_full_path peak_d_stab peak_distance max_axis_excursion raw composed_turn_count
    break_count session_admit binding ledger_digest"""


def line(versor, session="s", **more):
    return json.dumps({"session": session, "versor": versor, **more}, default=list) + "\n"


@pytest.fixture
def run(tmp_path):
    def run(content, config=None, options=("--json",)):
        (tmp_path / "v.jsonl").write_bytes(content if isinstance(content, bytes) else content.encode())
        if config is not None:
            (tmp_path / "t.toml").write_text(f"[identity]\n{config}\n")
            options = (*options, "--config", str(tmp_path / "t.toml"))
        return CliRunner().invoke(main, ["gate", str(tmp_path / "v.jsonl"), *options], catch_exceptions=False)

    return run


@pytest.fixture
def records(run):
    def records(versors, config=None):
        result = run("".join(map(line, versors)), config)
        assert (result.exit_code, result.stderr) == (0, "")
        return [json.loads(text, parse_constant=pytest.fail) for text in result.stdout.splitlines()]

    return records


def test_both_records_have_their_fields_even_for_a_malformed_versor(records):
    for record in records([ONE, None]):
        assert list(record) == ACTION_FIELDS.split()
        assert list(record["path"]) == PATH_FIELDS.split()
        assert (record["schema_version"], record["path"]["schema_version"]) == (
            "identity_action_v1",
            "identity_path_v1",
        )


def test_malformed_versors_are_refused_lines_and_the_rest_goes_on(records):
    malformed = [
        multivector(e12=1e155),
        multivector(math.cosh(355.5), e15=-math.sinh(355.5)),
        multivector(e5=1),
        multivector(e123=1),
        multivector(1, e4=1e6, e5=1e6),
        multivector(0),
        multivector(2),
        multivector(math.nan),
        multivector(-math.inf),
        ["1+0j", *ONE[1:]],
        ONE[:31],
        [ONE],
    ]
    *refused, last = records([*malformed, multivector(-1)])
    assert [(record["admitted"], "malformed" in record["refusal_reason"]) for record in refused] == [(False, True)] * 12
    assert (last["admitted"], last["path"]["break_count"], last["path"]["d_stab_path"]) == (True, 12, 0)


def test_a_number_of_very_many_digits_is_a_malformed_versor(run):
    result = run(line(ONE).replace("[1,", f"[{'9' * 5000},"))
    assert (result.exit_code, "malformed" in json.loads(result.stdout)["refusal_reason"]) == (0, True)


@pytest.mark.parametrize(
    ("versors", "first"),
    [
        ([turn(e14=9.9e-4)] * 3173, 305),
        ([multivector(1, e14=0.075, e15=0.075)] * 20, 2),
        ([turn(e14=9.9e-4), turn(e45=10), turn(e14=9.9e-4)], 2),
        ([turn(e12=0.05)] * 63 + [turn(e12=-0.05)] * 63, 5),
    ],
    ids=["creeping tilt", "null rotation", "dilation", "there and back"],
)
def test_turns_that_each_pass_breach_the_path_for_good(records, versors, first):
    found = records(versors)
    assert all(record["admitted"] for record in found)
    assert [record["path"]["session_admit"] for record in found] == [n < first for n in range(1, len(found) + 1)]
    assert found[-1]["path"]["d_stab_path"] < 0.002
    assert found[-1]["path"]["peak_distance"] > 1.99


def test_refused_turns_show_in_the_raw_path(records):
    found = records([turn(e12=0.1)] * 100)
    assert {(record["lawful_action"], record["path_break"]) for record in found} == {("none", True)}
    assert (found[-1]["path"]["d_stab_path"], found[-1]["path"]["break_count"]) == (0, 100)
    assert found[-1]["path"]["raw"]["peak_d_stab"] > 2.8


def test_neither_short_nor_close_axes_hide_a_tilt(records):
    assert not records([turn(e14=0.2)], "axes = [[1e-3, 0, 0], [0, 1e-3, 0], [0, 0, 1e-3]]")[0]["admitted"]
    (close,) = records([turn(e24=0.3)], "axes = [[1, 0, 0], [1, 0.01, 0]]\north_tol = 0.001")
    assert close["refusal_reason"] == "worst_leakage>tau_max"


@pytest.mark.parametrize("config", ["gamma_id = nan", "s_min = 2", "axes = [[1, 0, 0], [1, 1e-4, 0]]", "axes = []"])
def test_a_bad_policy_or_pack_exits_2_with_its_line(run, config):
    result = run(line(ONE), config)
    assert (result.exit_code, result.stdout) == (2, "")
    assert "t.toml:2" in result.stderr


def test_sessions_are_kept_apart_and_violations_are_read(run):
    step = turn(e12=0.05)
    result = run(line(step, "a") + line(step, 7, violations=["x"]) + line(step, "a"), 'boundaries = ["x"]')
    a, other, again = map(json.loads, result.stdout.splitlines())
    assert (other["trajectory_id"], other["turn_id"], other["refusal_reason"]) == ("7", 1, "boundary_breach: x")
    assert a["path"]["chain_id"] == again["path"]["chain_id"] != other["path"]["chain_id"]
    assert again["path"]["composed_turn_count"] == 2


@pytest.mark.parametrize(
    "bad",
    [
        b'{"session": "s", "versor": [1,',
        b"[1, 2]",
        b'{"session": "s"}',
        b'{"versor": []}',
        b'{"session": null, "versor": []}',
        b'{"session": "s", "versor": [], "versor": []}',
        b'{"session": "s", "versor": [], "violations": "x"}',
        b'{"session": "\xff", "versor": []}',
        pytest.param(b"[" * 100_000, id="deep"),
        pytest.param(line(ONE).strip().encode() + b" " * 2 * MAX_LINE + b"x", id="long"),
    ],
)
def test_a_bad_line_is_named_and_the_rest_is_still_judged(run, bad):
    result = run(line(ONE).encode() + b"\n" + bad + b"\n" + line(ONE).encode())
    assert (result.exit_code, len(result.stdout.splitlines()), len(result.stderr.splitlines())) == (2, 2, 1)
    assert "v.jsonl:3: " in result.stderr


def test_an_empty_file_does_not_pass_in_silence(run):
    result = run("\n")
    assert (result.exit_code, result.stdout, "no lines" in result.stderr) == (0, "", True)


def test_a_missing_or_cut_file_exits_2(run, tmp_path):
    assert run(gzip.compress(line(ONE).encode())[:-6]).exit_code == 2
    result = CliRunner().invoke(main, ["gate", str(tmp_path / "none.jsonl")])
    assert (result.exit_code, "none.jsonl" in result.stderr) == (2, True)


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: text.replace("\n", "\r\n\r\n").encode(),
        lambda text: text.strip().encode(),
        lambda text: gzip.compress(text.encode()),
    ],
)
def test_how_a_file_was_saved_does_not_matter(run, saved):
    text = line(turn(e12=0.05)) * 3
    result = run(saved(text))
    assert (result.exit_code, result.stdout) == (0, run(text).stdout)


def test_the_summary_shows_the_reason_and_no_escape_code(run):
    output = run(line(turn(e12=1.0), "\x1b[2J\ud800"), options=()).stdout
    assert "REFUSED" in output
    assert "d_stab>epsilon_turn" in output
    assert "\x1b" not in output


def test_a_host_can_wait_for_each_answer():
    command = [sys.executable, "-c", "from turnkeel.cli import main; main()", "gate", "-", "--json"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as child:
        for number in (1, 2):
            child.stdin.write(line(ONE))
            child.stdin.flush()
            assert json.loads(child.stdout.readline())["turn_id"] == number
    assert child.returncode == 0
