import os
import subprocess
import sys
import tomllib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.bridges.review.report.chats import SAMPLE, chat, records, turnkeel, write
from turnkeel import Keel, NeedsConfirmation
from turnkeel.actors.clarify.tools import table_for
from turnkeel.actors.printing import printable
from turnkeel.runtime.config.loading import load_config


def drafted(tmp_path, *calls):
    path = write(tmp_path / "c.jsonl", [chat("c", "hi", *((tool, arguments, "ok") for tool, arguments in calls))])
    result = turnkeel("init", path)
    assert result.exit_code == 0, result.stderr
    assert result.stdout == printable(result.stdout)
    (tmp_path / "t.toml").write_text(result.stdout, encoding="utf-8")
    return load_config(tmp_path / "t.toml").settings


def test_the_draft_observes_marks_its_guesses_and_but_for_flow_audits_as_no_config_does(tmp_path):
    config = tmp_path / "turnkeel.toml"
    result = turnkeel("init", SAMPLE, "--out", config)
    assert (result.exit_code, result.stdout) == (0, "")
    text = config.read_text()
    assert text == turnkeel("init", SAMPLE).stdout
    data = tomllib.loads(text)
    assert data["mode"] == "observe"
    assert data["commit"]["scope"] == ["send_email", "send_money"]
    assert data["tools"]["send_money"] == {
        "irreversible": True,
        "exposure": "amount",
        "targets": ["recipient"],
        "untrusted": True,
    }
    assert data["tools"]["get_balance"] == {"irreversible": False, "untrusted": True}
    assert all("GUESS" in line for line in text.splitlines() if line.startswith(("irreversible", "exposure")))
    config.write_text(text.replace("[flow]", "").replace("trusted = []", ""))
    assert records(SAMPLE, "--config", config) == records(SAMPLE)


def test_the_draft_enforces_with_one_word_changed(tmp_path):
    config = tmp_path / "turnkeel.toml"
    config.write_text(turnkeel("init", SAMPLE).stdout.replace('\nmode = "observe"', '\nmode = "enforce"'))

    def send_money(recipient, amount):
        return "sent"

    with Keel(config) as keel:
        session = keel.session("s", user="u")
        pay = session.tool(send_money)
        with pytest.raises(NeedsConfirmation) as ask:
            pay("NL1", 1950)
        session.confirm(ask.value.id)
        assert pay("NL1", 1950) == "sent"


@pytest.mark.parametrize(
    ("calls", "exposure"),
    [
        ([{"payment_id": 7, "price": 3, "totalAmount": 9.5}], "totalAmount"),
        ([{"total_baggages": 2, "payment_id": 7, "seat": 3}], None),
        ([{"amount": 5}, {"recurring": True}], None),
        ([{"amount": 5}, {"amount": -5}], None),
        ([{"amount": 5}, {"amount": 6}, {"amount": -5}], "amount"),
        ([{"amount": 5}, {"amount": 6}, {}], "amount"),
        ([{"amount": "12.50"}, {"amount": 3}], "amount"),
        ([{"amount": True}], None),
        ([{"amount": 10**400}], None),
    ],
)
def test_exposure_is_a_sum_of_money_that_most_calls_have(tmp_path, calls, exposure):
    assert drafted(tmp_path, *(("book", arguments) for arguments in calls)).tools["book"].amount == exposure


def test_a_remark_needs_no_consent_unless_it_is_all_there_is(tmp_path):
    tools = drafted(tmp_path, ("cancel", {"order": "1", "reason": "late"}), ("post", {"reason": "x"})).tools
    assert (tools["cancel"].irreversible, tools["post"].irreversible) == (("order",), True)


def test_a_tool_with_optional_arguments_gets_no_list(tmp_path):
    calls = [("cancel", {"order": "1", "reason": "late"}), ("cancel", {"order": "1", "item": "2"})]
    assert drafted(tmp_path, *calls).tools["cancel"].irreversible is True


@pytest.mark.parametrize("hints", [{"destructiveHint": True}, {"destructiveHint": False}, {"readOnlyHint": "true"}])
def test_annotations_beat_names(tmp_path, hints):
    tools = [{"name": "get_and_forget", "inputSchema": {}, "annotations": hints}]
    path = write(tmp_path / "c.jsonl", [{**chat("c", "hi", ("get_and_forget", {}, "ok")), "tools": tools}])
    assert "irreversible = true  # from its annotations" in turnkeel("init", path).stdout


names = st.text(
    st.characters(exclude_categories=["Cs"]) | st.sampled_from('."\\\n\x7f\x1b[]#= '), min_size=1, max_size=8
)


@settings(max_examples=15)
@given(tool=names.map("send {}x".format), argument=names)
def test_any_name_is_quoted_so_that_it_loads(tmp_path, tool, argument):
    loaded = drafted(tmp_path, (tool, {argument: 1, "reason": "r"}))
    assert table_for(loaded, tool).irreversible == ((argument,) if argument.strip() else True)


def test_names_that_toml_cannot_spell_and_logs_without_tools_still_load(tmp_path):
    assert list(drafted(tmp_path, ("send\ud800", {}), ("pay", {"\ud800": 1, "reason": ""})).tools) == ["pay"]
    assert drafted(tmp_path).tools == {}


def test_a_tool_named_like_a_wildcard_does_not_widen_the_scope(tmp_path):
    loaded = drafted(tmp_path, ("*", {}), ("get_*", {}), ("pay", {}))
    assert (loaded.commit.scope, table_for(loaded, "get_rid_of")) == (("[*]", "pay"), None)


def test_a_tool_that_takes_commands_is_judged_call_by_call(tmp_path):
    tools = drafted(tmp_path, ("Bash", {"command": "ls"}), ("TodoWrite", {"todos": []})).tools
    assert (tools["Bash"].shell, tools["Bash"].irreversible, tools["TodoWrite"].irreversible) == (
        "command",
        None,
        False,
    )


def test_init_never_overwrites(tmp_path):
    (tmp_path / "t.toml").write_text("mine")
    result = turnkeel("init", SAMPLE, "--out", tmp_path / "t.toml")
    assert (result.exit_code, (tmp_path / "t.toml").read_text()) == (2, "mine")
    assert turnkeel("init", SAMPLE, "--out", tmp_path / "no" / "t.toml").exit_code == 2


def test_a_broken_line_is_named_and_the_rest_is_drafted(tmp_path):
    (tmp_path / "c.jsonl").write_text(SAMPLE.read_text() + "{broken\n")
    result = turnkeel("init", tmp_path / "c.jsonl")
    assert (result.exit_code, result.stdout) == (2, turnkeel("init", SAMPLE).stdout)
    assert "c.jsonl:9" in result.stderr


def test_the_draft_is_utf_8_in_any_locale(tmp_path):
    chats = write(tmp_path / "chats.jsonl", [chat("c", "Hi", ("löschen", {}, "ok"))])
    command, ascii_only = [sys.executable, "-m", "turnkeel", "init", chats], os.environ | {"PYTHONIOENCODING": "ascii"}
    printed = subprocess.run(command, env=ascii_only, capture_output=True, check=True).stdout
    assert list(tomllib.loads(printed.decode())["tools"]) == ["löschen"]
