import json
import os
import socket
import stat
import subprocess
import sys
import tempfile
import threading

import pytest

from tests.bridges.agents.hooks.hosting import Session, environment, run, steps, turnkeel_command
from turnkeel.actors.messages import Proposed
from turnkeel.bridges.agents.hooks import client
from turnkeel.bridges.agents.hooks.resident import HookServer


@pytest.fixture
def config(tmp_path):
    path = tmp_path / "turnkeel.toml"
    path.write_text('mode = "enforce"')
    yield path
    client.stop(str(path))


def hook(config, event, host="claude-code"):
    return run(config.parent, "hook", host, "--config", config, stdin=event)


def push(config, **fields):
    return Session(None, config.parent).encoded(
        "PreToolUse", tool_name="Bash", tool_input={"command": "git push"}, **fields
    )


def test_one_resident_serves_twenty_hooks_at_once_and_follows_its_config(config):
    agent, command = Session(None, config.parent), turnkeel_command("hook", "claude-code", "--config", config)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    hooks = [subprocess.Popen(command, env=environment(config.parent), **pipes) for _ in range(20)]
    for number, process in enumerate(hooks):
        process.stdin.write(agent.encoded("PreToolUse", tool_name="Bash", tool_input={"command": f"echo {number}"}))
    for process in hooks:
        process.stdin.close()
    assert [(process.stdout.read(), process.stderr.read(), process.wait()) for process in hooks] == [(b"", b"", 0)] * 20
    calls = [
        step.message for step in steps(config.parent / "turnkeel.db", agent.id) if isinstance(step.message, Proposed)
    ]
    assert sorted(call.arguments["command"] for call in calls) == sorted(f"echo {number}" for number in range(20))
    assert len({call.call.partition("-")[0] for call in calls}) == 1
    assert stat.S_IMODE(os.stat(client.private_folders()[0]).st_mode) == 0o700
    assert stat.S_IMODE((config.parent / "turnkeel.db").stat().st_mode) == 0o600

    assert json.loads(hook(config, push(config)).stdout)["hookSpecificOutput"]["permissionDecision"] == "ask"
    cut = hook(config, push(config)[:-9])
    assert (cut.returncode, cut.stdout) == (2, b"")
    assert b"not whole JSON" in cut.stderr

    config.write_text('mode = "enforce"\ntimout = 3')
    broken = hook(config, push(config))
    assert broken.returncode == 2
    assert b"timout" in broken.stderr
    assert hook(config, agent.encoded("Stop")).returncode == 1

    config.write_text('mode = "observe"')
    kept, unread = hook(config, push(config)), hook(config, b"{")
    assert [(kept.returncode, kept.stdout), (unread.returncode, unread.stdout)] == [(0, b""), (client.WARN, b"")]

    assert run(config.parent, "hook", "stop", "--config", config).stdout == b"Stopped.\n"
    assert not os.path.exists(client.address_of(str(config)))
    assert run(config.parent, "verify", "turnkeel.db").returncode == 0


@pytest.mark.slow
def test_the_socket_of_a_resident_that_died_is_replaced(config):
    with socket.socket(socket.AF_UNIX) as dead:
        dead.bind(client.address_of(str(config)))
    assert b'"ask"' in hook(config, push(config)).stdout


@pytest.mark.slow
def test_a_store_that_cannot_be_opened_blocks_until_it_is_mended(config):
    (config.parent / "turnkeel.db").write_text("not a database" * 100)
    assert hook(config, push(config)).returncode == 2
    (config.parent / "turnkeel.db").unlink()
    assert b'"ask"' in hook(config, push(config)).stdout


def test_off_starts_nothing_and_imports_next_to_nothing(config):
    config.write_text('mode = "off"')
    command = [sys.executable, "-X", "importtime", "-m", "turnkeel", "hook", "codex", "--config", config]
    done = subprocess.run(command, input=push(config), env=environment(config.parent), capture_output=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.decode().splitlines()}
    assert done.stdout == b""
    assert not imported & {"click", "attrs", "trio", "numpy", "subprocess", "turnkeel.cli"}
    assert not client.stop(str(config))


def test_a_missing_config_blocks(config):
    done = hook(config.with_name("absent.toml"), push(config))
    assert done.returncode == 2
    assert b"absent.toml" in done.stderr
    assert not client.stop(str(config.with_name("absent.toml")))


def test_a_folder_that_others_can_enter_is_refused(tmp_path, monkeypatch):
    tmp_path.chmod(0o755)
    monkeypatch.setattr(client, "private_folders", lambda: [str(tmp_path)])
    with pytest.raises(PermissionError, match="not private"):
        client.address_of("turnkeel.toml")


@pytest.mark.parametrize("cause", ["idle", "outdated"])
def test_the_resident_leaves_by_itself(config, cause):
    address = client.address_of(str(config))
    listener = socket.socket(socket.AF_UNIX)
    listener.bind(address)
    listener.listen()
    resident = threading.Thread(
        target=HookServer(listener, str(config), 0.05 if cause == "idle" else 600).serve, daemon=True
    )
    resident.start()
    if cause == "outdated":
        with socket.socket(socket.AF_UNIX) as newer:
            newer.connect(address)
            newer.sendall(b"codex\0another installation\0{}")
    resident.join(60)
    assert not resident.is_alive()
    assert not os.path.exists(address)


def test_the_socket_is_in_the_runtime_folder_where_there_is_one(config, monkeypatch):
    with tempfile.TemporaryDirectory(dir="/tmp") as runtime:
        monkeypatch.setenv("XDG_RUNTIME_DIR", runtime)
        assert os.path.dirname(client.address_of(str(config))) == f"{runtime}/turnkeel"
    assert os.path.dirname(client.address_of(str(config))) == f"/tmp/turnkeel-{os.getuid()}"
