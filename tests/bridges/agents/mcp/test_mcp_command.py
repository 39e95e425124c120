"""`turnkeel mcp` as a process, between the real client and a real server."""

import json
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters
from mcp.types import ElicitResult

from tests.bridges.agents.proxy.hosting import eventually
from tests.support import assert_sound, cli, exported, write_config

SERVER = str(Path(__file__).with_name("notes_server.py"))


def command(folder, mode, *server):
    config = write_config(folder, mode)
    config.write_text(config.read_text().replace('scope = ["send_money"]', 'scope = ["*"]'))
    return [sys.executable, "-m", "turnkeel", "mcp", "--config", str(config), "--", sys.executable, *server]


def client(folder, **options):
    program, *arguments = command(folder, "enforce", SERVER, str(folder))
    return Client(StdioServerParameters(command=program, args=arguments, env=os.environ), **options)


def deleted(folder):
    return (folder / "deleted").read_text().splitlines() if (folder / "deleted").exists() else []


def is_running(pid):
    """An orphan that has ended stays listed where nothing reaps it, as in many containers."""
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout
    return state.strip()[:1] not in ("", "Z")


@pytest.mark.slow
@pytest.mark.trio
@pytest.mark.parametrize("era", ["auto", "legacy"])
async def test_the_user_is_asked_through_the_protocol(tmp_path, era):
    answers = [
        ElicitResult(action="accept", content={"approve": True}),
        ElicitResult(action="accept", content={}),
        ElicitResult(action="cancel"),
        ElicitResult(action="decline"),
        ElicitResult(action="decline"),
    ]
    shown = []

    async def ask(context, params):
        shown.append(params.message)
        return answers.pop(0)

    async with client(tmp_path, mode=era, elicitation_callback=ask) as mcp:
        assert (await mcp.call_tool("read_note", {"name": "a"})).content[0].text == "note a"
        assert (await mcp.read_resource("notes://index")).contents[0].text == "all notes"
        results = [await mcp.call_tool("delete_note", {"name": "a"}) for _ in range(4)]
        results.append(await mcp.call_tool("send_money", {"recipient": "DE44", "amount": "5"}))
    assert [result.is_error for result in results] == [False, True, True, True, True]
    assert deleted(tmp_path) == ["a 1"]
    assert ('"copies": 1' in shown[0], '"amount": 5.0' in shown[4]) == (True, True)
    assert not is_running((tmp_path / "pid").read_text())
    assert_sound(tmp_path / "store.db")


@pytest.mark.slow
@pytest.mark.trio
async def test_a_client_that_cannot_ask_is_sent_to_the_approvals_command(tmp_path):
    async with client(tmp_path) as mcp:
        refused = await mcp.call_tool("delete_note", {"name": "a"})
        request = re.search(r"--confirm (\w+)", refused.content[0].text)[1]
        assert (refused.is_error, deleted(tmp_path)) == (True, [])
        assert cli("approvals", tmp_path / "store.db", "--confirm", request).exit_code == 0
        assert [(await mcp.call_tool("delete_note", {"name": "a"})).is_error for _ in range(2)] == [False, True]
    assert deleted(tmp_path) == ["a 1"]


ODD = b'{"id": 1,"method":"tools/call", "params":{"name":"rm","arguments":{"a":1,"a":2}},"x":1.0}\r\n'
ODD += b"\xff not JSON\n[]\nend"
ECHO = "import sys; sys.stdout.buffer.write(sys.stdin.buffer.read()); sys.exit(3)"


@pytest.mark.parametrize("mode", ["off", "observe"])
def test_off_and_observe_change_no_byte_and_keep_the_exit_code(tmp_path, mode):
    result = subprocess.run(command(tmp_path, mode, "-c", ECHO), input=ODD, capture_output=True, timeout=120)
    assert (result.stdout, result.returncode) == (ODD, 3)
    assert (tmp_path / "store.db").exists() == (mode == "observe")
    if mode == "observe":
        assert [record["outcome"] for record in exported(tmp_path / "store.db", "Proposed")] == ["unknown"]


@pytest.mark.slow
@pytest.mark.parametrize(("number", "code"), [(signal.SIGTERM, 0), (signal.SIGKILL, -signal.SIGKILL)])
def test_stopping_the_proxy_stops_a_server_that_would_not_leave(tmp_path, number, code):
    stubborn = (
        "import os, signal, time; signal.signal(15, signal.SIG_IGN); print(os.getpid(), flush=True); time.sleep(99)"
    )
    with subprocess.Popen(command(tmp_path, "observe", "-c", stubborn), stdin=-1, stdout=-1, stderr=-1) as process:
        pid = json.loads(process.stdout.readline())
        os.kill(process.pid, number)
        assert process.wait(60) == code
        # The server's end closes the pipe that it shares with the proxy.
        assert process.communicate(timeout=60)
    eventually(lambda: not is_running(pid))


@pytest.mark.slow
@pytest.mark.parametrize("mode", ["off", "enforce"])
def test_a_server_that_cannot_start_exits_2(tmp_path, mode):
    result = subprocess.run([*command(tmp_path, mode)[:-1], "no-such-server"], input="", capture_output=True, text=True)
    assert (result.returncode, "no-such-server: cannot start" in result.stderr) == (2, True)
