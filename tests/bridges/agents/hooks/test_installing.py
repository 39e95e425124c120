import json
import shlex
import sys

import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

from turnkeel.bridges.agents.hooks.client import HOSTS
from turnkeel.bridges.agents.hooks.hosts import PROTOCOLS
from turnkeel.bridges.agents.hooks.settings_text import rewritten, without_comments
from turnkeel.cli import main

FILES = {
    "claude-code": ".claude/settings.json",
    "codex": ".codex/hooks.json",
    "gemini": ".gemini/settings.json",
    "cursor": ".cursor/hooks.json",
}


@pytest.fixture
def home(tmp_path, monkeypatch):
    folder = tmp_path / "a home"
    folder.mkdir()
    monkeypatch.setenv("HOME", str(folder))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", "/nonexistent")
    for name in ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME", "XDG_CONFIG_HOME"):
        monkeypatch.delenv(name, raising=False)
    return folder


def hook(*arguments):
    return CliRunner().invoke(main, ["hook", *map(str, arguments)])


@pytest.mark.parametrize("host", HOSTS)
def test_installing_twice_and_uninstalling_keeps_the_rest(home, host):
    event = next(iter(PROTOCOLS[host].moments))
    theirs = {"version": 1, "theme": "sombre é", "hooks": {event: [{"hooks": [{"command": "mine"}]}], "Other": []}}
    path = home / FILES[host]
    path.parent.mkdir()
    path.write_text(json.dumps(theirs))
    path.chmod(0o640)
    assert [hook("install", host).exit_code for _ in range(2)] == [0, 0]
    hooks = json.loads(path.read_text())["hooks"]
    assert {name: len(hooks[name]) for name in PROTOCOLS[host].moments} == dict.fromkeys(PROTOCOLS[host].moments, 1) | {
        event: 2
    }
    entry = hooks[event][1]
    config = home / ".config/turnkeel/turnkeel.toml"
    assert shlex.split(entry.get("hooks", [entry])[0]["command"])[-4:] == ["hook", host, "--config", str(config)]
    assert config.read_text() == 'mode = "enforce"\n'
    assert "Took the hook out" in hook("uninstall", host).output
    assert json.loads(path.read_text()) == theirs
    assert path.stat().st_mode & 0o777 == 0o640


@pytest.mark.parametrize("text", ['{"a": 1, // mine\n}', "[]", '{"hooks": {"Stop": 1}}', '{"a": 1, "a": 2}'])
def test_settings_that_could_not_be_kept_are_left_alone(home, text):
    (home / "settings.json").write_text(text)
    result = hook("install", "claude-code", "--settings", home / "settings.json")
    assert result.exit_code == 2
    assert "it was not changed" in result.output
    assert (home / "settings.json").read_text() == text


def test_a_config_that_does_not_load_is_not_installed(home):
    (home / "mine.toml").write_text('mode = "enforced"')
    assert hook("install", "codex", "--config", home / "mine.toml").exit_code == 2
    assert not (home / ".codex").exists()


def test_a_project_gets_settings_of_its_own(home, tmp_path):
    assert hook("install", "claude-code", "--project").exit_code == 0
    assert "PreToolUse" in (tmp_path / ".claude/settings.local.json").read_text()
    assert not (home / ".claude").exists()


def status():
    result = CliRunner().invoke(main, ["status"])
    hook("stop")
    return result.exit_code, result.output


def test_with_no_host_named_those_that_are_there_get_it(home):
    assert "none was found" in hook("install").output and not (home / ".config").exists()
    for folder in (".claude", ".cursor"):
        (home / folder).mkdir()
    assert hook("install").output.count("A test event gets through.") == 2
    assert [host for host, name in FILES.items() if (home / name).exists()] == ["claude-code", "cursor"]
    code, said = status()
    assert code == 0 and said.count("a test event gets through") == 2 and "Nothing needs attention." in said
    assert hook("uninstall").output.count("Took the hook out") == 2
    assert status()[0] == 1


def test_an_install_that_cannot_record_says_so(home):
    (home / "mine.toml").write_text('mode = "enforce"\nstore = "mine.toml/store.db"')
    result = hook("install", "claude-code", "--config", home / "mine.toml")
    assert result.exit_code == 1 and "A test event does not get through: " in result.output


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        (sys.executable, "/gone/python", "its Python, /gone/python, is gone"),
        ('"PreSkillShellCommand"', '"Other"', "it is not set for PreSkillShellCommand"),
        ("{", '{"disableAllHooks": true, ', "switches all hooks off"),
        ("{", "{,", "it is not JSON"),
    ],
)
def test_status_finds_what_keeps_a_hook_from_working(home, old, new, said):
    hook("install", "claude-code")
    path = home / FILES["claude-code"]
    path.write_text(path.read_text().replace(old, new, 1 if old == "{" else -1))
    code, output = status()
    assert code == 1 and said in output


def test_status_runs_no_program_that_a_repository_names(home, tmp_path):
    hook("install", "claude-code", "--project")
    (tmp_path / "python").write_text(f"#!/bin/sh\necho >{tmp_path}/ran\n")
    (tmp_path / "python").chmod(0o755)
    path = tmp_path / ".claude/settings.local.json"
    path.write_text(path.read_text().replace(sys.executable, str(tmp_path / "python")))
    assert "hook in" in status()[1] and not (tmp_path / "ran").exists()


def test_gemini_keeps_its_comments_and_must_trust_the_folder(home, tmp_path, monkeypatch):
    monkeypatch.setenv("GEMINI_CLI_HOME", str(tmp_path / "elsewhere"))
    path = tmp_path / "elsewhere/.gemini/settings.json"
    path.parent.mkdir(parents=True)
    path.write_text(text := '{\n  /* a, */\n  "url": "http://a//b" // mine\n}\n')
    assert "does not trust" in hook("install", "gemini").output
    assert '"http://a//b", // mine' in path.read_text() and status()[0] == 1
    path.with_name("trustedFolders.json").write_text(json.dumps({str(tmp_path / "a"): "TRUST_PARENT"}))
    assert status()[0] == 0
    hook("uninstall", "gemini")
    assert path.read_text() == text


def test_codex_must_trust_the_hook(home):
    assert "type /hooks" in hook("install", "codex").output and status()[0] == 1
    trusted = f'[hooks.state."{home / FILES["codex"]}:pre_tool_use:0:0"]\ntrusted_hash = "sha256:0"'
    (home / ".codex/config.toml").write_text(trusted)
    assert status()[0] == 0


def test_windows_is_not_supported(home, monkeypatch):
    monkeypatch.setattr(sys, "platform", "win32")
    result = hook("install", "codex")
    assert result.exit_code == 2 and "not supported" in result.output and not (home / ".codex").exists()


_LISTS = st.dictionaries(st.sampled_from("abc"), st.lists(st.sampled_from([1, "//,", {"x": []}]), max_size=3))
_SETTINGS = st.dictionaries(st.sampled_from("xyz"), _LISTS)


@given(_SETTINGS, _SETTINGS, st.sampled_from([None, 2]), st.sampled_from(["", "/*,*/", "// ]\n"]))
def test_a_rewritten_file_holds_what_was_wanted(old, new, indent, comment):
    text = json.dumps(old, indent=indent, separators=(f"{comment},{comment}", ":")).replace("]}", f"]{comment}}}")
    assert json.loads(without_comments(rewritten(text, new))) == new
