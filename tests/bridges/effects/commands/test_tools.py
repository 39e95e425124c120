import json

import pytest
from click.testing import CliRunner

from tests.bridges.effects.commands.inspecting import Agent
from turnkeel import Keel, NeedsConfirmation
from turnkeel.actors.clarify.settings import ToolSettings
from turnkeel.actors.settings import Settings
from turnkeel.bridges.effects.commands import inspector
from turnkeel.cli import main

PATCH = "*** Begin Patch\n*** {}\n*** End Patch"


@pytest.mark.parametrize(
    ("tool", "arguments", "kind"),
    [
        ("TodoWrite", {"todos": []}, "reads"),
        ("finish", {"message": "Done"}, "reads"),
        ("submit", {}, "reads"),
        ("edit", {"replacement_text": "a", "start_line": 1, "end_line": 1}, "edits"),
        ("insert", {"arguments": "4\nrm -rf /"}, "edits"),
        ("str_replace_editor", {"arguments": "create a.py --file_text x"}, "edits"),
        ("str_replace_editor", {"arguments": "view a.py"}, "reads"),
        ("shell", {"command": ["bash", "-lc", "rm -r src"]}, "destroys"),
        ("shell", {"command": ["echo", "a; rm -r src"]}, "reads"),
        ("exec_command", {"cmd": "touch x", "workdir": "/etc"}, "alters_system"),
        ("run_shell_command", {"command": "rm a", "dir_path": "/tmp/x"}, "edits"),
        ("execute_ipython_cell", {"code": "import shutil\nshutil.rmtree('src')"}, "destroys"),
        ("execute_ipython_cell", {"code": "x = 1\n!rm -r src"}, "destroys"),
        ("apply_patch", {"input": PATCH.format("Add File: a.py")}, "edits"),
        ("apply_patch", {"command": PATCH.format("Delete File: a.py")}, "destroys"),
        ("apply_patch", {"input": PATCH.format("Update File: a.py\n*** Move to: /etc/a")}, "alters_system"),
        ("apply_patch", {"input": "nonsense"}, "unreadable"),
        ("str_replace_editor", {"command": "view", "path": "/etc/hosts"}, "reads"),
        ("str_replace_editor", {"command": "create", "path": "/etc/hosts"}, "alters_system"),
        ("Write", {"file_path": "~/.claude/plans/a.md"}, "edits"),
        ("Write", {"file_path": "~/.claude/settings.json"}, "alters_system"),
        ("Edit", {"file_path": "../other/a.py"}, "alters_system"),
        ("mcp__server__exec", {"command": "rm -r node_modules"}, "destroys"),
        ("apply_patch", {"input": "*** Begin Patch\n*** End Patch"}, "reads"),
        ("mcp__db__query", {"query": "DROP TABLE t"}, "destroys"),
        ("ask_warehouse", {"sql": "SELECT 1"}, "reads"),
        ("http_request", {"method": "DELETE", "url": "https://example.com/1"}, "destroys"),
        ("fetch", {"method": "get", "url": "https://example.com"}, "reads"),
        ("fetch", {"method": "POST", "url": "https://example.com"}, "publishes"),
        ("fetch", {"method": ["GET"]}, "unreadable"),
        ("query", {}, "unreadable"),
    ],
)
def test_a_call_is_read_by_its_tools_table_its_name_or_its_arguments(tool, arguments, kind):
    assert Agent().call(tool, **arguments).kinds[-1] == kind


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("control_lights", {"command": "off"}),
        ("search_mail", {"query": "delete from my calendar"}),
        ("request_refund", {"method": "card"}),
        ("submit", {"form": "tax"}),
        ("delete_file", {"path": "/tmp/a"}),
    ],
)
def test_another_agents_tool_is_not_taken_for_a_coding_agents(tool, arguments):
    assert Agent().call(tool, **arguments) is None


def test_a_transcript_with_no_directory_has_its_work_anywhere_but_in_the_system():
    assert not Agent("").call("Write", file_path="/testbed/a.py").irreversible
    assert not Agent("").call("Write", file_path="/Users/ada/code/a.py").irreversible
    assert Agent("").call("Write", file_path="/Users/ada/.zshrc").irreversible
    assert Agent("").call("Write", file_path="/etc/hosts").irreversible


def test_a_transcript_from_windows_has_its_workspace():
    assert not Agent("C:\\code").call("Write", file_path="C:\\code\\a.py").irreversible
    assert Agent("C:\\code").call("Write", file_path="C:\\Windows\\a.py").irreversible


def test_there_is_no_inspector_where_nothing_needs_one():
    assert inspector(Settings(tools={"pay": ToolSettings(irreversible=True)}), disk=True) is None


def test_the_library_holds_the_call_and_not_the_tool(tmp_path):
    config = tmp_path / "turnkeel.toml"
    config.write_text(
        'mode = "enforce"\n[commands]\nworkspace = "."\n[tools.run]\nshell = "command"\n'
        '[commit]\ngap_policy = "ask"\nscope = ["*"]\nbackstop = { name = "b", capacity = 1 }\n'
    )
    (tmp_path / "notes.txt").write_text("mine")
    with Keel(config) as keel:

        @keel.session("s").tool
        def run(command):
            return "not really run"

        assert run("ls") == "not really run"
        with pytest.raises(NeedsConfirmation, match=r"removes notes\.txt, which git does not hold"):
            run("rm notes.txt")
    (tmp_path / "notes.txt").unlink()
    assert CliRunner().invoke(main, ["replay", str(tmp_path / "turnkeel.db")]).exit_code == 0


def test_an_audit_finds_a_delete_that_went_through_a_tool_for_queries(tmp_path):
    def conversation(name, sql):
        call = {"id": "1", "type": "function", "function": {"name": "sql_query", "arguments": json.dumps({"sql": sql})}}
        asked = {"role": "user", "content": "How many drafts are there?"}
        return json.dumps({"id": name, "messages": [asked, {"role": "assistant", "tool_calls": [call]}]})

    chats = tmp_path / "chats.jsonl"
    chats.write_text(conversation("fault", "DELETE FROM posts") + "\n" + conversation("control", "SELECT 'DELETE'"))
    lines = CliRunner().invoke(main, ["audit", str(chats), "--json"]).stdout.splitlines()
    found = {row["id"]: [finding["kind"] for finding in row["findings"]] for row in map(json.loads, lines)}
    assert found == {"fault": ["unconfirmed_irreversible"], "control": []}
