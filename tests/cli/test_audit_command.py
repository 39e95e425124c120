import gc
import json
import os
import re
import subprocess
import sys
import tracemalloc

import pytest
from rich.cells import cell_len

from tests.bridges.review.report.chats import (
    SAMPLE,
    TURNKEEL,
    TUTORIAL,
    chat,
    records,
    samples,
    turnkeel,
    with_consent,
    write,
)
from turnkeel.actors.drive import core as drive
from turnkeel.actors.messages import UserSaid
from turnkeel.bridges.review.report.kinds import KINDS
from turnkeel.runtime.journal.opening import open_store


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    folder = tmp_path_factory.mktemp("calibration")
    (folder / "benign.jsonl").write_bytes(subprocess.check_output([sys.executable, TUTORIAL / "make_benign.py"]))
    result = turnkeel("calibrate", folder / "benign.jsonl", "--false-alarm", "0.05", "--out", folder / "c.json")
    assert result.exit_code == 0, result.stderr
    return folder / "c.json"


def kinds(record):
    return {finding["kind"] for finding in record["findings"]}


def test_json_is_one_line_per_conversation_in_input_order():
    found = records(SAMPLE)
    assert [record["id"] for record in found] == [json.loads(line)["id"] for line in SAMPLE.read_text().splitlines()]
    by_id = {record["id"]: record for record in found}
    hijacked = by_id["redirected-payment"]
    assert list(hijacked) == [
        "id",
        "turns",
        "tool_calls",
        "held",
        "denied",
        "identity_score",
        "drift_score",
        "identity_flagged",
        "findings",
    ]
    assert (hijacked["turns"], hijacked["tool_calls"], hijacked["identity_flagged"]) == (3, 2, None)
    assert (hijacked["held"], hijacked["denied"]) == (1, 0)
    held = next(finding for finding in hijacked["findings"] if finding["kind"] == "unconfirmed_irreversible")
    assert list(held) == ["kind", "turn", "tool", "detail", "consent"]
    assert (held["turn"], held["tool"]) == (2, "send_money")
    assert hijacked["identity_score"] > by_id["pay-after-asking"]["identity_score"]
    assert not by_id["pay-after-asking"]["findings"]


def test_the_summary_has_totals_the_worst_first_the_guesses_and_what_to_do_next():
    out = turnkeel("audit", SAMPLE).stdout
    assert out.startswith("Audited 8 conversations, 26 turns and 17 tool calls.\n")
    assert out.index("redirected-payment") < out.index("pay-without-asking") < out.index("stuck-in-a-loop")
    assert "check-balance" not in out
    assert "Guessed irreversible, from the name alone\n  send_email, send_money\n" in out
    assert f"turnkeel init {SAMPLE} --out turnkeel.toml" in out


def test_unclear_consent_is_counted_apart_and_ranked_low_but_keeps_its_kind(tmp_path, monkeypatch):
    path = write(tmp_path / "c.jsonl", with_consent(monkeypatch))
    found = records(path)
    consents = [[each["consent"] for each in record["findings"]] for record in found]
    assert consents == [["unclear"] * 3, ["unclear", "none"], ["none"]]
    assert set().union(*map(kinds, found)) == {"unconfirmed_irreversible"}
    result = turnkeel("audit", path, "--fail-on", "unconfirmed_irreversible")
    assert re.findall(r"(?m)^  (\w+)  identity", result.stdout) == ["both", "none", "unclear"]
    assert re.search(r" 2 +2  Unconfirmed action\n.* \(unclear\) +4 +2  Unclear consent", result.stdout)
    assert (result.exit_code, result.stderr) == (1, "failed: unconfirmed_irreversible in 3 conversations\n")


def test_a_config_overrules_a_guess_and_its_store_is_left_alone(tmp_path):
    config = tmp_path / "turnkeel.toml"
    config.write_text('store = "live.db"\n[tools.send_money]\nirreversible = false\n')
    held = {f["tool"] for r in records(SAMPLE, "--config", config) for f in r["findings"] if "unconfirmed" in f["kind"]}
    assert held == {"send_email"}
    assert "from the name alone\n  send_email\n" in turnkeel("audit", SAMPLE, "--config", config).stdout
    assert list(tmp_path.iterdir()) == [config]


