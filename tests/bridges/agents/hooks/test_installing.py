import json
import shlex

import pytest
from click.testing import CliRunner

from turnkeel.bridges.agents.hooks.client import HOSTS
from turnkeel.bridges.agents.hooks.hosts import PROTOCOLS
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
    for name in ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "XDG_CONFIG_HOME"):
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