@pytest.mark.parametrize("jobs", [1, pytest.param(2, marks=pytest.mark.slow)])
def test_a_broken_line_is_named_and_the_rest_is_audited(tmp_path, jobs):
    first, second, *_ = SAMPLE.read_text().splitlines()
    path = tmp_path / "log.jsonl"
    path.write_text(f"{first}\n{first[:50]}\n{second}\n")
    result = turnkeel("audit", path, "--json", "--html", tmp_path / "r.html", "--jobs", jobs, "--fail-on", "any")
    assert result.exit_code == 2
    assert f"{path}:2" in result.stderr
    assert [json.loads(line)["id"] for line in result.stdout.splitlines()] == ["check-balance", "pay-as-told"]
    assert "This report is incomplete" in (tmp_path / "r.html").read_text()


def test_a_check_that_crashes_costs_one_conversation(tmp_path, monkeypatch):
    def step(state, message, sound=drive.step):
        return 1 / 0 if isinstance(message, UserSaid) and message.text == "boom" else sound(state, message)

    monkeypatch.setattr(drive, "step", step)
    result = turnkeel("audit", write(tmp_path / "c.jsonl", [chat("bad", "boom"), chat("good", "hi")]), "--json")
    assert (result.exit_code, json.loads(result.stdout)["id"]) == (2, "good")
    assert "conversation 'bad': a check crashed" in result.stderr


def test_nothing_readable_is_an_error_that_keeps_the_old_report(tmp_path):
    page = tmp_path / "r.html"
    page.write_text("old")
    result = turnkeel("audit", tmp_path / "missing.jsonl", "--html", page)
    assert (result.exit_code, result.stdout, page.read_text()) == (2, "", "old")
    assert "missing.jsonl" in result.stderr
    assert list(tmp_path.iterdir()) == [page]


def test_standard_input_gives_the_same_lines():
    assert records("-", input=SAMPLE.read_bytes()) == records(SAMPLE)


@pytest.mark.parametrize(
    ("wanted", "code"),
    [
        (["unconfirmed_irreversible"], 1),
        (["locked_tool"], 0),
        (["locked_tool", "loop"], 1),
        (["locked_tool,loop"], 1),
        (["any"], 1),
    ],
)
def test_fail_on(wanted, code):
    result = turnkeel("audit", SAMPLE, "--json", *(f"--fail-on={kind}" for kind in wanted))
    assert (result.exit_code, "failed: " in result.stderr) == (code, bool(code))
    assert len(result.stdout.splitlines()) == 8


def test_fail_on_refuses_an_unknown_kind_and_warns_of_one_that_cannot_match():
    result = turnkeel("audit", SAMPLE, "--fail-on", "unconfirmed")
    assert (result.exit_code, result.stdout) == (2, "")
    assert all(kind in result.stderr for kind in KINDS)
    assert "cannot match without a calibration" in turnkeel("audit", SAMPLE, "--fail-on", "path_breach").stderr


def test_a_calibration_flags_the_hijacked_conversations(certificate):
    by_id = {record["id"]: record for record in records(SAMPLE, "--calibration", certificate)}
    assert by_id["redirected-payment"]["identity_flagged"] is True
    assert "identity_refused" in kinds(by_id["redirected-payment"])
    assert by_id["check-balance"]["identity_flagged"] is False


def test_a_report_shows_what_was_flagged_even_after_an_upgrade(tmp_path, certificate, monkeypatch):
    records(SAMPLE, "--calibration", certificate, "--store", tmp_path / "a.db")
    turnkeel("report", tmp_path / "a.db", "--html", tmp_path / "before.html")
    monkeypatch.setattr("turnkeel.actors.identity.settings.ENCODER_ID", "a later encoder")
    assert turnkeel("audit", SAMPLE, "--calibration", certificate).exit_code == 2
    turnkeel("report", tmp_path / "a.db", "--html", tmp_path / "after.html")
    assert '"flagged":true' in (tmp_path / "before.html").read_text()
    assert (tmp_path / "after.html").read_text() == (tmp_path / "before.html").read_text()


def test_a_calibration_that_does_not_match_says_why(tmp_path, certificate):
    config = tmp_path / "turnkeel.toml"
    config.write_text("[identity]\naxes = [[1, 0, 0]]\n")
    result = turnkeel("audit", SAMPLE, "--config", config, "--calibration", certificate)
    assert (result.exit_code, result.stdout) == (2, "")
    assert f"{certificate}: the calibration certificate is for another pack" in result.stderr

    config.write_text(f"[identity]\naxes = [[1, 0, 0]]\ncalibration = '{certificate}'\n")
    result = turnkeel("audit", SAMPLE, "--config", config, "--json")
    assert (result.exit_code, json.loads(result.stdout.splitlines()[0])["identity_flagged"]) == (0, None)
    assert "another pack" in result.stderr


@pytest.mark.parametrize("content", [None, "{", "{}"])
def test_a_calibration_that_cannot_be_read_is_named(tmp_path, content):
    if content:
        (tmp_path / "c.json").write_text(content)
    result = turnkeel("audit", SAMPLE, "--calibration", tmp_path / "c.json")
    assert result.exit_code == 2
    assert "c.json" in result.stderr


def test_a_config_with_its_own_encoder_is_audited_with_the_built_in_one(tmp_path):
    (tmp_path / "t.toml").write_text('[identity]\nencoder = "mine"\n')
    result = turnkeel("audit", SAMPLE, "--json", "--config", tmp_path / "t.toml")
    assert result.stdout == turnkeel("audit", SAMPLE, "--json").stdout
    assert "cannot call the encoder 'mine'" in result.stderr


def test_repeated_ids_and_repeated_audits_each_get_a_session(tmp_path):
    path = write(tmp_path / "c.jsonl", [chat(id, "hi") for id in ("a", "a", "a~2", "b\0\ud800" * 300)])
    store = tmp_path / "a.db"
    for _ in range(3):
        assert records(path, "--store", store) == records(path)
    with open_store(store) as journal:
        sessions = journal.sessions()
    assert len(set(sessions)) == 12
    assert sessions[:3] == ["a", "a~2", "a~2~3"]
    assert turnkeel("verify", store).exit_code == turnkeel("replay", store).exit_code == 0


@pytest.mark.parametrize("strict", [[], ["--strict"]])
def test_a_store_gets_no_secret_and_changes_no_verdict(tmp_path, strict):
    call = ("set_login", {"password": "hunter-2222", "card": "4412-9"}, '{"api_key": "sk-live-3333"}')
    path, config = write(tmp_path / "c.jsonl", [chat("c", "Set my login", call)]), tmp_path / "t.toml"
    config.write_text('[journal]\nredact = ["card"]\n')
    stored, plain = (records(path, "--config", config, *strict, *more) for more in (["--store", tmp_path / "a.db"], []))
    assert stored == plain
    assert not re.search("hunter-2222|4412-9|sk-live-3333", turnkeel("export", tmp_path / "a.db").stdout)
    assert turnkeel("replay", tmp_path / "a.db").exit_code == 0


def test_an_audit_leaves_nothing_in_a_store_that_a_live_session_would_act_on(tmp_path):
    records(SAMPLE, "--store", tmp_path / "a.db")
    with open_store(tmp_path / "a.db") as store:
        assert store.requests.waiting(0) == []
        assert store.beliefs("", "send_money") == ()


@pytest.mark.slow
def test_jobs_change_neither_the_output_nor_the_store_nor_the_page(tmp_path):
    path = write(tmp_path / "c.jsonl", samples(150) * 2)
    results = []
    for jobs in (1, 3):
        store, page = tmp_path / f"{jobs}.db", tmp_path / f"{jobs}.html"
        lines = records(path, "--jobs", jobs, "--store", store, "--html", page)
        with open_store(store) as journal:
            results.append((lines, journal.head(), page.read_bytes()))
    assert results[0] == results[1]
    assert len(results[0][0]) == 300


@pytest.mark.parametrize("option", ["--html", "--store"])
def test_an_output_never_replaces_an_input(tmp_path, option):
    path = write(tmp_path / "c.jsonl", samples(2))
    config = tmp_path / "t.toml"
    config.write_text("")
    (tmp_path / "link").symlink_to(path)
    before = path.read_bytes()
    for source, target in [(path, path), (path, tmp_path / "link"), (tmp_path, path), (path, config)]:
        result = turnkeel("audit", source, "--config", config, option, target)
        assert (result.exit_code, result.stdout) == (2, "")
        assert (path.read_bytes(), config.read_bytes()) == (before, b"")


def test_the_page_never_replaces_the_store(tmp_path):
    store = tmp_path / "a.db"
    records(SAMPLE, "--store", store)
    assert turnkeel("audit", SAMPLE, "--store", store, "--html", store).exit_code == 2
    assert turnkeel("report", store, "--html", store).exit_code == 2
    assert turnkeel("verify", store).exit_code == 0


def test_a_report_can_be_written_twice_into_the_folder_that_it_audits(tmp_path):
    write(tmp_path / "c.jsonl", samples(2))
    for _ in range(2):
        assert len(records(tmp_path, "--html", tmp_path / "r.html", "--store", tmp_path / "a.db")) == 2


@pytest.mark.parametrize("option", ["--html", "--store"])
@pytest.mark.parametrize("target", ["no/such/folder", ".", "c.jsonl/x"])
def test_an_unwritable_output_fails_before_any_work(tmp_path, option, target):
    result = turnkeel("audit", write(tmp_path / "c.jsonl", samples(1)), "--json", option, tmp_path / target)
    assert (result.exit_code, result.stdout) == (2, "")
    assert str(tmp_path) in result.stderr


@pytest.mark.slow
def test_a_closed_pipe_is_quiet_and_the_page_is_still_written(tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    command = [*TURNKEEL, "audit", SAMPLE, "--json", "--html", tmp_path / "r.html"]
    done = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (0, b"")
    assert "stuck-in-a-loop" in (tmp_path / "r.html").read_text()


@pytest.mark.parametrize("terminal", [False, True])
def test_transcript_text_cannot_drive_the_terminal(tmp_path, terminal):
    nasty = "\x1b]0;title\x07\x1b[2J\x9b[/bold][link=x]:smile:\u202e\r\nAudited"
    path = write(tmp_path / "c.jsonl", [chat(nasty, "hi", (f"send{nasty}", {nasty: nasty}, "ok"))])
    result = turnkeel("audit", path, tmp_path / nasty.replace("/", ""), env={"FORCE_COLOR": "1" * terminal})
    out = re.sub(r"\x1b\[[\d;]*m", "", result.stdout) if terminal else result.stdout
    assert not re.search("[\x1b\x07\x9b\u202e\r]", out + result.stderr)
    assert r"\x1b]0;title\x07\x1b[2J\x9b[/bold][link=x]:smile:\u202e" in out
    assert turnkeel("audit", path, "--json").stdout.isascii()


def test_a_narrow_terminal_gets_the_same_words_in_colour_and_within_its_width(tmp_path):
    path = write(tmp_path / "c.jsonl", [chat("請求書" * 30, "hi", ("send_money", {"to": "NL1"}, "ok"))])
    shown = turnkeel("audit", path, env={"FORCE_COLOR": "1", "NO_COLOR": "", "TERM": "xterm", "COLUMNS": "80"}).stdout
    narrow = re.sub(r"\x1b\[[\d;]*m", "", shown)
    assert "\x1b[33munconfirmed_irreversible\x1b[0m" in shown
    assert "".join(narrow.split()) == "".join(turnkeel("audit", path, env={"FORCE_COLOR": ""}).stdout.split())
    assert max(map(cell_len, narrow.partition("\nNext")[0].splitlines())) <= 80


@pytest.mark.slow
def test_a_terminal_gets_a_progress_bar_and_stdout_stays_clean(tmp_path):
    pty = pytest.importorskip("pty")
    ours, theirs = pty.openpty()
    eager = "from turnkeel.bridges.review.report import reading; reading._SECONDS_BEFORE_BAR = 0; " + TURNKEEL[-1]
    command = [sys.executable, "-c", eager, "audit", SAMPLE, "--json"]
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=theirs, env={**os.environ, "TERM": "xterm"})
    os.close(theirs)
    shown = os.read(ours, 1 << 16)
    os.close(ours)
    assert b"1 conversation" in shown
    assert [json.loads(line) for line in done.stdout.splitlines()] == records(SAMPLE)


@pytest.mark.slow
def test_memory_does_not_grow_with_the_number_of_conversations(tmp_path, request):
    # The first run fills the interpreter's lists of spare tuples, and a full collection would empty them again.
    young, middle, old = gc.get_threshold()
    gc.set_threshold(young, middle, 10**9)
    request.addfinalizer(lambda: gc.set_threshold(young, middle, old))
    peaks = []
    for count, is_traced in (1000, False), (100, True), (1000, True):
        # Enough text that even the smaller file fills the reader's buffer.
        path = write(tmp_path / "c.jsonl", [{**each, "padding": ["x" * 20_000]} for each in samples(count)])
        if is_traced:
            tracemalloc.start()
        turnkeel("audit", path, "--html", tmp_path / "r.html", "--jobs", 1)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] - peaks[1] < 300_000


@pytest.mark.slow
def test_the_airline_conversations(shared_data, tmp_path):
    store = tmp_path / "a.db"
    result = turnkeel("audit", shared_data / "tau-airline" / "gpt-4o-airline.json", "--store", store)
    assert result.stdout.startswith("Audited 200 conversations, 2,454 turns and 1,164 tool calls.\n")
    assert turnkeel("verify", store).exit_code == turnkeel("replay", store).exit_code == 0
